"""How long the console keeps a reader waiting when one identity has 100,000 memories, with vectors off."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import psutil
from playwright.sync_api import Page

import daicho
from benchmarks.served import Caller, served
from dev.chromium import chromium, sign_in

_PER_REQUEST = 1000
_REPEATS = 5
_PATIENCE_MS = 300_000
_SERVICES = ["checkout", "billing", "search", "shipping", "login", "reports", "inventory", "notifications"]
_SAYINGS = [
    "Ticket {n} was about a time-out in the {service} service.",
    "Build {n} of the {service} service was deployed to staging.",
    "Customer {n} asked for a weekly summary of {service} errors.",
    "案件{n}は{service}の設定を直して解決しました。",
]


def _fill(caller: Caller, count: int) -> None:
    chance, now = random.Random(1), datetime.now(UTC)
    for start in range(0, count, _PER_REQUEST):
        lines = [
            {
                "kind": "statement",
                "content": chance.choice(_SAYINGS).format(n=n, service=service),
                "domain": service,
                "occurred_at": (now - timedelta(minutes=count - n)).isoformat(),
            }
            for n in range(start, min(start + _PER_REQUEST, count))
            for service in [chance.choice(_SERVICES)]
        ]
        caller.call("/v1/import", {"lines": lines})
    caller.wait_until_idle()


def _timed(page: Page, node: psutil.Process, route: str, action: Callable[[], object]) -> tuple[float, float]:
    """Seconds until the page shows the reply of `route`, and the node's processor seconds meanwhile."""
    started, spent = time.perf_counter(), sum(node.cpu_times()[:2])
    with page.expect_response(lambda response: f"{route}?" in response.url) as answered:
        action()
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")
    waited, spent = time.perf_counter() - started, sum(node.cpu_times()[:2]) - spent
    if not answered.value.ok or page.locator(".failure").count():
        raise SystemExit(f"The console showed a failure, after {route} answered {answered.value.status}.")
    return waited, spent


def _round(page: Page, node: psutil.Process, number: int) -> dict[str, tuple[float, float]]:
    timed = partial(_timed, page, node)

    def go(name: str) -> Callable[[], None]:
        return page.get_by_role("navigation").get_by_role("link", name=name).click

    def ask() -> None:
        page.get_by_label("Query").fill(f"Which {_SERVICES[number]} tickets were time-outs?")
        page.keyboard.press("Enter")

    times = {
        "Open the list": timed("/memories", go("Memories")),
        "Turn a page": timed("/memories", lambda: page.keyboard.press("]")),
        "Search": timed("/memories", lambda: page.get_by_role("searchbox").fill(_SERVICES[number])),
        "Open a memory": timed("/history", page.locator("td.main a").first.click),
        "Pin it": timed("/history", lambda: page.keyboard.press("p")),
        "Preview an erasure": timed("/erasures", page.get_by_role("button", name="Erase").click),
    }
    page.keyboard.press("Escape")
    go("Playground")()
    times["Recall"] = timed("/recall", ask)
    times["Move the slider"] = timed("/recall", lambda: page.get_by_label("As of").press("PageDown"))
    times["Open the health charts"] = timed("/health", go("Health"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    count = parser.parse_args().memories
    with served(embedder="none") as server, chromium() as browser:
        with daicho.open(server.data, "operator", role="operator") as operator:
            key = operator.create_key("large", role="owner").key
        _fill(Caller(server, key), count)
        page = browser.new_page(locale="en-GB")
        page.set_default_timeout(_PATIENCE_MS)
        sign_in(page, f"http://127.0.0.1:{server.port}", key, "review")
        [node] = (child for child in psutil.Process().children() if "serve" in child.cmdline())
        rounds = [_round(page, node, number) for number in range(_REPEATS)]
    print(f"| With {count:,} memories | Wait, first | Wait, median | Node's CPU, first | Node's CPU, median |")
    print("|---|---|---|---|---|")
    for step in rounds[0]:
        waits, spent = zip(*(each[step] for each in rounds), strict=True)
        figures = (waits[0], statistics.median(waits), spent[0], statistics.median(spent))
        print(f"| {step} |", *(f"{seconds:.2f} s |" for seconds in figures))


if __name__ == "__main__":
    main()
