from zoneinfo import ZoneInfo

import pytest

from daicho.errors import Invalid
from daicho.producers.importing.readers import times
from daicho.producers.importing.readers.items import Hints, Unreadable
from tests.producers.importing.readers.reading import bad_lines, kept, read, sample, texts


def test_a_row_gives_text_key_type_domain_date_and_attributes():
    first, _, third, _ = read("notes.csv")
    assert first.content == "CI runs on Buildkite, not Jenkins"
    assert (first.key, first.domain, first.attributes) == ("ci.provider", "project:build", {"owner": "Noor"})
    assert (third.type, third.key, third.occurred_at.isoformat()) == ("event", None, "2024-11-05T00:00:00+00:00")


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize("above", ["", "Notes\n\n", "Team notes,,,\nExported,2024-05-01\n,,,\n", "sep=,\n"])
def test_delimiters_titles_blank_rows_and_header_case_change_nothing(delimiter, above):
    _, body = sample("notes.csv").split("\n", 1)
    text = f"{above} Content ,KEY,Type,Domain,Date,Owner\n\n,,,,,\n{body}".replace(",", delimiter)
    assert kept(read("n.csv", text.replace(f"Buildkite{delimiter}", "Buildkite,"))) == read("notes.csv")


def test_japanese_headers_and_types_are_known():
    [item] = read("n.csv", "日付,内容,種類,状態\n2024年3月1日,見積を送る,タスク,完了\n".encode("cp932"))
    assert (item.content, item.type, item.closed, item.occurred_at.day) == ("見積を送る", "task", True, 1)


def test_an_unknown_text_column_must_be_named():
    text = "finding,kind\nDisk is full,note\n"
    with pytest.raises(Invalid, match="--text-column"):
        read("n.csv", text)
    assert texts(read("n.csv", text, text_column="Finding")) == ["Disk is full"]


def test_commas_are_text_where_there_is_one_column():
    assert texts(read("n.csv", 'text\nRed, green and blue\n"Two\nlines"\n')) == ["Red, green and blue", "Two\nlines"]


def test_bad_rows_are_reported_by_line_and_lose_no_other():
    text = 'text,date\n"Open quote,\nOne,\nToo,2024-01-01,many\nLate,soon\n"Two" ,\n"Kite" owns it,\n'
    items = read("n.csv", text)
    assert texts(items) == ["One", "Two", '"Kite" owns it']
    assert bad_lines(items) == [2, 4, 5]


def test_an_ambiguous_date_stops_before_any_row_and_names_the_way_out():
    with pytest.raises(Invalid, match=r"line 3: the date 01/02/2024 .* --date-order dmy or --date-order mdy"):
        read("n.csv", "text,date\nA,2024-05-06\nB,01/02/2024\n")


@pytest.mark.parametrize(
    ("other", "hints", "month"),
    [("25/12/2024", {}, 2), ("12/25/2024", {}, 1), ("", {"date_order": "dmy"}, 2), ("", {"date_order": "mdy"}, 1)],
)
def test_another_row_or_the_option_settles_the_order(other, hints, month):
    assert read("n.csv", f"text,date\nA,01/02/2024\nB,{other}\n", **hints)[0].occurred_at.month == month


def test_rows_that_contradict_each_other_settle_nothing():
    with pytest.raises(Invalid, match="line 2"):
        read("n.csv", "text,date\nA,01/02/2024\nB,25/12/2024\nC,12/25/2024\n")


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-15", "2024/3/15", "2024.03.15", "20240315", "15.03.2024", "3/15/24", "45366", "15-Mar-24"),
        *(
            "March 15th, 2024",
            "15 Marc 2024",
            "Fri, 15 Mar 2024",
            "2024年3月15日(金)",
            "令和6年3月15日",
            "R6.3.15",
            "２０２４／３／１５",
        ),
        *("2024/3/15 0:00", "3/15/2024 12:00 AM", "2024年3月15日 午前0時", "2024-03-14T15:00:00Z", "1710428400"),
        *("1710428400000", "Thu, 14 Mar 2024 15:00:00 GMT", "2024-03-14 10:00:00 -0500", "2024-03-15 00:00 JST"),
        *("Fri Mar 15 2024 00:00:00 GMT+0900", "14 March 2024 3 p.m. UTC", "令和6年3月15日 0時00分00秒"),
    ],
)
def test_other_spellings_of_a_date_name_the_same_moment(spelling):
    tokyo = ZoneInfo("Asia/Tokyo")
    assert times.parse(spelling, Hints(zone=tokyo)).astimezone(tokyo).isoformat() == "2024-03-15T00:00:00+09:00"


@pytest.mark.parametrize("spelling", ["2024", "2024-02-30", "March", "3/15", "2024-03-15 10:00 CST", True, 1e400])
def test_a_partial_or_impossible_date_is_not_guessed(spelling):
    with pytest.raises(Unreadable):
        times.parse(spelling, Hints())


def test_an_unknown_zone_is_refused():
    assert times.zone_named("+09:00").utcoffset(None).seconds == 9 * 3600
    with pytest.raises(Invalid, match="--zone"):
        times.zone_named("Mars/Olympus")
