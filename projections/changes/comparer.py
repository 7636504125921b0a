"""Finds, among one identity's memories and messages, those that a statement may change or be changed by."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np

from daicho.projections.changes.judge import Odds, Said, Vector, judge, model_for
from daicho.projections.changes.siblings import name_two_things
from daicho.projections.changes.wording import read
from daicho.projections.search.corpus.entry import Kind
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.query import Query
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import Statement
from daicho.text.languages import can_read
from daicho.text.masks import unmasked
from daicho.text.similarity import is_duplicate
from daicho.text.tokens import telling_terms, terms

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
        self.entry = cache(self.corpus.entry)
        self._said: dict[int, Said] = {}
        self._telling: dict[int, frozenset[str]] = {}
        self._sources: dict[int, int] = {}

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
        changes = (link.row for link in links if self.is_change(row, link, links))
        return next((later for later in changes if self.can_change(row, later)), None)

    def may_replace(self, row: int, among: RowNumbers, most: int) -> list[int]:
        """The earlier rows on this one's subject, the likeliest to be replaced first."""
        [is_later] = self.are_later(np.array([self.source(row)]), among)
        said, earlier = self.said(row), among[~is_later & (among != row)]
        links = [Link(other, self.odds(self.said(other), said)) for other in self.nearest(said, earlier, most)]
        links.sort(key=lambda link: -link.odds.together)
        return [link.row for link in links if link.odds.is_worth_asking and self.can_change(link.row, row)][:most]

    def passage(self, row: int) -> str:
        return self.entry(row).text[self._rows.start.item(row) : self._rows.stop.item(row)]

    def said(self, row: int) -> Said:
        if row not in self._said:
            self._said[row] = self.saying(self.passage(row), self.corpus.vectors.of(np.array([row]))[0])
        return self._said[row]

    def saying(self, text: str, vector: Vector | None) -> Said:
        model = model_for(self._embedder)
        is_usable = vector is not None and vector.any() and (model is None or can_read(model.languages, text))
        return Said(read(text), vector if is_usable else None)

    def odds(self, older: Said, newer: Said) -> Odds:
        return judge(older, newer, self._embedder)

    def later(self, row: int, among: RowNumbers) -> RowNumbers:
        """Those of the rows that are in this one's domain, and came after it."""
        [after] = self.are_later(np.array([self.source(row)]), among)
        return among.compress(after & (self._rows.first[among] != self._rows.first[row]))

    def are_later(self, earlier: RowNumbers, among: RowNumbers) -> Mask:
        """For each of the first rows, which of the others are in its domain and came after it."""
        rows, earlier = self._rows, earlier[:, None]
        at, start = rows.at[among], rows.at[earlier]
        after = np.where(at == start, rows.arrival[among] > rows.arrival[earlier], at > start)
        return np.asarray(after & (rows.domain[among] == rows.domain[earlier]))

    def are_replies(self, earlier: RowNumbers, among: RowNumbers) -> Mask:
        """For each of the first rows, which of the others are the other side's turns in the same conversation."""
        rows, earlier = self._rows, earlier[:, None]
        are_turns = (rows.role[earlier] > 0) & (rows.role[among] > 0)
        return np.asarray(
            are_turns & (rows.role[earlier] != rows.role[among]) & (rows.thread[earlier] == rows.thread[among])
        )

    def likeness(self, ours: RowNumbers, theirs: RowNumbers) -> Scores:
        """A rough figure for each pair, up to 1: by vectors, or by shared terms where one of ours has none."""
        first, second = (self._centred(self.corpus.vectors.of(rows)) for rows in (ours, theirs))
        found: Scores = np.vecdot(first[:, None], second).astype(np.float64)
        for at in np.flatnonzero(~first.any(axis=1)).tolist():
            own, others = self._terms(ours.item(at)), map(self._terms, theirs.tolist())
            found[at] = np.sqrt([len(own & other) / (min(len(own), len(other)) + 2) for other in others])
        return found

    def is_change(self, older: int, link: Link, links: Sequence[Link], support: float = 0.0) -> bool:
        """Turns of chat say many things at once, and most are no lasting fact, so they need better odds.

        `support` is what else says that two memories are on one subject, in log-odds.
        """
        is_chat = self._rows.role[older] or self._rows.role[link.row]
        supported = link.odds._replace(same_subject=link.odds.same_subject + support)
        is_likely = link.odds.is_plain_change if is_chat else supported.is_change
        return is_likely and not link.odds.is_overshadowed(other.odds for other in links)

    def time_of(self, row: int) -> tuple[float, int]:
        return self._rows.at.item(row), self._rows.arrival.item(row)

    def source(self, row: int) -> int:
        """The row that says when and by whom this was told: for a memory that was drawn from a message, that one's."""
        if row not in self._sources:
            cites = () if self._rows.role[row] else self.entry(row).cites[:1]
            spans = filter(None, map(self.corpus.spans.get, cites))
            self._sources[row] = next((span.start for span in spans), self._rows.first.item(row))
        return self._sources[row]

    def nearest(self, said: Said, among: RowNumbers, count: int) -> list[int]:
        """The few rows that are most like a statement in meaning, and the best in words, which needs no vector."""
        if len(among) <= count and (said.vector is not None or not len(among)):
            return list(among.tolist())
        found: list[int] = []
        count = min(count, len(among))
        if said.vector is not None:
            wanted = np.zeros(len(self._rows), np.bool_)
            wanted[among] = True
            cosines, present = self.corpus.vectors.cosines(said.vector, len(wanted), wanted)
            found = _best(among, cosines[among] * present[among], count)
        by_words = _best(among, self._shared_words(said, among), 1 if len(found) == count else count)
        return list(dict.fromkeys(found + by_words))

    def link(self, row: int, later: int) -> Link:
        return Link(later, self.odds(self.said(row), self.said(later)))

    def _centred(self, vectors: Vector) -> Vector:
        """Many models put all their vectors in one narrow cone. A missing vector stays zero."""
        if not (vectors.size and (model := model_for(self._embedder))):
            return vectors
        centred = (vectors - model.weights["mean"]) * np.any(vectors, axis=1, keepdims=True)
        return np.asarray(centred / np.sqrt(np.vecdot(centred, centred) + 1e-9)[:, None])

    def _terms(self, row: int) -> frozenset[str]:
        if row not in self._telling:
            self._telling[row] = telling_terms(terms(unmasked(self.passage(row))))
        return self._telling[row]

    def _shared_words(self, said: Said, among: RowNumbers) -> Scores:
        words, shared = self.corpus.words, np.zeros(len(self._rows))
        held = [(count, term) for term in said.wording.terms if (count := words.count(term))]
        its_own = sum(count == 1 for count, _ in held)  # as a rule, these are held by the statement itself
        for count, term in sorted(held)[: its_own + _RAREST_TERMS]:
            shared[words.rows(term)] += np.log1p(self.corpus.size / count)
        return np.asarray(shared[among] / np.sqrt(self._rows.length[among] + 10))

    def can_change(self, older: int, newer: int) -> bool:
        """What is known of two items for certain, which counts for more than their wording."""
        rows, ours, theirs = self._rows, self.source(older), self.source(newer)
        if self.time_of(theirs) <= self.time_of(ours):
            return False
        if self.are_replies(np.array([ours]), np.array([theirs])).item():
            return False
        if 0 != rows.speaker[ours] != rows.speaker[theirs] != 0 and self.said(older).wording.personal:
            return False  # each speaks of themselves
        if name_two_things(self.said(older).wording, self.said(newer).wording):
            return False
        texts, (some, others) = (
            map(self.passage, (older, newer)),
            (self.said(row).wording.terms for row in (older, newer)),
        )
        if 2 * len(some & others) >= len(some) and is_duplicate(*texts):
            return False
        later = self._memories_of(newer)
        if any(id in later for each in self._memories_of(older) for id in self._memories[each].unchanged_by):
            return False
        first, second = (self._memories.get(rows.ids[row]) for row in (older, newer))
        if not (first and second):
            return True
        return set(first.files).isdisjoint(second.files) and not are_kept_apart(first.statement, second.statement)

    def _memories_of(self, row: int) -> list[str]:
        id = self._rows.ids[row]
        return [id] if id in self._memories else self.corpus.citers.get(id, [])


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
