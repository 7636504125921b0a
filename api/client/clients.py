"""The sync and async clients: the same verbs over two transports."""

import asyncio
import copy
import json
import math
import os
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python
from tenacity import AsyncRetrying, Retrying

from daicho.api.client.calls import ONLY_DOMAIN_HEADER, Call, Result
from daicho.api.client.endpoint import Endpoint, connection_options, failure_of, unreachable
from daicho.api.client.retrying import follower_policy, retry_policy
from daicho.api.client.tables import arrow_table, database, or_default, table_route
from daicho.api.client.verbs import Verbs
from daicho.api.client.watchdog import Trace
from daicho.errors import Invalid
from daicho.schemas.wire.changes import Change, ChangePage

if TYPE_CHECKING:
    import pyarrow
    from duckdb import DuckDBPyConnection

_FOLLOWER_WAIT = 25.0  # seconds; many proxies drop a connection that is silent for 30

_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)


class _Connections(Generic[_Http]):
    """A pool for each process. A forked child that used its parent's connections would read the parent's replies."""

    def __init__(self, kind: Callable[..., _Http], options: Mapping[str, Any]) -> None:
        self._open: Callable[[], _Http] = lambda: kind(**options)
        self._by_process: dict[int, _Http] = {os.getpid(): self._open()}

    def own(self) -> _Http:
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, self._open())


class _Base(Verbs):
    """Every write carries an idempotency key, so one whose connection fails is safe to send again."""

    def __init__(self, endpoint: Endpoint, identity: str | None, timeout: float | None) -> None:
        self._endpoint = endpoint
        self._identity = identity
        self._timeout = httpx.Timeout(timeout, connect=10)
        self._owns_connections = True

    def for_identity(self, identity: str) -> Self:
        """A client that acts as `identity`. It shares this one's connections, so it is cheap and needs no closing."""
        if not isinstance(identity, str) or not identity:  # or its writes would go to the credential's own memory
            raise Invalid("identity: give a name, such as user:42")
        other = copy.copy(self)
        other._identity, other._owns_connections = identity, False
        return other

    @contextmanager
    def _calling(self, url: str) -> Iterator[Trace | None]:
        try:
            with self._endpoint.watching(url) as trace:
                yield trace
        except httpx.TransportError as error:
            raise unreachable(url, error) from None

    def _polling(self, prefix: str | None) -> dict[str, Any]:
        """A follower's arguments to `changes`. Its wait must end before this client's time-out does."""
        return {"wait": min(_FOLLOWER_WAIT, (self._timeout.read or math.inf) / 2), "limit": 500, "prefix": prefix}

    def _options(self, url: str) -> dict[str, Any]:
        return {"timeout": self._timeout, **connection_options(url)}

    def _request(self, target: tuple[str, str], call: Call[Any], idempotency_key: str, trace: object) -> httpx.Request:
        url, token = target
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        if call.method != "GET":
            headers["idempotency-key"] = idempotency_key
        if call.only_domain is not None:
            headers[ONLY_DOMAIN_HEADER] = quote(call.only_domain, errors="replace")
        in_query = call.method in ("GET", "DELETE")
        query = {
            **call.query,
            **(call.fields if in_query else {}),
            **({"identity": self._identity} if self._identity else {}),
        }
        try:
            return httpx.Request(
                call.method,
                url + call.path,
                params=to_jsonable_python(query),
                content=None if in_query else to_json(call.fields),
                headers=headers,
                extensions={"timeout": self._timeout.as_dict(), "trace": trace},
            )
        except (ValueError, httpx.InvalidURL) as error:
            raise Invalid(f"the request can't be sent as JSON in UTF-8 ({type(error).__name__})") from None


def _parsed(call: Call[Result], response: httpx.Response) -> Result:
    try:
        return call.reply.model_validate_json(response.content)
    except ValidationError:
        raise failure_of(response) from None


def _origin(response: httpx.Response) -> str:
    return f"{response.url.scheme}://{response.url.netloc.decode()}"


def _awaitable(trace: Trace) -> object:
    async def awaited(step: str, details: Mapping[str, Any]) -> None:
        trace(step, details)

    return awaited


