"""What a real server does when a second statement follows a first: `python -m benchmarks.changes [DATA]`."""

import argparse
import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.datasets import SHIPPED
from benchmarks.quality import Figures, tables
from benchmarks.served import Caller, served

Call = Callable[..., Any]
"""Takes a route's path and, for a POST, its body."""


class Pair(NamedTuple):
    """`relation` is `replaces` if the second makes the first untrue, and otherwise `both`."""

    lang: str
    relation: str
    first: str
    second: str
    query: str


class Outcome(NamedTuple):
    pair: Pair
    newer_first: bool
    retired: bool
    marked: bool
    related: bool


def load_pairs(data: Path) -> list[Pair]:
    file = data / "everyday" / "pairs.json"
    if not file.is_file():
        raise SystemExit(f"There is no {file}: see docs/benchmarks.md for the data.")
    return [Pair(*(each[name] for name in Pair._fields)) for each in json.loads(file.read_bytes())]


def outcomes(call: Call, pairs: Sequence[Pair], settle: Callable[[], object]) -> list[Outcome]:
    """Remembers every first statement, then two months later every second, with no keys, and asks each query."""

    def remember(text: str, days_ago: int) -> Any:
        at = datetime.now(UTC) - timedelta(days=days_ago)
        return call("/v1/memories", {"content": text, "occurred_at": at.isoformat()})

    firsts = [remember(pair.first, 61) for pair in pairs]
    settle()
    seconds = [remember(pair.second, 1) for pair in pairs]
    settle()
    found = []
    for pair, first, second in zip(pairs, firsts, seconds, strict=True):
        older, newer = (reply["memory"] and reply["memory"]["id"] for reply in (first, second))
        hits = {hit["id"]: hit for hit in call("/v1/recall", {"query": pair.query})["hits"]}
        found.append(
            Outcome(
                pair,
                newer_first=bool(newer) and next((id for id in hits if id in (older, newer)), None) == newer,
                retired=bool(older) and call(f"/v1/memories/{older}")["state"] != "current",
                marked=any(hits[id]["outdated"] for id in (older, newer) if id in hits)
                if pair.relation == "both"
                else older in hits and hits[older]["outdated"],
                related=any(each["id"] == older for each in second["related"]),
            )
        )
    return found


def figures(found: Sequence[Outcome]) -> Figures:
    replacing, both = ([each for each in found if each.pair.relation == relation] for relation in ("replaces", "both"))
    return {
        "Pairs that replace": {
            "The newer is first": 100 * fmean(each.newer_first for each in replacing),
            "The older is retired or marked": 100 * fmean(each.retired or each.marked for each in replacing),
            "The older is retired or in `related`": 100 * fmean(each.retired or each.related for each in replacing),
        },
        "Pairs that are both true": {
            "Both stay current": 100 * fmean(not each.retired for each in both),
            "Neither is marked": 100 * fmean(not each.marked for each in both),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=SHIPPED, help="holds everyday/pairs.json")
    pairs = load_pairs(parser.parse_args().data)
    with served() as server:
        caller = Caller(server, server.key("pairs"))
        found = outcomes(caller.call, pairs, caller.wait_until_idle)
    groups = {lang: [each for each in found if each.pair.lang == lang] for lang in sorted({p.lang for p in pairs})}
    print(tables({f"{name}, of {len(group)}": figures(group) for name, group in (groups | {"all": found}).items()}))


if __name__ == "__main__":
    main()
