"""A node with its HTTP server, announced in its data directory."""

import atexit
import ctypes
import json
import os
import socket
import threading
from contextlib import ExitStack, closing, suppress

from daicho.api.app import create_app
from daicho.api.server import Server, listen
from daicho.errors import DaichoError, Unavailable
from daicho.processors.cluster.member import advertised_url
from daicho.projections.store.manifest import write_whole
from daicho.runtime.data_directory import Address, Process
from daicho.runtime.node import Node
from daicho.runtime.progress import progress_bar
from daicho.settings.all import Settings

_SETTLE_SECONDS = 30.0
_WATCH_SECONDS = 0.2
_HOSTS: set["Host"] = set()
"""Those that are open in this process, or that were in its parent when it was forked."""


class Host:
    """Takes charge of a node that has not started. It answers health checks while the node catches up.

    A `passing` one lasts only as long as some program, so it is not announced to the other nodes of a cluster.
    """

    def __init__(
        self, node: Node, listener: socket.socket, *, keep_settings: bool = False, passing: bool = False
    ) -> None:
        self.node = node
        self.pid = os.getpid()
        self._listener = listener
        self._closed = threading.Event()
        self._closing = threading.Lock()
        with ExitStack() as running:
            _HOSTS.add(self)
            running.callback(_HOSTS.discard, self)
            running.enter_context(node)
            running.enter_context(listener)
            self.app = create_app(node.services)
            server = running.enter_context(closing(Server(self.app, listener)))
            running.callback(self.app.state.stopping.set)
            write_whole(node.storage.directory.process_file, json.dumps(Process(self.pid, server.url)._asdict()))
            running.callback(node.storage.directory.process_file.unlink, missing_ok=True)
            url = None if passing else advertised_url(listener, node.settings)
            with progress_bar("Reading the ledger") as progress:
                node.start(progress, keep_settings=keep_settings, url=url)
            self.address = Address(server.url, node.services.authenticator.local_secret)
            write_whole(node.storage.directory.address_file, json.dumps(self.address._asdict()))
            running.callback(node.storage.directory.address_file.unlink, missing_ok=True)
            running.callback(node.services.cluster.leave)
            self._running = running.pop_all()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self, settle: bool = False) -> None:
        """With `settle`, first give the background work some time: nobody may be here to finish it."""
        if self.pid != os.getpid():
            return
        with self._closing:
            if settle and not self.closed:
                with suppress(DaichoError):
                    self.node.settle(_SETTLE_SECONDS)
            self._closed.set()
            self._running.close()
        atexit.unregister(self.close)

    def leave_to_parent(self) -> None:
        """In a forked child. The child must never free the node, since the databases' destructors write to files."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        self._listener.close()  # or the port would take connections after the parent has stopped

    def step_aside_for_serve(self) -> None:
        """Block until closed, closing if `daicho serve` wants the directory."""
        while not self._closed.wait(_WATCH_SECONDS):
            # Another client's look at the lock holds it for an instant, so one sighting is not enough.
            if all(self.node.storage.directory.is_locked("serve") and not self._closed.wait(0.02) for _ in range(3)):
                self.close()


def host_for_clients(settings: Settings) -> Host:
    """Be a data directory's node on a free loopback port, for as long as nothing better comes along."""
    if any(host.pid != os.getpid() for host in _HOSTS):
        raise Unavailable(
            f"{settings.data} has no node, and a process that was forked from a node can't become one: keep the "
            "parent's client open, run `daicho serve`, or start processes with multiprocessing's `spawn` method"
        )
    reshaped = bool({"embedder", "tokenizer"} & settings.model_fields_set)
    host = Host(Node(settings), listen("127.0.0.1", 0), keep_settings=not reshaped, passing=True)
    atexit.register(host.close)
    threading.Thread(target=host.step_aside_for_serve, name="daicho-host", daemon=True).start()
    return host


def _leave_all_to_parent() -> None:
    for host in _HOSTS:
        host.leave_to_parent()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_leave_all_to_parent)
