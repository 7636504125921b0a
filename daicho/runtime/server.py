"""A node that has its process to itself, as under `daicho serve`."""

import ctypes
import gc
import logging
import platform
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

from filelock import Timeout
from tenacity import RetryCallState, retry, retry_if_exception_type, wait_fixed

from daicho.api.server import Server, listen
from daicho.api.waiting import Waiting
from daicho.errors import Unavailable
from daicho.models.slots import LoadEmbedder
from daicho.runtime.data_directory import DataDirectory, Occupied
from daicho.runtime.host import Host
from daicho.runtime.logs import configure_logging
from daicho.runtime.node import Node
from daicho.settings.all import Settings
from daicho.text.regex import compile_all

logger = logging.getLogger("daicho")

_Result = TypeVar("_Result")

_HANDOVER_SECONDS = 60.0
_RETRY_SECONDS = 1.0
_ALLOCATIONS_PER_COLLECTION = 20_000  # working sets are many long-lived objects, which each collection walks
_M_ARENA_MAX = -8
_ARENAS = 2  # with one for each thread, memory that one thread has freed is of no use to the next
_SWITCH_SECONDS = 0.001  # a request crosses several threads, and each would wait 5 ms for a busy one by default


def serve_until_stopped(settings: Settings, embedders: LoadEmbedder | None = None) -> None:
    """Take over the data directory, and serve until SIGTERM or SIGINT."""
    configure_logging(settings)
    _tune_process()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, _exit_once)
    listener = listen(settings.host, settings.port)
    directory = DataDirectory(settings.data)
    directory.create()
    try:
        claim = directory.lock("serve").acquire(timeout=1)
    except Timeout:
        raise Occupied(f"another `daicho serve` is running on {directory.path}") from None
    with claim:
        with listener:
            running = _start(settings, embedders, listener)
        try:
            running.node.storage.generations.warm_up()
            logger.info("serving %s at %s", directory.path, running.address.url)
            compile_all()
            while True:  # A signal that reaches another thread, as after a suspension, wakes no endless wait here.
                time.sleep(0.5)
        finally:
            running.close()


def _start(settings: Settings, embedders: LoadEmbedder | None, listener: socket.socket) -> Host:
    """Wait for a Kafka or a PostgreSQL that is away. A wrong set-up is no outage, and ends the process."""
    open_node = partial(Node, settings, embedders=embedders, wait=_HANDOVER_SECONDS)
    if not (settings.kafka or settings.keystore):
        return Host(open_node(), listener.dup())
    waiting = Waiting()

    def note(attempt: RetryCallState) -> None:
        assert attempt.outcome
        if (reason := str(attempt.outcome.exception())) != waiting.reason:
            logger.warning("waiting to start: %s", reason)
        waiting.reason = reason

    @retry(retry=retry_if_exception_type(Unavailable), wait=wait_fixed(_RETRY_SECONDS), before_sleep=note)
    def insist(step: Callable[[], _Result]) -> _Result:
        return step()

    def attempt() -> Host:
        with closing(Server(waiting, listener.dup())):
            node = insist(open_node)
        return Host(node, listener.dup())

    return insist(attempt)


def _tune_process() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)


def _exit_once(number: int, frame: object) -> None:
    """The first signal stops the node in good order; a second stops it at once, which loses nothing acknowledged."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_DFL)
    sys.exit(0)
