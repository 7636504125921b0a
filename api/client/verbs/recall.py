"""The clients' verbs for recall and the profile."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from daicho.api.client.calls import Call, When, given, verb
from daicho.schemas.wire.profile import Profile
from daicho.schemas.wire.recall import Recalled
from daicho.schemas.words import ItemKind, MemoryType


class RecallVerbs:
    @verb
    def recall(
        self,
        query: str = "",
        *,
        domain: str | Sequence[str] | None = None,
        limit: int | None = None,
        max_tokens: int | None = None,
        as_of: When | None = None,
        attributes: Mapping[str, Any] | None = None,
        type: MemoryType | Sequence[MemoryType] | None = None,
        kind: ItemKind | None = None,
        session_id: str | None = None,
        since: When | None = None,
        until: When | None = None,
        min_relevance: float | None = None,
        after: str | None = None,
        form: Literal["full", "index"] | None = None,
        explain: bool | None = None,
        answer: bool | None = None,
        dry_run: bool | None = None,
        identities: Sequence[str] | None = None,
    ) -> Call[Recalled]:
        """Find what bears on a query. `context` is ready for a prompt."""
        return Call("POST", "/v1/recall", Recalled, given(locals()))

    @verb
    def profile(
        self, *, domain: str | Sequence[str] | None = None, max_tokens: int | None = None, after: str | None = None
    ) -> Call[Profile]:
        """What is currently true of the person or project, with dates. `context` is ready for a prompt."""
        return Call("GET", "/v1/profile", Profile, given(locals()))
