"""Fetches the briefing for a repository. It starts every session, so it does without the client and its models."""

import time
from dataclasses import dataclass
from typing import Any

import httpx
from tenacity import Retrying

from daicho.api.client.endpoint import Endpoint, connection_options, failure_of, unreachable
from daicho.api.client.retrying import retry_policy
from daicho.coding.repository import Repository
from daicho.errors import Forbidden
from daicho.schemas.words import DEFAULT_DOMAIN

_TIMEOUT = httpx.Timeout(60, connect=10)


@dataclass(frozen=True)
class Brief:
    """`reply` is the route's. The first of `domains` is the one to write to."""

    reply: dict[str, Any]
    domains: list[str]
    drift: str | None


def fetch_brief(
    endpoint: Endpoint, identity: str | None, repository: Repository | None, domains: list[str], max_tokens: int | None
) -> Brief:
    """With no `domains`, the repository's and then the general one."""
    query = resuming(repository) | {"identity": identity, "max_tokens": max_tokens}
    query = {name: value for name, value in query.items() if value is not None}
    read = domains or [*([repository.domain()] if repository else []), DEFAULT_DOMAIN]
    retrying = Retrying(**retry_policy(endpoint))
    try:
        reply = retrying(_get, endpoint, query | {"domain": read})
    except Forbidden:
        if domains or not repository:
            raise
        read = read[:1]  # the key may be limited to the repository's domain
        reply = retrying(_get, endpoint, query | {"domain": read})
    return Brief(reply, read, repository.drift(reply["commit"]) if repository else None)


def resuming(repository: Repository | None) -> dict[str, Any]:
    """The arguments of a briefing that this machine knows: the user's time zone, and the branch."""
    zone = {"utc_offset": time.localtime().tm_gmtoff // 60}
    return zone | ({"branch": repository.line_of_work()} if repository else {})


def _get(endpoint: Endpoint, query: dict[str, Any]) -> dict[str, Any]:
    url, token = endpoint.resolve()
    headers = {"authorization": f"Bearer {token}"}
    try:
        with endpoint.watching(url) as trace, httpx.Client(timeout=_TIMEOUT, **connection_options(url)) as http:
            response = http.get(f"{url}/v1/briefing", params=query, headers=headers, extensions={"trace": trace})
    except httpx.TransportError as error:
        raise unreachable(url, error) from None
    if not response.is_success or response.headers.get("content-type") != "application/json":
        raise failure_of(response)
    reply: dict[str, Any] = response.json()
    return reply
