"""What the index holds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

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


class Listing(NamedTuple):
    """An entry without its text: what a query filters and weighs it by. Times are in seconds since 1970."""

    id: str
    kind: str
    type: str | None
    domain: str
    session_id: str | None
    role: str | None
    speaker: str | None
    occurred_at: float
    valid_from: float
    valid_until: float
    weight: float
    cites: str  # with spaces between

    @classmethod
    def of(cls, entry: Entry) -> "Listing":
        since = entry.since.timestamp() if entry.since else -math.inf
        until = entry.until.timestamp() if entry.until else math.inf
        place = entry.kind, entry.type, entry.domain, entry.session_id, entry.role, entry.speaker
        return cls(entry.id, *place, entry.at.timestamp(), since, until, entry.weight, " ".join(entry.cites))


def texts_to_embed(text: str, speaker: str | None, questions: Sequence[str]) -> list[str]:
    """One text for each passage, then one for each question, in the order of its rows."""
    return [f"{speaker}: {passage}" if speaker else passage for passage in passages(text)] + list(questions)
