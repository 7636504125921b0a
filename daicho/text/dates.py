"""Finds the dates in English and Japanese text, and resolves them from the speaker's own time and zone."""

from dataclasses import dataclass
from datetime import UTC, datetime, time

from daicho.text import dates_english, dates_japanese
from daicho.text.periods import Grain, Lean, Period, Today
from daicho.text.regex import regex

# One character for one, so that offsets hold: full-width ASCII, odd spaces, and the one capital that lowers to two.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    0x3000: 0x20,
    0xA0: 0x20,
    0x2019: 0x27,
    0x130: 0x49,
}
_NEEDS_NARROWING = regex("[\uff01-\uff5e\u3000\u00a0\u2019\u0130]")


@dataclass(frozen=True, slots=True)
class DateSpan:
    """`text[start:end]` means the time from `first` up to, but not including, `last`.

    `relative` is true of "yesterday" and 「来週」. `has_year` is false where the year is a guess, as for "in May".
    `counted` is true of "two weeks ago", which only counts from now, and false of "last Friday" and "last summer".
    """

    start: int
    end: int
    first: datetime
    last: datetime
    grain: Grain
    relative: bool
    has_year: bool
    counted: bool


def find_dates(text: str, now: datetime, *, lean: Lean = "nearest") -> list[DateSpan]:
    """The dates in `text`, in order and without overlaps, in the zone of `now` (UTC if it has none).

    `lean` says where to look for a date that could be past or to come, such as "on Friday" or "3 May".
    """
    folded = _NEEDS_NARROWING.sub(lambda match: match[0].translate(_NARROW), text).lower()
    today = Today(now.date(), lean)
    found: list[tuple[int, int, Period]] = []
    for rule in dates_english.RULES if folded.isascii() else dates_english.RULES + dates_japanese.RULES:
        if not any(map(folded.__contains__, rule.needles)):
            continue
        for match in rule.pattern.finditer(folded):
            try:
                period = rule.resolve(match, today)
            except (ValueError, OverflowError):  # 31 February, or beyond the calendar
                period = None
            # The calendar's first and last years are left out, since their days cannot move between zones.
            if period and period.first.year > 1 and period.last.year < 9999:
                found.append((match.start(), match.end(), period))

    zone = now.tzinfo or UTC
    spans: list[DateSpan] = []
    for start, end, period in sorted(found, key=lambda item: (item[0], -item[1])):
        if spans and start < spans[-1].end:
            if end - start <= spans[-1].end - spans[-1].start:
                continue
            spans.pop()
        first, last = datetime.combine(period.first, time(), zone), datetime.combine(period.last, time(), zone)
        spans.append(DateSpan(start, end, first, last, period.grain, period.relative, period.has_year, period.counted))
    return spans
