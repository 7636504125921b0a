"""Runs of calendar days, and the arithmetic on them that the date rules of every language share."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

Grain = Literal["day", "week", "month", "year"]
Lean = Literal["past", "future", "nearest"]
Part = Literal["early", "middle", "late"]


@dataclass(frozen=True, slots=True)
class Period:
    """The days from `first` up to, but not including, `last`."""

    first: date
    last: date
    grain: Grain
    relative: bool = False
    has_year: bool = True
    counted: bool = False


@dataclass(frozen=True, slots=True)
class Today:
    """The speaker's day, and which way to look for a date that names no year or no week."""

    day: date
    lean: Lean

    def shifted(self, grain: Grain, count: int) -> Period:
        """The day, week, month or year that lies `count` of them from now. Weeks start on Monday."""
        if grain == "day":
            period = days(self.day + timedelta(count))
        elif grain == "week":
            monday = self.day + timedelta(7 * count - self.day.weekday())
            period = Period(monday, monday + timedelta(7), "week")
        elif grain == "month":
            period = months(self.day.year, self.day.month + count)
        else:
            period = year(self.day.year + count)
        return replace(period, relative=True, counted=True)

    def between(self, grain: Grain, one: int, other: int) -> Period:
        """Everything from `one` to `other` grains from now, for vague counts such as "a few"."""
        return replace(self.shifted(grain, min(one, other)), last=self.shifted(grain, max(one, other)).last)

    def weekday(self, number: int, weeks: int, length: int = 1) -> Period:
        """Weekday `number` (Monday is 0) of the week that lies `weeks` from this one."""
        return replace(days(self.shifted("week", weeks).first + timedelta(number), length), relative=True)

    def pick(self, nth: Callable[[int], Period], step: int | None = None) -> Period:
        """One occurrence of a period that recurs, where `nth(0)` is this week's or this year's.

        A `step` of -1 asks for the last that has ended, 1 for the next to begin, and None leaves it to the lean.
        """
        options = []
        for count in range(-4, 5):
            with suppress(ValueError):  # 29 February
                options.append(nth(count))
        if step is not None and step < 0:
            return max((p for p in options if p.last <= self.day), key=lambda p: p.first)
        if step is not None and step > 0:
            return min((p for p in options if p.first > self.day), key=lambda p: p.first)
        if step is None and self.lean == "past":
            options = [p for p in options if p.first <= self.day]
        elif step is None and self.lean == "future":
            options = [p for p in options if p.last > self.day]
        return min(options, key=lambda p: max((p.first - self.day).days, (self.day - p.last).days + 1, 0))

    def yearly(self, of_year: Callable[[int], Period], stated: int | None, step: int | None = None) -> Period:
        """A period in the stated year or, with none, in the year that is most likely meant."""
        if stated is not None:
            return of_year(stated)
        period = self.pick(lambda count: of_year(self.day.year + count), step)
        return replace(period, relative=step is not None, has_year=step is not None)


@dataclass(frozen=True, slots=True)
class DateRule:
    """One way to write a date. `pattern` is tried only on text that holds one of the `needles`.

    `resolve` returns None, or raises ValueError or OverflowError, when the match is no date after all.
    """

    needles: tuple[str, ...]
    pattern: re.Pattern[str]
    resolve: Callable[[re.Match[str], Today], Period | None]


def days(first: date, length: int = 1) -> Period:
    return Period(first, first + timedelta(length), "day")


def months(year_number: int, month: int, length: int = 1) -> Period:
    """`length` months from `month`, which may lie outside 1 to 12."""
    start = year_number * 12 + month - 1
    end = start + length
    return Period(date(start // 12, start % 12 + 1, 1), date(end // 12, end % 12 + 1, 1), "month")


def year(number: int) -> Period:
    return Period(date(number, 1, 1), date(number + 1, 1, 1), "year")


def third(period: Period, part: Part) -> Period:
    """The early, middle or late third of a month or a year."""
    index = ("early", "middle", "late").index(part)
    if period.grain == "year":
        piece = months(period.first.year, 4 * index + 1, 4)
        return replace(period, first=piece.first, last=piece.last, grain="month")
    first = period.first + timedelta(10 * index)
    return replace(period, first=first, last=period.last if part == "late" else first + timedelta(10), grain="week")


def week_of(month: Period, number: int) -> Period:
    """The nth seven days of a month, counted from 1; -1 is the last seven."""
    first = month.last - timedelta(7) if number < 0 else month.first + timedelta(7 * (number - 1))
    return replace(month, first=first, last=min(first + timedelta(7), month.last), grain="week")
