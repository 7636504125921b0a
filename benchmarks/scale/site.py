"""A data directory with a key for each identity, and the node process that serves it."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

import daicho
from benchmarks.scale.population import IDENTITIES, LARGE, memory, question, share
from benchmarks.served import Caller, Server
from dev.process import free_port

_TURNS = 4
_LINES_PER_REQUEST = 1000


class Site:
    """A folder that an earlier run filled is used as it is."""

    def __init__(self, folder: Path, identities: int = IDENTITIES) -> None:
        self.data = folder / "data"
        self.start_seconds = 0.0
        """How long the latest node took to become ready."""
        self.last_peak_bytes = 0
        self._log = folder / "node.log"
        self._notes = folder / "site.json"
        self._server = Server(free_port(), str(self.data))
        self.url = f"http://127.0.0.1:{self._server.port}"
        self._draw = random.Random(0)
        notes: dict[str, Any] = (
            json.loads(self._notes.read_text()) if self._notes.exists() else {"keys": self._new_keys(identities)}
        )
        self._keys: list[str] = notes["keys"]
        self.total: int = notes.get("total", 0)
        self.peak_bytes: int = notes.get("peak_bytes", 0)
        """The most memory that any of its nodes has held."""

    @contextmanager
    def running(self, **settings: object) -> Iterator[None]:
        settings = {"data": self.data, "port": self._server.port, "embedder": "stand-in"} | settings
        variables = {f"DAICHO_{name.upper()}": str(value) for name, value in settings.items()}
        started = time.perf_counter()
        with self._log.open("a") as log:
            command = [sys.executable, "-m", "benchmarks.scale.stand_in"]
            process = subprocess.Popen(command, env=os.environ | variables, stderr=log)
        try:
            with httpx.Client(base_url=self.url) as http:
                while not _is_ready(http):
                    if process.poll() is not None:
                        raise SystemExit(f"The node did not start:\n{self._log.read_text()[-2000:]}")
                    time.sleep(0.05)
            self.start_seconds = time.perf_counter() - started
            yield
            self.last_peak_bytes = _peak_bytes(process.pid)
            self.peak_bytes = max(self.peak_bytes, self.last_peak_bytes)
            self._notes.write_text(json.dumps({"keys": self._keys, "total": self.total, "peak_bytes": self.peak_bytes}))
        finally:
            process.terminate()
            process.wait()

    def caller(self, identity: int) -> Caller:
        return Caller(self._server, self._keys[identity])

    def connected(self, identity: int) -> Caller:
        """A caller whose connection is open, so that a timing leaves that out."""
        caller = self.caller(identity)
        caller.call("/healthz")
        return caller

    def fill(self, total: int) -> None:
        """The identities take turns, so that each one's records are spread over the ledger."""
        for stop in (total * turn // _TURNS for turn in range(1, _TURNS + 1)):
            for identity in range(IDENTITIES):
                self._import(identity, range(share(identity, self.total), share(identity, stop)))
            self.total = stop
            print(f"{stop:,} memories", file=sys.stderr)
        self.caller(0).wait_until_idle()

    def fill_large(self, held: int) -> None:
        """Let the large identity alone grow."""
        self._import(LARGE, range(share(LARGE, self.total), held))
        self.caller(0).wait_until_idle()

    def erasure_seconds(self, name: str) -> float:
        """The time until one of a new identity's twenty memories is erased and purged."""
        with daicho.open(self.data, name) as owner:
            stored = [owner.remember(memory(LARGE, number)).memory for number in range(20)]
            self.caller(0).wait_until_idle()
            assert stored[0] is not None
            return timed(partial(owner.erase, stored[0].id, now=True))[0]

    def recall_seconds(self, identities: Iterable[int], each: int = 1) -> list[float]:
        """The time of each of these identities' next recalls."""
        times = []
        for identity in identities:
            caller = self.connected(identity)
            for _ in range(each):
                query = question(identity, share(identity, self.total), self._draw)
                seconds, reply = timed(partial(caller.call, "/v1/recall", {"query": query}))
                if not reply["hits"]:
                    raise SystemExit("A recall missed the memory that its words came from.")
                times.append(seconds)
        return times

    def _new_keys(self, identities: int) -> list[str]:
        with daicho.open(self.data, "operator", role="operator", embedder="none") as operator:
            return [operator.create_key(f"identity-{number}").key for number in range(identities)]

    def _import(self, identity: int, numbers: range) -> None:
        caller = self.caller(identity)
        for start in range(0, len(numbers), _LINES_PER_REQUEST):
            lines = [
                {"kind": "statement", "content": memory(identity, number)}
                for number in numbers[start : start + _LINES_PER_REQUEST]
            ]
            if any(line["status"] != "stored" for line in caller.call("/v1/import", {"lines": lines})["lines"]):
                raise SystemExit("A memory was not stored.")


def timed(action: partial[Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def percentile_ms(seconds: list[float], percentile: int) -> float:
    return 1000 * float(np.percentile(seconds, percentile))


def _is_ready(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/readyz").is_success
    return False


def _peak_bytes(pid: int) -> int:
    """The high-water mark where Linux gives it; elsewhere, the present size."""
    with suppress(OSError):
        return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    return int(psutil.Process(pid).memory_info().rss)
