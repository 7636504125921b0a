"""What an erasure takes: what it names and whatever else holds the same text. And the copies that it leaves."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from daicho.auth.callers import Caller
from daicho.projections.fold.state import Memory, State
from daicho.projections.queries.copies import Candidates, Said, reply_to, said_by
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import DocumentPayload, Item
from daicho.schemas.wire.privacy import WhyStaying, WhyTaken
from daicho.text.copies import statements_in
from daicho.text.sentences import closest, sentences
from daicho.text.similarity import is_duplicate

MOST_STATEMENTS = 1000
"""The copies that stay are looked for among this many of the erased sentences."""


class Taken(NamedTuple):
    """Why an item goes, and the sentence that it goes for."""

    why: WhyTaken
    sentence: str | None = None


class Staying(NamedTuple):
    why: WhyStaying
    sentence: str


Scope = dict[str, Taken]


def of_item(working_set: WorkingSet, id: str) -> Scope:
    """An item; for a message, the memories drawn from it; and for each memory, its sources and copies."""
    state, lookup = working_set.state, working_set.lookup
    taken, candidates = {id: Taken("named")}, Candidates(working_set)

    def take(found: Iterable[tuple[str, Taken]]) -> None:
        for each, how in list(found):
            taken.setdefault(each, how)

    take((each, Taken("derived")) for each in lookup.drawn_from([id]))
    take((each, Taken("copy")) for each in _merged_with(working_set, taken))
    for memory in [state.memories[each] for each in taken if each in state.memories]:
        take(_sources(state, memory.cites, memory.statement.content))
        take(_copies(working_set, candidates, memory))
    take((each, Taken("derived")) for each in dependants(working_set, taken))
    for each in list(taken):
        if copy := state.memories.get(each):
            take(_sources(state, copy.cites, copy.statement.content))
        elif proposal := state.proposals.get(each):
            take(_sources(state, proposal.asked.cites, proposal.item.content))
    take((each, Taken("derived")) for each in dependants(working_set, taken))
    return taken


def of_place(working_set: WorkingSet, domains: frozenset[str] | None, session_id: str | None) -> Scope:
    """All that is in these domains, or all of it that came from one session."""
    state, lookup = working_set.state, working_set.lookup

    def is_there(item: Item | None) -> bool:
        if item is None or (domains is not None and item.domain not in domains):
            return False
        return session_id is None or (not isinstance(item, DocumentPayload) and item.session_id == session_id)

    if session_id is None:
        ids = [*state.memories, *state.messages, *state.documents, *state.proposals]
    else:
        ids = [*lookup.session(session_id), *lookup.from_session(session_id)]
    if domains is None and session_id is None:
        return dict.fromkeys(ids, Taken("named"))
    taken = {id: Taken("named") for id in ids if is_there(state.item(id))}
    return taken | dict.fromkeys(dependants(working_set, taken), Taken("derived"))


def dependants(working_set: WorkingSet, gone: Collection[str]) -> set[str]:
    """The summaries made from these items, and the proposals that repeat, revise or sum them up, at any remove."""
    found: set[str] = set()
    parents = set(gone)
    while parents := {id for id in working_set.lookup.resting_on(parents) if id not in gone} - found:
        found |= parents
    return found


def latecomers(working_set: WorkingSet, gone: set[str], known: int) -> set[str]:
    """What has been drawn from these messages since the offset `known`, at which their erasure was planned."""
    drawn, holdings = working_set.lookup.drawn_from(gone), (working_set.memories, working_set.proposals)
    return {id for id in drawn for holding in holdings if id in holding and holding.arrival(id) >= known}


def domains_of(working_set: WorkingSet, ids: Collection[str]) -> set[str]:
    wanted = list(ids)
    return {
        *(memory.statement.domain for memory in working_set.memories.select(wanted)),
        *(message.domain for message in working_set.messages.select(wanted)),
        *(document.payload.domain for document in working_set.documents.select(wanted)),
        *(proposal.item.domain for proposal in working_set.proposals.select(wanted)),
    }


def unstored_turns(state: State, ids: set[str]) -> set[str]:
    """The turns that exist only as these proposals. Erasing them too stops a transcript from proposing them again."""
    asked = (state.proposals[id].asked for id in ids if id in state.proposals)
    turns = {each.revises for each in asked if each.kind == "message" and each.revises}
    return {id for id in turns if id not in state.messages}


def staying(working_set: WorkingSet, caller: Caller, taken: Scope) -> tuple[dict[str, Staying], bool]:
    """The items that the caller can see and that still say what is taken, and whether all of that was looked for."""
    state, found = working_set.state, dict[str, Staying]()
    erased, candidates = _erased_statements(state, taken), Candidates(working_set)
    for domain, said in islice(erased, MOST_STATEMENTS):
        for id in candidates.of(said):
            if id in taken or (id in found and found[id].why != "mention"):
                continue
            if (item := state.item(id)) is None or not caller.sees(item.domain):
                continue
            if sentence := said.copy_in(item):
                found[id] = Staying(_why_it_stays(state, id, is_elsewhere=item.domain != domain), sentence)
            elif sentence := said.mention_in(item):
                found.setdefault(id, Staying("mention", sentence))
    return found, next(erased, None) is None


def _why_it_stays(state: State, id: str, *, is_elsewhere: bool) -> WhyStaying:
    if is_elsewhere:
        return "other_domain"
    return "document" if id in state.documents else "separate"


def _erased_statements(state: State, taken: Scope) -> Iterator[tuple[str, Said]]:
    """Those of the memories first, and then those of the other items that were named."""
    for id in taken:
        if memory := state.memories.get(id):
            yield from ((memory.statement.domain, said) for said in said_by(memory))
    for id, how in taken.items():
        if how.why == "named" and id not in state.memories and (item := state.item(id)):
            yield from ((item.domain, Said(each, item.tokens)) for each in statements_in([item.content]))


def _merged_with(working_set: WorkingSet, ids: Collection[str]) -> set[str]:
    """The memories into which these were merged as repeats, and all that were merged into either."""
    memories, found = working_set.state.memories, set(ids)
    for memory in filter(None, map(memories.get, ids)):
        keeper = memories.get(memory.forgotten.merged_into or "") if memory.forgotten else None
        if keeper and not keeper.derived_from:
            found.add(keeper.id)
    newest = set(found)
    while newest := set(working_set.lookup.merged_into(newest)) - found:
        found |= newest
    return found


def _sources(state: State, cites: Iterable[str], content: str) -> Iterator[tuple[str, Taken]]:
    for id in cites:
        item = state.item(id)
        yield id, Taken("source", closest(sentences(item.content), content) if item else None)


def _copies(working_set: WorkingSet, candidates: Candidates, memory: Memory) -> Iterator[tuple[str, Taken]]:
    """In its domain: the messages and proposals that say it, their echoes, and some memories that repeat it.

    Those are the ones drawn from such a message, or no longer current. A current repeat from elsewhere stays: it
    differs in date or attributes, or the gate would not have stored it.
    """
    state, domain = working_set.state, memory.statement.domain
    wordings = {memory.statement.content, *memory.earlier_wordings}
    for said in said_by(memory):
        alike = ((id, state.item(id)) for id in candidates.of(said))
        copies = {id: copy for id, item in alike if item and item.domain == domain and (copy := said.copy_in(item))}
        sources = {*memory.cites, *(id for id in copies if id in state.messages)}
        for id, sentence in copies.items():
            if other := state.memories.get(id):
                is_retired = other.forgotten or other.succession
                repeats = is_retired and any(is_duplicate(other.statement.content, each) for each in wordings)
                if not repeats and sources.isdisjoint(other.cites):
                    continue
            if id not in state.documents:
                yield id, Taken("copy", sentence)
        for reply in filter(None, (reply_to(working_set, id) for id in sources)):
            if echo := said.copy_in(state.messages[reply.id].payload, echo=True):
                yield reply.id, Taken("echo", echo)