class Client(_Base):
    """One identity's memory. Safe to share among threads; close it, or use it in a `with` block."""

    def __init__(self, endpoint: Endpoint, identity: str | None = None, timeout: float | None = 180) -> None:
        super().__init__(endpoint, identity, timeout)
        self._connections = _Connections(httpx.Client, self._options(endpoint.resolve()[0]))

    def send(self, call: Call[Result]) -> Result:
        return _parsed(call, self._respond(call, stream=False))

    @contextmanager
    def download(self, path: str, query: Mapping[str, Any] | None = None) -> Iterator[httpx.Response]:
        """A reply that is read as it arrives."""
        response = self._respond(Call[Any]("GET", path, dict, query or {}), stream=True)
        try:
            with self._calling(_origin(response)):
                yield response
        finally:
            response.close()

    def export(self) -> Iterator[dict[str, Any]]:
        """All that the identity holds, a line of the export at a time."""
        with self.download("/v1/export") as response:
            lines = _JsonLines()
            for chunk in response.iter_bytes():
                yield from lines.feed(chunk)

    def table(self, name: str, *, prefix: str | None = None) -> "pyarrow.Table":
        """A copy of one state table. With `prefix`, it covers every identity whose name starts so."""
        with self.download(*table_route(name, prefix)) as response:
            return arrow_table(response.read())

    def tables(self, *names: str, prefix: str | None = None) -> "DuckDBPyConnection":
        """A DuckDB database in memory with copies of these tables, or else of all that any role may read."""
        return database({name: self.table(name, prefix=prefix) for name in or_default(names)})

    def follow(self, cursor: str | None = None, *, prefix: str | None = None) -> Iterator[Change]:
        """Each change after `cursor`, waiting for more without end. A change's own `cursor` resumes after it."""
        # The first page is fetched before any is asked for, which fixes `now` and shows a wrong address at once.
        return self._following(self.changes(cursor, prefix=prefix), prefix)

    def close(self) -> None:
        if self._owns_connections:
            self._connections.own().close()
            self._endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _following(self, page: ChangePage, prefix: str | None) -> Iterator[Change]:
        while True:
            yield from page.changes
            page = Retrying(**follower_policy())(self.changes, page.cursor, **self._polling(prefix))

    def _respond(self, call: Call[Any], stream: bool) -> httpx.Response:
        key = call.idempotency_key or secrets.token_hex(16)
        return Retrying(**retry_policy(self._endpoint))(self._attempt, call, key, stream)

    def _attempt(self, call: Call[Any], key: str, stream: bool) -> httpx.Response:
        target = self._endpoint.resolve()
        with self._calling(target[0]) as trace:
            response = self._connections.own().send(self._request(target, call, key, trace), stream=stream)
            if response.is_success:
                return response
            response.read()
        raise failure_of(response)


class AsyncClient(_Base):
    """`Client` for asyncio: the same verbs, awaited."""

    def __init__(self, endpoint: Endpoint, identity: str | None = None, timeout: float | None = 180) -> None:
        super().__init__(endpoint, identity, timeout)
        self._connections = _Connections(httpx.AsyncClient, self._options(endpoint.resolve()[0]))

    async def send(self, call: Call[Result]) -> Result:
        return _parsed(call, await self._respond(call, stream=False))

    @asynccontextmanager
    async def download(self, path: str, query: Mapping[str, Any] | None = None) -> AsyncIterator[httpx.Response]:
        """A reply that is read as it arrives."""
        response = await self._respond(Call[Any]("GET", path, dict, query or {}), stream=True)
        try:
            with self._calling(_origin(response)):
                yield response
        finally:
            await response.aclose()

    async def export(self) -> AsyncIterator[dict[str, Any]]:
        """All that the identity holds, a line of the export at a time."""
        async with self.download("/v1/export") as response:
            lines = _JsonLines()
            async for chunk in response.aiter_bytes():
                for line in lines.feed(chunk):
                    yield line

    async def table(self, name: str, *, prefix: str | None = None) -> "pyarrow.Table":
        """A copy of one state table. With `prefix`, it covers every identity whose name starts so."""
        async with self.download(*table_route(name, prefix)) as response:
            return arrow_table(await response.aread())

    async def tables(self, *names: str, prefix: str | None = None) -> "DuckDBPyConnection":
        """A DuckDB database in memory with copies of these tables, or else of all that any role may read."""
        fetched = {name: await self.table(name, prefix=prefix) for name in or_default(names)}
        return await asyncio.to_thread(database, fetched)

    async def follow(self, cursor: str | None = None, *, prefix: str | None = None) -> AsyncIterator[Change]:
        """Each change after `cursor`, waiting for more without end. A change's own `cursor` resumes after it."""
        page = await self.changes(cursor, prefix=prefix)
        while True:
            for change in page.changes:
                yield change
            async for attempt in AsyncRetrying(**follower_policy()):
                with attempt:
                    page = await self.changes(page.cursor, **self._polling(prefix))

    async def close(self) -> None:
        if self._owns_connections:
            await self._connections.own().aclose()
            await asyncio.to_thread(self._endpoint.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    async def _respond(self, call: Call[Any], stream: bool) -> httpx.Response:
        key = call.idempotency_key or secrets.token_hex(16)
        return await AsyncRetrying(**retry_policy(self._endpoint))(self._attempt, call, key, stream)

    async def _attempt(self, call: Call[Any], key: str, stream: bool) -> httpx.Response:
        target = await asyncio.to_thread(self._endpoint.resolve)
        with self._calling(target[0]) as trace:
            request = self._request(target, call, key, trace and _awaitable(trace))
            response = await self._connections.own().send(request, stream=stream)
            if response.is_success:
                return response
            await response.aread()
        raise failure_of(response)


class _JsonLines:
    """Splits at line feeds alone. httpx's own splitting also breaks at U+2028, which text may hold."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> list[dict[str, Any]]:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        return [json.loads(line) for line in lines if line]
