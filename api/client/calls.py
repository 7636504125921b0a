"""A verb is written once, as a function that describes a request, and becomes a method of both clients."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload
from urllib.parse import quote

from pydantic import BaseModel

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result", bound=BaseModel)
When = datetime | str

ONLY_DOMAIN_HEADER = "daicho-only-domain"


@dataclass(frozen=True)
class Call(Generic[Result]):
    """`fields` go in the query of a GET or DELETE, and otherwise in the body."""

    method: str
    path: str
    reply: type[Result]
    fields: Mapping[str, Any] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    idempotency_key: str | None = None
    only_domain: str | None = None
    """Has the node treat the credential as limited to this domain."""


class Sends(Protocol):
    def send(self, call: Call[Result]) -> Result: ...


class SendsAsync(Protocol):
    async def send(self, call: Call[Result]) -> Result: ...


def given(arguments: Mapping[str, Any], *but: str) -> dict[str, Any]:
    """The arguments that were given, out of a verb's `locals()`."""
    skipped = ("self", "idempotency_key", *but)
    return {name: value for name, value in arguments.items() if value is not None and name not in skipped}


def segment(id: str) -> str:
    """An id as one segment of a path, whatever it holds."""
    return quote(id, safe="").replace(".", "%2E") or "%20"


class verb(Generic[Parameters, Result]):
    """On a `Client` the method returns the reply, and on an `AsyncClient` a coroutine."""

    def __init__(self, describe: Callable[Concatenate[Any, Parameters], Call[Result]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: Sends, owner: type) -> Callable[Parameters, Result]: ...
    @overload
    def __get__(self, client: SendsAsync, owner: type) -> Callable[Parameters, Coroutine[Any, Any, Result]]: ...
    def __get__(self, client: Any, owner: type) -> Callable[..., Any]:
        @wraps(self.describe)
        def method(client: Any, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            return client.send(self.describe(client, *args, **kwargs))

        bound: Callable[..., Any] = method.__get__(client, owner)
        return bound
