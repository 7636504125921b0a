"""The commands on documents, which meet only the privacy stages of the gate."""

from dataclasses import replace
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.errors import Conflict, NotFound
from daicho.ledger.keys.vault import Vault
from daicho.producers.gate import withholding
from daicho.producers.gate.answers import Answer, answer_of, screened_text
from daicho.producers.gate.classifier.weighing import Scrutiny
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_depth, check_size, json_bytes
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Document
from daicho.projections.queries import views
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import DocumentDeleted, VerdictReached, WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import DocumentPayload
from daicho.schemas.wire.documents import DocumentPut, PutDocumentRequest
from daicho.schemas.wire.fields import Written
from daicho.settings.limits import LimitSettings

_LETTERS = str.maketrans("0123456789", "ghijklmnop")


class Documents:
    def __init__(
        self, writer: Writer, read_models: ReadModels, vault: Vault, gate: Gate, limits: LimitSettings
    ) -> None:
        self._writer = writer
        self._read_models = read_models
        self._vault = vault
        self._gate = gate
        self._limits = limits

    def put(
        self,
        caller: Caller,
        request: PutDocumentRequest,
        *,
        once: bool = False,
        said: object = None,
        scrutiny: Scrutiny = "bulk",
    ) -> DocumentPut:
        """Write a document, or a new version of the one that has its name.

        With `once`, what is already stored or held just so is not written again, and gets the same answer.
        `said` is what the caller sent, if the document holds more than that. It tells a retry from a new write.
        """
        caller.require("agent", request.domain)
        attributes = request.attributes or {}
        check_depth(attributes, self._limits)
        size = len(request.content.encode()) + (json_bytes(attributes) if attributes else 0)
        check_size("content and attributes", size, self._limits, "max_message_bytes")
        fields = request.model_dump(include={"content", "domain", "collection", "name", "expires_at", "searchable"})
        payload = DocumentPayload(**fields, attributes=attributes, author=caller.author)
        submission = self._gate.submit(
            payload, WriteProposed(item_id=new_id("doc"), kind="document"), scrutiny=scrutiny
        )
        submission = replace(submission, by_sentence=True)

        repeated: Answer | None = None

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            nonlocal repeated
            older = _older(caller, working_set, request)
            asked = submission.asked.model_copy(update={"revises": older.id if older else None})
            decision = self._gate.judge(working_set, now, replace(submission, asked=asked))
            repeated = _repeated(working_set, older, decision) if once else None
            if repeated:
                return None
            version = older.version if older and older.is_live(now) else 0
            if request.if_version not in (None, version):
                raise Conflict(f"if_version: the document is at version {version}")
            return decision

        name = (request.domain, request.collection, request.name)
        touches = None if request.renames else frozenset([name])
        # An idempotency key that comes again with other text must not pass that text off as stored.
        text = self.token(caller, said) if said else self.token(caller, request.content, attributes)
        command = Command(self._writer.command_id(caller, "put", name, text), decide, touches=touches)
        outcome = withholding.carry_out(self._writer, caller, command, submission.findings, request.dry_run)
        answer = answer_of(outcome)
        if repeated:
            answer = repeated._replace(position=answer.position)
        with self._read_models.as_folded(caller.subject) as working_set:
            document = working_set.state.documents.get(answer.item_id or "")
            view = views.document_view(document) if document else None
        return DocumentPut(**answer._asdict(), document=view, screened=screened_text(outcome))

    def token(self, caller: Caller, *parts: object) -> str:
        return name_token(self._vault, caller.subject, self._writer.epoch(caller), *parts)

    def delete(self, caller: Caller, id: str) -> Written:
        """Hide a document. Its versions stay until it is erased."""
        caller.require("agent")

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            document = views.find(caller, working_set.state, working_set.state.documents, id, "document")
            return None if document.deleted else Decision([DocumentDeleted(item_id=id)])

        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "delete", id), decide, "forced"))
        return Written(position=str(receipt.position))

    def restore(self, caller: Caller, id: str) -> Written:
        """Write a deleted document's last version again, with the date that it had. It was screened then."""
        caller.require("agent")
        asked = WriteProposed(item_id=new_id("doc"), kind="document", revises=id)

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            document = views.find(caller, working_set.state, working_set.state.documents, id, "document")
            if not document.deleted:
                return None
            if working_set.lookup.document(document.payload.domain, document.payload.collection, document.payload.name):
                raise Conflict("name: another document has this one's name now; delete or rename that one first")
            payload = document.payload.model_copy(update={"written_at": document.updated_at})
            return self._gate.judge(working_set, now, Submission(payload, asked))

        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "restore", id), decide))
        return Written(position=str(receipt.position))


def name_token(vault: Vault, subject: str, epoch: int, *parts: object) -> str:
    """The same short word for the same parts, which says nothing of them. It has no digits for the screen to mask."""
    return vault.token(subject, epoch, "document", *parts)[:12].translate(_LETTERS)


def _repeated(working_set: WorkingSet, older: Document | None, decision: Decision) -> Answer | None:
    verdict = next(event for event in decision.events if isinstance(event, VerdictReached))
    holds_more = isinstance(decision, withholding.PartlyHeld) and decision.held
    if verdict.verdict == "stored" and older and older.payload == decision.payload and not holds_more:
        return Answer("stored", list(verdict.reasons), older.id, verdict.held_id, None)
    if verdict.verdict == "needs_consent" and isinstance(item := decision.payload, DocumentPayload):
        for held in working_set.lookup.held_like(item.domain, item.name):
            if held.item == item:
                return Answer("needs_consent", list(held.answer.reasons), None, held.id, None)
    return None


def _older(caller: Caller, working_set: WorkingSet, request: PutDocumentRequest) -> Document | None:
    if request.renames is None:
        return working_set.lookup.document(request.domain, request.collection, request.name)
    document = views.find(caller, working_set.state, working_set.state.documents, request.renames, "document")
    if document.deleted or document.payload.domain != request.domain:
        raise NotFound("renames: there is no such document in this domain")
    return document
