"""What an erasure takes: what it names, and whatever else holds the same text."""

import re
from collections.abc import Iterator

from daicho.projections.fold.state import Memory, State
from daicho.schemas.payloads import DocumentPayload, Item, Statement
from daicho.text.sentences import sentences
from daicho.text.similarity import is_duplicate, normalise, signature

_SHORTEST_QUOTATION = 12  # letters, or half as many kana and kanji; a shorter text turns up in unrelated messages
_WITHIN_A_WORD = r"(?<=[a-z0-9])(?=[a-z0-9])|(?<=[0-9])(?=[.,:][0-9])|(?<=[0-9][.,:])(?=[0-9])"


def of_item(state: State, id: str) -> set[str]:
    """An item; for a message, the memories drawn from it; and for each memory, its sources and copies."""
    taken = {id} | {memory.id for memory in state.memories.values() if id in memory.cites}
    taken |= {proposal.id for proposal in state.proposals.values() if id in proposal.asked.cites}
    taken.update(list(_keepers(state, taken)))
    while merged := {m.id for m in state.memories.values() if m.forgotten and m.forgotten.merged_into in taken} - taken:
        taken |= merged
    for memory in [state.memories[each] for each in taken if each in state.memories]:
        taken.update(_copies(state, memory))
    taken |= dependants(state, taken)
    cited = [state.memories[each].cites for each in taken if each in state.memories]
    cited += [state.proposals[each].asked.cites for each in taken if each in state.proposals]
    taken.update(*cited)
    return taken | dependants(state, taken)


def of_place(state: State, domains: frozenset[str] | None, session_id: str | None) -> set[str]:
    """All that is in these domains, or all of it that came from one session."""

    def is_there(item: Item | None) -> bool:
        if item is None or (domains is not None and item.domain not in domains):
            return False
        return session_id is None or (not isinstance(item, DocumentPayload) and item.session_id == session_id)

    ids = [*state.memories, *state.messages, *state.documents, *state.proposals]
    taken = {id for id in ids if is_there(state.item(id))}
    return taken | dependants(state, taken)


def dependants(state: State, gone: set[str]) -> set[str]:
    """The summaries made from these items, and the proposals that repeat, revise or sum them up, at any remove."""
    found: set[str] = set()
    while True:
        parents = gone | found
        more = {memory.id for memory in state.memories.values() if not parents.isdisjoint(memory.derived_from)}
        more |= {
            proposal.id
            for proposal in state.proposals.values()
            if not parents.isdisjoint(
                [proposal.answer.duplicate_of, proposal.asked.revises, *proposal.asked.derived_from]
            )
        }
        if more <= parents:
            return found
        found |= more - gone


def latecomers(state: State, gone: set[str], known: int) -> set[str]:
    """What has been drawn from these messages since the offset `known`, at which their erasure was planned."""
    drawn = {m.id for m in state.memories.values() if m.arrival >= known and not gone.isdisjoint(m.cites)}
    return drawn | {p.id for p in state.proposals.values() if p.arrival >= known and not gone.isdisjoint(p.asked.cites)}


def unstored_turns(state: State, ids: set[str]) -> set[str]:
    """The turns that exist only as these proposals. Erasing them too stops a transcript from proposing them again."""
    asked = (state.proposals[id].asked for id in ids if id in state.proposals)
    return {each.revises for each in asked if each.kind == "message" and each.revises} - state.messages.keys()


def _keepers(state: State, ids: set[str]) -> Iterator[str]:
    """The memories into which these were merged as repeats, and which therefore hold their text."""
    for memory in filter(None, map(state.memories.get, ids)):
        keeper = state.memories.get(memory.forgotten.merged_into or "") if memory.forgotten else None
        if keeper and not keeper.derived_from:
            yield keeper.id


def _copies(state: State, memory: Memory) -> Iterator[str]:
    """In its domain: the messages and proposals that say it, and its repeats, if drawn from those or not current.

    A current repeat from elsewhere stays: it differs in date or attributes, or the gate would not have stored it.
    """
    domain = memory.statement.domain
    wordings = {memory.statement.content, *memory.earlier_wordings}
    signatures = set(map(signature, wordings))
    quotations = {plain: _quotation(plain) for plain in map(normalise, wordings)}

    def repeats(text: str) -> bool:
        return signature(text) in signatures and any(is_duplicate(text, wording) for wording in wordings)

    def quotes(text: str) -> bool:
        plain = normalise(text)
        return any(each in plain and pattern.search(plain) for each, pattern in quotations.items())

    def says(text: str) -> bool:
        return quotes(text) or any(map(repeats, sentences(text)))

    said = {m.id for m in state.messages.values() if m.payload.domain == domain and says(m.payload.content)}
    yield from said
    said.update(memory.cites)
    for proposal in state.proposals.values():
        item = proposal.item
        if item.domain == domain and (says(item.content) or (isinstance(item, Statement) and repeats(item.content))):
            yield proposal.id
    for other in state.memories.values():
        text = other.statement.content
        same_source = not said.isdisjoint(other.cites)
        retired = (other.forgotten or other.succession) and other.statement.domain == domain
        if (same_source and quotes(text)) or ((same_source or retired) and repeats(text)):
            yield other.id


def _quotation(plain: str) -> re.Pattern[str]:
    """Finds a text whole, so that "the quota is 8" is not found in "the quota is 80"."""
    if sum(1 if character < "\u3000" else 2 for character in plain) < _SHORTEST_QUOTATION:
        return re.compile(rf"\A{re.escape(plain)}\Z")
    return re.compile(rf"(?!{_WITHIN_A_WORD}){re.escape(plain)}(?!{_WITHIN_A_WORD})")
