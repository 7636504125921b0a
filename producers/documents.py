"""The commands on documents, which meet only the privacy stages of the gate."""

from dataclasses import replace
from datetime import datetime

from daicho.errors import Conflict, NotFound
from daicho.ledger.access import Caller
from daicho.producers.answers import answer_of
from daicho.producers.command import Command, Decision
from daicho.producers.gate.gate import Gate
from daicho.producers.limits import check_depth, check_size, json_bytes
from daicho.producers.writer import Writer
from daicho.projections import views
from daicho.projections.state import Document
from daicho.projections.working_set import WorkingSet
from daicho.schemas.events import DocumentDeleted, WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Manuscript
from daicho.schemas.wire.documents import DocumentPut, PutDocumentRequest
from daicho.schemas.wire.fields import Written
from daicho.settings.limits import LimitSettings


class Documents:
    def __init__(self, writer: Writer, gate: Gate, limits: LimitSettings) -> None:
        self._writer = writer
        self._gate = gate
        self._limits = limits

    def put(self, caller: Caller, request: PutDocumentRequest) -> DocumentPut:
        """Write a document, or a new version of the one that has its name."""
        caller.require("agent", request.domain)
        attributes = request.attributes or {}
        check_depth(attributes, self._limits)
        size = len(request.content.encode()) + (json_bytes(attributes) if attributes else 0)
        check_size("content and attributes", size, self._limits, "max_message_bytes")
        fields = request.model_dump(include={"content", "domain", "collection", "name", "expires_at", "searchable"})
        manuscript = Manuscript(**fields, attributes=attributes, author=caller.author)
        submission = self._gate.submit(manuscript, WriteProposed(item_id=new_id("doc"), kind="document"))

        def decide(working_set: WorkingSet, now: datetime) -> Decision:
            older = _older(caller, working_set, request)
            version = older.version if older and older.is_live(now) else 0
            if request.if_version not in (None, version):
                raise Conflict(f"if_version: the document is at version {version}")
            asked = submission.asked.model_copy(update={"revises": older.id if older else None})
            return self._gate.judge(working_set, now, replace(submission, asked=asked))

        name = (request.domain, request.collection, request.name)
        touches = None if request.renames else frozenset([name])
        command = Command(self._writer.command_id(caller, "put", name), decide, touches=touches)
        answer = answer_of(self._writer.carry_out(caller, command, request.dry_run))
        with self._writer.read_models.as_folded(caller.subject) as working_set:
            document = working_set.state.documents.get(answer.item_id or "")
            return DocumentPut(**answer._asdict(), document=views.document_view(document) if document else None)

    def delete(self, caller: Caller, id: str) -> Written:
        """Hide a document. Its versions stay until it is erased."""
        caller.require("agent")

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            document = views.find(caller, working_set.state, working_set.state.documents, id, "document")
            return None if document.deleted else Decision([DocumentDeleted(item_id=id)])

        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "delete", id), decide, "forced"))
        return Written(position=str(receipt.position))


def _older(caller: Caller, working_set: WorkingSet, request: PutDocumentRequest) -> Document | None:
    if request.renames is None:
        return working_set.lookup.document(request.domain, request.collection, request.name)
    document = views.find(caller, working_set.state, working_set.state.documents, request.renames, "document")
    if document.deleted or document.manuscript.domain != request.domain:
        raise NotFound("renames: there is no such document in this domain")
    return document
