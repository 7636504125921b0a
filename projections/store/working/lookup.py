"""Finds an identity's items by their labels, so that a decision need not read them all.

The fold stores each item's labels with its version. Raise `LAYOUT` when they change.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from xxhash import xxh3_64_intdigest

from daicho.projections.fold.state import Document, Memory, Message, Proposal
from daicho.projections.search.corpus.analysis import hashed
from daicho.projections.store.jobs import is_searchable
from daicho.projections.store.working.holdings import Holding
from daicho.schemas.payloads import DocumentPayload, Statement
from daicho.schemas.words import ALL_DOMAINS
from daicho.text.copies import anchors, statements_in
from daicho.text.similarity import signature

_LATEST_WORDINGS = 64

Label = tuple[str, ...]
_Item = TypeVar("_Item", Memory, Message, Document, Proposal)


@dataclass(frozen=True)
class Lookup:
    """Results are in the order of arrival."""

    _memories: Holding[Memory]
    _messages: Holding[Message]
    _documents: Holding[Document]
    _proposals: Holding[Proposal]

    def worded_like(self, domain: str, text_signature: str) -> list[Memory]:
        """The memories that a text with this signature may repeat, in their present or an earlier wording."""
        return _found(self._memories, "text", domain, text_signature)

    def on_key(self, domain: str, key: str) -> list[Memory]:
        return _found(self._memories, "key", domain, key)

    def replaced_by(self, id: str) -> list[Memory]:
        return _found(self._memories, "replaced by", id)

    def in_file(self, file: str) -> list[Memory]:
        return _found(self._memories, "file", file)

    def citing(self, message_id: str) -> list[Memory]:
        return _found(self._memories, "cites", message_id)

    def repeats_citing(self, message_id: str) -> list[Proposal]:
        """What was drawn from a message, and found to be known already."""
        return [each for each in _found(self._proposals, "cites", message_id) if each.answer.duplicate_of]

    def drawn_from(self, message_ids: Iterable[str]) -> list[str]:
        """The ids of the memories and the proposals that cite any of these messages, in no order."""
        labels = [_hash("cites", id) for id in message_ids]
        return [*self._memories.count_labels(labels), *self._proposals.count_labels(labels)]

    def resting_on(self, ids: Iterable[str]) -> list[str]:
        """The ids of the summaries made from these, and of the proposals that repeat, revise or sum them up."""
        labels = [_hash("rests on", id) for id in ids]
        return [*self._memories.count_labels(labels), *self._proposals.count_labels(labels)]

    def merged(self) -> list[Memory]:
        """The memories that another stands in for."""
        return _found(self._memories, "merged")

    def merged_into(self, ids: Iterable[str]) -> list[str]:
        """The ids of the memories that any of these stands in for, in no order."""
        return list(self._memories.count_labels([_hash("merged into", id) for id in ids]))

    def from_session(self, session_id: str) -> list[str]:
        """The ids of the memories, and then of the proposals, that came from a session."""
        return _ids(self._memories, "session", session_id) + _ids(self._proposals, "session", session_id)

    def unindexed(self) -> list[str]:
        """The ids of what has text and is not in the search index. A duplicate is found by what it repeats."""
        label = _hash("unindexed")
        return [id for holding in (self._messages, self._documents, self._proposals) for id in holding.labelled(label)]

    def held_like(self, domain: str, text_signature: str) -> list[Proposal]:
        """The memories held whole that have this signature, or the documents that have this name."""
        return _found(self._proposals, "held", domain, text_signature)

    def revising(self, item_id: str) -> list[Proposal]:
        """The versions and sentences of an item that were refused, or are held."""
        return _found(self._proposals, "revises", item_id)

    def waiting_for(self, item_id: str) -> list[Proposal]:
        """The sentences withheld from an item."""
        return [proposal for proposal in self.revising(item_id) if proposal.asked.gaps]

    def count_held(self, category: str, domains: Iterable[str] | None) -> int:
        places = [ALL_DOMAINS] if domains is None else domains
        return sum(len(_ids(self._proposals, "waits", domain, f"sensitive:{category}")) for domain in places)

    def has_changes(self, domain: str) -> bool:
        """Whether any of its memories has been corrected, superseded or forgotten, or will expire."""
        return self._memories.has_label(_hash("changed", domain))

    def changed_with(self, domain: str, terms: Iterable[str]) -> list[Memory]:
        """Those of such memories that a text with these terms may be a copy of."""
        met = self._memories.count_labels([_hash("changed", domain, term) for term in terms])
        return self._memories.select([id for id, count in met.items() if count > 1])

    def session(self, session_id: str) -> list[str]:
        """The ids of a session's messages in every domain, forgotten ones included."""
        return _ids(self._messages, "session", session_id)

    def document(self, domain: str, collection: str, name: str) -> Document | None:
        """The document of that name which has not been deleted."""
        found = _ids(self._documents, "name", domain, collection, name)
        return self._documents[found[-1]] if found else None


