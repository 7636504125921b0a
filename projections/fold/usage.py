"""How an identity and its memories have been used, as the fold keeps it. Days are in UTC."""

from bisect import bisect_right, insort
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

UNUSED_AFTER = timedelta(days=30)


def day_of(time: datetime) -> date:
    return time.astimezone(UTC).date()


class Traffic(NamedTuple):
    """Some recalls, and the tokens that they returned."""

    recalls: int = 0
    tokens: int = 0


@dataclass(slots=True)
class Activity:
    """The days on which an identity recalled anything. Memories age by these, so a dormant identity's don't."""

    days: list[date] = field(default_factory=list)
    traffic: dict[date, Traffic] = field(default_factory=dict)

    def __copy__(self) -> "Activity":
        return Activity(list(self.days), dict(self.traffic))

    def count(self, at: datetime, tokens: int) -> None:
        day = day_of(at)
        if day not in self.traffic:
            insort(self.days, day)
        before = self.traffic.get(day, Traffic())
        self.traffic[day] = Traffic(before.recalls + 1, before.tokens + tokens)

    def days_between(self, start: datetime, end: datetime) -> int:
        """The active days after that of `start`, up to and including that of `end`."""
        return max(0, bisect_right(self.days, day_of(end)) - bisect_right(self.days, day_of(start)))
