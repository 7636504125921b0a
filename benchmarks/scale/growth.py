"""Latency, memory, restart time, replay time and disk at two sizes of ledger."""

import argparse
import secrets
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.scale.population import IDENTITIES, LARGE
from benchmarks.scale.site import Site, percentile_ms

_SAMPLE = range(1, IDENTITIES, 20)
_MEGABYTE = 1_000_000


def filled(folder: Path, size: int) -> Site:
    site = Site(folder / str(size))
    if not site.total:
        with site.running():
            site.fill(size)
    return site


def measure(site: Site) -> dict[str, float]:
    figures: dict[str, float] = {}
    figures["Restart, s"] = median(_start_seconds(site) for _ in range(3))
    with site.running():
        site.recall_seconds([IDENTITIES - 1])  # loads the libraries, which no identity's first recall should stand for
        figures["Small identity, cold recall p50, ms"] = percentile_ms(site.recall_seconds(_SAMPLE), 50)
        warm = site.recall_seconds(_SAMPLE, 40)
        figures["Small identity, warm recall p50, ms"] = percentile_ms(warm, 50)
        figures["Small identity, warm recall p95, ms"] = percentile_ms(warm, 95)
        figures["Large identity, cold recall, ms"] = percentile_ms(site.recall_seconds([LARGE]), 50)
        figures["Large identity, warm recall p95, ms"] = percentile_ms(site.recall_seconds([LARGE], 200), 95)
        erasures = [site.erasure_seconds(f"erasing-{secrets.token_hex(4)}") for _ in range(9)]
        figures["Small identity, erasure with its purge p50, ms"] = percentile_ms(erasures, 50)
        site.recall_seconds([*range(1, IDENTITIES, 3), LARGE])  # more than the cache holds, at a million
    figures["Peak memory while filling and recalling, MB"] = site.peak_bytes / _MEGABYTE
    for folder in ("ledger", "keys", "read-models"):
        figures[f"Disk, `{folder}/`, MB"] = _bytes_in(site.data / folder) / _MEGABYTE
    figures["Replay of the facts, s"] = _replay_seconds(site)
    figures["Peak memory of that replay, MB"] = site.last_peak_bytes / _MEGABYTE
    print(figures, file=sys.stderr)
    return figures


def _start_seconds(site: Site) -> float:
    with site.running():
        return site.start_seconds


def _replay_seconds(site: Site) -> float:
    """From a start with no read models until reads are served. The old ones are put back, to spare the embedding."""
    live = site.data / "read-models"
    kept = live.rename(site.data.with_name("kept"))
    seconds = _start_seconds(site)
    shutil.rmtree(live)
    kept.rename(live)
    return seconds


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.growth", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000], metavar="N")
    parser.add_argument("--keep", type=Path, help="a folder in which the filled ledgers stay, for the next run")
    options = parser.parse_args()
    sizes = options.sizes
    with tempfile.TemporaryDirectory() as folder:
        sites = [filled(options.keep or Path(folder), size) for size in sizes]
        small, large = map(measure, sites)
    print(f"| | {sizes[0]:,} | {sizes[1]:,} | Ratio |\n|---|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]:,.1f} | {large[name]:,.1f} | {large[name] / small[name]:.2f} |")


if __name__ == "__main__":
    main()
