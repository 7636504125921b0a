"""Dates as files spell them. A spelling with two readings is never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from daicho.errors import Invalid
from daicho.producers.importing.readers.items import DateOrder, Hints, Unreadable

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")

_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "S": 1925}
_ERA = re.compile(r"\b(令和|平成|昭和|[RHS])\s?(\d{1,2}|元)(?=[年./-])")
# What dateutil does not know, in spellings that it does. It also reads GMT+9 as POSIX does, as nine hours behind.
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\b\.?,?|\([月火水木金土日]\)|[月火水木金土日]曜日?", " "),
        (r"(\d+)\s?時\s?(\d+)分?(?:\s?(\d+)秒)", r" \1:\2:\3 "),
        (r"(\d+)\s?時(\d+)分?", r" \1:\2 "),
        (r"(\d+)\s?時", r" \1:00 "),
        (r"午前\s*([\d:]+)", r" \1 AM "),
        (r"午後\s*([\d:]+)", r" \1 PM "),
        (r"\b([AP])\.M\b\.?|(?<=\d)([AP])\.M\b\.?", r"\1\2M"),
        (r"(?<![\d:])((?:1[3-9]|2\d):[\d:]+)\s?PM", r"\1"),
        (r"\bOF\b", " "),
        (r"(UTC|GMT)\s?(?=[+-])", ""),
    )
]
_NUMERIC = re.compile(
    r"(?<![\d:+])(?<!:\d\d[.,])(\d{1,4})[\s,./年-]+(\d{1,2})[\s,./月-]+(\d{1,4})(?![\d:]|\s?[AP]M)[日.]?"
)
_OFFSET = re.compile(r"(?:utc|gmt)?\s?([+-])(\d{1,2}):?(\d\d)?")
_UNSTATED = timezone(timedelta(), "no zone given")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_NOT_A_DATE = "a date that cannot be read; write it as 2024-03-01 or 2024-03-01T09:30:00+09:00"


class AmbiguousDate(Unreadable):
    """The date has more than one reading."""


class _Spellings(parser.parserinfo):
    """A month may be cut short anywhere after its third letter."""

    MONTHS: list[Any] = [  # noqa: RUF012 (the base class does not declare it a ClassVar)
        tuple(name[:length] for length in range(3, len(name) + 1)) for *_, name in parser.parserinfo.MONTHS
    ]

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """A fixed pivot, so that a file does not change its meaning as the years pass."""
        return year if century_specified or year > 99 else _year(f"{year:02}")


_PARSER = parser.parser(_Spellings())


def zone_named(name: str) -> tzinfo:
    """The zone of an IANA name such as Asia/Tokyo, or of an offset such as +09:00."""
    try:
        return _fixed_zone(name.lower()) or ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Invalid(f"--zone {name} is not a zone name such as Asia/Tokyo or an offset such as +09:00") from None


def parse(value: object, hints: Hints) -> datetime | None:
    """The moment that a person wrote, or None if the field is blank. A time that names no zone is in the user's."""
    return _moment(value, hints, hints.zone)


def stamp(value: object, hints: Hints) -> datetime | None:
    """The moment that a program recorded. With no zone it is in UTC, as for `ingest`, unless the user names one."""
    return _moment(value, hints, hints.zone or _UNSTATED)


def _moment(value: object, hints: Hints, assumed: tzinfo | None) -> datetime | None:
    """A time given in UTC is moved to the user's zone, since "today" in a message is counted there."""
    found = readings(value, assumed)
    if hints.date_order in found:
        found = {hints.date_order: found[hints.date_order]}
    if len(set(found.values())) > 1:
        raise AmbiguousDate("a date that can be read in more than one way: pass --date-order")
    moment = next(iter(found.values()), None)
    if moment and moment.tzinfo is UTC:
        with suppress(OSError):  # Windows knows no local time before 1970
            return moment.astimezone(hints.zone)
    return moment


def is_on_local_clock(moment: datetime | None) -> bool:
    """Whether the file gave no zone for this time, so that it has this machine's."""
    return moment is not None and isinstance(moment.tzinfo, tz.tzlocal)


def readings(value: object, zone: tzinfo | None) -> dict[DateOrder, datetime]:
    """The moment that a field names under each order of day, month and year that fits it."""
    if value is None or (isinstance(value, str) and value.strip().lower() in ("", "-", "n/a", "na", "null", "none")):
        return {}
    if isinstance(value, str | int | float) and len(str(value)) <= 80:
        with suppress(ValueError, ArithmeticError, OSError):
            found = _readings(unicodedata.normalize("NFKC", str(value)).strip().lstrip("'").upper())
            found = {order: each.replace(tzinfo=each.tzinfo or zone or tz.tzlocal()) for order, each in found.items()}
            if found and all(1000 <= moment.year <= 9000 and moment.isoformat() for moment in found.values()):
                return found
    raise Unreadable(_NOT_A_DATE)


def _readings(text: str) -> dict[DateOrder, datetime]:
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        return dict.fromkeys(ORDERS, _number(text))
    with suppress(ValueError):
        return dict.fromkeys(ORDERS, datetime.fromisoformat(text))
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    text = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text.strip())
    if not (numeric := _NUMERIC.search(text)):
        return dict.fromkeys(ORDERS, _complete(text))
    # dateutil swaps day and month silently where they do not fit, so each order is put to it year first.
    found = {}
    year_first = len(numeric[1]) == 4 or "年" in numeric[0]
    for order in ORDERS:
        part = dict(zip("ymd" if year_first else order, numeric.groups(), strict=True))
        with suppress(ValueError):
            day = datetime(_year(part["y"]), int(part["m"]), int(part["d"]), tzinfo=UTC).date()
            found[order] = _complete(f"{day} {text[: numeric.start()]} {text[numeric.end() :]}")
    return found


def _complete(text: str) -> datetime:
    """dateutil fills in what is missing from a default, so two defaults show whether anything was."""
    one, other = (
        _PARSER.parse(text, default=datetime(year, month, month), tzinfos=_stated_zone)  # noqa: DTZ001
        for year, month in ((2000, 1), (2004, 3))
    )
    if one != other:
        raise ValueError("the year, the month or the day is missing")
    return one


def _stated_zone(name: str | None, offset: int | None) -> tzinfo | None:
    """An abbreviation such as CST names several zones, and is refused."""
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and not (zone := _fixed_zone(name.lower())):
        raise ValueError("an unknown zone")
    return zone if name else None


def _number(text: str) -> datetime:
    """20240301, a spreadsheet's count of days, or Unix time in seconds or a smaller unit."""
    if len(text) in (8, 14) and text.isdigit() and text[:2] in ("19", "20"):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = Decimal(text.replace(",", "."))
    if 10_000 <= number < 80_000:
        return (_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))).replace(tzinfo=None)
    if number < 10**8:
        raise ValueError("too small for Unix time")
    while number > 10**11:
        number /= 1000
    return datetime.fromtimestamp(float(number), UTC)


def _fixed_zone(text: str) -> tzinfo | None:
    if text in ("z", "utc", "gmt", "jst"):
        return timezone(timedelta(hours=9)) if text == "jst" else UTC
    if found := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    return None


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError("not a year")
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)
