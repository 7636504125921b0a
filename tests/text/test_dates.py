from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.text.dates import find_dates

WEDNESDAY = datetime(2023, 7, 12, 15, 0, tzinfo=UTC)


def days_of(text, now=WEDNESDAY, **options):
    return [f"{span.first:%F} {span.last:%F}" for span in find_dates(text, now, **options)]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("I went yesterday.", "2023-07-11 2023-07-12"),
        ("the day before yesterday", "2023-07-10 2023-07-11"),
        ("Last Friday we met", "2023-07-07 2023-07-08"),
        ("last Wednesday", "2023-07-05 2023-07-06"),
        ("next Friday", "2023-07-14 2023-07-15"),
        ("on Friday next week", "2023-07-21 2023-07-22"),
        ("last weekend", "2023-07-08 2023-07-10"),
        ("last week", "2023-07-03 2023-07-10"),
        ("two weeks ago", "2023-06-26 2023-07-03"),
        ("a few days ago", "2023-07-07 2023-07-11"),
        ("in 3 days", "2023-07-15 2023-07-16"),
        ("over the past two months", "2023-05-01 2023-08-01"),
        ("by the end of next month", "2023-08-21 2023-09-01"),
        ("The launch is in May", "2023-05-01 2023-06-01"),
        ("May 2023", "2023-05-01 2023-06-01"),
        ("in May last year", "2022-05-01 2022-06-01"),
        ("last December", "2022-12-01 2023-01-01"),
        ("the first week of June 2023", "2023-06-01 2023-06-08"),
        ("the last week of August, 2022", "2022-08-25 2022-09-01"),
        ("mid-August 2023", "2023-08-11 2023-08-21"),
        ("last summer", "2022-06-01 2022-09-01"),
        ("winter of 2021", "2021-12-01 2022-03-01"),
        ("Q2 2022", "2022-04-01 2022-07-01"),
        ("It shipped in Q2", "2023-04-01 2023-07-01"),
        ("in the second half of 2021", "2021-07-01 2022-01-01"),
        ("the first half of the year", "2023-01-01 2023-07-01"),
        ("去年の下半期", "2022-07-01 2023-01-01"),
        ("2021年前半", "2021-01-01 2021-07-01"),
        ("去年の年末", "2022-12-01 2023-01-01"),
        ("ここ3日", "2023-07-09 2023-07-13"),
        ("この2か月間で", "2023-05-01 2023-08-01"),
        ("What happened in 2022?", "2022-01-01 2023-01-01"),
        ("on Monday, May 8th, 2023", "2023-05-08 2023-05-09"),
        ("on 8 May, 2023", "2023-05-08 2023-05-09"),
        ("December 1,2021", "2021-12-01 2021-12-02"),
        ("the 3rd of Sept. 2021", "2021-09-03 2021-09-04"),
        ("08-May-2021", "2021-05-08 2021-05-09"),
        ("February 29", "2024-02-29 2024-03-01"),
        ("at 2023-05-08T10:00:00Z", "2023-05-08 2023-05-09"),
        ("due 25/12/2023", "2023-12-25 2023-12-26"),
        ("一昨日届いた", "2023-07-10 2023-07-11"),
        ("来週やる", "2023-07-17 2023-07-24"),
        ("再来週の金曜日に", "2023-07-28 2023-07-29"),
        ("先月", "2023-06-01 2023-07-01"),
        ("来月の５日", "2023-08-05 2023-08-06"),
        ("3日前", "2023-07-09 2023-07-10"),
        ("二ヶ月後", "2023-09-01 2023-10-01"),
        ("２０２２年１２月２５日", "2022-12-25 2022-12-26"),
        ("締切は２０２２／１／５です", "2022-01-05 2022-01-06"),
        ("令和元年五月二十一日", "2019-05-21 2019-05-22"),
        ("令和5年度", "2023-04-01 2024-04-01"),
        ("去年の夏", "2022-06-01 2022-09-01"),
        ("来年3月下旬", "2024-03-21 2024-04-01"),
    ],
)
def test_a_date_resolves_to_its_days(text, days):
    assert days_of(text) == [days]


@pytest.mark.parametrize(
    "text",
    [
        "You may go, and this may help. Step 3 may fail. Logging in may be slow.",
        "Python 3.11.7, version 2023.10.01, 10.0.2023.1, 3/4 of a cup, 24/7",
        "Build 202612250001 passed in 2000 ms on port 2024",
        "April said that we march on. Ask June.",
        "February 30, 3/4/2024 or 2023-13-01",
        "on the last day of the trip, every Friday, on Mondays",
        "請求書の締め日は毎月20日です。毎週金曜日に3日間、3ヶ月かかる。13月。",
        "説明日は明日香さんが決める",
    ],
)
def test_what_only_looks_like_a_date_is_left_alone(text):
    assert days_of(text) == []


def test_yesterday_is_counted_in_the_speakers_own_zone():
    now = datetime.fromisoformat("2024-03-01T00:30+09:00")
    [span] = find_dates("昨日リリースした", now)
    assert span.first.isoformat() == "2024-02-29T00:00:00+09:00"
    assert (span.start, span.end, span.grain, span.relative) == (0, 2, "day", True)


def test_a_day_on_which_the_clocks_change_runs_from_midnight_to_midnight():
    [span] = find_dates("yesterday", datetime(2024, 3, 11, 9, tzinfo=ZoneInfo("America/New_York")))
    assert span.last.timestamp() - span.first.timestamp() == 23 * 3600


def test_the_lean_settles_a_date_with_no_year_or_week():
    assert days_of("in May, on Monday", lean="future") == ["2024-05-01 2024-06-01", "2023-07-17 2023-07-18"]
    assert days_of("in August, on Thursday", lean="past") == ["2022-08-01 2022-09-01", "2023-07-06 2023-07-07"]
    assert [span.has_year for span in find_dates("in May, not May 2021", WEDNESDAY)] == [False, True]


def test_offsets_are_those_of_the_text_as_given():
    text = "İİ ｘ　Yesterday と ３日前"
    assert [text[span.start : span.end] for span in find_dates(text, WEDNESDAY)] == ["Yesterday", "３日前"]


PIECES = [
    "last ",
    "next ",
    "in ",
    "may ",
    "feb ",
    "29",
    "0",
    "999 ",
    "2024",
    "-",
    "/",
    "years ",
    "ago",
    "friday ",
    "week ",
]
PIECES += ["of ", "令和", "十", "年", "月", "日", "前", "来週", "第5週", "先月", "İ", "\ud800", "winter "]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=10).map("".join),
    st.datetimes(timezones=st.sampled_from([None, UTC, timezone(timedelta(hours=-23))])),
)
def test_any_text_at_any_time_gives_ordered_spans(text, now):
    end = 0
    for span in find_dates(text, now):
        assert end <= span.start < span.end <= len(text)
        assert span.first.astimezone(UTC) < span.last.astimezone(UTC)
        end = span.end
