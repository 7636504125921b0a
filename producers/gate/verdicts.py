"""The gate's decision on a screened write, as events. It is pure: the same state gives the same verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from daicho.errors import Conflict
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.gate import succession, withholding
from daicho.producers.gate.repeats import repeated_memory, says_no_more, unkeyed_copies
from daicho.producers.gate.stated_changes import said_to_be_replaced
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Decision
from daicho.projections.fold.state import State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement
from daicho.schemas.words import Verdict
from daicho.settings.privacy import PrivacySettings
from daicho.text.similarity import is_duplicate, signature


def judge(working_set: WorkingSet, now: datetime, submission: Submission[Item], policy: PrivacySettings) -> Decision:
    """Refuse, recognise as a repeat, hold or store, in that order."""
    item, asked, findings = submission.item, submission.asked, submission.findings
    categories, sentences = _unconsented(working_set.state, submission, policy)
    sensitive = tuple(f"sensitive:{category}" for category in categories)
    if findings.refused or (sensitive and policy.sensitive == "refuse"):
        kept = replace(submission, item=_without_text(item)) if sensitive else submission
        return _not_stored(kept, "rejected", findings.refused + sensitive)
    if repeated := _repeated(working_set, now, submission):
        return _not_stored(submission, "duplicate", ("duplicate",), duplicate_of=repeated)
    if not sensitive:
        return _stored(working_set, now, submission)
    held_until = now + timedelta(days=policy.consent_days)
    if (
        submission.by_sentence
        and sentences
        and (rest := _in_parts(working_set, now, submission, sentences, held_until))
    ):
        return rest
    if isinstance(item, Statement) and (held := _already_held(working_set, item, asked)):
        return _not_stored(replace(submission, item=_without_text(item)), "duplicate", sensitive, duplicate_of=held)
    return _not_stored(submission, "needs_consent", sensitive, held_until=held_until)


def _unconsented(
    state: State, submission: Submission[Item], policy: PrivacySettings
) -> tuple[list[str], dict[str, list[str]]]:
    """The categories and the sentences that need asking. Those that the item already has do not."""
    findings = submission.findings
    consented = state.standing_consent if policy.sensitive == "ask" else frozenset()
    categories = [category for category in findings.categories if category not in consented]
    if not (categories and findings.sentences):
        return categories, {}
    older = state.item(submission.asked.revises or "")
    is_stored = older and policy.sensitive == "ask" and submission.asked.revises not in state.proposals
    kept = withholding.sentences_in(older) if older and is_stored else set()
    sentences = {
        sentence: open
        for sentence, found in findings.sentences.items()
        if sentence not in kept and (open := [category for category in found if category in categories])
    }
    return [each for each in categories if any(each in found for found in sentences.values())], sentences


def _repeated(working_set: WorkingSet, now: datetime, submission: Submission[Item]) -> str | None:
    item, asked = submission.item, submission.asked
    if isinstance(item, Statement) and not asked.revises and not submission.distinct:
        repeated = repeated_memory(working_set, item, now)
        if repeated and all(_is_replaced_by(working_set, id, repeated.id) for id in asked.supersedes):
            return repeated.id
    return None


def _in_parts(
    working_set: WorkingSet,
    now: datetime,
    submission: Submission[Item],
    sentences: dict[str, list[str]],
    held_until: datetime,
) -> withholding.PartlyHeld | None:
    """None if the sensitive sentences are all that it says."""
    item, asked = submission.item, submission.asked
    rest = withholding.split(item, sentences, ()).rest
    if withholding.is_hollow(rest):
        return None
    # The same rest with other sentences waiting is another memory, which gets gaps of its own.
    twin = _repeated(working_set, now, replace(submission, item=rest))
    waiting = working_set.lookup.waiting_for(twin) if twin else []
    if waiting and withholding.split(item, sentences, waiting).gaps:
        twin = None
    id = twin or asked.revises or asked.item_id
    parts = withholding.split(item, sentences, working_set.lookup.waiting_for(id))

    def reasons(of: Iterable[str]) -> tuple[str, ...]:
        found = {category for sentence in of for category in sentences.get(sentence, ())}
        return tuple(f"sensitive:{category}" for category in submission.findings.categories if category in found)

    held, held_id = None, parts.waits_in
    if parts.gaps:
        held_id = new_id("prp")
        proposal = events.WriteProposed(item_id=held_id, kind=asked.kind, revises=id, gaps=parts.gaps)
        why = reasons(parts.held.content.split("\n"))
        held = _not_stored(Submission(parts.held, proposal), "needs_consent", why, held_until=held_until)
    submission = replace(submission, item=parts.rest)
    if twin:
        decision = _not_stored(submission, "duplicate", ("duplicate", *reasons(sentences)), twin, held_id=held_id)
    else:
        decision = _stored(working_set, now, submission, reasons(sentences), held_id)
    return withholding.PartlyHeld(decision.events, decision.item_id, decision.payload, held)


def _stored(
    working_set: WorkingSet,
    now: datetime,
    submission: Submission[Item],
    reasons: tuple[str, ...] = (),
    held_id: str | None = None,
) -> Decision:
    id, stored = _store(working_set, now, submission)
    verdict = events.VerdictReached(
        item_id=submission.asked.item_id, verdict="stored", reasons=reasons + _masked(submission), held_id=held_id
    )
    return Decision([submission.asked, verdict, *stored], id, submission.item)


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
    since = item.occurred_at or item.written_at or now
    stated = [] if submission.distinct else said_to_be_replaced(working_set, item, asked.cites, since)
    changes = succession.arrival(working_set, id, item, since, [*asked.supersedes, *stated], now)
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
    held_id: str | None = None,
) -> Decision:
    id = submission.asked.item_id
    answer = events.VerdictReached(
        item_id=id,
        verdict=verdict,
        reasons=reasons + _masked(submission),
        duplicate_of=duplicate_of,
        held_until=held_until,
        held_id=held_id,
    )
    return Decision([submission.asked, answer], id, submission.item)


def _masked(submission: Submission[Item]) -> tuple[str, ...]:
    return tuple(f"masked:{rule}" for rule in submission.findings.masked)


def _without_text(item: Item) -> Item:
    """Sensitive text that nobody consented to is not kept, even for review."""
    blanks: dict[str, object] = {
        "content": "",
        "attributes": {},
        "tokens": (),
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
