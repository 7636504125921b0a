"""The health figures: how many memories there are, how many lie unused, and what a recall costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from daicho.projections.fold.usage import UNUSED_AFTER, Traffic, day_of
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.lifecycle import Figures, HealthDay

_NEVER = float("inf")
_Times = NDArray[np.float64]
_LAPSES = TypeAdapter(list[tuple[datetime, datetime]])

# For each memory: when it was made, last used, and stopped being current or will; its lapses; and an expiry to record.
_COLUMNS = """
    epoch((standing ->> 'created_at')::TIMESTAMPTZ),
    epoch((standing ->> 'used_at')::TIMESTAMPTZ),
    CASE WHEN contains(standing, '"forgotten_at"') THEN least(
        epoch((standing ->> 'forgotten_at')::TIMESTAMPTZ), epoch((standing ->> 'closed_at')::TIMESTAMPTZ),
        epoch((standing ->> '$.succession[1]')::TIMESTAMPTZ), expires_at
    ) ELSE valid_until END,
    CASE WHEN contains(standing, '"lapses"') THEN standing ->> 'lapses' END,
    expires_at,
    CASE WHEN expires_at IS NOT NULL AND (standing ->> 'forgotten') IS NULL THEN id END
"""


class _Spans:
    """Spans of time, which can be counted at any moment, past or future."""

    def __init__(self, spans: _Times) -> None:
        table = spans[spans[:, 0] < spans[:, 1]]
        self._starts = np.sort(table[:, 0])
        self._ends = np.sort(table[table[:, 1] < _NEVER, 1])

    def at(self, times: _Times) -> NDArray[np.intp]:
        return self._starts.searchsorted(times, "right") - self._ends.searchsorted(times, "right")


@dataclass(frozen=True, slots=True)
class Tally:
    """An identity in numbers and ids. It stays right as time passes, until the identity has a new record."""

    current: _Spans
    unused: _Spans
    traffic: dict[date, Traffic]
    latest: datetime
    expiries: list[tuple[float, str]]
    """The expiries that are not recorded yet, each with its memory's id, soonest first."""

    @classmethod
    def of(cls, working_set: WorkingSet, domains: frozenset[str] | None = None) -> "Tally":
        state, grace = working_set.state, UNUSED_AFTER.total_seconds()
        where = Where("true") if domains is None else Where("list_contains(?, domain)", (list(domains),))
        columns = working_set.memory_columns(_COLUMNS, where) if working_set.memories else np.zeros((6, 0))
        created, used, end, lapses, expiries, expiring = columns
        unused = [np.column_stack([used + grace, end])]
        for at in np.flatnonzero(lapses).tolist():
            spans = np.array([[moment.timestamp() for moment in lapse] for lapse in _LAPSES.validate_json(lapses[at])])
            unused.append(np.column_stack([spans[:, 0] + grace, np.minimum(spans[:, 1], end[at])]))
        due = sorted((expiries.item(at), expiring[at]) for at in np.flatnonzero(expiring).tolist())
        current = _Spans(np.column_stack([np.minimum(created, used), end]))
        return cls(current, _Spans(np.concatenate(unused)), dict(state.activity.traffic), state.latest, due)

    def expired_by(self, now: datetime) -> list[str]:
        return [id for _, id in takewhile(lambda expiry: expiry[0] <= now.timestamp(), self.expiries)]


def figures(tallies: Sequence[Tally], now: datetime, alert_share: float) -> Figures:
    """The figures of one identity, or of several together."""
    now = _not_before_records(tallies, now)
    [memories], [unused] = _counts(tallies, [now])
    return _figures(memories, unused, _traffic(tallies, _days(now, UNUSED_AFTER.days)), alert_share)


def _figures(memories: int, unused: int, traffic: Traffic, alert_share: float) -> Figures:
    return Figures(
        memories=memories,
        unused=unused,
        unused_share=_share(unused, memories),
        alert=unused > alert_share * memories,
        recalls=traffic.recalls,
        tokens_per_recall=_mean_tokens(traffic),
    )


class DayTotal(NamedTuple):
    """The counts at the end of a day, or now if it is today, and the day's recalls."""

    day: date
    memories: int
    unused: int
    recalls: int
    tokens: int


def totals(tallies: Sequence[Tally], now: datetime, length: int) -> list[DayTotal]:
    """The last days, oldest first. Erased memories are in none, and restored ones count as never forgotten."""
    now = _not_before_records(tallies, now)
    days = _days(now, length)
    counts = _counts(tallies, [min(now, datetime.combine(day, time.max, UTC)) for day in days])
    return [DayTotal(day, n, idle, *_traffic(tallies, [day])) for day, n, idle in zip(days, *counts, strict=True)]


def added(parts: Sequence[Sequence[DayTotal]]) -> list[DayTotal]:
    """The totals of several nodes, each of its own identities, as one."""
    columns = (zip(*same_day, strict=True) for same_day in zip(*parts, strict=True))
    return [DayTotal(max(days), *map(sum, numbers)) for days, *numbers in columns]


def figures_of(days: Sequence[DayTotal], alert_share: float) -> Figures:
    """From the totals of at least the last 30 days."""
    month = days[-UNUSED_AFTER.days :]
    traffic = Traffic(sum(day.recalls for day in month), sum(day.tokens for day in month))
    return _figures(days[-1].memories, days[-1].unused, traffic, alert_share)


def series(days: Sequence[DayTotal]) -> list[HealthDay]:
    return [
        HealthDay(
            day=each.day,
            memories=each.memories,
            unused_share=_share(each.unused, each.memories),
            recalls=each.recalls,
            tokens_per_recall=_mean_tokens(Traffic(each.recalls, each.tokens)),
        )
        for each in days
    ]


def _not_before_records(tallies: Sequence[Tally], now: datetime) -> datetime:
    return max([now, *(tally.latest for tally in tallies)])


def _days(now: datetime, length: int) -> list[date]:
    today = day_of(now)
    return [today - timedelta(days=back) for back in reversed(range(length))]


def _counts(tallies: Iterable[Tally], moments: Sequence[datetime]) -> tuple[list[int], list[int]]:
    times = np.array([moment.timestamp() for moment in moments])
    current, unused = np.zeros(len(times), np.intp), np.zeros(len(times), np.intp)
    for tally in tallies:
        current += tally.current.at(times)
        unused += tally.unused.at(times)
    return current.tolist(), unused.tolist()


def _traffic(tallies: Iterable[Tally], days: Sequence[date]) -> Traffic:
    found = [traffic for tally in tallies for day in days if (traffic := tally.traffic.get(day))]
    return Traffic(sum(each.recalls for each in found), sum(each.tokens for each in found))


def _share(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0


def _mean_tokens(traffic: Traffic) -> float | None:
    return round(traffic.tokens / traffic.recalls, 1) if traffic.recalls else None
