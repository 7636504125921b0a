"""The ways to get a client: by a node's URL, or by a data directory."""

import os
from importlib.util import find_spec
from typing import Any

from daicho.api.client import AsyncClient, Client
from daicho.api.client.endpoint import Endpoint, RemoteEndpoint
from daicho.errors import Misconfigured
from daicho.schemas.words import Role


def connect(
    url: str | None = None, key: str | None = None, *, identity: str | None = None, timeout: float | None = 180
) -> Client:
    """A client of a running node, by default at DAICHO_URL with DAICHO_KEY.

    The key says whose memory it is. `identity` names another, for which the key's holder has a grant.
    """
    return Client(RemoteEndpoint.named(url, key), identity, timeout)


def connect_async(
    url: str | None = None, key: str | None = None, *, identity: str | None = None, timeout: float | None = 180
) -> AsyncClient:
    """`connect`, for asyncio."""
    return AsyncClient(RemoteEndpoint.named(url, key), identity, timeout)


def open(data: str | os.PathLike[str], identity: str, *, role: Role = "owner", **settings: Any) -> Client:
    """A client of a data directory. Any number of programs may have one at once.

    If the directory has no node, this process becomes it, with `settings`, until the client is closed.
    """
    return Client(_local_endpoint(data, identity, role, settings), timeout=None)


def open_async(data: str | os.PathLike[str], identity: str, *, role: Role = "owner", **settings: Any) -> AsyncClient:
    """`open`, for asyncio."""
    return AsyncClient(_local_endpoint(data, identity, role, settings), timeout=None)


def _local_endpoint(data: str | os.PathLike[str], identity: str, role: Role, settings: dict[str, Any]) -> Endpoint:
    if not find_spec("daicho.runtime.local"):
        raise Misconfigured(
            "daicho-client can't open a data directory: call a running node with daicho.connect, or install the full "
            "package in its place (`pip uninstall daicho-client`, then `pip install daicho` or, in a clone, "
            "`pip install .`)"
        )
    from daicho.runtime.local import LocalEndpoint

    return LocalEndpoint(data, identity, role, settings)
