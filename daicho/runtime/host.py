"""A node with its HTTP server, announced in its data directory."""

import atexit
import json
import socket
import threading
from contextlib import ExitStack, closing, suppress

from daicho.api.app import create_app
from daicho.api.server import Server, listen
from daicho.errors import DaichoError
from daicho.projections.store.manifest import write_whole
from daicho.runtime.data_directory import Address
from daicho.runtime.node import Node
from daicho.runtime.progress import progress_bar
from daicho.settings.all import Settings

_SETTLE_SECONDS = 30.0
_WATCH_SECONDS = 0.2


class Host:
    """Takes charge of a node that has not started. It answers health checks while the node catches up."""

    def __init__(self, node: Node, listener: socket.socket, *, keep_settings: bool = False) -> None:
        self.node = node
        self._closed = threading.Event()
        self._closing = threading.Lock()
        with ExitStack() as running:
            running.enter_context(node)
            running.enter_context(listener)
            server = running.enter_context(closing(Server(create_app(node.services), listener)))
            with progress_bar("Reading the ledger") as progress:
                node.start(progress, keep_settings=keep_settings)
            self.address = Address(server.url, node.services.authenticator.local_secret)
            write_whole(node.directory.address_file, json.dumps(self.address._asdict()))
            running.callback(node.directory.address_file.unlink, missing_ok=True)
            self._running = running.pop_all()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self, settle: bool = False) -> None:
        """With `settle`, first give the background work some time: nobody may be here to finish it."""
        with self._closing:
            if settle and not self.closed:
                with suppress(DaichoError):
                    self.node.settle(_SETTLE_SECONDS)
            self._closed.set()
            self._running.close()
        atexit.unregister(self.close)

    def step_aside_for_serve(self) -> None:
        """Block until closed, closing if `daicho serve` wants the directory."""
        while not self._closed.wait(_WATCH_SECONDS):
            # Another client's look at the lock holds it for an instant, so one sighting is not enough.
            if all(self.node.directory.is_locked("serve") and not self._closed.wait(0.02) for _ in range(3)):
                self.close()


def host_for_clients(settings: Settings) -> Host:
    """Be a data directory's node on a free loopback port, for as long as nothing better comes along."""
    reshaped = bool({"embedder", "tokenizer"} & settings.model_fields_set)
    host = Host(Node(settings), listen("127.0.0.1", 0), keep_settings=not reshaped)
    atexit.register(host.close)
    threading.Thread(target=host.step_aside_for_serve, name="daicho-host", daemon=True).start()
    return host
