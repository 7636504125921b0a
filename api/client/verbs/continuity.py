"""The clients' verbs for carrying a long task from one session to the next."""

from collections.abc import Mapping, Sequence
from typing import Any

from daicho.api.client.calls import Call, given, verb
from daicho.schemas.wire import continuity as wire

_Texts = str | Sequence[str] | None


class ContinuityVerbs:
    @verb
    def briefing(
        self,
        *,
        domain: _Texts = None,
        branch: str | None = None,
        utc_offset: int | None = None,
        max_tokens: int | None = None,
        after: str | None = None,
    ) -> Call[wire.Briefing]:
        """What a fresh agent needs to know. `context` is ready for a prompt."""
        return Call("GET", "/v1/briefing", wire.Briefing, given(locals()))

    @verb
    def handoff(
        self,
        summary: str | None = None,
        *,
        commit: str | None = None,
        branch: str | None = None,
        uncommitted: _Texts = None,
        tests: str | None = None,
        lint: str | None = None,
        done: _Texts = None,
        in_progress: _Texts = None,
        blocked: _Texts = None,
        known_issues: _Texts = None,
        closed_issues: _Texts = None,
        next_steps: _Texts = None,
        decisions: Sequence[Mapping[str, Any]] | None = None,
        checks: Mapping[str, bool] | None = None,
        domain: str | None = None,
        idempotency_key: str | None = None,
    ) -> Call[wire.HandoffRecorded]:
        """Record where the work stands, in place of the branch's last handoff. Known issues stay until closed."""
        return Call("POST", "/v1/handoffs", wire.HandoffRecorded, given(locals()), idempotency_key=idempotency_key)

    @verb
    def record_decision(
        self,
        what: str,
        why: str,
        *,
        rejected: _Texts = None,
        constraints: _Texts = None,
        key: str | None = None,
        supersedes: str | None = None,
        domain: str | None = None,
        dry_run: bool | None = None,
    ) -> Call[wire.DecisionRecorded]:
        return Call("POST", "/v1/decisions", wire.DecisionRecorded, given(locals()))

    @verb
    def record_verification(
        self,
        commit: str | None = None,
        *,
        passed: _Texts = None,
        failed: _Texts = None,
        notes: str | None = None,
        domain: str | None = None,
    ) -> Call[wire.VerificationRecorded]:
        """Record which checks passed and failed at a commit."""
        return Call("POST", "/v1/verifications", wire.VerificationRecorded, given(locals()))

    @verb
    def handoffs(
        self, *, domain: _Texts = None, limit: int | None = None, cursor: str | None = None
    ) -> Call[wire.HandoffPage]:
        """The last handoff of each branch, newest first. `document_history` has the earlier ones."""
        return Call("GET", "/v1/handoffs", wire.HandoffPage, given(locals()))

    @verb
    def decisions(
        self, *, domain: _Texts = None, limit: int | None = None, cursor: str | None = None
    ) -> Call[wire.DecisionPage]:
        """Newest first."""
        return Call("GET", "/v1/decisions", wire.DecisionPage, given(locals()))

    @verb
    def verifications(
        self, *, domain: _Texts = None, limit: int | None = None, cursor: str | None = None
    ) -> Call[wire.VerificationPage]:
        """Newest first."""
        return Call("GET", "/v1/verifications", wire.VerificationPage, given(locals()))
