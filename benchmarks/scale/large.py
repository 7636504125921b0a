"""One identity of a million memories beside a thousand small ones: the node's memory, and what the others feel."""

import argparse
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.scale.population import IDENTITIES, LARGE
from benchmarks.scale.site import Site, percentile_ms

_SMALL_TOTAL = 100_000
_SAMPLE = range(1, IDENTITIES, 10)
_BETWEEN_LARGE_RECALLS = 1.0


def small_p95(site: Site) -> float:
    site.recall_seconds(_SAMPLE)
    return percentile_ms(site.recall_seconds(_SAMPLE, 20), 95)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.large", description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000, help="default: %(default)s")
    items = parser.parse_args().items
    with tempfile.TemporaryDirectory() as folder:
        site, done = Site(Path(folder)), threading.Event()
        with site.running():
            site.fill(_SMALL_TOTAL)
            alone = small_p95(site)
            site.fill_large(items)
        filling = site.last_peak_bytes
        with site.running(), ThreadPoolExecutor(1) as pool:
            site.recall_seconds(range(1, IDENTITIES))
            [cold], warm = site.recall_seconds([LARGE]), site.recall_seconds([LARGE], 20)

            def keep_recalling() -> None:
                while not done.wait(_BETWEEN_LARGE_RECALLS):
                    site.recall_seconds([LARGE])

            recalling = pool.submit(keep_recalling)
            beside = small_p95(site)
            done.set()
            recalling.result()
    figures = {
        "Peak memory while filling, MB": filling / 1e6,
        "Peak memory while all are recalled, MB": site.last_peak_bytes / 1e6,
        "Large identity, cold recall, s": cold,
        "Large identity, warm recall p50, ms": percentile_ms(warm, 50),
        "Small identities' recall p95 before it was filled, ms": alone,
        "The same while it is recalled once a second, ms": beside,
        "Ratio of those two": beside / alone,
    }
    print(f"| One identity of {items:,} | |\n|---|--:|")
    print("\n".join(f"| {name} | {value:,.1f} |" for name, value in figures.items()))


if __name__ == "__main__":
    main()