def labels_of(item: object) -> bytes:
    """An item's labels, hashed and packed."""
    return hashed(sorted(set(map(_spelling, _labels(item)))))


def _labels(item: object) -> Iterator[Label]:
    if isinstance(item, Message):
        yield "session", item.session_id
        if not is_searchable(item.payload):
            yield ("unindexed",)
    elif isinstance(item, Memory):
        yield from _memory_labels(item)
    elif isinstance(item, Document):
        if not item.deleted:
            yield "name", item.payload.domain, item.payload.collection, item.payload.name
        if item.deleted or not item.payload.searchable:
            yield ("unindexed",)
    elif isinstance(item, Proposal):
        yield from _proposal_labels(item)


def _memory_labels(memory: Memory) -> Iterator[Label]:
    statement = memory.statement
    wordings = {statement.content, *memory.earlier_wordings[:1], *memory.earlier_wordings[-_LATEST_WORDINGS:]}
    yield from (("text", statement.domain, signature(wording)) for wording in wordings)
    yield from (("cites", message_id) for message_id in memory.cites)
    yield from (("file", file) for file in memory.files)
    yield from (("rests on", id) for id in memory.derived_from)
    if statement.session_id:
        yield "session", statement.session_id
    if memory.forgotten and memory.forgotten.merged_into:
        yield from (("merged",), ("merged into", memory.forgotten.merged_into))
    if statement.key:
        yield "key", statement.domain, statement.key
    if memory.succession:
        yield "replaced by", memory.succession.by
    if memory.forgotten or memory.succession or memory.earlier_wordings or statement.expires_at:
        yield "changed", statement.domain
        said = statements_in(sorted(wordings))
        yield from (("changed", statement.domain, term) for each in said for term in anchors(each))


def _proposal_labels(proposal: Proposal) -> Iterator[Label]:
    item, asked, answer = proposal.item, proposal.asked, proposal.answer
    if asked.revises and answer.verdict != "stored":
        yield "revises", asked.revises
    yield from (("cites", message_id) for message_id in asked.cites)
    yield from (("rests on", id) for id in (answer.duplicate_of, asked.revises, *asked.derived_from) if id)
    if not isinstance(item, DocumentPayload) and item.session_id:
        yield "session", item.session_id
    if item.content and not answer.duplicate_of:
        yield ("unindexed",)
    if answer.verdict == "needs_consent":
        yield from (("waits", domain, reason) for domain in (item.domain, ALL_DOMAINS) for reason in answer.reasons)
        if not asked.gaps and isinstance(item, Statement | DocumentPayload):
            yield "held", item.domain, signature(item.content) if isinstance(item, Statement) else item.name


def _spelling(label: Label) -> str:
    return "\0".join(label)


def _hash(*label: str) -> int:
    return xxh3_64_intdigest(_spelling(label).encode())


def _ids(holding: Holding[_Item], *label: str) -> list[str]:
    return holding.labelled(_hash(*label))


def _found(holding: Holding[_Item], *label: str) -> list[_Item]:
    return holding.select(_ids(holding, *label))
