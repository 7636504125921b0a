"""Dates as files spell them. A spelling with two readings is never guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

from daicho.errors import Invalid
from daicho.producers.importing.readers.items import DateOrder, Hints, Unreadable

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_ERAS = {"令和": 2018, "r": 2018, "平成": 1988, "h": 1988, "昭和": 1925, "s": 1925}
_ERA = re.compile(r"^(令和|平成|昭和|[rhs])\s?(\d{1,2}|元)(?=[年./-])")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?|\([月火水木金土日]\)|[月火水木金土日]曜日?")
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat\s)?(?P<before>午前|午後)?\s?(?<!\d)(?P<hour>\d{1,2})"
    r"(?:[:時](?:(?P<minute>\d{1,2})分?)?(?::?(?P<second>\d{1,2})(?:[.,](?P<fraction>\d+))?秒?)?|(?=\s?[ap]\.?m\b))"
    r"\s?(?P<after>[ap]\.?m\b\.?)?\s?(?P<zone>(?:utc|gmt)?\s?[+-]\d{1,2}(?::?\d\d)?|z\b|utc|gmt|jst)?"
)
_OFFSET = re.compile(r"(?:utc|gmt)?\s?([+-])(\d{1,2}):?(\d\d)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_NOT_A_DATE = "a date that cannot be read; write it as 2024-03-01 or 2024-03-01T09:30:00+09:00"


class AmbiguousDate(Unreadable):
    """The date has more than one reading."""


def zone_named(name: str) -> tzinfo:
    """The zone of an IANA name such as Asia/Tokyo, or of an offset such as +09:00."""
    try:
        return _fixed_zone(name.lower()) or ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Invalid(f"--zone {name} is not a zone name such as Asia/Tokyo or an offset such as +09:00") from None


def parse(value: object, hints: Hints) -> datetime | None:
    """The moment that a field names, or None if it is blank."""
    found = readings(value, hints.zone)
    if hints.date_order in found:
        return found[hints.date_order]
    if len(set(found.values())) > 1:
        raise AmbiguousDate("a date that can be read in more than one way: pass --date-order")
    return next(iter(found.values()), None)


def readings(value: object, zone: tzinfo) -> dict[DateOrder, datetime]:
    """The moment that a field names under each order of day, month and year that fits it."""
    if value is None or (isinstance(value, str) and value.strip().lower() in ("", "-", "n/a", "na", "null", "none")):
        return {}
    if isinstance(value, str | int | float) and len(str(value)) <= 80:
        with suppress(ValueError, ArithmeticError, OSError):
            found = _readings(unicodedata.normalize("NFKC", str(value)).strip().lstrip("'"), zone)
            if found and all(1000 <= moment.year <= 9000 for moment in found.values()):
                return found
    raise Unreadable(_NOT_A_DATE)


def _readings(text: str, zone: tzinfo) -> dict[DateOrder, datetime]:
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        return dict.fromkeys(ORDERS, _number(text, zone))
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return dict.fromkeys(ORDERS, moment.replace(tzinfo=moment.tzinfo or zone))
    text, clock = _WEEKDAY.sub(" ", text.lower()), time(tzinfo=zone)
    if found := _CLOCK.search(text):
        text, clock = f"{text[: found.start()]} {text[found.end() :]}", _clock(found, zone)
    return {order: datetime.combine(day, clock) for order, day in _days(text.strip()).items()}


def _number(text: str, zone: tzinfo) -> datetime:
    """20240301, a spreadsheet's count of days, or Unix time in seconds or a smaller unit."""
    if len(text) in (8, 14) and text.isdigit() and text[:2] in ("19", "20"):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}").replace(tzinfo=zone)
    number = Decimal(text.replace(",", "."))
    if 10_000 <= number < 80_000:
        return (_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))).replace(tzinfo=zone)
    if number < 10**8:
        raise ValueError("too small for Unix time")
    while number > 10**11:
        number /= 1000
    return datetime.fromtimestamp(float(number), zone)


def _clock(found: re.Match[str], zone: tzinfo) -> time:
    hour = int(found["hour"])
    if half := found["before"] or found["after"]:
        hour = hour % 12 + (12 if half.startswith(("p", "午後")) else 0)
    micro = int((found["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(found["minute"] or 0), int(found["second"] or 0), micro, _fixed_zone(found["zone"]) or zone)


def _fixed_zone(text: str | None) -> tzinfo | None:
    if text in ("z", "utc", "gmt", "jst"):
        return timezone(timedelta(hours=9)) if text == "jst" else UTC
    if found := _OFFSET.fullmatch(text or ""):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    return None


def _days(text: str) -> dict[DateOrder, date]:
    text = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text)
    parts = re.findall(r"\d+|[^\d\s,./年月日-]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b", " ", text))
    if len(parts) != 3:
        return {}
    if names := [part for part in parts if not part.isdigit()]:
        months = [n for n, month in enumerate(_MONTHS.split(), 1) if len(names[0]) > 2 and month.startswith(names[0])]
        parts.remove(names[0])
        day, year = reversed(parts) if len(parts[0]) == 4 else parts
        return dict.fromkeys(ORDERS, date(_year(year), months[0], int(day))) if months else {}
    if len(parts[0]) == 4 or "年" in text:
        return dict.fromkeys(ORDERS, date(_year(parts[0]), int(parts[1]), int(parts[2])))
    days = {}
    for order in ORDERS:
        part = dict(zip(order, parts, strict=True))
        with suppress(ValueError):
            days[order] = date(_year(part["y"]), int(part["m"]), int(part["d"]))
    return days


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError("not a year")
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)
