"""What the index holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from daicho.text.passages import passages

Kind = Literal["memory", "message", "document"]


@dataclass(frozen=True, slots=True)
class Entry:
    """A memory, message or document. It is hidden from `until` on, and from `as_of` queries before `since`."""

    id: str
    kind: Kind
    text: str
    domain: str
    at: datetime
    type: str | None = None
    key: str | None = None
    attributes: Mapping[str, JsonValue] = field(default_factory=dict)
    session_id: str | None = None
    speaker: str | None = None
    role: str | None = None
    cites: tuple[str, ...] = ()  # the ids of the messages that a memory rests on
    questions: tuple[str, ...] = ()  # questions that the text answers
    tokens: tuple[str, ...] = ()  # those of its masked addresses and numbers
    since: datetime | None = None
    until: datetime | None = None
    weight: float = 0.0  # its standing: see `ranking_weight`


def texts_to_embed(text: str, speaker: str | None, questions: Sequence[str]) -> list[str]:
    """One text for each passage, then one for each question: the rows that `set_vectors` expects."""
    return [f"{speaker}: {passage}" if speaker else passage for passage in passages(text)] + list(questions)
