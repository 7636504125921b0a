"""Lets any number of programs share a data directory, though DuckDB admits one process.

The first becomes the directory's node, and the others call it over loopback. When it leaves, the next request of any
of them makes that one the node.
"""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daicho.api.client.endpoint import local_token
from daicho.api.client.watchdog import QUIET_SECONDS, Trace, Watchdog, is_stalled
from daicho.errors import Invalid
from daicho.runtime.data_directory import Address, DataDirectory, Occupied

if TYPE_CHECKING:
    from daicho.runtime.host import Host

_PATIENCE = 1800.0  # seconds; the other process may be rebuilding a large ledger


@dataclass
class _InProcess:
    """What a forked child must not take from its parent, whose threads it lacks."""

    watchdog: Watchdog
    host: "Host | None" = None
    resolving: threading.Lock = field(default_factory=threading.Lock)


class LocalEndpoint:
    attempts = 20

    def __init__(self, data: str | os.PathLike[str], identity: str, role: str, settings: Mapping[str, Any]) -> None:
        if not (0 < len(identity) <= 200 and identity.isprintable() and identity.strip()):
            raise Invalid("identity: it must have 1 to 200 characters, none of them a control character")
        self._directory = DataDirectory(Path(data))
        self._identity = identity
        self._role = role
        self._settings = settings
        self._closed = False
        self._by_process: dict[int, _InProcess] = {}

    def resolve(self) -> tuple[str, str]:
        with self._here.resolving:
            if self._closed:
                raise Invalid("the client has been closed")
            address = self._address() or self._awaited_address()
        return address.url, local_token(address.secret, self._role, self._identity)

    def watching(self, url: str) -> AbstractContextManager[Trace | None]:
        here = self._here
        return nullcontext() if here.host and not here.host.closed else here.watchdog.watching(url)

    def close(self) -> None:
        with self._here.resolving:
            self._closed = True
            if host := self._here.host:
                host.close(settle=True)

    @property
    def _here(self) -> _InProcess:
        process = os.getpid()
        if process not in self._by_process:
            self._by_process.setdefault(process, _InProcess(Watchdog(self._directory.stalled)))
        return self._by_process[process]

    def _awaited_address(self) -> Address:
        """Wait for a process that is starting or stopping, for as long as it shows that it is alive."""
        began = probed = time.monotonic()
        while (address := self._address()) is None:
            time.sleep(0.05)
            if time.monotonic() > probed + QUIET_SECONDS:
                process = self._directory.process()
                if time.monotonic() > began + _PATIENCE or (process and is_stalled(process.url)):
                    raise self._directory.stalled()
                probed = time.monotonic()
        return address

    def _address(self) -> Address | None:
        """None while another process is starting or stopping."""
        here = self._here
        if here.host and not here.host.closed:
            return here.host.address
        if address := self._directory.address():
            return address
        self._directory.create()
        if self._directory.is_locked("node") or self._directory.is_locked("serve"):
            return None
        from daicho.runtime.host import host_for_clients
        from daicho.settings.all import load_settings

        try:
            here.host = host_for_clients(load_settings(**self._settings, data=self._directory.path))
        except Occupied:
            return None
        return here.host.address
