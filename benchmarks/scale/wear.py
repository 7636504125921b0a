"""Whether many single writes slow a node down, when nobody tends it."""

import argparse
import random
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from benchmarks.scale.population import IDENTITIES, memory
from benchmarks.scale.site import Site, percentile_ms, timed

_AT_FIRST = 20_000
_CLIENTS = 8
_PROBES = 1000
_WRITERS = range(0, IDENTITIES, 2)
_READERS = range(1, IDENTITIES, 20)
"""These identities write nothing more, so that their recalls show the wear and not their own growth."""


class Writes:
    """New memories, one to a request, for identities drawn at random."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._numbers = iter(range(_AT_FIRST, 1 << 62))
        self._draw = random.Random(0)
        self._lock = threading.Lock()

    def seconds(self, count: int) -> list[float]:
        with self._lock:
            planned = sorted((self._draw.choice(_WRITERS), next(self._numbers)) for _ in range(count))
        times = []
        for identity, group in groupby(planned, key=itemgetter(0)):
            caller = self._site.connected(identity)
            for _, number in group:
                seconds, reply = timed(partial(caller.call, "/v1/memories", {"content": memory(identity, number)}))
                if reply["status"] != "stored":
                    raise SystemExit("A memory was not stored.")
                times.append(seconds)
        return times


def measure(site: Site, writes: Writes) -> dict[str, float]:
    site.caller(0).wait_until_idle()
    site.recall_seconds(_READERS)
    recalls = site.recall_seconds(_READERS, _PROBES // len(_READERS))
    written = writes.seconds(_PROBES)
    return {
        f"{verb} p{percentile}, ms": percentile_ms(seconds, percentile)
        for verb, seconds in (("Recall", recalls), ("Write", written))
        for percentile in (50, 95)
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.wear", description=__doc__)
    parser.add_argument("--writes", type=int, default=100_000, help="default: %(default)s")
    count = parser.parse_args().writes
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        writes = Writes(site)
        with site.running(), ThreadPoolExecutor(_CLIENTS) as clients:
            site.fill(_AT_FIRST)
            before = measure(site, writes)
            list(clients.map(writes.seconds, [_PROBES] * (count // _PROBES)))
            after = measure(site, writes)
            files = len(list(site.data.glob("read-models/*/shards/*/vectors/*/data/*")))
    print(f"| | At first | After {count:,} writes | Ratio |\n|---|---|---|---|")
    for name in before:
        print(f"| {name} | {before[name]:.1f} | {after[name]:.1f} | {after[name] / before[name]:.2f} |")
    print(f"\nThe vectors ended in {files} files, and the node peaked at {site.peak_bytes / 1e6:,.0f} MB.")


if __name__ == "__main__":
    main()
