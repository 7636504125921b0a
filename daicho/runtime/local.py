"""Lets any number of programs share a data directory, though DuckDB admits one process.

The first becomes the directory's node, and the others call it over loopback. When it leaves, the next request of any
of them makes that one the node.
"""

import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daicho.api.client.endpoint import local_token
from daicho.errors import Invalid, Unavailable
from daicho.runtime.data_directory import Address, DataDirectory, Occupied

if TYPE_CHECKING:
    from daicho.runtime.host import Host

_PATIENCE = 1800.0  # seconds; the other process may be rebuilding a large ledger


class LocalEndpoint:
    attempts = 20

    def __init__(self, data: str | os.PathLike[str], identity: str, role: str, settings: Mapping[str, Any]) -> None:
        if not (0 < len(identity) <= 200 and identity.isprintable() and identity.strip()):
            raise Invalid("identity: it must have 1 to 200 characters, none of them a control character")
        self._directory = DataDirectory(Path(data))
        self._identity = identity
        self._role = role
        self._settings = settings
        self._host: Host | None = None
        self._closed = False
        self._resolving = threading.Lock()

    def resolve(self) -> tuple[str, str]:
        deadline = time.monotonic() + _PATIENCE
        with self._resolving:
            if self._closed:
                raise Invalid("the client has been closed")
            while (address := self._address()) is None:
                if time.monotonic() > deadline:
                    raise Unavailable(f"another process holds {self._directory.path} and does not answer")
                time.sleep(0.05)
        return address.url, local_token(address.secret, self._role, self._identity)

    def close(self) -> None:
        with self._resolving:
            self._closed = True
            if self._host:
                self._host.close(settle=True)

    def _address(self) -> Address | None:
        """None while another process is starting or stopping."""
        if self._host and not self._host.closed:
            return self._host.address
        if address := self._directory.address():
            return address
        self._directory.create()
        if self._directory.is_locked("node") or self._directory.is_locked("serve"):
            return None
        from daicho.runtime.host import host_for_clients
        from daicho.settings.all import load_settings

        try:
            self._host = host_for_clients(load_settings(**self._settings, data=self._directory.path))
        except Occupied:
            return None
        return self._host.address
