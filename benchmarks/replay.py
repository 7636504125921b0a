"""How fast an embedded ledger replays into facts, against a bare loop over the same records, and in how much memory.

python -m benchmarks.replay --sizes 100000 400000
"""

import argparse
import random
import resource
import secrets
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from benchmarks.scale.population import memory
from daicho.ledger.clock import system_clock
from daicho.ledger.genesis import bind_ledger
from daicho.ledger.keys.vault import identity_key_id
from daicho.runtime.data_directory import DataDirectory
from daicho.runtime.node import Node
from daicho.runtime.stores import open_key_store, open_log, open_vault, read_master_key
from daicho.schemas import events
from daicho.schemas.codec import decode, encode_record
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.schemas.record import Record
from daicho.settings.all import Settings

_IDENTITIES = 1000
_RUN = 20  # records of one identity in a row
_BATCH = 2000


class Run(NamedTuple):
    records: int
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def grow(settings: Settings, start: int, end: int) -> None:
    """Append stored memories, each the record that the writer makes: three events, and about 100 sealed characters."""
    DataDirectory(settings.data).create()
    with closing(open_log(settings)) as log, closing(open_key_store(settings)) as keys:
        vault = open_vault(settings, keys)
        bind_ledger(log, keys, system_clock)
        draw, batch = random.Random(start), []
        for first in range(start, end, _RUN):
            identity = draw.randrange(_IDENTITIES)
            subject = f"sub_{identity:024x}"
            statements = [
                Statement(content=memory(identity, n), domain="general", attributes={}, author="a", request_id="r")
                for n in range(first, min(first + _RUN, end))
            ]
            for sealed in vault.seal(subject, 0, [(new_id("mem"), each) for each in statements]):
                record = Record(
                    subject=subject,
                    epoch=0,
                    command_id=secrets.token_hex(16),
                    actor="key_000000000000",
                    at=system_clock(),
                    version=secrets.randbits(62) + 1,
                    events=(
                        events.WriteProposed(item_id=sealed.item_id, kind="memory"),
                        events.VerdictReached(item_id=sealed.item_id, verdict="stored"),
                        events.MemoryStored(item_id=sealed.item_id),
                    ),
                    sealed=sealed,
                )
                batch.append((subject, encode_record(record)))
            if len(batch) >= _BATCH:
                log.append(batch)
                batch = []
        log.append(batch)


def bare(settings: Settings) -> int:
    """The least that any reader must do. It checks no checksum, builds no model, hashes nothing and stores nothing."""

    def decrypt(cipher: AESGCM, data: bytes | None, context: str) -> bytes:
        assert data is not None
        return cipher.decrypt(data[:12], data[12:], context.encode())

    count, wrappers = 0, dict[str, AESGCM]()
    with closing(open_key_store(settings)) as keys, closing(sqlite3.connect(DataDirectory(settings.data).ledger)) as db:
        master = AESGCM(read_master_key(settings, keys))
        rows = db.execute("SELECT value FROM records ORDER BY position")
        while page := rows.fetchmany(_BATCH):
            records = [decode(value)[1] for (value,) in page]
            sealed = [(record["subject"], record["sealed"][1]) for record in records if record["sealed"]]
            stored = keys.keys([each["key_id"] for _, each in sealed])
            for subject, each in sealed:
                if subject not in wrappers:
                    id = identity_key_id(subject, 0)
                    wrappers[subject] = AESGCM(decrypt(master, keys.keys([id])[id].wrapped, id)[:32])
                key = decrypt(wrappers[subject], stored[each["key_id"]].wrapped, each["key_id"])
                decode(decrypt(AESGCM(key), each["ciphertext"], f"{subject}/{each['item_id']}"))
            count += len(records)
    return count


def replay(settings: Settings) -> int:
    """What a node does when it has no read models, until every fact is committed to DuckDB."""
    with Node(settings) as node:
        node.storage.generations.start()
        with node.storage.read_models.live() as generation:
            return sum(count for (count,) in generation.query("SELECT count(*) FROM records WHERE part = 0"))


def timed(work: Callable[[Settings], int], settings: Settings) -> Run:
    start, cpu = time.perf_counter(), time.process_time()
    records = work(settings)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(records, time.perf_counter() - start, time.process_time() - cpu, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 300_000, 600_000])
    sizes = sorted(parser.parse_args().sizes)
    print("| Records | Bare loop, records/s | Replay, records/s | Ratio | Ratio by CPU time | Peak memory, MB |")
    print("|---:|---:|---:|---:|---:|---:|")
    # Each step has a process of its own, so that the peak is that step's.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        settings = Settings(data=Path(folder), embedder="none", kafka=None, keystore=None)
        for start, size in zip([0, *sizes], sizes, strict=False):
            pool.submit(grow, settings, start, size).result()
            least, full = (pool.submit(timed, work, settings).result() for work in (bare, replay))
            shutil.rmtree(DataDirectory(settings.data).read_models)
            if not least.records == full.records == size + 1:
                raise SystemExit(
                    f"of {size + 1:,} records, the loop read {least.records:,}, the replay {full.records:,}"
                )
            print(
                f"| {size:,} | {size / least.seconds:,.0f} | {size / full.seconds:,.0f} "
                f"| {least.seconds / full.seconds:.2f} | {least.cpu_seconds / full.cpu_seconds:.2f} "
                f"| {full.peak_megabytes:,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
