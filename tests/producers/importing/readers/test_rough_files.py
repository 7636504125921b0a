"""Files as people save them, and files that are broken."""

import json
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.errors import Invalid, TooLarge
from daicho.producers.importing import finding
from daicho.producers.importing.readers import formats, records, sources
from daicho.producers.importing.readers.items import BadLine, Hints
from tests.producers.importing.readers.reading import SAMPLES, bad_lines, json_lines, kept, read, sample, texts

NAMES = sorted(path.name for path in SAMPLES.iterdir())
seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def said(text):
    return {"role": "user", "content": text}


def read_path(path):
    with finding.find(path) as found:
        return [item for source in found for item in formats.read(source, Hints())]


@pytest.mark.parametrize("name", NAMES)
def test_encodings_and_line_endings_change_nothing(name):
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        for ending in ("\r\n", "\r"):
            assert read(name, sample(name).replace("\n", ending).encode(encoding)) == read(name)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("cp932", text) for text in ("締め日は20日です", "会議室予約", "①髙橋さんの表")),
        *(("cp932", text) for text in ("ｻｰﾊﾞｰ再起動", "「了解」", "完了。", "Ask 田中 first")),
        *(("euc_jp", text) for text in ("締め日は20日です", "APIの仕様", "猫が好き", "山田太郎")),
        ("iso2022_jp", "締め日は20日です"),
        *(("cp1252", text) for text in ("Le café préféré", "It’s “done” – €5", "Größe ändern", "I’m in", "“X—Y”")),
    ],
)
def test_legacy_encodings_are_recognised_even_after_much_plain_ascii(encoding, text):
    padding = "" if encoding == "iso2022_jp" else ("x" * 999 + "\n") * 300
    assert texts(read("n.csv", f"text\n{padding}{text}\n".encode(encoding)))[-1] == text


def test_an_encoding_that_cannot_be_told_is_asked_for():
    data = "text\nСервер перезапускается ночью\n".encode("cp1251")
    with pytest.raises(Invalid, match="--encoding"):
        read("n.csv", data)
    source = sources.Source.of_bytes("n.csv", data)
    source.stated_encoding = "cp1251"
    assert texts(formats.read(source, Hints())) == ["Сервер перезапускается ночью"]


def test_a_stray_nul_does_not_make_a_file_utf16():
    for end in ("\0\n", "\0\n\0"):
        assert texts(read("n.md", f"- Use npm.{end}")) == ["Use npm."]


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "euc_jp"])
def test_a_damaged_byte_costs_one_line(encoding):
    rows = ["経費の締め日は毎月20日です", "請求書は経理部に送ってください"]
    items = read("n.csv", "\n".join(["text", *rows, ""]).encode(encoding) + b"bad \x81 byte\nlast\n")
    assert (texts(items), bad_lines(items)) == ([*rows, "last"], [4])


