"""Ways in which files go bad, and a small history to do them to."""

import json
import sqlite3
import zlib
from contextlib import closing

import duckdb

from tests.support.nodes import eventually
from tests.support.stand_ins import HashingEmbedder

NOTES = ["Staging listens on 8443", "Backups run at 02:00", "Team Kite owns billing"]
WITH_VECTORS = {"embedder": "hashing", "embedders": lambda settings: HashingEmbedder()}


def fill(node):
    """Alice has the notes, and Bob one of his own. Returns Alice's client, and her notes' positions."""
    alice = node.client("alice")
    positions = [alice.remember(note).position for note in NOTES]
    node.client("bob").remember("Bob keeps the pager")
    node.settle()
    return alice, positions


def contents(client):
    return [memory.content for memory in client.list().memories]


def operator_of(node):
    return node.client("ops", "operator")


def repaired(operator):
    """The quarantine's report, once damage has been recorded and mended."""
    return eventually(lambda: (report := operator.quarantine()).entries and not report.repairing and report)


def live_folder(data):
    return next(path.parent for path in (data / "read-models").glob("*/generation.json"))


def shard_files(data):
    return sorted(live_folder(data).glob("shards/*/shard.duckdb"))


def shard_holding(data, text):
    """The DuckDB file of the one shard that has a record with this text."""
    [path] = [path for path in shard_files(data) if in_shard(path, "FROM records WHERE contains(content, ?)", text)]
    return path


def in_shard(path, sql, *values):
    with duckdb.connect(str(path)) as db:
        return db.execute(sql, values).fetchall()


def change_rows(data, sql):
    """In whichever shards have such rows."""
    assert sum(in_shard(path, sql)[0][0] for path in shard_files(data))


def overwrite(path, start=0):
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xa5" * (len(data) - start))


def run_sql(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, parameters).fetchall()


def rewrite_ledger(data, change):
    """As someone who knows the format would: with no gap, and with the records' own checksums made good."""
    with closing(sqlite3.connect(data / "ledger" / "ledger.sqlite")) as db, db:
        records = db.execute("SELECT key, value FROM records ORDER BY position").fetchall()
        change(records)
        db.execute("DELETE FROM records")
        rows = [(n, key, value, zlib.crc32(value, zlib.crc32(key.encode()))) for n, (key, value) in enumerate(records)]
        db.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)


def events_in(client, **query):
    with client.download("/v1/audit", query) as response:
        return [json.loads(line) for line in response.read().split(b"\n") if line]
