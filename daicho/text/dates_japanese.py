"""How Japanese writes dates. The patterns see ASCII digits in place of full-width ones."""

import re
from dataclasses import replace
from datetime import date

from daicho.text.periods import DateRule, Grain, Part, Period, Today, days, months, third, week_of, year
from daicho.text.regex import regex

_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867}
_DAYS = {
    **{"一昨日": -2, "おととい": -2, "昨日": -1, "きのう": -1, "昨夜": -1, "昨晩": -1},
    **{"今日": 0, "本日": 0, "今朝": 0, "今夜": 0, "今晩": 0},
    **{"明日": 1, "あした": 1, "明後日": 2, "あさって": 2},
}
_WEEKS = {"先々週": -2, "先週": -1, "今週": 0, "再来週": 2, "来週": 1}
_MONTHS = {"先々月": -2, "先月": -1, "今月": 0, "再来月": 2, "来月": 1}
_YEARS = {"一昨年": -2, "おととし": -2, "去年": -1, "昨年": -1, "今年": 0, "再来年": 2, "来年": 1}
_SEASONS = {"春": 3, "夏": 6, "秋": 9, "冬": 12}
_PARTS: dict[str, Part] = {
    **dict.fromkeys(("上旬", "初旬", "初め"), "early"),
    **dict.fromkeys(("中旬", "半ば"), "middle"),
    **dict.fromkeys(("下旬", "末"), "late"),
}
_GRAINS: dict[str, Grain] = {"日": "day", "週": "week", "月": "month", "年": "year"}
_WEEKDAYS = "月火水木金土日"
_DIGITS = "〇一二三四五六七八九"

_NUMERAL = f"[0-9{_DIGITS}十]"
_SMALL = f"(?<!{_NUMERAL}){_NUMERAL}{{1,3}}"
_YEAR = (
    rf"(?:(?P<era>{'|'.join(_ERAS)}) ?(?P<reign>元|{_SMALL}) ?年"
    rf"|(?<!{_NUMERAL})(?P<year>[12一二][0-9{_DIGITS}]{{3}}) ?年"
    rf"|(?P<years>{'|'.join(_YEARS)}))"
)
_LENGTH = rf"(?:(?P<half>半年)|(?P<count>数|{_SMALL}) ?(?P<unit>日|週間?|[かカヵヶケ箇]月|年))"
_UP_TO_NOW = ("この", "ここ", "過去", "直近")
_IN_MONTH = rf"(?:の? ?(?:(?P<day>{_SMALL}) ?日(?!間)|第(?P<week>[1-5一二三四五])週|(?P<part>{'|'.join(_PARTS)})))?"


def _number(text: str) -> int:
    tens, ten, ones = text.translate(str.maketrans(_DIGITS, "0123456789")).partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(tens)


def _stated_year(match: re.Match[str], today: Today) -> int | None:
    if match["era"]:
        return _ERAS[match["era"]] + (1 if match["reign"] == "元" else _number(match["reign"]))
    if match["years"]:
        return today.day.year + _YEARS[match["years"]]
    return _number(match["year"]) if match["year"] else None


def _within(match: re.Match[str], month: Period) -> Period:
    if match["day"]:
        return replace(days(month.first.replace(day=_number(match["day"]))), relative=month.relative)
    if match["week"]:
        period = week_of(month, _number(match["week"]))
        return period if period.first < period.last else month
    return third(month, _PARTS[match["part"]]) if match["part"] else month


def _named_day(match: re.Match[str], today: Today) -> Period:
    return today.shifted("day", _DAYS[match[0]])


def _week(match: re.Match[str], today: Today) -> Period:
    weeks = _WEEKS[match["weeks"]]
    if match["weekday"]:
        return today.weekday(_WEEKDAYS.index(match["weekday"]), weeks)
    return today.weekday(5, weeks, 2) if match["weekend"] else today.shifted("week", weeks)


def _weekday(match: re.Match[str], today: Today) -> Period:
    step = {"次の": 1, "今度の": 1, "この前の": -1, "前の": -1}.get(match["step"])
    return today.pick(lambda count: today.weekday(_WEEKDAYS.index(match["weekday"]), count), step)


def _near_month(match: re.Match[str], today: Today) -> Period:
    return _within(match, today.shifted("month", _MONTHS[match["months"]]))


