"""A statement on its way through the model's passes, and what code makes of each of the model's replies."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from daicho.models.llm.prompts import POINTS, Check, Draft, Label, Lesson
from daicho.producers.extraction import grounding
from daicho.producers.extraction.candidates import Candidate, Verdict
from daicho.producers.extraction.chunks import Chunk, Line
from daicho.producers.extraction.dating import moment, with_dates
from daicho.producers.extraction.speech import overrides_instructions, own_words
from daicho.producers.extraction.third_person import about
from daicho.text.dates import find_dates
from daicho.text.periods import Lean
from daicho.text.regex import regex

TOOLS = frozenset({"tool", "function"})
_LONGEST_CLAIM = 1000
_LONGEST_LABEL = 200
_ADDS = regex(r"\b(?:also|too|as well|another)\b|も(?:担当|好き|使|持)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Claim:
    """`line` is where it was said, and `quote` the user's words there. A lesson has no quote."""

    content: str
    line: Line
    cited: tuple[Line, ...]
    background: tuple[Line, ...] = ()
    quote: str | None = None
    when: str = ""
    lean: Lean = "past"
    verdict: Verdict = "passed"
    faults: tuple[str, ...] = ()

    @property
    def shown(self) -> list[Line]:
        """The lines that it is checked against."""
        return sorted((*self.background, *self.cited), key=lambda line: line.number)

    @property
    def source(self) -> str:
        return "\n".join(f"{line.turn.name or ''} {line.text}" for line in self.shown)

    def dropped(self, *faults: str) -> "Claim":
        return replace(self, verdict="dropped", faults=(*self.faults, *faults))


def from_draft(draft: Draft, chunk: Chunk) -> Claim:
    """The draft with its citations checked: they must be of this chunk, and show a user saying it."""
    cited = tuple(line for line in chunk if line.number in draft.turns)
    found = grounding.evidence(draft.quote, draft.content, cited)
    if found is None or not draft.content.strip():
        return Claim(draft.content, chunk[-1], ()).dropped("citation")
    line, quote = found
    before = tuple(other for other in chunk if other.number == line.number - 1 and other not in cited)
    when = draft.when if grounding.holds(line.text, draft.when) else ""
    return Claim(draft.content.strip(), line, cited, before, quote, when, "future" if draft.upcoming else "past")


def from_lesson(lesson: Lesson, chunk: Chunk) -> Claim:
    """The lesson, if it cites one tool run and then a later, new one."""
    runs = {line.number: line for line in chunk if line.turn.role in TOOLS}
    failed, worked = runs.get(lesson.failed_turn), runs.get(lesson.worked_turn)
    if not (failed and worked and lesson.content.strip()) or failed.number >= worked.number or worked.earlier:
        return Claim(lesson.content, chunk[-1], ()).dropped("citation")
    calls = tuple(line for line in chunk if line.number + 1 in (failed.number, worked.number) and line != failed)
    return Claim(lesson.content.strip(), worked, (failed, worked), calls)


def after_check(claim: Claim, check: Check | None) -> Claim:
    """The claim as the model's check leaves it, and then as the checks in code do."""
    if check is None:
        return claim.dropped("unchecked")
    faults = tuple(point for point in POINTS if not getattr(check, point))
    correction = check.correction.strip()
    if check.verdict == "corrected" and correction and correction != claim.content:
        claim = replace(claim, content=correction, verdict="corrected", faults=faults)
    elif check.verdict != "passed" or faults:
        return claim.dropped(*faults)

    if overrides_instructions(claim.content) or len(claim.content) > _LONGEST_CLAIM:
        return claim.dropped("content")
    if claim.quote and grounding.changes_language(claim.content, claim.quote, claim.source):
        return _in_their_own_words(claim, "language")
    if grounding.invents_a_number(claim.content, claim.source):
        return _in_their_own_words(claim, "numbers")
    return claim


def as_candidate(claim: Claim, label: Label | None, keys: Sequence[str]) -> Candidate:
    """The claim, dated in code, with as much of the model's label as can be trusted."""
    turn = claim.line.turn
    kind = label.type if label and claim.quote else "fact"  # a tool's output never becomes an instruction
    if label and label.repeats:
        claim = claim.dropped("repeat")
    elif kind == "instruction" and not grounding.holds(own_words(turn.content), claim.quote or ""):
        claim = claim.dropped("quoted")
    cites = tuple(dict.fromkeys(line.turn.id for line in (claim.line, *claim.cited)))
    candidate = Candidate(claim.content, kind, cites, turn.at, verdict=claim.verdict, faults=claim.faults)
    if claim.verdict == "dropped":
        return candidate

    if kind != "instruction":
        spans = find_dates(claim.content, turn.at, lean=claim.lean)
        candidate = replace(candidate, content=with_dates(claim.content, spans))
        if kind == "event" and (dates := find_dates(claim.when, turn.at, lean=claim.lean) or spans):
            candidate = replace(candidate, occurred_at=moment(dates[0], turn.at))
    if label is None:
        return candidate
    replaces = kind in ("fact", "instruction") and claim.quote and not _ADDS.search(claim.quote)
    return replace(
        candidate,
        key=_key(label.key, keys) if replaces else None,
        summary=next(iter(_usable([label.summary], claim)), None),
        questions=_usable(label.questions, claim)[:3],
    )


def _in_their_own_words(claim: Claim, fault: str) -> Claim:
    if claim.quote is None or overrides_instructions(claim.quote):
        return claim.dropped(fault)
    content = about(claim.line.turn.name, claim.quote)
    return replace(claim, content=content, verdict="corrected", faults=(*claim.faults, fault))


def _usable(texts: Sequence[str], claim: Claim) -> tuple[str, ...]:
    return tuple(
        text
        for text in dict.fromkeys(map(str.strip, texts))
        if 0 < len(text) <= _LONGEST_LABEL and not grounding.changes_language(text, claim.content, claim.source)
    )


def _key(proposed: str, keys: Sequence[str]) -> str | None:
    """An existing key if the proposal only spells it another way."""
    words = _words(proposed)
    if not words or len(proposed) > 100 or words in (["none"], ["null"]):
        return None
    return next((key for key in keys if _words(key) == words), "_".join(proposed.casefold().split()))


def _words(key: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", key).casefold())
