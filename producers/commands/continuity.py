"""The commands and lists for handoffs, decisions and verification results, each of which is a document.

Its text is for recall and its attributes are for programs. Its name makes a repeat land on the same document.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random

from daicho.auth.callers import Caller
from daicho.errors import Conflict, Invalid, NotFound
from daicho.producers.commands.documents import Documents
from daicho.projections.queries.lists import Queries
from daicho.projections.queries.prompts.continuity import record_of
from daicho.projections.queries.prompts.handoffs import open_issues, with_issues_carried
from daicho.schemas.wire import continuity as wire
from daicho.schemas.wire.continuity import DECISIONS, HANDOFFS, VERIFICATIONS
from daicho.schemas.wire.documents import Document, DocumentPut, ListDocumentsRequest, PutDocumentRequest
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
        """A branch has one handoff, whose versions are the earlier ones."""
        caller.require("agent", request.domain)
        asked = [wire.DecisionRequest(**vars(each), domain=request.domain) for each in request.decisions]
        for each in asked:
            self._superseded(caller, each)  # so that a wrong id stores nothing
        put = self._put_handoff(caller, request)
        decisions = [self.decide(caller, each) for each in asked]
        checks = None
        if request.checks:
            run = wire.VerificationRequest(commit=request.commit, checks=request.checks, domain=request.domain)
            checks = self.verify(caller, run)
        last = checks or (decisions[-1] if decisions else put)
        verdict = _verdict(put) | {"position": last.position}
        handoffs = [record_of(wire.Handoff, each) for each in self._handoffs(caller, request.domain)]
        issues = list(open_issues(request.domain, handoffs))
        return wire.HandoffRecorded(
            **verdict, handoff=_kept(wire.Handoff, put), decisions=decisions, checks=checks, open_issues=issues
        )

    def decide(self, caller: Caller, request: wire.DecisionRequest) -> wire.DecisionRecorded:
        """Only a key or `supersedes` replaces a decision, so that a second reason never pushes out the first."""
        caller.require("agent", request.domain)
        older = self._superseded(caller, request)
        if older and not request.key:  # its topic is the older one's, so that a later decision on it replaces this one
            request = request.model_copy(update={"key": older.key})
        document = self._document(caller, DECISIONS, request)
        document.renames, document.dry_run = request.supersedes, request.dry_run
        put = self._documents.put(caller, document, once=True, scrutiny="close")
        return wire.DecisionRecorded(**_verdict(put), decision=_kept(wire.Decision, put))

    def verify(self, caller: Caller, request: wire.VerificationRequest) -> wire.VerificationRecorded:
        """Every run is kept, unless it says just what the one before it said."""
        runs = self._queries.documents(
            caller, ListDocumentsRequest(collection=VERIFICATIONS, domain=request.domain, limit=1, newest_first=True)
        ).documents
        document = self._document(caller, VERIFICATIONS, request)
        if runs and runs[0].name.startswith(document.name):
            document.name = runs[0].name
        elif runs:
            document.name += f"-{self._documents.token(caller, runs[0].id)}"
        put = self._documents.put(caller, document, once=True, scrutiny="close")
        return wire.VerificationRecorded(**_verdict(put), verification=_kept(wire.Verification, put))

    def handoffs(self, caller: Caller, request: wire.RecordsRequest) -> wire.HandoffPage:
        documents = self._handoffs(caller, request.domain)
        ids = [None, *(each.id for each in documents)]
        if request.cursor not in ids:
            raise Invalid("cursor: it is not one that this list gave")
        rest = documents[ids.index(request.cursor) :]
        page = [record_of(wire.Handoff, each) for each in rest[: request.limit]]
        return wire.HandoffPage(handoffs=page, cursor=page[-1].id if len(rest) > len(page) else None)

    def decisions(self, caller: Caller, request: wire.RecordsRequest) -> wire.DecisionPage:
        found, cursor = self._page(caller, request, DECISIONS, wire.Decision)
        return wire.DecisionPage(decisions=found, cursor=cursor)

    def verifications(self, caller: Caller, request: wire.RecordsRequest) -> wire.VerificationPage:
        found, cursor = self._page(caller, request, VERIFICATIONS, wire.Verification)
        return wire.VerificationPage(verifications=found, cursor=cursor)

    @retry(
        retry=retry_if_exception_type(Conflict), wait=wait_random(0, 0.05), stop=stop_after_attempt(20), reraise=True
    )
    def _put_handoff(self, caller: Caller, request: wire.HandoffRequest) -> DocumentPut:
        """It builds on the branch's last handoff, and so starts again if another comes in between."""
        documents = self._handoffs(caller, request.domain)
        handoffs = [record_of(wire.Handoff, each) for each in documents]
        by_name = {document.name: handoff for document, handoff in zip(documents, handoffs, strict=True)}
        name = self._document(caller, HANDOFFS, request).name
        # The branch's handoff has another name if the first release wrote it, or if it came from another identity.
        on_branch = (each for each in handoffs if request.branch and each.branch == request.branch)
        last = by_name.get(name) or next(on_branch, None)
        document = self._document(caller, HANDOFFS, with_issues_carried(request, last, handoffs))
        document.renames = last.id if last and name not in by_name else None
        document.if_version = last.version if last else 0
        return self._documents.put(caller, document, once=True, scrutiny="close", said=request.model_dump(mode="json"))

    def _handoffs(self, caller: Caller, domain: str | list[str]) -> list[Document]:
        """The most recently written first."""
        wanted = ListDocumentsRequest(collection=HANDOFFS, domain=domain, limit=1000, newest_first=True)
        pages = [self._queries.documents(caller, wanted)]
        while cursor := pages[-1].cursor:
            pages.append(self._queries.documents(caller, wanted.model_copy(update={"cursor": cursor})))
        return sorted(
            (each for page in pages for each in page.documents), key=lambda each: each.updated_at, reverse=True
        )

    def _superseded(self, caller: Caller, request: wire.DecisionRequest) -> wire.Decision | None:
        older = self._queries.document(caller, request.supersedes) if request.supersedes else None
        if older and older.collection != DECISIONS:
            raise NotFound("supersedes: there is no such decision")
        return record_of(wire.Decision, older) if older else None

    def _document(self, caller: Caller, collection: str, record: Record) -> PutDocumentRequest:
        caller.require("agent", record.domain)
        return document_of(collection, record, partial(self._documents.token, caller))

    def _page(
        self, caller: Caller, request: wire.RecordsRequest, collection: str, kind: type[_Kept]
    ) -> tuple[list[_Kept], str | None]:
        wanted = ListDocumentsRequest(collection=collection, newest_first=True, **request.model_dump())
        page = self._queries.documents(caller, wanted)
        return [record_of(kind, document) for document in page.documents], page.cursor


def document_of(collection: str, record: Record, token: Callable[..., str]) -> PutDocumentRequest:
    """A name outlives a refusal that drops the text, so it is made of a `token`, which says nothing."""
    labels = _LABELS[collection]
    attributes = {label.field: value for label in labels if (value := getattr(record, label.field))}
    if isinstance(record, wire.DecisionRequest):
        topic = [normalise_key(record.key) or record.key] if record.key else [record.what, record.why]
        name = f"decision {token(*topic)}"
    elif isinstance(record, wire.HandoffRequest):
        name = f"handoff {token(record.branch)}" if record.branch else "handoff"
    else:
        name = f"verification {token(attributes)}"
    content = "".join(bullets.bullets(labels, attributes))
    return PutDocumentRequest(
        collection=collection, name=name, content=content, attributes=attributes, domain=record.domain
    )


def _verdict(put: DocumentPut) -> dict[str, Any]:
    return put.model_dump(exclude={"document"})


def _kept(kind: type[_Kept], put: DocumentPut) -> _Kept | None:
    return record_of(kind, put.document) if put.document else None