def _month(match: re.Match[str], today: Today) -> Period:
    month = _number(match["month"])
    period = today.yearly(
        lambda number: _within(match, months(number, date(number, month, 1).month)), _stated_year(match, today)
    )
    return replace(period, relative=bool(match["years"]))


def _year(match: re.Match[str], today: Today) -> Period:
    number = _stated_year(match, today) or today.day.year
    if match["season"]:
        period = months(number, _SEASONS[match["season"]], 3)
    elif match["end"]:
        period = months(number, 12)
    elif match["fiscal"]:
        # A 年度 runs from April, so in February 「今年度」 began in the year before.
        period = replace(months(number - bool(match["years"] and today.day.month < 4), 4, 12), grain="year")
    else:
        period = third(year(number), _PARTS[match["part"]]) if match["part"] else year(number)
    return replace(period, relative=bool(match["years"]), counted=match[0] == match["years"])


def _half_year(match: re.Match[str], today: Today) -> Period:
    first = 1 if match["half"] in "上前" else 7
    period = today.yearly(lambda number: months(number, first, 6), _stated_year(match, today))
    return replace(period, relative=bool(match["years"]))


def _length(match: re.Match[str]) -> tuple[Grain, int, int]:
    """The grain, and the least and the most of it that can be meant."""
    if match["half"]:
        return "month", 6, 6
    least, most = (2, 5) if match["count"] == "数" else (_number(match["count"]),) * 2
    return _GRAINS[match["unit"].rstrip("間")[-1]], least, most


def _counted(match: re.Match[str], today: Today) -> Period:
    sign = -1 if match["way"] == "前" else 1
    grain, least, most = _length(match)
    return today.between(grain, sign * least, sign * most)


def _recent(match: re.Match[str], today: Today) -> Period:
    grain, _, most = _length(match)
    return today.between(grain, -most, 0)


RULES = [
    # 「説明日」, 「日本日程」 and 「明日香」 hold no day, and 「ときのう」 is 「とき」 and another word.
    DateRule(tuple(_DAYS), regex(rf"(?<![説証発判透日基資])(?<!と(?=き))(?:{'|'.join(_DAYS)})(?![香的])"), _named_day),
    DateRule(
        tuple(_WEEKS),
        regex(
            rf"(?<![以従本将優])(?P<weeks>{'|'.join(_WEEKS)})(?:の?(?P<weekday>[{_WEEKDAYS}])曜日?|(?P<weekend>末|の週末))?"
        ),
        _week,
    ),
    DateRule(
        ("曜",),
        regex(
            rf"(?<![毎週(0-9一二三四])(?<!週の)(?P<step>次の|今度の|この前の|前の)?(?P<weekday>[{_WEEKDAYS}])曜日?(?=[にまかでの、])"
        ),
        _weekday,
    ),
    DateRule(tuple(_MONTHS), regex(rf"(?<![以従本将優])(?P<months>{'|'.join(_MONTHS)}){_IN_MONTH}"), _near_month),
    DateRule(("月",), regex(rf"(?:{_YEAR}の? ?)?(?<!毎年)(?P<month>{_SMALL}) ?月(?![曜雨]){_IN_MONTH}"), _month),
    DateRule(
        ("年", "おととし"),
        regex(
            rf"(?<![以従本将過])(?<!紀元前){_YEAR}(?![間代前後])"
            rf"(?:(?P<fiscal>度)|の?(?P<season>[{''.join(_SEASONS)}])|の?(?P<part>初め|半ば)|の?(?P<end>年?末))?"
        ),
        _year,
    ),
    DateRule(
        ("前", "後"),
        regex(rf"(?<![0-9][,.])(?<![月百千万]){_LENGTH}(?:ほど|くらい|ぐらい)?(?P<way>前|後)(?![後半])"),
        _counted,
    ),
    DateRule(_UP_TO_NOW, regex(rf"(?:{'|'.join(_UP_TO_NOW)})の?{_LENGTH}間?(?![前後目生分])"), _recent),
    # 「年度」 makes it half of a fiscal year, which companies start in different months.
    DateRule(("半期",), regex(rf"(?:{_YEAR}の?)?(?<!度)(?<!度の)(?P<half>[上下])半期"), _half_year),
    DateRule(("前半", "後半"), regex(rf"{_YEAR}の?(?P<half>[前後])半"), _half_year),
]
