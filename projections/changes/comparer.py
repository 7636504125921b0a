"""Finds, among one identity's memories and messages, those that a statement may change or be changed by."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from daicho.projections.changes.judge import Odds, Said, Vector, judge, model_for
from daicho.projections.changes.wording import read
from daicho.projections.search.corpus.entry import Kind
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.query import Query
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.payloads import Statement
from daicho.text.languages import can_read
from daicho.text.similarity import is_duplicate

LONGEST_STATEMENT = 130  # in terms; a longer passage says too many things for one of them to outdate it
_RAREST_TERMS = 8
_CANDIDATES = 2
_MEMORIES: frozenset[Kind] = frozenset(["memory"])


class Link(NamedTuple):
    """A row, and how it stands to the one that it was compared with."""

    row: int
    odds: Odds


class Comparer:
    """Speaks in the rows of the search index, so it lasts no longer than its maker holds the working set."""

    def __init__(self, working_set: WorkingSet) -> None:
        self.corpus = working_set.index.corpus
        self._memories = working_set.state.memories
        self._embedder = working_set.index.embedder
        self._rows = self.corpus.rows
        self._said: dict[int, Said] = {}

    def statements(self, among: RowNumbers) -> RowNumbers:
        """Those of the rows that can change another, or be changed. A tool's output never outdates what was said."""
        rows, has = self._rows, self._rows.labels.among
        apart = has(rows.kind[among], ["document"]) | has(rows.type[among], ["task"])
        apart |= has(rows.role[among], ["tool", "function"])
        return among.compress(~apart & (rows.length[among] <= LONGEST_STATEMENT))

    def current_memories(self, now: datetime, domains: frozenset[str] | None) -> RowNumbers:
        """A row for each that is a statement, and has come true."""
        rows = np.flatnonzero(self._rows.visible(Query("", now, as_of=now, domains=domains, kinds=_MEMORIES)))
        return self.statements(rows[self._rows.first[rows] == rows])

    def changed_by(self, row: int, among: RowNumbers) -> int | None:
        """The later row that is likeliest to change this one, if that is likely enough to say so."""
        links = [self.link(row, other) for other in self.nearest(self.said(row), self.later(row, among), _CANDIDATES)]
        links.sort(key=lambda link: -link.odds.together)
        return next((link.row for link in links if link.odds.is_change and self.can_change(row, link.row)), None)

    def may_replace(self, row: int, among: RowNumbers, most: int) -> list[int]:
        """The earlier rows on this one's subject, the likeliest to be replaced first."""
        said, earlier = self.said(row), among[~self._come_after(row, among) & (among != row)]
        links = [Link(other, self.odds(self.said(other), said)) for other in self.nearest(said, earlier, most)]
        links.sort(key=lambda link: -link.odds.together)
        return [link.row for link in links if link.odds.is_worth_asking and self.can_change(link.row, row)][:most]

    def said(self, row: int) -> Said:
        if row not in self._said:
            self._said[row] = self.saying(self.corpus.passage(row), self.corpus.vectors.of(np.array([row]))[0])
        return self._said[row]

    def saying(self, text: str, vector: Vector | None) -> Said:
        model = model_for(self._embedder)
        is_usable = vector is not None and vector.any() and (model is None or can_read(model.languages, text))
        return Said(read(text), vector if is_usable else None)

    def odds(self, older: Said, newer: Said) -> Odds:
        return judge(older, newer, self._embedder)

    def later(self, row: int, among: RowNumbers) -> RowNumbers:
        """Those of the rows that are in this one's domain, and came after it."""
        rows, after = self._rows, self._come_after(row, among)
        return among.compress(after & (rows.domain[among] == rows.domain[row]) & (rows.first[among] != rows.first[row]))

    def source(self, row: int) -> int:
        """The row that says when and by whom this was told: for a memory that was drawn from a message, that one's."""
        cited = (self.corpus.spans.get(id) for id in self.corpus.entry(row).cites[:1])
        return next((span.start for span in cited if span), self._rows.first.item(row))

    def nearest(self, said: Said, among: RowNumbers, count: int, bonus: Scores | float = 0.0) -> list[int]:
        """The few rows that are most like a statement in meaning, and the best in words, which needs no vector."""
        if len(among) <= count:
            return list(among.tolist())
        found: list[int] = []
        if said.vector is not None and (vectors := self.corpus.vectors.of(among)).size:
            found = _best(among, (np.vecdot(vectors, said.vector) + bonus) * vectors.any(axis=1), count)
        by_words = _best(among, self._shared_words(said, among), 1 if len(found) == count else count)
        return list(dict.fromkeys(found + by_words))

    def link(self, row: int, later: int) -> Link:
        return Link(later, self.odds(self.said(row), self.said(later)))

    def _come_after(self, row: int, among: RowNumbers) -> Mask:
        rows, source = self._rows, self.source(row)
        at, start = rows.at[among], rows.at.item(source)
        return np.where(at == start, rows.arrival[among] > rows.arrival.item(source), at > start)

    def _shared_words(self, said: Said, among: RowNumbers) -> Scores:
        words, shared = self.corpus.words, np.zeros(len(self._rows))
        held = [(count, term) for term in said.wording.terms if (count := words.count(term))]
        for count, term in sorted(held)[:_RAREST_TERMS]:
            shared[words.rows(term)] += np.log1p(self.corpus.size / count)
        return np.asarray(shared[among] / np.sqrt(self._rows.length[among] + 10))

    def can_change(self, older: int, newer: int) -> bool:
        """What is known of two items for certain, which counts for more than their wording."""
        rows, ours, theirs = self._rows, self.source(older), self.source(newer)
        if not len(self.later(older, np.array([theirs]))) or ours == theirs:
            return False
        if rows.role[ours] != rows.role[theirs] and rows.role[ours] and rows.thread[ours] == rows.thread[theirs]:
            return False  # a reply
        if 0 != rows.speaker[ours] != rows.speaker[theirs] != 0 and self.said(older).wording.personal:
            return False  # each speaks of themselves
        if is_duplicate(self.corpus.passage(older), self.corpus.passage(newer)):
            return False
        later = self._memories_of(newer)
        if any(id in later for each in self._memories_of(older) for id in self._memories[each].unchanged_by):
            return False
        first, second = (self._memories.get(self.corpus.entry(row).id) for row in (older, newer))
        if not (first and second):
            return True
        return set(first.files).isdisjoint(second.files) and not are_kept_apart(first.statement, second.statement)

    def _memories_of(self, row: int) -> list[str]:
        entry = self.corpus.entry(row)
        return [entry.id] if entry.kind == "memory" else self.corpus.citers.get(entry.id, [])


def are_kept_apart(first: Statement, second: Statement) -> bool:
    """Their writer gave them keys, which settle it, or attributes that differ, or imported them as true together."""
    return (
        bool(first.key and second.key)
        or any(second.attributes.get(name, value) != value for name, value in first.attributes.items())
        or (first.origin == second.origin == "imported" and first.request_id == second.request_id)
    )


def _best(rows: RowNumbers, scores: Scores, count: int) -> list[int]:
    """The later row wins a tie."""
    good = np.flatnonzero(scores >= max(np.partition(scores, -count)[-count], 1e-9))
    return list(rows[good[np.lexsort((-rows[good], -scores[good]))[:count]]].tolist())
