"""The clients' verbs for feedback, health, consolidation and promotion."""

from collections.abc import Sequence

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.lifecycle import (
    Consolidated,
    ConsolidationPage,
    FeedbackTaken,
    Health,
    OverallHealth,
    Promotions,
    RecallUses,
)


class LifecycleVerbs:
    @verb
    def feedback(
        self,
        recall_id: str | None = None,
        outcome: float | None = None,
        *,
        memory_ids: Sequence[str] | None = None,
        dry_run: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Call[FeedbackTaken]:
        """Report that a recall, or some memories, helped (up to 1) or were wrong (down to -1)."""
        return Call("POST", "/v1/feedback", FeedbackTaken, given(locals()), idempotency_key=idempotency_key)

    @verb
    def withdraw_feedback(self, id: str, position: str) -> Call[Written]:
        """Take back what a report did to this memory's rating. `position` is from the reply to the report."""
        return Call("DELETE", f"/v1/memories/{segment(id)}/feedback", Written, given(locals(), "id"))

    @verb
    def recalls(self, id: str, *, limit: int | None = None) -> Call[RecallUses]:
        """The recalls that returned a memory, newest first."""
        return Call("GET", f"/v1/memories/{segment(id)}/recalls", RecallUses, given(locals(), "id"))

    @verb
    def health(self, *, days: int | None = None) -> Call[Health]:
        """How many memories the identity has, how many lie unused, and what a recall costs."""
        return Call("GET", "/v1/health", Health, given(locals()))

    @verb
    def overall_health(self, *, days: int | None = None) -> Call[OverallHealth]:
        """As an operator, the same for all identities together."""
        return Call("GET", "/v1/health/overall", OverallHealth, given(locals()))

    @verb
    def consolidate(
        self,
        *,
        domain: str | Sequence[str] | None = None,
        dry_run: bool | None = None,
        only: Sequence[str] | None = None,
    ) -> Call[Consolidated]:
        """Merge repeats and, if the node has a small LLM, sum up old related memories.

        With `only`, it carries out no more than those `plan`s of a dry run.
        """
        return Call("POST", "/v1/consolidations", Consolidated, given(locals()))

    @verb
    def consolidations(
        self, *, domain: str | Sequence[str] | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Call[ConsolidationPage]:
        """The merges and summaries that are in force, newest first."""
        return Call("GET", "/v1/consolidations", ConsolidationPage, given(locals()))

    @verb
    def undo_consolidation(self, id: str) -> Call[Written]:
        """Bring back the memories that this one stands in for. They are not consolidated again."""
        return Call("DELETE", f"/v1/consolidations/{segment(id)}", Written)

    @verb
    def promotions(self, *, domain: str | Sequence[str] | None = None, limit: int | None = None) -> Call[Promotions]:
        """Stable, well-rated memories, with Markdown for a static prompt."""
        return Call("GET", "/v1/promotions", Promotions, given(locals()))
