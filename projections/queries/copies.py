"""Finds the copies of a statement among an identity's items, through the index.

Recall hides them when the statement is corrected, superseded or forgotten, and an erasure takes or lists them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from daicho.projections.fold.state import Memory
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import Item, attributes_of
from daicho.text.copies import is_copy, mentions, statements_in
from daicho.text.masks import comparable, count_masks, texts_in
from daicho.text.sentences import sentences
from daicho.text.tokens import telling_terms, terms

_IN_EVERY_MEMORY = frozenset(terms("user ユーザー"))


class Said(NamedTuple):
    """One sentence of an item. `tokens` are the item's, which tell its masked addresses from others."""

    statement: str
    tokens: Sequence[str] = ()

    def is_copied_by(self, sentence: str, tokens: Sequence[str], *, echo: bool = False) -> bool:
        if count_masks(sentence) and self.names_others(tokens):
            return False
        return is_copy(sentence, self.statement, echo=echo)

    def names_others(self, tokens: Sequence[str]) -> bool:
        return comparable(self.tokens, tokens) and set(filter(None, self.tokens)).isdisjoint(tokens)

    def copy_in(self, item: Item, *, echo: bool = False) -> str | None:
        """The first of the item's sentences that is a copy."""
        return next((each for each in _sentences_of(item) if self.is_copied_by(each, item.tokens, echo=echo)), None)

    def mention_in(self, item: Item) -> str | None:
        """The first of its sentences that has half of the statement's words."""
        return next((each for each in _sentences_of(item) if mentions(each, self.statement)), None)


def said_by(memory: Memory, *wordings: str) -> list[Said]:
    """The sentences of these wordings of a memory, or of all that it has had."""
    wordings = wordings or (*memory.earlier_wordings, memory.statement.content)
    return [Said(each, memory.statement.tokens) for each in statements_in(wordings)]


class Candidates:
    """Narrows down the items that may hold a copy. Use it only while the working set is held."""

    def __init__(self, working_set: WorkingSet) -> None:
        self._working_set = working_set

    def of(self, said: Said) -> list[str]:
        """The ids of the items, current or not, that have half of the statement's words."""
        corpus = self._working_set.index.corpus
        found = terms(said.statement, corpus.stem)
        if not (wanted := telling_terms(found) - _IN_EVERY_MEMORY or set(found)):
            return []
        having = [np.unique(corpus.rows.first[corpus.words.rows(term)]) for term in wanted]
        rows, counts = np.unique(np.concatenate(having), return_counts=True)
        unindexed = [id for id, its in self._unindexed.items() if 2 * len(wanted & its) >= len(wanted)]
        alike = rows[2 * counts >= len(wanted)].tolist()
        corpus.prefetch(alike)
        return [corpus.rows.ids[row] for row in alike] + unindexed

    @cached_property
    def _unindexed(self) -> dict[str, set[str]]:
        state, stem = self._working_set.state, self._working_set.index.corpus.stem
        items = ((id, state.item(id)) for id in self._working_set.lookup.unindexed())
        return {id: set(terms("\n".join(_texts_of(item)), stem)) for id, item in items if item}


def prompt_of(working_set: WorkingSet, reply: Entry) -> Entry | None:
    """The turn that an assistant's message answers, and may echo."""
    corpus = working_set.index.corpus
    row = int(corpus.rows.before[corpus.spans[reply.id].start]) if reply.role == "assistant" else 0
    return corpus.entry(row) if row else None


def reply_to(working_set: WorkingSet, message_id: str) -> Entry | None:
    """The assistant's message that follows this one."""
    corpus = working_set.index.corpus
    row = int(corpus.rows.after[span.start]) if (span := corpus.spans.get(message_id)) else 0
    return reply if row and (reply := corpus.entry(row)).role == "assistant" else None


def _texts_of(item: Item) -> list[str]:
    return [item.content, *texts_in(attributes_of(item))]


def _sentences_of(item: Item) -> Iterator[str]:
    return (sentence for text in _texts_of(item) for sentence in sentences(text))
