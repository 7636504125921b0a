"""Whatever bytes or text arrive, a decoder gives a value or its own error."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.errors import DaichoError, Damaged
from daicho.producers.importing.readers.items import Unreadable
from daicho.producers.importing.readers.times import readings
from daicho.schemas.codec import decode_payload, decode_record, known_schemas
from daicho.schemas.inbox import decode_event
from dev.promises.records import golden_records

DECODERS = [decode_record, decode_payload, decode_event]
GOLDEN = [bytes.fromhex(each["hex"]) for each in golden_records()]
HUGE_LENGTH = b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"
EDITS = st.lists(
    st.tuples(st.integers(10, 400), st.integers(0, 3), st.binary(max_size=3) | st.just(HUGE_LENGTH)),
    min_size=1,
    max_size=3,
)
MANY = settings(max_examples=settings.default.max_examples * 10)


def failures_of(data):
    failures = []
    for decode in DECODERS:
        try:
            decode(data)
        except DaichoError as error:
            failures.append(error)
    return failures


@MANY
@given(st.sampled_from(GOLDEN), EDITS)
def test_an_edited_record_is_read_by_one_decoder_at_most(data, edits):
    for at, dropped, inserted in edits:
        data = data[:at] + inserted + data[at + dropped :]

    assert len(failures_of(data)) >= len(DECODERS) - 1


@MANY
@given(st.sampled_from([b"", *known_schemas()]), st.binary(max_size=200))
def test_noise_after_any_header_is_read_by_one_decoder_at_most(header, noise):
    assert len(failures_of(header + noise)) >= len(DECODERS) - 1


def test_a_record_cut_off_anywhere_is_damaged():
    record = next(bytes.fromhex(each["hex"]) for each in golden_records() if each["name"] == "MemoryStored")
    for length in range(len(record)):
        with pytest.raises(Damaged):
            decode_record(record[:length])


DATE_PIECES = [
    "2026",
    "99999",
    "0",
    "02",
    "31",
    "13",
    "-",
    "/",
    ".",
    " ",
    "T",
    ":",
    "Z",
    "+09:00",
    "-99:99",
    "PM",
    "May",
]
DATE_PIECES += ["年", "月", "日", "令和", "元", "時", "２０", "e400", "²"]


@MANY
@given(st.lists(st.sampled_from(DATE_PIECES), max_size=12).map("".join) | st.floats() | st.integers() | st.text())
def test_any_cell_gives_times_that_can_be_compared_or_none(value):
    try:
        times = readings(value, UTC).values()
    except Unreadable:
        times = []

    assert all(time.astimezone(UTC) > datetime.min.replace(tzinfo=UTC) for time in times)
