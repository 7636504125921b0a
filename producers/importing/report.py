"""What an import did."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

Outcome = Literal["stored", "duplicate", "refused", "held", "skipped", "bad", "superseded", "forgotten", "restored"]
MOST_PROBLEMS = 1000
_ALWAYS_SHOWN = ("stored", "duplicate", "refused", "held", "skipped")


class Problem(BaseModel):
    """A line that was bad or refused. Its text is never quoted."""

    file: str
    line: int
    reason: str


class Report(BaseModel):
    """`reasons` counts why things were refused, held, skipped or masked; `problems` lists the first bad lines."""

    dry_run: bool = False
    formats: dict[str, str] = {}
    stored: int = 0
    duplicate: int = 0
    refused: int = 0
    held: int = 0
    skipped: int = 0
    bad: int = 0
    superseded: int = 0
    forgotten: int = 0
    restored: int = 0
    reasons: dict[str, Counter[str]] = Field(default_factory=dict)
    problems: list[Problem] = []
    warnings: list[str] = []

    @property
    def offered(self) -> int:
        """How many items reached the node, or were retired there."""
        return self.stored + self.duplicate + self.refused + self.held + self.restored + self.forgotten

    def count(self, outcome: Outcome, reasons: list[str] | None = None, times: int = 1) -> None:
        setattr(self, outcome, getattr(self, outcome) + times)
        for reason in reasons or ():
            if reason.startswith("masked:"):
                self.reasons.setdefault("masked", Counter())[reason.removeprefix("masked:")] += times
            else:
                self.reasons.setdefault(outcome, Counter())[reason] += times

    def note(self, file: str, line: int, reason: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(Problem(file=file, line=line, reason=reason))

    def summary(self) -> list[str]:
        lines = []
        for outcome in (*_ALWAYS_SHOWN, "superseded", "forgotten", "restored", "bad", "masked"):
            reasons = self.reasons.get(outcome, Counter())
            total = getattr(self, outcome, reasons.total())
            if total or outcome in _ALWAYS_SHOWN:
                why = ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
                lines.append(f"{outcome}: {total}" + (f" ({why})" if why else ""))
        return lines
