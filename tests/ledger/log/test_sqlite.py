import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.log import sqlite as sqlite_log
from daicho.ledger.log.sqlite import SqliteLog
from tests.ledger.log.reading import read_all

WRITER = """
import itertools, pathlib, sys
from daicho.ledger.log.sqlite import SqliteLog
log = SqliteLog(pathlib.Path(sys.argv[1]))
for number in itertools.count():
    first, _ = log.append([(sys.argv[2], b"%d" % number)] * 2)
    print(first.offset, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd ?#% 名前" / "log.db"


def filled(path):
    with closing(SqliteLog(path)) as log:
        log.append([("a", b"record %d" % number) for number in range(5)])


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql)


def test_only_the_owner_can_read_the_files(path):
    with closing(SqliteLog(path)) as log:
        log.append([("a", b"x")])
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()}
    assert modes == {"log.db": 0o600, "log.db-wal": 0o600, "log.db-shm": 0o600}


def test_an_append_in_this_process_wakes_a_reader_without_polling(path, monkeypatch):
    monkeypatch.setattr(sqlite_log, "POLL_SECONDS", 3600)
    with closing(SqliteLog(path)) as log:
        later = threading.Timer(0.1, log.append, [[("a", b"x")]])
        later.start()
        assert len(log.reader({}).read(10, 3600)) == 1
        later.join()


def test_killed_processes_lose_no_acknowledged_append_and_leave_no_half_of_one(path):
    writers = {key: subprocess.Popen([sys.executable, "-c", WRITER, path, key], stdout=subprocess.PIPE) for key in "ab"}
    acknowledged = {}
    try:
        for key, writer in writers.items():
            acknowledged[key] = [int(writer.stdout.readline()) for _ in range(30)]
            writer.kill()
    finally:
        for writer in writers.values():
            writer.kill()
            writer.communicate()
    with closing(SqliteLog(path)) as log:
        stored = [entry[1:] for entry in read_all(log)]
    assert stored[0::2] == stored[1::2]
    for key, offsets in acknowledged.items():
        assert [stored[offset] for offset in offsets] == [(key, b"%d" % number) for number in range(30)]


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda path: path.write_bytes(path.read_bytes().replace(b"record 2", b"record 9")), "corrupt"),
        (lambda path: execute(path, "DELETE FROM records WHERE position = 2"), "missing"),
    ],
)
def test_a_reader_gives_what_precedes_a_harmed_record_and_never_passes_it(path, harm, fault):
    filled(path)
    harm(path)
    with closing(SqliteLog(path)) as log:
        reader = log.reader({})
        assert len(reader.read(10, 0)) == 2
        for _ in range(2):
            with pytest.raises(Damaged, match=f"record 0-2 is {fault}"):
                reader.read(10, 0)


@pytest.mark.parametrize("kept", [0, 4096])
def test_an_overwritten_file_is_damage(path, kept):
    filled(path)
    path.write_bytes(path.read_bytes()[:kept] + b"\xab" * 4096)
    with pytest.raises(Damaged, match="restore"), closing(SqliteLog(path)) as log:
        read_all(log)


def test_a_full_disk_fails_the_append_and_harms_nothing(path):
    filled(path)
    with closing(SqliteLog(path)) as log:
        with log._file.transaction() as connection:
            connection.execute("PRAGMA max_page_count = 4")  # SQLite reports this limit exactly as it does ENOSPC.
        with pytest.raises(Unavailable, match="is full"):
            log.append([("a", b"small"), ("a", b"x" * 100_000)])
        assert log.append([("a", b"small")])[0].offset == 5


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path / "file" / "log.db", tmp_path):
        with pytest.raises(Misconfigured, match="writable") as refusal:
            SqliteLog(path)
        assert str(path) in str(refusal.value)


def test_a_log_of_a_newer_format_is_refused(path):
    filled(path)
    execute(path, "PRAGMA user_version = 2")
    with pytest.raises(Misconfigured, match="upgrade"):
        SqliteLog(path)


def test_an_interrupted_reader_stops_waiting(path):
    with closing(SqliteLog(path)) as log, closing(log.reader({})) as reader:
        threading.Timer(0.1, reader.interrupt).start()
        assert reader.read(10, 3600) == []  # waiting out an hour would trip the suite's time-out
