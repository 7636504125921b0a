"""Cuts a transcript into overlapping chunks that a small model can read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from daicho.producers.extraction.candidates import Turn
from daicho.producers.extraction.speech import spoken
from daicho.projections.search.context import count_tokens
from daicho.text.passages import passages

CHUNK_TOKENS = 2500
_OVERLAP_TOKENS = 600
_LINE_TOKENS = 15  # the number, the role and the JSON round each line
_BACKGROUND_CHARACTERS = 1200


@dataclass(frozen=True, slots=True)
class Line:
    """A turn, or one passage of a long turn. An `earlier` one was extracted before, and is only background."""

    number: int
    turn: Turn
    text: str
    earlier: bool

    def as_data(self) -> dict[str, object]:
        optional = {"name": self.turn.name, "earlier": self.earlier}
        present = {field: value for field, value in optional.items() if value}
        return {"turn": self.number, "role": self.turn.role, **present, "text": self.text}


Chunk = Sequence[Line]


def lines(earlier: Iterable[Turn], turns: Iterable[Turn], roles: frozenset[str]) -> list[Line]:
    """What the given roles said, numbered from 1. Only a user's turn is given in full."""
    found: list[Line] = []
    for group, is_earlier in ((earlier, True), (turns, False)):
        for turn in group:
            if turn.role in roles and (text := spoken(turn.content)):
                for part in passages(text) if turn.role == "user" and not is_earlier else [_ends(text)]:
                    found.append(Line(len(found) + 1, turn, part, is_earlier))
    return found


def chunks(transcript: Sequence[Line]) -> Iterator[Chunk]:
    """Runs of lines, each of which begins with the end of the one before."""
    sizes = [count_tokens(line.text) + _LINE_TOKENS for line in transcript]
    start = end = 0
    while end < len(transcript):
        end += 1
        while end < len(transcript) and sum(sizes[start : end + 1]) <= CHUNK_TOKENS:
            end += 1
        yield transcript[start:end]
        previous, start = start, end - 1
        while start - 1 > previous and sum(sizes[start - 1 : end]) <= _OVERLAP_TOKENS:
            start -= 1


def _ends(text: str) -> str:
    """A long reply asks its question, and a tool reports its error, at one end or the other."""
    half = _BACKGROUND_CHARACTERS // 2
    return text if len(text) <= _BACKGROUND_CHARACTERS else f"{text[:half]} […] {text[-half:]}"
