"""The commands on memories: remember, update, forget and restore, and settling which replaces which."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from daicho.auth.callers import Caller
from daicho.errors import Conflict, Invalid
from daicho.ledger.keys.vault import Vault
from daicho.producers.commands.messages import turn_token
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.gate import withholding
from daicho.producers.gate.answers import answer_of, key_reused, screened_text
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.gate.replacing import reinstating, replacing
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.changes.related import Relations
from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import Memory, Message, State
from daicho.projections.queries import views
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import is_id, new_id
from daicho.schemas.payloads import Note, Statement
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.memories import Remembered, RememberRequest, Restored, SourceTurn, Updated, UpdateRequest
from daicho.schemas.wire.possible_changes import PairRequest
from daicho.settings.all import Settings
from daicho.text.masks import GAP

_CORRECTABLE = {"content", "type", "key", "attributes", "occurred_at", "expires_at"}


class Memories:
    def __init__(
        self,
        writer: Writer,
        vault: Vault,
        read_models: ReadModels,
        gate: Gate,
        relations: Relations,
        settings: Settings,
    ) -> None:
        self._writer = writer
        self._vault = vault
        self._read_models = read_models
        self._relations = relations
        self._gate = gate
        self._settings = settings

    def remember(self, caller: Caller, request: RememberRequest) -> Remembered:
        with self._relations.writing():
            return self._propose(caller, request)

    def _propose(self, caller: Caller, request: RememberRequest) -> Remembered:
        submission = self._submit(caller, request)
        command = self._gate.command(self._writer.command_id(caller, "remember"), submission)
        outcome = withholding.carry_out(self._writer, caller, command, submission.findings, request.dry_run)
        answer = answer_of(outcome)
        by_meaning = bool(request.related and answer.item_id) and self._relations.prepare(caller.subject)
        with self._read_models.as_folded(caller.subject) as working_set:
            state = working_set.state
            if outcome.item_id not in (None, submission.asked.item_id) and _differs(state, outcome, submission.item):
                raise key_reused()
            memory = state.memories.get(answer.item_id or "")
            view = views.memory_view(memory, self._read_models.now(state)) if memory else None
            superseded = _superseded(working_set, outcome, outcome.item_id or "")
            related = self._relations.of(working_set, memory, by_meaning) if memory and request.related else []
        return Remembered(
            **answer._asdict(), memory=view, screened=screened_text(outcome), superseded=superseded, related=related
        )

    def update(self, caller: Caller, id: str, request: UpdateRequest) -> Updated:
        """Correct a memory. Only what changes is screened, so its owner is not asked again about the rest."""
        caller.require("agent")
        given, supersedes = self._corrections(request), _ids(request.supersedes)
        screened, findings = self._gate.screen_fields(Statement, given | {"reason": request.reason}, "close")
        screened.setdefault("reason", None)
        authorship = {"author": caller.author, "request_id": caller.request_id, "written_at": None}
        asked = events.WriteProposed(item_id=new_id("prp"), kind="memory", revises=id)

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            memory = views.find(caller, working_set.state, working_set.state.memories, id, "memory")
            if memory.state(now) == "forgotten":
                raise Conflict("this memory was forgotten; restore it first")
            if request.if_version not in (None, memory.version):
                raise Conflict(f"if_version: the memory has changed, and is now at version {memory.version}")
            changes = given | screened
            if "content" in changes:
                changes |= {"summary": None, "questions": ()}
            proposed = memory.statement.model_copy(update=changes | authorship)
            marks = [*_marks(memory, request, proposed.type)]
            marks += replacing(working_set, replace(memory, statement=proposed), supersedes, now) if supersedes else ()
            submission = Submission(proposed, asked, findings, by_sentence=True)
            same_contacts = self._gate.keyed(working_set, submission).tokens == memory.statement.tokens
            if same_contacts and all(changes[name] == getattr(memory.statement, name) for name in given):
                return (
                    Decision(marks, id, Note(content=screened["reason"] or "", author=caller.author)) if marks else None
                )
            decision = self._gate.judge(working_set, now, submission)
            return replace(decision, events=[*decision.events, *marks]) if decision.item_id == id else decision

        # An idempotency key that comes again with another change must not pass that change off as stored.
        asked_for = request.model_dump_json(exclude_unset=True, exclude={"identity"})
        change = self._vault.token(caller.subject, self._writer.epoch(caller), asked_for)
        command = Command(self._writer.command_id(caller, "update", id, change), decide)
        outcome = withholding.carry_out(self._writer, caller, command, findings, request.dry_run)
        answer = answer_of(outcome)
        with self._read_models.as_folded(caller.subject) as working_set:
            state = working_set.state
            view = views.memory_view(
                views.find(caller, state, state.memories, id, "memory"), self._read_models.now(state)
            )
            superseded = _superseded(working_set, outcome, id)
        stored = view if answer.status == "stored" else None
        return Updated(
            **vars(view), **answer._asdict(), memory=stored, screened=screened_text(outcome), superseded=superseded
        )

    def confirm_change(self, caller: Caller, pair: PairRequest) -> Written:
        """Say that the newer of two memories replaces the older."""
        updated = self.update(caller, pair.newer, UpdateRequest(supersedes=pair.older, reason=pair.reason))
        return Written(position=str(updated.position))

    def dismiss_change(self, caller: Caller, pair: PairRequest) -> Written:
        """Say that both of two memories are true."""
        caller.require("agent")
        note = self._note(caller, pair.reason)
        if pair.older == pair.newer:
            raise Invalid("newer: it is the same memory as `older`")

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            state = working_set.state
            older, newer = (views.find(caller, state, state.memories, id, "memory") for id in (pair.older, pair.newer))
            if older.succession and older.succession.by == newer.id:
                raise Conflict("older: the newer memory has already superseded it; restore it to undo that")
            if newer.id in older.unchanged_by:
                return None
            return Decision([events.ChangeDismissed(item_id=older.id, by=newer.id)], older.id, note)

        command = Command(self._writer.command_id(caller, "dismiss", pair.older, pair.newer), decide)
        return Written(position=str(self._writer.run(caller, command).position))

    def forget(self, caller: Caller, id: str, reason: str | None = None) -> Written:
        """Hide a memory or a message, keeping its history."""
        caller.require("agent")
        note = self._note(caller, reason)

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            forgotten = _recallable(caller, working_set.state, id).forgotten
            if forgotten and forgotten.cause == "asked":
                return None
            return Decision([*dissolving(working_set.state, [id]), events.MemoryForgotten(item_id=id)], id, note)

        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "forget", id), decide, "forced"))
        return Written(position=str(receipt.position))

    def restore(self, caller: Caller, id: str, reason: str | None = None) -> Restored:
        """Undo a forget or, if there is none, a supersession."""
        caller.require("agent")
        note = self._note(caller, reason)

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            item = _recallable(caller, working_set.state, id)
            if item.forgotten:
                return Decision(dissolving(working_set.state, [id]) or [events.MemoryRestored(item_id=id)], id, note)
            if isinstance(item, Memory) and item.succession:
                return Decision(reinstating(working_set, item, now), id, note)
            return None

        with self._read_models.reading(caller.subject) as working_set:
            before = working_set.state.memories.get(id)
            was_replaced_by = before.succession.by if before and before.succession else None
            had_replaced = {memory.id for memory in working_set.lookup.replaced_by(id)}
        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "restore", id), decide))
        with self._read_models.as_folded(caller.subject) as working_set:
            state = working_set.state
            return Restored(
                position=str(receipt.position),
                superseded=[each for each in _superseded(working_set, receipt, id) if each not in had_replaced],
                note=_why_not_sole(state, id, was_replaced_by, self._read_models.now(state)),
            )

    def _submit(self, caller: Caller, request: RememberRequest) -> Submission[Statement]:
        caller.require("agent", request.domain)
        check_size("content", len(request.content), self._settings, "max_memory_chars")
        check_attributes(request.attributes, self._settings)
        source = request.source or SourceTurn()
        if self._settings.require_source and not source.turn_id:
            raise Invalid("source.turn_id: this node requires a source turn (DAICHO_REQUIRE_SOURCE)")
        statement = Statement(
            **request.model_dump(include={"content", "type", "domain", "key", "occurred_at", "expires_at", "reason"}),
            attributes=request.attributes or {},
            author=caller.author,
            session_id=source.session_id,
            turn_ids=(source.turn_id,) if source.turn_id else (),
            request_id=caller.request_id,
        )
        cites = []
        if source.session_id and source.turn_id:
            place = (request.domain, source.session_id, source.turn_id)
            cites.append(turn_token(self._vault, caller.subject, self._writer.epoch(caller), *place))
        asked = events.WriteProposed(
            item_id=new_id("mem"), kind="memory", supersedes=_ids(request.supersedes), cites=tuple(cites)
        )
        return replace(self._gate.submit(statement, asked, scrutiny="close"), by_sentence=True)

    def _corrections(self, request: UpdateRequest) -> dict[str, Any]:
        given = {name: getattr(request, name) for name in _CORRECTABLE & request.model_fields_set}
        if not given and request.pinned is None and request.closed is None and request.supersedes is None:
            raise Invalid("body: name at least one field to change")
        for name in ("content", "type"):
            if given.get(name, "") is None:
                raise Invalid(f"{name}: must not be null")
        check_size("content", len(request.content or ""), self._settings, "max_memory_chars")
        check_attributes(request.attributes, self._settings)
        return given | {"attributes": request.attributes or {}} if "attributes" in given else given

    def _note(self, caller: Caller, reason: str | None) -> Note:
        return Note(content=self._gate.mask(reason or "").text, author=caller.author)


def _ids(supersedes: str | list[str] | None) -> tuple[str, ...]:
    ids = (supersedes,) if isinstance(supersedes, str) else tuple(supersedes or ())
    if not all(map(is_id, ids)):
        raise Invalid("supersedes: not the id of a memory")
    return ids


def _superseded(working_set: WorkingSet, outcome: Receipt | Decision, by: str) -> list[str]:
    """What a memory has replaced or, after a dry run, what it would."""
    if isinstance(outcome, Decision):
        return [each.item_id for each in outcome.events if isinstance(each, events.MemorySuperseded) and each.by == by]
    return [memory.id for memory in working_set.lookup.replaced_by(by)]


def _why_not_sole(state: State, id: str, was_replaced_by: str | None, now: datetime) -> str | None:
    """Why a memory that has been restored is not the one current value."""
    memory, rival = state.memories.get(id), state.memories.get(was_replaced_by or "")
    if memory is None:
        return None
    if memory.state(now) == "expired":
        return "It has expired. Change its `expires_at` to make it current."
    if memory.succession and memory.state(now) == "superseded":
        return f"It is still superseded by {memory.succession.by}. Restore it once more to undo that too."
    if rival and rival.state(now) == "current" and not memory.succession:
        return f"{rival.id} is current too, as the two share no key. Forget or supersede one if only the other is true."
    return None


def _recallable(caller: Caller, state: State, id: str) -> Memory | Message:
    if id in state.messages:
        return views.find(caller, state, state.messages, id, "message")
    return views.find(caller, state, state.memories, id, "memory")


def _marks(memory: Memory, request: UpdateRequest, memory_type: str) -> Sequence[events.Event]:
    marks: list[events.Event] = []
    if request.pinned is not None and request.pinned != memory.pinned:
        marks.append(events.PinChanged(item_id=memory.id, pinned=request.pinned))
    if request.closed and memory_type != "task":
        raise Invalid("closed: only a task can be closed")
    closed = request.closed
    if request.type not in (None, "task"):  # what stops being a task stops being done, or it would stay hidden
        closed = False
    if closed is not None and closed != bool(memory.closed_at):
        marks.append(events.TaskStateChanged(item_id=memory.id, closed=closed))
    return marks


def _differs(state: State, earlier: Receipt | Decision, statement: Statement) -> bool:
    """Whether an idempotency key's first request said something else. Erased or withheld text can't tell."""
    first = state.item(earlier.item_id or "")
    if first is None or not first.content:
        return False
    memory = state.memories.get(earlier.item_id or "")
    if memory and GAP.search((*memory.earlier_wordings, first.content)[0] + str(memory.statement.attributes)):
        return False
    if memory and memory.earlier_wordings:
        return (memory.earlier_wordings[0], first.domain) != (statement.content, statement.domain)
    return any(getattr(first, name) != getattr(statement, name) for name in (*_CORRECTABLE, "domain"))
