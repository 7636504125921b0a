"""What a replica set saves, and what forwarding costs: `python -m benchmarks.replica_set`.

Sizes are those of four nodes in a set and of one that holds everything, all on one ledger, with the stand-in embedder.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil  # type: ignore[import-untyped, unused-ignore]
import psycopg

import daicho
from benchmarks.cluster import messages, new_ledger, question
from benchmarks.served import Caller, Program, Server, served
from daicho.runtime.data_directory import DataDirectory
from dev.kafka import Kafka
from dev.postgres import Postgres

_STAND_IN = Program("benchmarks.scale.stand_in")
_SET = {"replica_set": "shared", "handover_seconds": "0"}
_NODES = 4
_SAMPLES = 300
_SMALL_IDENTITIES = 32
_REST_SECONDS = 20.0  # for the last commit


class Size(NamedTuple):
    read_models: int
    resident: int
    ledger: int
    key_store: int


def _size(server: Server, kafka: Kafka, keystore: str) -> Size:
    directory = DataDirectory(Path(server.data))
    process = directory.process()
    assert process
    with psycopg.connect(keystore) as connection:
        [(keys,)] = connection.execute("SELECT pg_database_size(current_database())").fetchall()
    resident = psutil.Process(process.pid).memory_info().rss
    return Size(_bytes_in(directory.read_models), resident, _bytes_in(kafka.brokers[0].data), keys)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _callers(servers: Sequence[Server]) -> list[Caller]:
    """With one key for all the identities, once the partitions have been shared out."""
    with daicho.open(servers[0].data, "operator", role="operator") as operator:
        operator.grant_prefix("app", "user:", role="agent")
        key = operator.create_key("app").key
    callers = [Caller(server, key) for server in servers]
    for caller in callers:
        caller.wait_until_idle()
    return callers


def _fill(callers: Sequence[Caller], names: Sequence[str], each: int) -> None:
    """Through the last node, and then a recall of each identity on the first and the last, which loads it."""
    for number, name in enumerate(names):
        for first in range(0, each, 1000):
            some = messages(number * each + first, min(1000, each - first))
            callers[-1].call("/v1/ingest", {"identity": name, "session_id": "s", "messages": some, "extract": False})
    for caller in (callers[0], callers[-1]):
        caller.wait_until_idle()
        for number, name in enumerate(names):
            _recall(caller, name, number)


def _recall(caller: Caller, name: str, number: int) -> float:
    started = time.perf_counter()
    if not caller.call("/v1/recall", {"identity": name, "query": question(number)})["hits"]:
        raise SystemExit("A recall found nothing.")
    return 1000 * (time.perf_counter() - started)


def sizes(kafka: Kafka, ledger: dict[str, str], identities: int, each: int) -> None:
    """What each node gains between a few small identities, which load its libraries, and all the data."""
    settings = ledger | {"embedder": "stand-in", "cache_mb": "8000"}
    with ExitStack() as running:
        servers = [running.enter_context(served(None, _STAND_IN, **settings | its)) for its in [{}, *[_SET] * _NODES]]
        callers, stages = _callers(servers), []
        for kind, count, length in (("small", _SMALL_IDENTITIES, 2), ("full", identities, each)):
            _fill(callers, [f"user:{kind}:{number}" for number in range(count)], length)
            time.sleep(_REST_SECONDS)
            stages.append([_size(server, kafka, ledger["keystore"]) for server in servers])
    before, after = stages
    gained = [Size(*map(int.__sub__, late, early)) for early, late in zip(before, after, strict=True)]
    print(f"| {identities * each:,} messages of {identities:,} identities | One full node | A set of four | Largest |")
    print("|---|--:|--:|--:|")
    for label, (whole, *parts) in {
        "Read models": [size.read_models for size in after],
        "Memory for data": [size.resident for size in gained],
        "Memory before the data": [size.resident for size in before],
    }.items():
        shares = ", ".join(f"{part / 1e6:,.0f}" for part in parts)
        print(f"| {label}, MB | {whole / 1e6:,.0f} | {shares} | {max(parts) / whole:.0%} |")
    costs = (f"{name.replace('_', ' ')} {n / (identities * each):,.0f}" for name, n in gained[0]._asdict().items())
    print("\nBytes an item:", ", ".join(costs), flush=True)


def forwarding(ledger: dict[str, str]) -> None:
    """The same recalls on 1,000 messages, with the default embedder, sent in turn to the holder and to another."""
    with served(**ledger | _SET) as one, served(**ledger | _SET) as other:
        callers, name = _callers([one, other]), "user:1"
        _fill(callers, [name], 1000)
        written = callers[0].call("/v1/memories", {"identity": name, "content": "Deploys freeze on Fridays."})
        status = callers[0].call("/v1/status")
        if status["partitions"][int(written["position"].partition("-")[0])]["node_id"] != status["node_id"]:
            callers.reverse()
        taken: list[list[float]] = [[], []]
        for number in range(2 * _SAMPLES):
            for side in (number % 2, 1 - number % 2):
                taken[side].append(_recall(callers[side], name, 2 * number + side))
    local, forwarded = (median(times[_SAMPLES:]) for times in taken)  # The first half warms up the broker's JVM.
    print(f"Recall p50: {local:.1f} ms on the holder, {forwarded:.1f} ms forwarded, ratio {forwarded / local:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identities", type=int, default=400, help="0 skips the sizes; default: %(default)s")
    parser.add_argument("--each", type=int, default=500, help="messages of each; default: %(default)s")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kafka, postgres = stack.enter_context(Kafka(folder / "kafka")), stack.enter_context(Postgres())
        if options.identities:
            sizes(kafka, new_ledger("sizes", kafka, postgres), options.identities, options.each)
        forwarding(new_ledger("forwarding", kafka, postgres))


if __name__ == "__main__":
    main()
