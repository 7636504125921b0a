"""Finds an identity's items by what they say, so that a decision need not read them all."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from daicho.projections.fold.state import Document, Memory, Proposal, State
from daicho.schemas.payloads import DocumentPayload, MessagePayload, Statement
from daicho.schemas.words import ALL_DOMAINS
from daicho.text.copies import anchors, statements_in
from daicho.text.similarity import signature


class Lookup:
    """Follows a state. Results are in the order of arrival, whether it was built at once or fact by fact."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._ids: defaultdict[Hashable, list[str]] = defaultdict(list)
        self._labels: dict[str, tuple[Hashable, ...]] = {}
        self.refresh([*state.memories, *state.messages, *state.documents, *state.proposals])

    def refresh(self, ids: Iterable[str]) -> None:
        """Take in what has happened to these items."""
        for id in ids:
            for label in self._labels.pop(id, ()):
                self._ids[label].remove(id)
                if not self._ids[label]:
                    del self._ids[label]
            if labels := self._labels_of(id):
                self._labels[id] = labels
                for label in labels:
                    self._ids[label].append(id)

    def worded_like(self, domain: str, text_signature: str) -> list[Memory]:
        """The memories that a text with this signature may repeat, in their present or an earlier wording."""
        return self._memories(("text", domain, hash(text_signature)))

    def on_key(self, domain: str, key: str) -> list[Memory]:
        return self._memories(("key", domain, key))

    def replaced_by(self, id: str) -> list[Memory]:
        return self._memories(("replaced by", id))

    def in_file(self, file: str) -> list[Memory]:
        return self._memories(("file", file))

    def citing(self, message_id: str) -> list[Memory]:
        return self._memories(("cites", message_id))

    def repeats_citing(self, message_id: str) -> list[Proposal]:
        """What was drawn from a message, and found to be known already."""
        return [self._state.proposals[id] for id in self._found(("repeat cites", message_id))]

    def held_like(self, domain: str, text_signature: str) -> list[Proposal]:
        """The memories held whole that have this signature, or the documents that have this name."""
        return [self._state.proposals[id] for id in self._found(("held", domain, hash(text_signature)))]

    def revising(self, item_id: str) -> list[Proposal]:
        """The versions and sentences of an item that were refused, or are held."""
        return [self._state.proposals[id] for id in self._found(("revises", item_id))]

    def waiting_for(self, item_id: str) -> list[Proposal]:
        """The sentences withheld from an item."""
        return [proposal for proposal in self.revising(item_id) if proposal.asked.gaps]

    def count_held(self, category: str, domains: Iterable[str] | None) -> int:
        places = [ALL_DOMAINS] if domains is None else domains
        return sum(len(self._ids.get(("waits", domain, f"sensitive:{category}"), ())) for domain in places)

    def has_changes(self, domain: str) -> bool:
        """Whether any of its memories has been corrected, superseded or forgotten, or will expire."""
        return ("changed", domain) in self._ids

    def changed_with(self, domain: str, terms: Iterable[str]) -> list[Memory]:
        """Those of such memories that a text with these terms may be a copy of."""
        met = Counter(id for term in terms for id in self._ids.get(("changed", domain, term), ()))
        return [self._state.memories[id] for id, count in met.items() if count > 1]

    def session(self, session_id: str) -> list[str]:
        """The ids of a session's messages in every domain, forgotten ones included."""
        return self._found(("session", session_id))

    def document(self, domain: str, collection: str, name: str) -> Document | None:
        """The document of that name which has not been deleted."""
        found = self._found(("name", domain, collection, name))
        return self._state.documents[found[-1]] if found else None

    def _found(self, label: Hashable) -> list[str]:
        return sorted(self._ids.get(label, ()), key=self._state.arrival.__getitem__)

    def _memories(self, label: Hashable) -> list[Memory]:
        return [self._state.memories[id] for id in self._found(label)]

    def _labels_of(self, id: str) -> tuple[Hashable, ...]:
        if message := self._state.messages.get(id):
            return (("session", message.session_id),)
        item = self._state.item(id)
        if memory := self._state.memories.get(id):
            domain, key = memory.statement.domain, memory.statement.key
            wordings = {memory.statement.content, *memory.earlier_wordings}
            return (
                *{("text", domain, hash(signature(wording))) for wording in wordings},
                *{("cites", message_id) for message_id in memory.cites},
                *(("file", file) for file in memory.files),
                *([("key", domain, key)] if key else []),
                *_changed_labels(memory),
                *([("replaced by", memory.succession.by)] if memory.succession else []),
            )
        if isinstance(item, DocumentPayload) and (document := self._state.documents.get(id)) and not document.deleted:
            return (("name", item.domain, item.collection, item.name),)
        return _proposal_labels(proposal) if (proposal := self._state.proposals.get(id)) else ()


def _changed_labels(memory: Memory) -> set[tuple[str, ...]]:
    statement = memory.statement
    if not (memory.forgotten or memory.succession or memory.earlier_wordings or statement.expires_at):
        return set()
    said = statements_in([*memory.earlier_wordings, statement.content])
    terms = {term for each in said for term in anchors(each)}
    return {("changed", statement.domain), *(("changed", statement.domain, term) for term in terms)}


def _proposal_labels(proposal: Proposal) -> tuple[Hashable, ...]:
    item, asked, answer = proposal.item, proposal.asked, proposal.answer
    labels: set[Hashable] = {("revises", asked.revises)} if asked.revises and answer.verdict != "stored" else set()
    if answer.duplicate_of:
        labels.update(("repeat cites", message_id) for message_id in asked.cites)
    if answer.verdict == "needs_consent":
        labels.update(("waits", domain, reason) for domain in (item.domain, ALL_DOMAINS) for reason in answer.reasons)
        if not asked.gaps and not isinstance(item, MessagePayload):
            name = signature(item.content) if isinstance(item, Statement) else item.name
            labels.add(("held", item.domain, hash(name)))
    return tuple(labels)
