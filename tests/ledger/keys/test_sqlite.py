import random
import re
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from daicho.errors import Unavailable
from daicho.ledger import sqlite_file
from daicho.ledger.keys.sqlite import SqliteKeyStore
from daicho.ledger.keys.store import StoredKey

DUMP = "import pathlib, sys; sys.stdout.buffer.writelines(f.read_bytes() for f in pathlib.Path(sys.argv[1]).iterdir())"


@pytest.fixture
def store(tmp_path):
    with closing(SqliteKeyStore(tmp_path / "keys.db")) as store:
        yield store


def make_keys(count):
    chance = random.Random(count)
    return [
        StoredKey(chance.randbytes(16).hex(), f"s{n % 3}", 0, b"<key %d>" % n + chance.randbytes(chance.randrange(60)))
        for n in range(count)
    ]


def on_disk(folder):
    """The numbers of the keys in any file. Another process reads them, as closing a file drops our locks on it."""
    contents = subprocess.run([sys.executable, "-c", DUMP, folder], capture_output=True, check=True).stdout
    return {int(number) for number in re.findall(rb"<key (\d+)>", contents)}


def test_a_destroyed_key_is_in_no_file_even_with_readers_at_work(store, tmp_path):
    keys = make_keys(6000)
    for start in range(0, len(keys), 100):
        store.add_keys(keys[start : start + 100])
    assert on_disk(tmp_path) == set(range(6000))
    stop = threading.Event()

    def read(handle):
        while not stop.is_set():
            assert len(handle.keys([key.id for key in keys[:200]])) == 200

    with closing(SqliteKeyStore(tmp_path / "keys.db")) as other, ThreadPoolExecutor() as pool:
        half_read = other.all_keys()
        next(half_read)
        readers = [pool.submit(read, handle) for handle in (store, other)]
        try:
            store.destroy([key.id for key in keys[1::3]], "memories")
            store.destroy_epochs("s2", 0, "identity")
            assert on_disk(tmp_path) == set(range(0, 6000, 3))
        finally:
            stop.set()
        for reader in readers:
            reader.result()


def test_destroy_does_not_claim_success_while_a_snapshot_keeps_the_key(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "LOCK_TIMEOUT", 0.2)
    path, keys = tmp_path / "keys.db", make_keys(2)
    with closing(SqliteKeyStore(path)) as store, closing(sqlite3.connect(path)) as outsider:
        store.add_keys(keys)
        outsider.execute("BEGIN")
        outsider.execute("SELECT * FROM daicho_keys").fetchall()
        with pytest.raises(Unavailable, match="holding a read"):
            store.destroy([keys[0].id], "erasure")
        assert on_disk(tmp_path) == {0, 1}
        outsider.rollback()
        store.destroy([keys[0].id], "erasure")
        assert on_disk(tmp_path) == {1}


def test_a_read_does_not_wait_for_a_writer(store):
    store.claim("ledger", b"before")
    with store._file.transaction() as connection:
        connection.execute("UPDATE daicho_settings SET value = x'00'")
        assert store.setting("ledger") == b"before"
