"""The clients' verbs for proposals, consent and erasure."""

from collections.abc import Sequence

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.privacy import (
    Consented,
    Erased,
    ErasureReceipt,
    ErasureReceipts,
    ProposalPage,
    StandingConsent,
)


class PrivacyVerbs:
    @verb
    def proposals(
        self,
        *,
        status: str | None = None,
        domain: str | Sequence[str] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Call[ProposalPage]:
        """The writes that the gate refused or holds, newest first, with its reasons."""
        return Call("GET", "/v1/proposals", ProposalPage, given(locals()))

    @verb
    def consent(self, id: str, *, allow: bool = True, dry_run: bool | None = None) -> Call[Consented]:
        """As the owner, store a held item, or erase it with `allow=False`."""
        return Call(
            "POST", f"/v1/proposals/{segment(id)}/consent", Consented, given({"allow": allow, "dry_run": dry_run})
        )

    @verb
    def standing_consent(self, categories: Sequence[str] | None = None) -> Call[StandingConsent]:
        """The sensitive categories that need no asking. The owner may pass a new list."""
        return Call("GET" if categories is None else "PUT", "/v1/consent", StandingConsent, given(locals()))

    @verb
    def erase(
        self,
        id: str | None = None,
        *,
        session_id: str | None = None,
        domain: str | None = None,
        everything: bool | None = None,
        dry_run: bool | None = None,
        now: bool | None = None,
        preview: str | None = None,
    ) -> Call[Erased]:
        """As the owner, erase an item, a session, a domain or everything, for good.

        With the `preview` that a dry run gave, it erases just what that listed, or raises `Conflict`.
        """
        return Call("POST", "/v1/erasures", Erased, given(locals()))

    @verb
    def erasure(self, id: str) -> Call[ErasureReceipt]:
        """The receipt, which shows when the text was gone from every node."""
        return Call("GET", f"/v1/erasures/{segment(id)}", ErasureReceipt)

    @verb
    def erasures(self) -> Call[ErasureReceipts]:
        return Call("GET", "/v1/erasures", ErasureReceipts)
