"""How English, and plain digits, write dates. The patterns see lower-case text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date

from daicho.text.periods import DateRule, Grain, Part, Period, Today, days, months, third, week_of, year
from daicho.text.regex import regex

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_STEMS = tuple(name[:3] for name in MONTHS)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_GRAINS: dict[str, Grain] = {"day": "day", "week": "week", "month": "month", "year": "year"}
_STEPS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4, "last": -1}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {word: (number, number) for number, word in enumerate(_NUMBERS, 1)} | {
    "a couple of": (2, 3),
    "a couple": (2, 3),
    "a few": (2, 5),
    "few": (2, 5),
    "several": (3, 7),
    "a": (1, 1),
}
_PARTS: dict[str, Part] = {
    "early": "early",
    "beginning": "early",
    "start": "early",
    "mid": "middle",
    "middle": "middle",
    "late": "late",
    "end": "late",
}
_NAMED_DAYS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}

# Japanese text puts no space round a Latin word, and `\b` sees no edge there.
_START = r"(?<![a-z0-9_])"
_END = r"(?![a-z0-9_])"
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|(?:sept|{'|'.join(_MONTH_STEMS)})\.?)"
_DAY = r"(?P<day>[0-3]?[0-9])(?P<th>st|nd|rd|th)?(?![.:,/][0-9]{1,3}(?![0-9])|%)"
_YEAR = r"(?P<year>(?:1[5-9]|2[01])[0-9]{2})(?![.,][0-9])"
_STEP = rf"(?P<step>{'|'.join(sorted(_STEPS, key=len, reverse=True))})"
_IN_YEAR = rf"(?:(?:, ?| of | ){_YEAR}|(?: of)? (?P<years>last|this|next) year)"
_PART = r"(?:(?P<part>early|mid|late)[ -]|(?P<edge>beginning|start|middle|end) of )"
_COUNT = rf"(?P<count>(?<![.,])[0-9]{{1,3}}|(?<!ty[ -])(?:{'|'.join(_COUNTS)}))"
_UNIT = r"(?P<unit>day|week|month|year)"
_WEEKDAY = rf"(?P<weekday>{'|'.join(WEEKDAYS)}|tues?|thurs?|fri|weekend)"
_UNITS = ("day", "week", "month", "year")
_CENTURIES = ("19", "20")

_LEADS_TO_TIME = regex(r"\b(?:in|on|by|of|for|to|from|since|until|till|during|before|after|between|and|is|was) $")
_LEADS_TO_MONTH = regex(r"\b(?:in|by|since|until|till|during|throughout|before|after|month of) $")
_RANGE_OF_MONTHS = regex(rf"\b(?:between|from) (?:{'|'.join(MONTHS)}) (?:and|to|through) (?:{'|'.join(MONTHS)})")
_MAY_LEAD_TO_MONTH = regex(r"\b(?:for|to|from) $")
_NAMES_TOO = ("april", "may", "june", "march")  # "a gift for June", "to march"
_LEADS_TO_VERSION = regex(r"\b(?:version|release|build|v\.?) $")
_ARTICLE = regex(r"\b(?:the|my|our|your|his|her|their|its|a|every|each) $")
_WHOLE_UNIT = regex(r" of\b")
_MEASURE = regex(r" ?(?:ms|px|[kmg]b|%|(?!was|is|as|has|this|does)[a-z]+s)\b")
_VERB = regex(r" (?:be|not|have|also|well|need|seem|help|take|cause|require|want|still|fail|work|vary|look)\b")

RULES: list[DateRule] = []
_Resolver = Callable[[re.Match[str], Today], Period | None]


def _rule(needles: tuple[str, ...], pattern: str) -> Callable[[_Resolver], _Resolver]:
    def register(resolve: _Resolver) -> _Resolver:
        RULES.append(DateRule(needles, regex(f"{_START}(?:{pattern}){_END}"), resolve))
        return resolve

    return register


def _follows(words: re.Pattern[str], match: re.Match[str]) -> bool:
    return words.search(match.string, max(0, match.start() - 12), match.start()) is not None


def _precedes(words: re.Pattern[str], match: re.Match[str]) -> bool:
    return words.match(match.string, match.end(), match.end() + 24) is not None


def _ranges_near(match: re.Match[str]) -> Iterator[re.Match[str]]:
    return _RANGE_OF_MONTHS.finditer(match.string, max(0, match.start() - 30), match.end() + 20)


def _in_year(match: re.Match[str], today: Today, of_year: Callable[[int], Period]) -> Period:
    if match["years"]:
        return replace(of_year(today.day.year + _STEPS[match["years"]]), relative=True)
    step = _STEPS.get(match.groupdict().get("step") or "")
    return today.yearly(of_year, int(match["year"]) if match["year"] else None, step)


def _narrowed(match: re.Match[str], period: Period) -> Period:
    part = match["part"] or match["edge"]
    return third(period, _PARTS[part]) if part else period


@_rule(
    ("yesterday", "today", "tonight", "tomorrow", "last night", "morning", "afternoon", "evening"),
    "|".join(_NAMED_DAYS),
)
def _named_day(match: re.Match[str], today: Today) -> Period | None:
    if match[0] == "last night" and _follows(_ARTICLE, match):
        return None
    return today.shifted("day", _NAMED_DAYS[match[0]])


@_rule(
    (" ago", " from now", "s back"), rf"{_COUNT} (?:{_UNIT}s?|(?P<weekend>weekends?)) (?P<way>ago|from now|(?<=s )back)"
)
@_rule(_UNITS, rf"(?P<way>in) {_COUNT} {_UNIT}s?(?P<weekend>)")
def _counted(match: re.Match[str], today: Today) -> Period | None:
    if match["way"] == "in" and today.lean == "past":  # "I built it in two days" is a length of time
        return None
    least, most = _COUNTS.get(match["count"]) or (int(match["count"]),) * 2
    sign = -1 if match["way"] in ("ago", "back") else 1
    if match["weekend"]:
        return today.weekday(5, sign * least, 2)
    return today.between(_GRAINS[match["unit"]], sign * least, sign * most)


@_rule((" week", " month", " year"), rf"{_PART}?{_STEP} (?P<unit>week|month|year)")
def _stepped(match: re.Match[str], today: Today) -> Period | None:
    if not match["edge"] and _follows(_ARTICLE, match):  # "the last week of the trip"
        return None
    period = today.shifted(_GRAINS[match["unit"]], _STEPS[match["step"]])
    return period if period.grain == "week" else _narrowed(match, period)


@_rule(("last ", "past "), rf"the (?:last|past) (?:{_COUNT} )?{_UNIT}s?")
def _recent(match: re.Match[str], today: Today) -> Period | None:
    if _precedes(_WHOLE_UNIT, match) or (match["unit"] == "day" and not match["count"]):
        return None
    count = match["count"] or "one"
    return today.between(_GRAINS[match["unit"]], -(_COUNTS[count][1] if count in _COUNTS else int(count)), 0)


@_rule(
    (*WEEKDAYS, "weekend", "t fri", "t tue", "t thu"),
    rf"(?:(?P<weeks>last|this|next) week,? (?:on )?|{_STEP} )?{_WEEKDAY}"
    r"(?:,? (?:of )?(?P<weeks_after>last|this|next) week)?",
)
def _weekday(match: re.Match[str], today: Today) -> Period | None:
    name, weeks = match["weekday"], match["weeks"] or match["weeks_after"]
    if _follows(_ARTICLE, match) or not (
        weeks or match["step"] or (name in WEEKDAYS and _follows(_LEADS_TO_TIME, match))
    ):
        return None
    number, length = (5, 2) if name == "weekend" else ([day[:3] for day in WEEKDAYS].index(name[:3]), 1)
    if weeks:
        return today.weekday(number, _STEPS[weeks], length)
    if name == "weekend" and match["step"] == "next":
        return today.weekday(number, 1, length)
    if match["step"] == "this" and today.lean == "nearest":
        return today.weekday(number, 0, length)
    return today.pick(lambda count: today.weekday(number, count, length), _STEPS.get(match["step"]) or None)


@_rule(_MONTH_STEMS, rf"(?:{_WEEKDAY},? )?{_MONTH} (?:the )?{_DAY}{_IN_YEAR}?")
@_rule(_MONTH_STEMS, rf"(?:{_WEEKDAY},? (?:the )?)?(?<![0-9][.:/]){_DAY}(?: of | |-)?{_MONTH}{_IN_YEAR}?")
@_rule(_MONTH_STEMS, rf"{_MONTH}-{_DAY}-{_YEAR}(?P<years>)")
@_rule(_MONTH_STEMS, rf"{_DAY}-{_MONTH}-{_YEAR}(?P<years>)")
def _day_of_month(match: re.Match[str], today: Today) -> Period | None:
    if match["month"] == "may" and not match["year"]:
        day_first = match.start("day") < match.start("month")
        if day_first and (_precedes(_VERB, match) or not (match["th"] or _follows(_LEADS_TO_TIME, match))):
            return None  # "step 3 may fail"
    month = _MONTH_STEMS.index(match["month"][:3]) + 1
    return _in_year(match, today, lambda number: days(date(number, month, int(match["day"]))))


@_rule(
    _MONTH_STEMS,
    rf"(?:(?:the )?(?P<week>{'|'.join(_ORDINALS)}) week (?:of|in) |{_PART}|{_STEP} )?{_MONTH}{_IN_YEAR}?(?!'s| [0-9])",
)
def _month(match: re.Match[str], today: Today) -> Period | None:
    if not (match["year"] or match["years"]):
        led = match["week"] or match["part"] or match["edge"] or match["step"] or _follows(_LEADS_TO_MONTH, match)
        led = led or (match["month"] not in _NAMES_TOO and _follows(_MAY_LEAD_TO_MONTH, match))
        led = led or any(each.start() < match.start() < each.end() for each in _ranges_near(match))
        verb = match["month"] == "may" and (match["step"] == "this" or _precedes(_VERB, match))
        if verb or not led or match["month"] not in MONTHS:
            return None
    month = _MONTH_STEMS.index(match["month"][:3]) + 1
    period = _in_year(match, today, lambda number: months(number, month))
    return week_of(period, _ORDINALS[match["week"]]) if match["week"] else _narrowed(match, period)


@_rule(tuple(_SEASONS), rf"(?:{_STEP} )?(?P<season>{'|'.join(_SEASONS)}){_IN_YEAR}?(?! boot)")
def _season(match: re.Match[str], today: Today) -> Period | None:
    if not (match["year"] or match["years"] or (match["step"] and not _follows(_ARTICLE, match))):
        return None
    return _in_year(match, today, lambda number: months(number, _SEASONS[match["season"]], 3))


@_rule(("q1", "q2", "q3", "q4"), rf"q(?P<quarter>[1-4]){_IN_YEAR}?")
def _quarter(match: re.Match[str], today: Today) -> Period | None:
    if not (match["year"] or match["years"] or _follows(_LEADS_TO_MONTH, match)):
        return None
    return _in_year(match, today, lambda number: months(number, 3 * int(match["quarter"]) - 2, 3))


@_rule((" half of ",), rf"(?P<half>first|second) half(?: of the year|{_IN_YEAR})")
def _half_year(match: re.Match[str], today: Today) -> Period:
    return _in_year(match, today, lambda number: months(number, 1 if match["half"] == "first" else 7, 6))


@_rule(_CENTURIES, rf"(?:(?:in|during|since|until|before|after|year|half of) |{_PART}){_YEAR}(?![-/][0-9])")
def _year(match: re.Match[str], _today: Today) -> Period | None:
    return None if _precedes(_MEASURE, match) else _narrowed(match, year(int(match["year"])))


@_rule(
    _CENTURIES,
    r"(?<![0-9][./-])(?P<year>(?:19|20)[0-9]{2})"
    r"(?:(?P<mark>[-/])(?P<month>[01]?[0-9])(?P=mark)(?P<day>[0-3]?[0-9])(?:t[0-9:.]{2,18}z?)?"
    r"|\.(?P<month2>[01][0-9])\.(?P<day2>[0-3][0-9])|-(?P<alone>0[1-9]|1[0-2]))(?![./-][0-9]+(?![0-9:]))",
)
def _year_first(match: re.Match[str], _today: Today) -> Period | None:
    if _follows(_LEADS_TO_VERSION, match):
        return None
    if match["alone"]:
        return months(int(match["year"]), int(match["alone"]))
    return days(date(int(match["year"]), int(match["month"] or match["month2"]), int(match["day"] or match["day2"])))


@_rule(("/19", "/20"), r"(?<!/)(?P<one>[0-3]?[0-9])/(?P<other>[0-3]?[0-9])/(?P<year>(?:19|20)[0-9]{2})(?!/)")
def _year_last(match: re.Match[str], _today: Today) -> Period | None:
    month, day = sorted((int(match["one"]), int(match["other"])))
    # 3/4/2024 is in March or in April, by country, and a wrong date is worse than none.
    return days(date(int(match["year"]), month, day)) if day > 12 or day == month else None
