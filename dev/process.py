"""A server as a child process that can be stopped, killed, paused and started again."""

import atexit
import random
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

START_TIMEOUT = 300.0
STOP_TIMEOUT = 30.0

_handed_out: set[int] = set()


class NotInstalled(Exception):
    """A program that a server needs is not on this machine. The message names it."""


class StartFailed(Exception):
    """A server could not be fetched or started."""


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
        return True


def free_port() -> int:
    """A loopback port below the ephemeral range, so that no client takes it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port


class Server(ABC):
    """A server whose output goes to `log`. It keeps its ports and its data across restarts."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, log: Path, ready_line: str) -> None:
        self.log = log
        self._ready_line = ready_line.encode()
        self._log_start = 0
        self._process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def launch(self) -> None:
        """Start the server without waiting for it."""

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        assert self._process is not None, "the server was never started"
        return self._process.pid

    def start(self) -> None:
        """Start the server unless it is running, and wait until it serves."""
        if not self.running:
            self.launch()
        self.wait_ready()

    def wait_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while self._ready_line not in (output := self.log.read_bytes()[self._log_start :]):
            if not self.running or time.monotonic() > deadline:
                self.kill()
                raise StartFailed(f"the server did not start:\n{output[-3000:].decode(errors='replace')}")
            time.sleep(0.05)

    def stop(self) -> None:
        """Shut down cleanly."""
        self._end(self.stop_signal)

    def kill(self) -> None:
        """Crash: the server gets no chance to tidy up."""
        self._end(self.kill_signal)

    def restart(self) -> None:
        self.stop()
        self.start()

    def pause(self) -> None:
        """Freeze the server. Its connections stay open and nothing answers on them."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def _spawn(self, command: list[str], **options: Any) -> None:
        with self.log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
        atexit.register(self.kill)

    def _signal(self, number: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(number)

    def _end(self, number: signal.Signals) -> None:
        if self._process is None:
            return
        self._process.send_signal(number)
        self.resume()
        try:
            self._process.wait(STOP_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        atexit.unregister(self.kill)
