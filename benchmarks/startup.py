"""How long `daicho brief` takes against a running node, as a multiple of `python -c "import httpx"`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.served import Caller, served

_BASELINE = 'python -c "import httpx"'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    rounds = parser.parse_args().rounds
    with served(embedder="none") as server, tempfile.TemporaryDirectory() as repository:
        key = server.key("me")
        _fill(Caller(server, key), _drifted(repository))
        brief = [str(Path(sys.executable).with_name("daicho")), "brief"]
        commands = {
            _BASELINE: [sys.executable, "-c", "import httpx"],
            "daicho brief --url": [*brief, "--url", f"http://127.0.0.1:{server.port}", "--key", key],
            "daicho brief --data": [*brief, "--data", server.data, "--identity", "me"],
        }
        # The commands take turns, so that other load on the machine falls on all alike.
        timings = [{name: _seconds(command, repository) for name, command in commands.items()} for _ in range(rounds)]
    print(f"Medians of {rounds} rounds.\n")
    print("| Command | Time | Ratio |\n|---|---|---|")
    for name in commands:
        ratio = statistics.median(each[name] / each[_BASELINE] for each in timings)
        print(f"| `{name}` | {statistics.median(each[name] for each in timings) * 1000:.0f} ms | {ratio:.2f} |")


def _drifted(repository: str) -> str:
    """Make a repository, and return a commit that it has moved on from, so that the drift is worked out too."""
    git = ["git", "-C", repository, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init"], ["commit", "--allow-empty", "-m", "one"], ["commit", "--allow-empty", "-m", "two"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD~"], text=True).strip()


def _fill(caller: Caller, commit: str) -> None:
    lines = [{"kind": "statement", "content": f"Service {n} listens on port {8000 + n}."} for n in range(1000)]
    caller.call("/v1/import", {"lines": lines})
    decisions = [{"what": f"Use design {n}.", "why": f"It passed trial {n}."} for n in range(20)]
    caller.call("/v1/handoffs", {"commit": commit, "next_steps": ["Finish the parser"], "decisions": decisions})
    caller.wait_until_idle()


def _seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
