"""Gives a statement its time, in code, from the time and zone of the turn that it came from."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from daicho.text.dates import DateSpan


def with_dates(text: str, spans: Sequence[DateSpan]) -> str:
    """The text with each relative date spelled out after it, so that it stays true on any later day."""
    for span in reversed(spans):
        if span.relative:
            note = f" ({_label(span)})" if text[span.end - 1].isascii() else f"（{_label(span)}）"
            text = text[: span.end] + note + text[span.end :]
    return text


def moment(span: DateSpan, said_at: datetime) -> datetime:
    """One instant for a span: when it was said, if that lies within it, or else noon on its first day.

    Noon is on the same date in UTC too, for a reader who drops the zone.
    """
    if span.first <= said_at < span.last:
        return said_at
    return span.first + timedelta(hours=12)


def _label(span: DateSpan) -> str:
    first, last = span.first.date().isoformat(), (span.last - timedelta(days=1)).date().isoformat()
    if span.first.day == span.last.day == 1 and first != last:
        length = 4 if span.first.month == span.last.month == 1 else 7
        first, last = first[:length], last[:length]
    return first if first == last else f"{first} – {last}"
