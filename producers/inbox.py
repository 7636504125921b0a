"""Carries out the events of an inbox by the same commands as HTTP requests, and records each one's outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import Caller, Refused, processor
from daicho.errors import DaichoError, Invalid, NotFound, Unauthenticated
from daicho.ledger.keys.store import Credential, KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Position
from daicho.producers.commands.feedback import Feedback
from daicho.producers.commands.memories import Memories
from daicho.producers.commands.messages import Messages
from daicho.producers.commands.refusals import Refusals
from daicho.producers.writer.writer import Writer
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas import inbox
from daicho.schemas.events import InboxCommandHandled
from daicho.schemas.ids import is_id
from daicho.schemas.payloads import Note
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.cluster import InboxOutcome
from daicho.schemas.wire.fields import parse


@dataclass(frozen=True, slots=True)
class InboxRecord:
    """A record of the inbox of `key_id`."""

    key_id: str
    position: Position
    value: bytes


class Inbox:
    """An outcome is kept with the identity of the inbox's key, and an event may act as another, on another node."""

    def __init__(
        self,
        store: KeyStore,
        authenticator: Authenticator,
        writer: Writer,
        read_models: ReadModels,
        vault: Vault,
        holders: Holders,
        refusals: Refusals,
        memories: Memories,
        messages: Messages,
        feedback: Feedback,
    ) -> None:
        self._store = store
        self._authenticator = authenticator
        self._writer = writer
        self._read_models = read_models
        self._vault = vault
        self._refusals = refusals
        self._memories = memories
        self._messages = messages
        self._feedback = feedback
        self._handle_on_holder = holders.of_subject("inbox", self._handle)
        self._dispatch_on_holder = holders.of_subject("inbox-event", self._dispatch)
        self._outcome_on_holder = holders.of_subject("inbox-outcome", self._outcome)

    def handle(self, record: InboxRecord, *, give_up: bool = False) -> None:
        """Safe to repeat, on any node. It raises only if the fault is not the record's, and must then be repeated.

        `give_up` records a refusal without trying, for a record that keeps meeting an unexpected failure.
        """
        credential = self._store.credential(record.key_id)
        subject = self._authenticator.subject_of(credential.identity) if credential else SYSTEM_SUBJECT
        self._handle_on_holder(subject, credential, record, give_up)

    def outcome(self, caller: Caller, command_id: str, key_id: str | None = None) -> InboxOutcome:
        key_id = key_id or caller.actor
        credential = self._store.credential(key_id) if is_id(key_id) else None
        if credential is None:
            raise NotFound("key_id: name the key whose inbox it is")
        if key_id != caller.actor:
            caller.require("owner" if credential.identity == caller.identity else "operator", "*")
        return self._outcome_on_holder(self._authenticator.subject_of(credential.identity), key_id, command_id)

    def _handle(self, subject: str, credential: Credential | None, record: InboxRecord, give_up: bool) -> None:
        caller = recorder = processor(credential.id if credential else "inbox", subject)
        command_id = f"record:{record.position}"  # for one that is too broken to have an id
        try:
            kind, fields = inbox.decode_event(record.value)
            command_id = fields["command_id"]
            with self._read_models.current(subject) as generation:
                if generation.receipts(subject, [self._outcome_id(record.key_id, command_id)]):
                    return
            if credential is None:
                raise NotFound("no key has the id that the topic names")
            caller = replace(self._authenticator.caller_of(credential), idempotency_key=command_id)
            if give_up:
                raise Invalid("the node failed on this record again and again; its log says where")
            handled, note = self._carry_out(caller, parse(kind, fields).identity, record.value), None
        except DaichoError as error:
            if error.status >= 429:
                raise
            if not self._has_outcome(error, caller):
                return
            handled, note = InboxCommandHandled(outcome="refused", reasons=(error.code,)), Note(content=str(error))
        self._writer.record(recorder, handled, note=note, id=self._outcome_id(record.key_id, command_id))

    def _outcome(self, subject: str, key_id: str, command_id: str) -> InboxOutcome:
        with self._read_models.current(subject) as generation:
            facts = list(generation.history.of(subject, Selection(command_id=self._outcome_id(key_id, command_id))))
        if not facts or not isinstance(handled := facts[0].events[0], InboxCommandHandled):
            raise NotFound("no node has handled an event with this command id yet")
        return InboxOutcome(
            command_id=command_id,
            status=handled.outcome,
            reasons=list(handled.reasons),
            item_ids=list(handled.item_ids),
            detail=note.content if isinstance(note := facts[0].payload, Note) else None,
            handled_at=facts[0].at,
            position=str(facts[0].position),
        )

    def _outcome_id(self, key_id: str, command_id: str) -> str:
        """The same in every epoch, so that a record delivered again can't revive what was erased."""
        return self._vault.command_id("inbox", key_id, command_id)

    def _carry_out(self, caller: Caller, identity: str | None, value: bytes) -> InboxCommandHandled:
        acting = self._authenticator.act_as(caller, identity)
        return self._dispatch_on_holder(acting.subject, acting, value)

    def _has_outcome(self, error: DaichoError, caller: Caller) -> bool:
        """A refusal of access that is only counted gets no outcome either, or that would fill the ledger instead."""
        if isinstance(error, Refused):
            return self._refusals.record(caller, error)
        return not isinstance(error, Unauthenticated) or self._refusals.admit(caller, "revoked")

    def _dispatch(self, subject: str, caller: Caller, value: bytes) -> InboxCommandHandled:
        match event := parse(*inbox.decode_event(value)):
            case inbox.MemoryProposed():
                reply = self._memories.remember(caller, event.request())
                return _handled(reply.status, reply.reasons, [reply.memory.id if reply.memory else reply.proposal_id])
            case inbox.MessagesProposed():
                done = self._messages.ingest(caller, event.request())
                counts = {"stored": done.accepted, "needs_consent": done.held, "rejected": done.rejected}
                status = next((name for name, count in counts.items() if count), "duplicate")
                return _handled(status, [reason for notice in done.notices for reason in notice.reasons], [])
            case inbox.ForgetProposed():
                self._memories.forget(caller, event.id, event.reason)
                return _handled("done", [], [event.id])
            case inbox.FeedbackProposed():
                return _handled("done", [], self._feedback.give(caller, event.request()).memory_ids)
        raise NotImplementedError(type(event).__name__)


def _handled(status: str, reasons: Sequence[str], ids: Sequence[str | None]) -> InboxCommandHandled:
    return InboxCommandHandled(outcome=status, reasons=tuple(dict.fromkeys(reasons)), item_ids=tuple(filter(None, ids)))
