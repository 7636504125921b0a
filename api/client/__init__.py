"""The Python clients. They load no database, model or broker library."""

from daicho.api.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
