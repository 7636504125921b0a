"""The commands and lists for handoffs, decisions and verification results, each of which is a document.

Its text is for recall and its attributes are for programs. Its name makes a repeat land on the same document.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.producers.commands.documents import Documents
from daicho.projections.queries.continuity import record_of
from daicho.projections.queries.lists import Queries
from daicho.schemas.wire import continuity as wire
from daicho.schemas.wire.continuity import DECISIONS, HANDOFFS, VERIFICATIONS
from daicho.schemas.wire.documents import DocumentPut, ListDocumentsRequest, PutDocumentRequest
from daicho.text import bullets
from daicho.text.similarity import normalise_key

_Kept = TypeVar("_Kept", bound=wire.Kept)
Record = wire.HandoffRequest | wire.DecisionRequest | wire.VerificationRequest
_LABELS = {HANDOFFS: bullets.HANDOFF, DECISIONS: bullets.DECISION, VERIFICATIONS: bullets.VERIFICATION}


class Continuity:
    def __init__(self, documents: Documents, queries: Queries) -> None:
        self._documents = documents
        self._queries = queries

    def hand_off(self, caller: Caller, request: wire.HandoffRequest) -> wire.HandoffRecorded:
        """A domain has one handoff, whose versions are the earlier ones."""
        put = self._documents.put(caller, self._document(caller, HANDOFFS, request), once=True)
        decisions = [
            self.decide(caller, wire.DecisionRequest(**vars(each), domain=request.domain)) for each in request.decisions
        ]
        checks = None
        if request.checks:
            run = wire.VerificationRequest(commit=request.commit, checks=request.checks, domain=request.domain)
            checks = self.verify(caller, run)
        last = checks or (decisions[-1] if decisions else put)
        verdict = _verdict(put) | {"position": last.position}
        return wire.HandoffRecorded(**verdict, handoff=_kept(wire.Handoff, put), decisions=decisions, checks=checks)

    def decide(self, caller: Caller, request: wire.DecisionRequest) -> wire.DecisionRecorded:
        """Only a key or `supersedes` replaces a decision, so that a second reason never pushes out the first."""
        caller.require("agent", request.domain)
        if request.supersedes and self._queries.document(caller, request.supersedes).collection != DECISIONS:
            raise NotFound("supersedes: there is no such decision")
        document = self._document(caller, DECISIONS, request)
        document.renames, document.dry_run = request.supersedes, request.dry_run
        put = self._documents.put(caller, document, once=True)
        return wire.DecisionRecorded(**_verdict(put), decision=_kept(wire.Decision, put))

    def verify(self, caller: Caller, request: wire.VerificationRequest) -> wire.VerificationRecorded:
        """Every run is kept, unless it says just what the one before it said."""
        runs = self._queries.documents(
            caller, ListDocumentsRequest(collection=VERIFICATIONS, domain=request.domain, limit=1), newest_first=True
        ).documents
        document = self._document(caller, VERIFICATIONS, request)
        if runs and runs[0].name.startswith(document.name):
            document.name = runs[0].name
        elif runs:
            document.name += f"-{self._documents.token(caller, runs[0].id)}"
        put = self._documents.put(caller, document, once=True)
        return wire.VerificationRecorded(**_verdict(put), verification=_kept(wire.Verification, put))

    def handoffs(self, caller: Caller, request: wire.RecordsRequest) -> wire.HandoffPage:
        found, cursor = self._page(caller, request, HANDOFFS, wire.Handoff)
        return wire.HandoffPage(handoffs=found, cursor=cursor)

    def decisions(self, caller: Caller, request: wire.RecordsRequest) -> wire.DecisionPage:
        found, cursor = self._page(caller, request, DECISIONS, wire.Decision)
        return wire.DecisionPage(decisions=found, cursor=cursor)

    def verifications(self, caller: Caller, request: wire.RecordsRequest) -> wire.VerificationPage:
        found, cursor = self._page(caller, request, VERIFICATIONS, wire.Verification)
        return wire.VerificationPage(verifications=found, cursor=cursor)

    def _document(self, caller: Caller, collection: str, record: Record) -> PutDocumentRequest:
        caller.require("agent", record.domain)
        return document_of(collection, record, partial(self._documents.token, caller))

    def _page(
        self, caller: Caller, request: wire.RecordsRequest, collection: str, kind: type[_Kept]
    ) -> tuple[list[_Kept], str | None]:
        wanted = ListDocumentsRequest(collection=collection, **request.model_dump())
        page = self._queries.documents(caller, wanted, newest_first=True)
        return [record_of(kind, document) for document in page.documents], page.cursor


def document_of(collection: str, record: Record, token: Callable[..., str]) -> PutDocumentRequest:
    """A name outlives a refusal that drops the text, so it is made of a `token`, which says nothing."""
    labels = _LABELS[collection]
    attributes = {label.field: value for label in labels if (value := getattr(record, label.field))}
    if isinstance(record, wire.DecisionRequest):
        topic = [normalise_key(record.key) or record.key] if record.key else [record.what, record.why]
        name = f"decision {token(*topic)}"
    else:
        name = "handoff" if collection == HANDOFFS else f"verification {token(attributes)}"
    content = "".join(bullets.bullets(labels, attributes))
    return PutDocumentRequest(
        collection=collection, name=name, content=content, attributes=attributes, domain=record.domain
    )


def _verdict(put: DocumentPut) -> dict[str, Any]:
    return put.model_dump(exclude={"document"})


def _kept(kind: type[_Kept], put: DocumentPut) -> _Kept | None:
    return record_of(kind, put.document) if put.document else None
