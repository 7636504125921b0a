"""The clients' verbs for memories and messages."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from daicho.api.client.calls import Call, When, given, segment, verb
from daicho.schemas.wire.domains import DomainSummaries
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.memories import History, Memory, MemoryPage, Remembered, Updated
from daicho.schemas.wire.message_shapes import plain_message
from daicho.schemas.wire.messages import Ingested, Message
from daicho.schemas.wire.status import Status
from daicho.schemas.words import MemoryType


class MemoryVerbs:
    @verb
    def remember(
        self,
        content: str,
        *,
        domain: str | None = None,
        type: MemoryType | None = None,
        key: str | None = None,
        attributes: Mapping[str, Any] | None = None,
        occurred_at: When | None = None,
        expires_at: When | None = None,
        supersedes: str | Sequence[str] | None = None,
        source: Mapping[str, str] | None = None,
        reason: str | None = None,
        dry_run: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Call[Remembered]:
        """Propose a memory. Look at `status`: the gate may find it a duplicate, refuse it, or hold it for consent."""
        return Call("POST", "/v1/memories", Remembered, given(locals()), idempotency_key=idempotency_key)

    @verb
    def ingest(
        self,
        session_id: str,
        messages: Sequence[Mapping[str, Any] | BaseModel | tuple[str, str]],
        *,
        domain: str | None = None,
        extract: bool | None = None,
        lessons: bool | None = None,
        dry_run: bool | None = None,
    ) -> Call[Ingested]:
        """Keep a conversation's messages, and draw memories from them. Sending them again changes nothing."""
        fields = given(locals())
        if isinstance(messages, list | tuple):
            fields["messages"] = [plain_message(message) for message in messages]
        return Call("POST", "/v1/ingest", Ingested, fields)

    @verb
    def list(
        self,
        *,
        domain: str | Sequence[str] | None = None,
        type: MemoryType | None = None,
        state: str | None = None,
        contains: str | None = None,
        pinned: bool | None = None,
        newest_first: bool | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        after: str | None = None,
    ) -> Call[MemoryPage]:
        """A page of the current memories. Pass its `cursor` for the next."""
        return Call("GET", "/v1/memories", MemoryPage, given(locals()))

    @verb
    def domains(self) -> Call[DomainSummaries]:
        """The domains that hold anything, each with its number of current memories."""
        return Call("GET", "/v1/domains", DomainSummaries)

    @verb
    def get(self, id: str) -> Call[Memory]:
        return Call("GET", f"/v1/memories/{segment(id)}", Memory)

    @verb
    def get_message(self, id: str) -> Call[Message]:
        return Call("GET", f"/v1/messages/{segment(id)}", Message)

    @verb
    def history(self, id: str) -> Call[History]:
        """Each version of a memory, who wrote it, and why it changed."""
        return Call("GET", f"/v1/memories/{segment(id)}/history", History)

    @verb
    def update(self, /, id: str, **changes: Any) -> Call[Updated]:
        """Change `content`, `type`, `key`, `attributes`, `occurred_at`, `expires_at`, `pinned` or `closed`.

        None clears a key or a time, and `reason` goes into the history.
        """
        return Call("PATCH", f"/v1/memories/{segment(id)}", Updated, changes)

    @verb
    def forget(self, id: str, *, reason: str | None = None) -> Call[Written]:
        """Hide a memory or a message. `restore` undoes it; `erase` is for good."""
        return Call("DELETE", f"/v1/memories/{segment(id)}", Written, given(locals(), "id"))

    @verb
    def restore(self, id: str, *, reason: str | None = None) -> Call[Written]:
        """Undo a forget or a supersession."""
        return Call("POST", f"/v1/memories/{segment(id)}/restore", Written, query=given(locals(), "id"))

    @verb
    def status(self) -> Call[Status]:
        return Call("GET", "/v1/status", Status)
