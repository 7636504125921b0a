"""Follows a recall's matches forward in time, so that a correction comes before what it corrects.

An old statement uses the question's words, and its correction often does not. Nothing is hidden, so a wrong guess
costs little.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from daicho.projections.changes.comparer import Comparer, Link
from daicho.projections.changes.judge import Odds
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import RowNumbers, Scores
from daicho.projections.search.query import Match, Query
from daicho.projections.search.ranking import DOUBTED
from daicho.projections.search.scope import Scope
from daicho.projections.store.working_set import WorkingSet

_FOLLOWED = 3  # the best matches, for which later items are looked for outside the matches too
_COMPARED = 12  # the matches that are compared with one another
_POOL = 200  # the rows nearest to the query, among which later items are looked for
_CANDIDATES = 4
_MOST_LIFTED = 2
_LONGEST_CHAIN = 3
_USUAL_BEARING = 2.0  # in standard deviations: how near to the query a correction usually is
_BEARING_WEIGHT = 1.5
_PRIOR_ROWS = 10
_POSSIBLE = -1.5
_SOON = 3600  # seconds
_ASSISTANT = 1.5


def follow_forward(
    working_set: WorkingSet, query: Query, matches: Sequence[Match], accept: Callable[[Match], bool]
) -> list[Match]:
    """The matches, each naming the later items that may change it, and then those of them that were not matches."""
    return _Following(working_set, query, matches, accept).linked() if matches and query.text else list(matches)


def corrections_first(matches: Sequence[Match]) -> list[Match]:
    """Lifts each match above those that it may change, and gives it their score."""
    waiting, placed = {match.entry.id: match for match in matches}, []

    def place(match: Match) -> None:
        for later in filter(None, (waiting.pop(id, None) for id in match.later)):
            place(replace(later, score=match.score, parts=later.parts | {"later": match.score - later.score}))
        placed.append(match)

    while waiting:
        place(waiting.pop(next(iter(waiting))))
    return placed


def following_match(corpus: Corpus, row: int, earlier: Match) -> Match:
    """A match for an item that the search did not find. It bears on the query as much as the one that it follows."""
    return Match(corpus.entry(row), corpus.passage(row), 0.0, ("later",), {}, earlier.relevance, earlier.weak)


class _Following:
    def __init__(
        self, working_set: WorkingSet, query: Query, matches: Sequence[Match], accept: Callable[[Match], bool]
    ) -> None:
        self._comparer = Comparer(working_set)
        self._corpus = corpus = self._comparer.corpus
        self._accept = accept
        self._limit = query.limit
        self._matches = {self._row_of(match): match for match in matches}
        scope = Scope(corpus, query)
        self._stated = scope.mask(self._comparer.statements(np.flatnonzero(scope.visible)))
        self._stated &= corpus.rows.at[: len(self._stated)] <= (query.as_of or query.now).timestamp()
        self._stated &= corpus.rows.weight[: len(self._stated)] > DOUBTED  # what was reported wrong corrects nothing
        self._bearing = self._bearing_on(query)
        self._compared = np.array([row for row in list(self._matches)[:_COMPARED] if self._stated[row]], np.intp)
        self._pool = self._nearest_to_query()
        self._followed: set[int] = set()

    def linked(self) -> list[Match]:
        for place, row in enumerate(list(self._matches)[: min(self._limit, _COMPARED)]):
            self._follow(row, place < _FOLLOWED, _LONGEST_CHAIN)
        return list(self._matches.values())

    def _follow(self, row: int, leads: bool, depth: int) -> None:
        if row in self._followed or not (depth and self._stated[row]):
            return
        self._followed.add(row)
        links = self._links(row, leads)
        for link in links:
            self._matches[link.row] = self._match_at(link.row, row)
            self._follow(link.row, False, depth - 1)
        if links:
            latest = sorted(links, key=lambda link: (self._corpus.rows.at[link.row], link.row), reverse=True)
            changed_by = next((self._matches[link.row].entry.id for link in links if link.odds.is_change), None)
            later = tuple(self._matches[link.row].entry.id for link in latest)
            self._matches[row] = replace(self._matches[row], later=later, outdated_by=changed_by)

    def _links(self, row: int, leads: bool) -> list[Link]:
        comparer, rows = self._comparer, self._corpus.rows
        later = comparer.later(row, self._pool if leads else self._compared)
        if not len(later):
            return []
        links = []
        for other in comparer.nearest(comparer.said(row), later, _CANDIDATES if leads else 1, self._cosines[later]):
            odds = comparer.link(row, other).odds
            bearing = self._bearing.item(other) - _ASSISTANT * (self._corpus.entry(other).role == "assistant")
            asked = Odds(odds.same_subject + bearing, odds.replaces)
            is_soon = rows.at[other] - rows.at[comparer.source(row)] < _SOON
            is_possible = (
                leads
                and asked.together >= _POSSIBLE
                and not (is_soon and (odds.replaces < 0 or odds.same_subject < -1))
            )
            is_change = odds.is_change and (other in self._matches or asked.together >= _POSSIBLE)
            if (
                (is_possible or is_change)
                and comparer.can_change(row, other)
                and (other in self._matches or self._accept(self._match_at(other, row)))
            ):
                links.append((asked.together, Link(other, odds)))
        return [link for _, link in sorted(links, reverse=True)[:_MOST_LIFTED]]

    def _match_at(self, row: int, earlier: int) -> Match:
        return self._matches.get(row) or following_match(self._corpus, row, self._matches[earlier])

    def _bearing_on(self, query: Query) -> Scores:
        size = len(self._stated)
        self._cosines = np.zeros(size)
        if query.vector is None:
            return self._cosines
        self._cosines, present = self._corpus.vectors.cosines(query.vector, size)
        sample = self._cosines[present & self._stated]
        if len(sample) < 2:
            return np.zeros(size)
        deviations = (self._cosines - sample.mean()) / max(sample.std(), 1e-6) - _USUAL_BEARING
        return np.asarray(deviations * present * _BEARING_WEIGHT * len(sample) / (len(sample) + _PRIOR_ROWS))

    def _nearest_to_query(self) -> RowNumbers:
        rows = np.flatnonzero(self._stated)
        if len(rows) > _POOL and self._cosines.any():
            rows = rows[np.argpartition(self._cosines[rows], -_POOL)[-_POOL:]]
        return np.union1d(rows, self._compared)

    def _row_of(self, match: Match) -> int:
        span = self._corpus.spans[match.entry.id]
        return next((row for row in span if self._corpus.passage(row) == match.passage), span.start)
