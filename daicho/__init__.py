"""Long-term memory for LLM agents, kept as a ledger."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daicho.errors import DaichoError

if TYPE_CHECKING:
    from daicho.api.client import AsyncClient, Client
    from daicho.runtime.connecting import connect, connect_async, open, open_async

__all__ = ["AsyncClient", "Client", "DaichoError", "connect", "connect_async", "open", "open_async"]


def __getattr__(name: str) -> Any:
    """The clients load on first use, so that a command which needs none starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'daicho' has no attribute {name!r}")
    return getattr(import_module("daicho.api.client" if name.endswith("Client") else "daicho.runtime.connecting"), name)