@pytest.mark.parametrize(
    "bad", ['{"role": "user", "content": "hunter2', "hunter2", '"hunter2"', '{"a": ' + "[" * 100_000]
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_json_line_is_numbered_never_quoted_and_loses_no_other(bad, place):
    lines = [json.dumps(said("One")), json.dumps(said("Two"))]
    lines.insert(place, bad)
    items = read("c.jsonl", "\n".join(lines))
    assert (texts(items), bad_lines(items)) == (["One", "Two"], [place + 1])
    assert "hunter2" not in repr(items)


def test_a_bad_element_of_an_array_loses_no_other():
    items = read("c.json", json.dumps([said("One"), said("Two"), said("Three")], indent=2).replace('"Two"', "Two"))
    assert (texts(items), bad_lines(items)) == (["One", "Three"], [6])


def test_an_element_that_is_never_closed_does_not_swallow_the_next():
    rows = [json.dumps(said(text) | {"tags": []}) for text in ("One", "Two", "Three")]
    items = read("c.json", f"[\n{rows[0]},\n{rows[1][:-2]}\n{rows[2]}\n]")
    assert (texts(items), bad_lines(items)) == (["One", "Three"], [3])


def test_a_cut_off_array_keeps_what_came_before_and_says_so():
    *whole, cut = read("c.json", json.dumps([said("One"), said("Two")])[:-8])
    assert texts(whole) == ["One"]
    assert cut == BadLine(1, "the file is cut off; nothing after it could be read")


def test_json_pasted_with_its_fence_and_a_comment_is_read():
    assert read("mem0.json", f"```json\n// saved by hand\n{sample('mem0.json')}```\n") == read("mem0.json")


def test_an_oversized_record_is_reported_and_the_next_is_read(monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_CHARS", 100_000)
    rows = [said("One"), said("x" * 300_000), said("Three")]
    for text in (json_lines(*rows), json.dumps(rows, indent=1)):
        items = read("c.json", text)
        assert (texts(items), len(bad_lines(items))) == (["One", "Three"], 1)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *(("f.json", data) for data in ("", " \n", "[]", "{}", '{"results": []}', '[{"a": 1}]', "[1, 2]", "null", "{")),
        ("f.csv", "content,key\n"),
        ("f.csv", "a,b\n1,2\n"),
        ("f.md", "# Only a title\n"),
        ("f.txt", "Dear team,\nhello.\n"),
        ("f.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4),
    ],
)
def test_an_empty_file_or_one_of_unknown_shape_is_an_error(name, data):
    with pytest.raises(Invalid):
        read(name, data)


def test_a_split_export_is_read_from_its_zip_or_folder_without_the_account_files(tmp_path):
    export = json.loads(sample("chatgpt.json"))
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations-001.json", json.dumps(export[1:]))
        archive.writestr("export/conversations-000.json", json.dumps(export[:1]))
        archive.writestr("export/user.json", '{"email": "desk@example.com"}')
        archive.writestr("export/upload.md", "- Not a memory")
        archive.writestr("__MACOSX/export/conversations.json", b"\0\5")
        archive.extractall(tmp_path / "unpacked")
    assert read_path(tmp_path / "export.zip") == read_path(tmp_path / "unpacked") == read("chatgpt.json")


def test_a_zip_that_expands_too_far_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * 20 * 2**20)
    tracemalloc.start()
    with pytest.raises(TooLarge, match="100 times"):
        read_path(tmp_path / "big.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_a_zip_damaged_anywhere_is_invalid_or_read_correctly(tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", sample("chatgpt.json"))
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        with suppress(Invalid):
            assert texts(read_path(path)) == ["Use region west", "West it is."]


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "c.json"
    path.write_text(json.dumps([said("word " * 2000)] * 2000))
    tracemalloc.start()
    count = sum(1 for _ in formats.read(sources.Source.of_file(path), Hints()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < path.stat().st_size / 3


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.just("user")
keys = st.sampled_from(["id", "type", "text", "role", "content", "parent", "message", "x"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=6)


@seeded
@given(
    st.lists(st.dictionaries(keys, values.filter(lambda value: "nan" not in repr(value))), max_size=4),
    st.integers(1, 9),
)
def test_the_window_reads_what_json_reads_wherever_its_edges_fall(rows, chunk):
    with suppress(ValueError), pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_CHUNK", chunk)
        data = json.dumps({"count": 12345.5, "results": rows}, indent=chunk % 3 or None, allow_nan=False).encode()
        assert [record.fields for record in records.records(sources.Source.of_bytes("f.json", data))] == rows


def encoded_texts(name, data):
    """Empty if the file is refused as `Invalid`. Any other error escapes, as does that of half a character."""
    try:
        return [text.encode() for text in texts(kept(read(name, data)))]
    except Invalid:
        return []


@seeded
@given(
    st.sampled_from(NAMES), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=6)), max_size=5)
)
def test_damaged_bytes_give_items_or_invalid(name, edits):
    data = sample(name).encode()
    for place, cut, inserted in edits:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + cut :]
    assert b"" not in encoded_texts(name, data)


@seeded
@given(st.sampled_from([name for name in NAMES if ".json" in name]), st.randoms(use_true_random=False), values)
def test_any_value_in_any_field_gives_items_or_invalid(name, random, value):
    rows = [record.fields for record in records.records(sources.Source.of_bytes(name, sample(name).encode()))]

    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from slots(node[key])

    for node, key in random.sample(list(slots(rows)), 4):
        node[key] = value
    assert b"" not in encoded_texts(name, json_lines(*rows))


@seeded
@given(
    st.lists(st.sampled_from([*'#-*>|`",;\n\n\t :/・', "[ ] ", "```", "---", "1.", "text", "date", "12", "2024", "年"]))
)
def test_any_run_of_markup_gives_items_or_invalid(pieces):
    for name, start in (("f.md", ""), ("DECISIONS.md", ""), ("f.csv", "text,date\nA,"), ("f.txt", "")):
        assert b"" not in encoded_texts(name, start + "".join(pieces))


@pytest.mark.parametrize(
    "text",
    [
        '[{"role": "user", "content": "One", "score": NaN}, {"role": "user", "content": "a: NaN, // {,]"},]',
        '[\n {"role": "user", "content": "One"} // first\n {"role": "user", "content": "a: NaN, // {,]",},\n]\n\x1a',
        '{"role": "user", "content": "One"}{"role": "user", "content": "a: NaN, // {,]", "n": 12345678901234567890123}',
    ],
)
def test_what_people_and_pandas_leave_in_json_is_passed_over_except_inside_text(text):
    assert [item.text for item in read("c.json", text)] == ["One", "a: NaN, // {,]"]
