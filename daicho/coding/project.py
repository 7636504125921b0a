"""Makes an agent's tool calls agree with the hooks: the same domains, the same branch, and the facts from git."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from daicho.api.client.calls import Call
from daicho.coding.briefing import resuming
from daicho.coding.repository import Repository
from daicho.errors import Forbidden
from daicho.schemas.words import DEFAULT_DOMAIN

_READS = {("GET", "/v1/briefing"), ("POST", "/v1/recall"), ("GET", "/v1/memories")}


class Project:
    """With no `domain` given it is the repository's, and reads of that also cover the general one."""

    def __init__(self, repository: Repository, domain: str | None) -> None:
        self.domain = domain or repository.domain()
        self._repository = repository
        self._reads_general = domain is None

    def send(self, send: Callable[[Call[Any]], BaseModel], call: Call[Any]) -> BaseModel:
        if call.fields.get("domain") != self.domain:
            return send(call)
        call = replace(call, fields={**self._known(call), **call.fields})
        if self._reads_general and (call.method, call.path) in _READS:
            try:
                return send(replace(call, fields={**call.fields, "domain": [self.domain, DEFAULT_DOMAIN]}))
            except Forbidden:
                self._reads_general = False  # the key is limited to the repository's domain
        return send(call)

    def _known(self, call: Call[Any]) -> dict[str, Any]:
        if call.path == "/v1/briefing":
            return resuming(self._repository)
        if call.path != "/v1/handoffs":
            return {}
        facts = self._repository.facts()
        return facts if call.fields.get("branch") in (None, facts["branch"]) else {}
