"""What the present code costs beside the last release's, in CPU time: `python -m benchmarks.release`.

The release fills a data directory. The present code then opens a copy, which must give the same export and digest.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import daicho
from benchmarks.datasets import SHIPPED, load_everyday
from benchmarks.scale.population import memory, question
from benchmarks.served import Caller, Program, Server, served

_STAND_IN = "benchmarks.scale.stand_in"
_PER_REQUEST = 1000
_RESTARTS = 3
_INGESTS = 40
_BETWEEN_TURNS = 0.5  # seconds, so that each ingest has its own round of background work
_QUIET = 0.03  # of a core


def unpacked(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=Program().checkout, check=True, capture_output=True)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def fill(caller: Caller, identity: int, numbers: range) -> None:
    for start in range(0, len(numbers), _PER_REQUEST):
        lines = [{"kind": "statement", "content": memory(identity, n)} for n in numbers[start : start + _PER_REQUEST]]
        caller.call("/v1/import", {"lines": lines})


def cpu_of(server: Server, work: Callable[[], object]) -> float:
    """The node's CPU time for some work, begun once the node has been quiet for a second."""
    before = -1.0
    while (now := server.cpu_seconds()) - before > _QUIET:
        before = now
        time.sleep(1)
    work()
    return server.cpu_seconds() - now


def first_recall_seconds(data: Path, program: Program, keys: tuple[str, str], items: int) -> float:
    """Another identity recalls first, so that neither side is charged for importing its libraries."""
    query = {"query": question(0, items, random.Random(0))}
    with served(data, program, embedder="stand-in") as server:
        Caller(server, keys[1]).call("/v1/recall", query)
        return cpu_of(server, lambda: Caller(server, keys[0]).call("/v1/recall", query))


def ingest_seconds(program: Program) -> float:
    """A turn and its reply, with all that they cause, less what the node uses when it is left alone for as long."""
    said = (turn for history in load_everyday(SHIPPED / "everyday", "en") for turn in history.turns)
    turns = [turn.message() | {"id": str(n)} for n, turn in enumerate(said)]  # an id used twice would be an edit
    with served(None, program, embedder="none") as server:
        caller = Caller(server, server.key("talker"))

        def converse(numbers: range, speak: bool = True) -> None:
            for n in numbers:
                if speak:
                    caller.call("/v1/ingest", {"session_id": "chat", "messages": turns[2 * n : 2 * n + 2]})
                time.sleep(_BETWEEN_TURNS)
            time.sleep(4)  # for the last commit

        converse(range(_INGESTS, _INGESTS + 10))
        busy = cpu_of(server, lambda: converse(range(_INGESTS)))
        return (busy - cpu_of(server, lambda: converse(range(_INGESTS), speak=False))) / _INGESTS


def holdings(server: Server, key: str) -> tuple[object, str]:
    """An identity's export, and the digest of a replay of it."""
    url = f"http://127.0.0.1:{server.port}"
    with daicho.connect(url, key) as owner, daicho.open(server.data, "operator", role="operator") as operator:
        return list(owner.export()), operator.replay(only="large").digest


def _same(old: object, new: object) -> bool:
    """A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_same(value, new.get(name)) for name, value in old.items())
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_same, old, new))
    return old == new


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="e83444c", help="the release (default: %(default)s)")
    parser.add_argument("--items", type=int, default=50_000, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old, new = Program(_STAND_IN, unpacked(options.commit, folder / "release")), Program(_STAND_IN)
        with served(folder / "old", old, embedder="stand-in") as server:
            keys = server.key("large", "owner"), server.key("small")
            fill(Caller(server, keys[1]), 1, range(10))
            fill(caller := Caller(server, keys[0]), 0, range(options.items))
            caller.wait_until_idle()
            before = holdings(server, keys[0])
        shutil.copytree(folder / "old", folder / "new")
        with served(folder / "new", new, embedder="stand-in") as server:
            upgrade, pending = server.cpu_seconds(), Caller(server, keys[0]).call("/v1/status")["pending_vectors"]
            if pending or not _same(before, holdings(server, keys[0])):
                raise SystemExit("The upgrade changed the export or the digest, or lost vectors.")
        sides = (folder / "old", old), (folder / "new", new)
        rows = {
            f"First recall after a restart, {options.items:,} items": [
                median(first_recall_seconds(*side, keys, options.items) for _ in range(_RESTARTS)) for side in sides
            ],
            "A two-message ingest with its background work, vectors off": [ingest_seconds(old), ingest_seconds(new)],
        }
    print(f"| CPU time, ms | {options.commit} | Now | Ratio |\n|---|--:|--:|--:|")
    for label, (was, now) in rows.items():
        print(f"| {label} | {1000 * was:,.1f} | {1000 * now:,.1f} | {now / was:.2f} |")
    print(f"\nThe upgrade took {upgrade:.0f} s of CPU. It kept the export, the replay digest and every vector.")


if __name__ == "__main__":
    main()
