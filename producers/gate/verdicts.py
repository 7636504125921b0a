"""The gate's decision on a screened write, as events. It is pure: the same state gives the same verdict."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from daicho.errors import Conflict
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.gate import succession
from daicho.producers.gate.repeats import repeated_memory, says_no_more, unkeyed_copies
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Decision
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement
from daicho.schemas.words import Verdict
from daicho.settings.privacy import PrivacySettings
from daicho.text.similarity import is_duplicate, signature


def judge(working_set: WorkingSet, now: datetime, submission: Submission[Item], policy: PrivacySettings) -> Decision:
    """Refuse, recognise as a repeat, hold or store, in that order."""
    item, asked, findings = submission.item, submission.asked, submission.findings
    consented = working_set.state.standing_consent if policy.sensitive == "ask" else frozenset()
    sensitive = tuple(f"sensitive:{category}" for category in findings.categories if category not in consented)
    if findings.refused or (sensitive and policy.sensitive == "refuse"):
        kept = replace(submission, item=_without_text(item)) if sensitive else submission
        return _not_stored(kept, "rejected", findings.refused + sensitive)
    if isinstance(item, Statement) and not asked.revises and not submission.distinct:
        repeated = repeated_memory(working_set, item, now)
        if repeated and all(_is_replaced_by(working_set, id, repeated.id) for id in asked.supersedes):
            return _not_stored(submission, "duplicate", ("duplicate",), duplicate_of=repeated.id)
    if sensitive:
        if isinstance(item, Statement) and (held := _already_held(working_set, item, asked)):
            return _not_stored(replace(submission, item=_without_text(item)), "duplicate", sensitive, duplicate_of=held)
        return _not_stored(submission, "needs_consent", sensitive, held_until=now + timedelta(days=policy.consent_days))
    id, stored = _store(working_set, now, submission)
    verdict = events.VerdictReached(item_id=asked.item_id, verdict="stored", reasons=_masked(submission))
    return Decision([asked, verdict, *stored], id, item)


def _store(working_set: WorkingSet, now: datetime, submission: Submission[Item]) -> tuple[str, list[events.Event]]:
    item, asked = submission.item, submission.asked
    id = asked.revises or asked.item_id
    if isinstance(item, MessagePayload):
        return id, [events.MessageStored(item_id=id, extract=asked.extract)]
    if isinstance(item, DocumentPayload):
        namesake = working_set.lookup.document(item.domain, item.collection, item.name)
        if namesake and namesake.id != id and not submission.distinct:
            raise Conflict("name: another document has that name")
        return id, [events.DocumentWritten(item_id=id)]
    if asked.revises:
        changes = succession.correction(working_set, working_set.state.memories[id], item)
        return id, [events.MemoryUpdated(item_id=id), *changes]
    changes = succession.arrival(working_set, id, item, item.occurred_at or item.written_at or now, asked.supersedes)
    changes += _copies_superseded(working_set, item, changes)
    changes += dissolving(working_set.state, asked.supersedes)
    return id, [events.MemoryStored(item_id=id, cites=asked.cites, derived_from=asked.derived_from), *changes]


def _copies_superseded(
    working_set: WorkingSet, newer: Statement, changes: Sequence[events.Event]
) -> list[events.Event]:
    ends = {change.item_id: change for change in changes if isinstance(change, events.MemorySuperseded)}
    return [
        end.model_copy(update={"item_id": copy.id, "explicit": True})
        for id, end in ends.items()
        if (older := working_set.state.memories.get(id)) and not is_duplicate(older.statement.content, newer.content)
        for copy in unkeyed_copies(working_set, older)
        if copy.id not in ends and copy.since <= end.until
    ]


def _not_stored(
    submission: Submission[Item],
    verdict: Verdict,
    reasons: tuple[str, ...],
    duplicate_of: str | None = None,
    held_until: datetime | None = None,
) -> Decision:
    id = submission.asked.item_id
    answer = events.VerdictReached(
        item_id=id,
        verdict=verdict,
        reasons=reasons + _masked(submission),
        duplicate_of=duplicate_of,
        held_until=held_until,
    )
    return Decision([submission.asked, answer], id, submission.item)


def _masked(submission: Submission[Item]) -> tuple[str, ...]:
    return tuple(f"masked:{rule}" for rule in submission.findings.masked)


def _without_text(item: Item) -> Item:
    """Sensitive text that nobody consented to is not kept, even for review."""
    blanks: dict[str, object] = {
        "content": "",
        "attributes": {},
        "key": None,
        "summary": None,
        "questions": (),
        "reason": None,
    }
    return item.model_copy(update={name: blank for name, blank in blanks.items() if name in type(item).model_fields})


def _is_replaced_by(working_set: WorkingSet, id: str, by: str) -> bool:
    memory = working_set.state.memories.get(id)
    return id == by or bool(memory and memory.succession and memory.succession.by == by)


def _already_held(working_set: WorkingSet, statement: Statement, asked: events.WriteProposed) -> str | None:
    """The owner is asked once, however often an agent tries."""
    for held in working_set.lookup.held_like(statement.domain, signature(statement.content)):
        same_request = (held.asked.revises, held.asked.supersedes) == (asked.revises, asked.supersedes)
        if same_request and isinstance(held.item, Statement) and says_no_more(statement, held.item):
            return held.id
    return None
