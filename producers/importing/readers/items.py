"""What a reader is told, and what it yields."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, Literal

from daicho.errors import Invalid

MemoryType = Literal["fact", "event", "instruction", "task"]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, slots=True)
class Hints:
    """What the user says about a file, where the file itself does not."""

    text_column: str | None = None
    date_order: DateOrder | None = None
    zone: tzinfo | None = None
    """The user's, where it is not this machine's."""


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of speech. Its ids are the same on every run, and in a later export of the same conversation."""

    session_id: str
    turn_id: str | None
    role: Literal["user", "assistant"]
    text: str
    timestamp: datetime | None = None
    name: str | None = None
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Memory:
    """One statement. `closed` marks a task that is already done.

    `home` is the domain that Daicho wrote it out of. Unlike `domain`, it gives way to one that the user asks for.
    `context` is the start of `content` that comes from headings and lead-ins, and `bare` is it with no lead-in.
    `trusted` text is not judged for guesses.
    """

    content: str
    type: MemoryType = "fact"
    key: str | None = None
    domain: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    occurred_at: datetime | None = None
    expires_at: datetime | None = None
    closed: bool = False
    home: str | None = None
    context: str = ""
    bare: str | None = None
    trusted: bool = False
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Exported:
    """One line of Daicho's own export."""

    fields: dict[str, Any]
    line: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something left out on purpose."""

    reason: str
    count: int = 1


@dataclass(frozen=True, slots=True)
class BadLine:
    """Something that could not be read. The reason never quotes it, because it has not been screened."""

    line: int
    reason: str


@dataclass(frozen=True, slots=True)
class Notice:
    """A warning about the file as a whole."""

    text: str


Item = Message | Memory | Exported | Skipped | BadLine | Notice


class Empty(Invalid):
    """The file has nothing to import."""


class Unreadable(ValueError):
    """One record is malformed. Readers turn this into a `BadLine` and go on."""
