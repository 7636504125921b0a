"""What extraction takes, and what it gives."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

CandidateType = Literal["fact", "event", "instruction", "task"]
Verdict = Literal["passed", "corrected", "dropped"]


@dataclass(frozen=True, slots=True)
class Turn:
    """One message. `at` is in the speaker's own zone, since "yesterday" is counted there."""

    id: str
    role: str
    content: str
    at: datetime
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A statement to propose to the write gate, and the ids of the turns that it rests on, the main one first.

    `verdict` is None where no model checked it, and `faults` names the points on which it first failed.
    """

    content: str
    type: CandidateType
    cites: tuple[str, ...]
    occurred_at: datetime
    key: str | None = None
    summary: str | None = None
    questions: tuple[str, ...] = ()
    verdict: Verdict | None = None
    faults: tuple[str, ...] = ()
