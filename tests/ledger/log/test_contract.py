"""What every log promises, whichever back end holds it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from daicho.errors import Damaged, TooLarge, Unavailable
from daicho.ledger.log import MAX_RECORD_BYTES, Entry
from daicho.ledger.log.kafka.log import KafkaLog
from daicho.ledger.log.sqlite import SqliteLog
from daicho.settings.kafka import KafkaSettings
from tests.ledger.log.reading import read_all, take


@pytest.fixture(params=["sqlite", "kafka"])
def open_log(request, tmp_path):
    """Opens the same log again at each call, as another node would."""
    if request.param == "sqlite":
        kind, where = SqliteLog, tmp_path / "ledger" / "log.db"
    else:
        bootstrap, topic = request.getfixturevalue("kafka").bootstrap, request.getfixturevalue("kafka_topic")
        kind, where = KafkaLog, KafkaSettings(kafka=bootstrap, kafka_topic=topic, kafka_partitions=3, kafka_timeout=30)
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(kind(where)))


@pytest.fixture
def log(open_log):
    return open_log()


def test_a_new_log_is_empty(log):
    assert [log.end(partition) for partition in range(log.partitions)] == [0] * log.partitions
    assert log.append([]) == []
    with closing(log.reader({})) as reader:
        assert reader.read(10, 0.1) == []


def test_records_come_back_byte_for_byte_at_the_positions_that_append_gave(log):
    records = [("a", b"\x00\xff"), ("b", b""), ("台帳", bytes(range(256))), ("a", b"again"), ("", b"no key")]
    positions = log.append(records)
    assert [position.partition for position in positions] == [log.partition_of(key) for key, _ in records]
    assert read_all(log) == sorted(
        Entry(position, *record) for position, record in zip(positions, records, strict=True)
    )


def test_end_is_one_past_the_last_record_whoever_wrote_it(open_log):
    here, there = open_log(), open_log()
    for number in range(20):
        (position,) = there.append([(f"subject-{number}", b"x")])
        assert here.end(position.partition) == there.end(position.partition) == position.offset + 1


def test_records_outlive_the_log_that_wrote_them(open_log):
    first = open_log()
    (before,) = first.append([("a", b"1")])
    first.close()
    second = open_log()
    (after,) = second.append([("a", b"2")])
    assert read_all(second) == [Entry(before, "a", b"1"), Entry(after, "a", b"2")]


def test_a_reader_starts_at_its_offsets_and_keeps_to_its_limit(log):
    positions = log.append([("a", bytes([number])) for number in range(10)])
    with closing(log.reader(dict([positions[4]]))) as reader:
        batches = [reader.read(1, 30), reader.read(2, 30)]
        assert len(batches[0]) == 1 and 1 <= len(batches[1]) <= 2
        entries = batches[0] + batches[1]
        entries += take(reader, 6 - len(entries))
        assert [entry.position for entry in entries] == positions[4:]
        assert reader.read(10, 0) == []


@pytest.mark.parametrize("writer", ["the same log", "another node"])
def test_a_waiting_reader_gets_a_record_without_waiting_for_a_full_batch(open_log, writer):
    log = open_log()
    writing = log if writer == "the same log" else open_log()
    later = threading.Timer(0.1, writing.append, [[("a", b"news")]])
    with closing(log.reader({})) as reader:
        later.start()
        # Waiting out an hour would trip the suite's time-out.
        assert [entry.value for entry in reader.read(1000, 3600)] == [b"news"]
    later.join()


def test_an_idle_reader_waits_out_its_time_out(log):
    with closing(log.reader({})) as reader:
        started = time.monotonic()
        assert reader.read(10, 0.2) == []
        assert time.monotonic() - started >= 0.15


def test_nodes_that_start_and_write_together_lose_nothing_and_keep_each_keys_order(open_log):
    def write(writer):
        log = logs[writer % len(logs)]
        batches = [[(f"writer-{writer}", bytes([number])), ("shared", b"")] for number in range(20)]
        return [Entry(at, *record) for batch in batches for at, record in zip(log.append(batch), batch, strict=True)]

    with ThreadPoolExecutor(6) as pool:
        logs = list(pool.map(lambda _: open_log(), range(3)))
        acknowledged = [entry for entries in pool.map(write, range(6)) for entry in entries]
    stored = read_all(logs[0])
    assert stored == sorted(acknowledged) and len(stored) == 240
    for writer in range(6):
        assert [entry.value[0] for entry in stored if entry.key == f"writer-{writer}"] == list(range(20))


def test_the_largest_record_fits_and_a_larger_one_writes_nothing_of_its_batch(log):
    largest = b"x" * MAX_RECORD_BYTES
    with pytest.raises(TooLarge, match="1,000,000"):
        log.append([("a", b"small"), ("a", largest + b"x")])
    log.append([("k" * 64, largest)] * 3)
    assert [entry.value == largest for entry in read_all(log)] == [True] * 3


def test_reading_from_past_the_end_is_damage_every_time(log):
    (position,) = log.append([("a", b"x")])
    with closing(log.reader({position.partition: 50})) as reader:
        for _ in range(2):
            with pytest.raises(Damaged, match="50"):
                reader.read(10, 30)


def test_a_closed_log_is_unavailable(log):
    log.close()
    with pytest.raises(Unavailable, match="closed"):
        log.append([("a", b"x")])
    with pytest.raises(Unavailable, match="closed"):
        log.end(0)
