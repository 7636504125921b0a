"""The clients' verbs for memories and messages."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from daicho.api.client.calls import Call, When, given, segment, verb
from daicho.schemas.wire.domains import DomainSummaries, Moments
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.memories import History, Memory, MemoryPage, Remembered, Restored, Updated
from daicho.schemas.wire.message_shapes import plain_message
from daicho.schemas.wire.messages import Ingested, Message
from daicho.schemas.wire.possible_changes import PossibleChangePage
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
        related: bool | None = None,
    ) -> Call[Remembered]:
        """Propose a memory. Look at `status`: the gate may find it a duplicate, refuse it, or hold it for consent.

        If it replaces one of the reply's `related` memories, say so with `update(id, supersedes=...)`.
        """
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
        """The domains that hold anything, each with its numbers of current memories, messages and documents."""
        return Call("GET", "/v1/domains", DomainSummaries)

    @verb
    def moments(self, *, domain: str | Sequence[str] | None = None, limit: int | None = None) -> Call[Moments]:
        """Times at which something was said, became true or ended, to try as a recall's `as_of`."""
        return Call("GET", "/v1/moments", Moments, given(locals()))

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

        None clears a key or a time, and `reason` goes into the history. `supersedes` names memories that this one
        replaces. With `if_version` it raises Conflict if the memory has changed since that version.
        """
        return Call("PATCH", f"/v1/memories/{segment(id)}", Updated, changes)

    @verb
    def forget(self, id: str, *, reason: str | None = None) -> Call[Written]:
        """Hide a memory or a message. `restore` undoes it; `erase` is for good."""
        return Call("DELETE", f"/v1/memories/{segment(id)}", Written, given(locals(), "id"))

    @verb
    def restore(self, id: str, *, reason: str | None = None) -> Call[Restored]:
        """Undo a forget or a supersession. On a key, the memory takes the place of the current one."""
        return Call("POST", f"/v1/memories/{segment(id)}/restore", Restored, query=given(locals(), "id"))

    @verb
    def possible_changes(
        self,
        *,
        domain: str | Sequence[str] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        after: str | None = None,
    ) -> Call[PossibleChangePage]:
        """A page of the memories that a later one appears to replace. Pass its `cursor` for the next."""
        return Call("GET", "/v1/possible-changes", PossibleChangePage, given(locals()))

    @verb
    def confirm_change(self, older: str, newer: str, *, reason: str | None = None) -> Call[Written]:
        """Say that the newer memory replaces the older. `restore(older)` undoes it."""
        return Call("POST", "/v1/possible-changes/confirm", Written, given(locals()))

    @verb
    def dismiss_change(self, older: str, newer: str, *, reason: str | None = None) -> Call[Written]:
        """Say that both memories are true, so that the newer no longer marks the older as outdated."""
        return Call("POST", "/v1/possible-changes/dismiss", Written, given(locals()))

    @verb
    def status(self) -> Call[Status]:
        return Call("GET", "/v1/status", Status)
