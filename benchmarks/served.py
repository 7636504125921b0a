"""A real `daicho serve` on a throw-away data directory or a given one, and a thin HTTP client of it."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.datasets import Conversation

_DAICHO = str(Path(sys.executable).with_name("daicho"))
_MESSAGES_PER_REQUEST = 1000
_PATIENCE = 1800.0


@dataclass(frozen=True, slots=True)
class Program:
    """The module that serves, with its arguments, and the checkout that it is run from."""

    module: str = "daicho serve"
    checkout: Path = Path(__file__).parents[1]


_PRESENT = Program()


@dataclass(frozen=True, slots=True)
class Server:
    port: int
    data: str
    pid: int = 0

    def cpu_seconds(self) -> float:
        return float(sum(psutil.Process(self.pid).cpu_times()[:2]))

    def key(self, identity: str, role: str = "agent") -> str:
        command = [_DAICHO, "key", "create", "--identity", identity, "--role", role, "--data", self.data]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Caller:
    """One kept-alive connection. The standard library's client adds the least to a timing."""

    def __init__(self, server: Server, key: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=_PATIENCE)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._last_used = time.monotonic()

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        if time.monotonic() - self._last_used > 2:
            self._connection.close()  # the server may have hung up by now; the next request reconnects
        data = None if body is None else json.dumps(body).encode()
        self._connection.request("GET" if body is None else "POST", path, data, self._headers)
        reply = self._connection.getresponse()
        content = reply.read()
        self._last_used = time.monotonic()
        if reply.status >= 300:
            raise SystemExit(f"{path} answered {reply.status}: {content[:500].decode(errors='replace')}")
        return json.loads(content)

    def ingest(self, conversation: Conversation) -> None:
        for session, turns in conversation.sessions():
            for start in range(0, len(turns), _MESSAGES_PER_REQUEST):
                messages = [turn.message() for turn in turns[start : start + _MESSAGES_PER_REQUEST]]
                self.call("/v1/ingest", {"session_id": session, "messages": messages})

    def wait_until_idle(self) -> None:
        """Gives up only when the vectors make no progress, since a large set is slow to embed."""
        deadline, pending = 0.0, None
        while not (status := self.call("/v1/status"))["idle"]:
            if status["pending_vectors"] != pending:
                deadline, pending = time.monotonic() + _PATIENCE, status["pending_vectors"]
            elif time.monotonic() > deadline:
                raise SystemExit("The server did not become idle.")
            time.sleep(0.1)


@contextmanager
def served(data: Path | None = None, program: Program = _PRESENT, /, **settings: str) -> Iterator[Server]:
    """A node with the default settings, but for these, those of the environment, and sensitive text allowed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        data = data or Path(folder, "data")
        settings = {"sensitive": "allow", "data": str(data.absolute()), "port": str(port)} | settings
        variables = os.environ | {f"DAICHO_{name.upper()}": value for name, value in settings.items()}
        command = [sys.executable, "-m", *program.module.split()]
        process = subprocess.Popen(command, cwd=program.checkout, env=variables, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + _PATIENCE
            while not _is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"The server did not start:\n{Path(log.name).read_text()[-2000:]}")
                time.sleep(0.1)
            yield Server(port, str(data), process.pid)
        finally:
            process.terminate()
            process.wait()


def _is_ready(port: int) -> bool:
    with suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False
