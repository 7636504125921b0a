"""The commands that record a reading of some messages. Running them twice, or on two nodes, doubles nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from daicho.producers.extraction.candidates import Candidate
from daicho.producers.gate.gate import Gate, touches
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.projections.fold.state import Memory, Message, State
from daicho.projections.store.jobs import Job
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.text.tokens import terms


def proposing(
    id: str, gate: Gate, submission: Submission[Statement], candidate: Candidate, cited: Sequence[Message]
) -> Command:
    """Proposes a candidate to the gate, unless a message was erased, hidden or revised while it was being read."""

    def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
        state = working_set.state
        if not (_is_unread_since(state, cited[0]) and all(_stands(state, message) for message in cited)):
            return None
        decision = gate.judge(working_set, now, submission)
        return replace(decision, events=[*_checked(candidate, submission.asked.item_id), *decision.events])

    return Command(id, decide, touches=touches(submission))


def completing(
    extractor: str,
    jobs: Sequence[Job],
    read: Sequence[Message],
    kept: Mapping[str, Collection[str]],
    dropped: Sequence[Candidate],
    changes_memories: bool,
) -> Command:
    """Closes the jobs. `kept` has the ids of the memories of each message, and those of an earlier reading give way."""
    completed = events.ExtractionCompleted(
        message_ids=tuple(job.item_id or "" for job in jobs),
        revisions=tuple(job.name for job in jobs),
        extractor=extractor,
    )
    verdicts = [event for candidate in dropped for event in _checked(candidate, new_id("prp"))]
    if not changes_memories:
        return Command(new_id("cmd"), lambda *_: Decision([*verdicts, completed]), "free", frozenset())

    def decide(working_set: WorkingSet, now: datetime) -> Decision:
        ours = (message for message in read if _is_unread_since(working_set.state, message))
        changes = [event for message in ours for event in _replace(working_set, message, kept.get(message.id, ()))]
        return Decision([*verdicts, *changes, completed])

    return Command(new_id("cmd"), decide)


def drawn_from(working_set: WorkingSet, message: Message) -> list[Memory]:
    """The memories that extraction found in this message, which is the first that each cites."""
    citing = working_set.lookup.citing(message.id)
    return [memory for memory in citing if memory.statement.origin == "extracted" and memory.cites[0] == message.id]


def has_moved_on(state: State, memory: Memory) -> bool:
    """Whether it was corrected, pinned, closed, forgotten or superseded, which a new reading would undo."""
    if _was_replaced(state, memory):
        return False
    return bool(memory.version > 1 or memory.pinned or memory.closed_at or memory.forgotten or memory.succession)


def _replace(working_set: WorkingSet, message: Message, kept: Collection[str]) -> Iterator[events.Event]:
    state = working_set.state
    successors = [state.memories[id] for id in kept if id in state.memories]
    if message.extracted_by and not successors:  # another model found nothing, which is no reason to lose anything
        return
    earlier = {memory.id: memory for memory in drawn_from(working_set, message)}
    for memory in earlier.values():
        if memory.id in kept and _was_replaced(state, memory):
            yield events.MemoryRestored(item_id=memory.id)
        elif memory.id not in kept and not (memory.forgotten or memory.pinned or memory.version > 1):
            wording = set(terms(memory.statement.content))
            shared = {each.id: len(wording.intersection(terms(each.statement.content))) for each in successors}
            nearest = max(shared, key=shared.__getitem__, default=None)
            yield events.MemoryForgotten(item_id=memory.id, cause="merged", merged_into=nearest)
        if memory.id not in kept and memory.succession and memory.succession.by in kept:
            yield events.SupersessionUndone(item_id=memory.id)  # only reworded, so its message is not out of date


def _was_replaced(state: State, memory: Memory) -> bool:
    """Hidden by a later reading, as opposed to a person, decay or consolidation."""
    if memory.forgotten is None or memory.forgotten.cause != "merged":
        return False
    successor = state.memories.get(memory.forgotten.merged_into or "")
    return successor is None or successor.statement.origin != "consolidated"


def _stands(state: State, message: Message) -> bool:
    now = state.messages.get(message.id)
    return now is not None and now.revision == message.revision and not now.forgotten


def _is_unread_since(state: State, message: Message) -> bool:
    """False once another node has finished with it."""
    return _stands(state, message) and state.messages[message.id].extracted_by == message.extracted_by


def _checked(candidate: Candidate, item_id: str) -> list[events.Event]:
    if candidate.verdict is None:
        return []
    return [events.CandidateChecked(item_id=item_id, outcome=candidate.verdict, failed=candidate.faults)]
