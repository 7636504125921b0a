"""One backend key and 10,000 users on one node: creating them, recalling, listing, analysing, following and erasing."""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import daicho
from benchmarks.scale.population import WORDS
from benchmarks.scale.site import Site, percentile_ms

_CLIENTS = 8
_SAMPLE = 200
_TEAM_MEMORIES = 1000

Figures = Iterator[tuple[str, str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--memories", type=int, default=10, help="for each user")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("| | |\n|---|--:|")
        for name, figure in measured(Path(folder), arguments.users, arguments.memories):
            print(f"| {name} | {figure} |", flush=True)


def measured(folder: Path, count: int, memories: int) -> Figures:
    """Each step checks its result, so a figure is never that of a wrong answer."""
    site, users = Site(folder, identities=0), [f"user:{number}" for number in range(count)]
    with daicho.open(site.data, "operator", role="operator", embedder="none") as operator:
        key = operator.create_key("backend", role="owner", requires_identity=True).key
        operator.grant_prefix("backend", "user:", role="owner")
        operator.grant("backend", "team")
    sample = random.Random(0).sample(users, min(_SAMPLE, count))
    yield "Users", f"{count:,}"
    yield "Memories of each", f"{memories:,}"
    with site.running(), daicho.connect(site.url, key, timeout=None) as backend:
        yield from _fill(backend, users, memories)
    peak = site.last_peak_bytes
    with site.running(), daicho.connect(site.url, key, timeout=None) as backend:
        yield "Restart, s", f"{site.start_seconds:.1f}"
        yield from _recall(backend, sample)
        yield from _read_all(backend, users, memories)
        yield from _erase(backend, sample[0], sample[-1])
    yield "Peak memory, MB", f"{max(peak, site.last_peak_bytes) / 1e6:,.0f}"
    yield "Disk, MB", f"{sum(path.stat().st_size for path in site.data.rglob('*')) / 1e6:,.0f}"


def _fill(backend: daicho.Client, users: Sequence[str], memories: int) -> Figures:
    def create(user: str) -> None:
        _check(backend.for_identity(user).remember(_memory(user, 0)).status == "stored", "a first write was not stored")

    def add(identity: str, numbers: range) -> None:
        lines = [{"kind": "statement", "content": _memory(identity, number)} for number in numbers]
        if lines:
            backend.for_identity(identity).import_lines(lines)

    with ThreadPoolExecutor(_CLIENTS) as pool:
        seconds = _seconds(lambda: list(pool.map(create, users)))
        yield f"Users created a second, by {_CLIENTS} clients", f"{len(users) / seconds:,.0f}"
        list(pool.map(partial(add, numbers=range(1, memories)), users))
    add("team", range(_TEAM_MEMORIES))
    while not backend.status().idle:
        time.sleep(0.5)


def _recall(backend: daicho.Client, sample: Sequence[str]) -> Figures:
    def own(user: str, identities: list[str] | None = None) -> None:
        hits = backend.for_identity(user).recall(_memory(user, 0), identities=identities).hits
        _check((hits[0].identity, hits[0].content) == (user, _memory(user, 0)), "a recall missed the user's memory")

    def nobody(user: str) -> None:
        _check(
            not backend.for_identity(f"{user}-absent").recall(_memory(user, 0)).hits, "a recall found another's memory"
        )

    recalls: dict[str, Callable[[str], None]] = {
        "A user's first recall after the restart": own,
        "A later recall": own,
        f"A recall with a team of {_TEAM_MEMORIES:,} memories": lambda user: own(user, [user, "team"]),
        "A recall as a name that holds nothing": nobody,
    }
    for name, recall in recalls.items():
        times = [_seconds(partial(recall, user)) for user in sample]
        yield f"{name}, p50 and p95, ms", f"{percentile_ms(times, 50):.1f}, {percentile_ms(times, 95):.1f}"


def _read_all(backend: daicho.Client, users: Sequence[str], memories: int) -> Figures:
    def listing() -> None:
        page = backend.identities("user:", limit=1000)
        names = [each.identity for each in page.identities]
        while page.cursor:
            page = backend.identities("user:", limit=1000, cursor=page.cursor)
            names += [each.identity for each in page.identities]
        _check(names == sorted(users), "the list of identities is wrong")

    def table() -> None:
        _check(len(backend.table("memories", prefix="user:")) == len(users) * memories, "the table lacks rows")

    def feed() -> None:
        stored, cursor, more = set[str](), None, True
        while more:
            page = backend.changes(cursor, limit=1000, prefix="user:")
            stored.update(change.id for change in page.changes if change.type == "MemoryStored")
            cursor, more = page.cursor, page.more
        _check(len(stored) == len(users) * memories, "the feed has a gap")

    yield "Listing all the users, s", f"{_seconds(listing):.1f}"
    yield "Fetching all their memories as a table, s", f"{_seconds(table):.1f}"
    yield "Reading all their changes, s", f"{_seconds(feed):.1f}"


def _erase(backend: daicho.Client, user: str, other: str) -> Figures:
    seconds = _seconds(partial(backend.for_identity(user).erase, everything=True, now=True))
    left = [bool(backend.for_identity(name).list().memories) for name in (user, other)]
    _check(left == [False, True], "the erasure took too little or too much")
    yield "Erasing one user and purging the files, s", f"{seconds:.1f}"


def _memory(identity: str, number: int) -> str:
    return " ".join(random.Random(f"{identity}/{number}").sample(WORDS, 14)).capitalize() + "."


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _check(holds: bool, failure: str) -> None:
    if not holds:
        sys.exit(f"The benchmark stops: {failure}.")


if __name__ == "__main__":
    main()
