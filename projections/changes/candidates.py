"""Picks the few pairs of a hit and a later item that are worth reading, from the index's columns and vectors alone.

The weights are log-odds that the hit is out of date and the later item answers the query. They began as a logistic
regression on the model-written histories in `benchmarks/data`, and were then adjusted by measurement.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from daicho.projections.changes.comparer import Comparer
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.query import Query
from daicho.projections.search.ranking import DOUBTED
from daicho.projections.search.scope import Scope
from daicho.text.regex import regex

_PAST_TENSE = regex(
    r"\b(?:did|was|were|had|ever)\b|\bha(?:ve|s)\b.*\bbefore\W*$|た(?:[のか]|ん|[?？。]|$)", re.IGNORECASE
)

_HITS = 10
_POOL = 64  # the rows nearest to the query, among which later items are looked for
_FOLLOWED_BY_WORDS = 2  # hits that have no vector
_MOST_READ = 6
_WORTH_READING = -5.0
_PLAINLY_ALIKE = 0.5  # such a pair is read wherever it ranks
_PRIOR_ROWS = 10
_LONG_CHAT = 0.75  # the trust that 30 rows earn
_LONGEST_REMARK = 30  # in terms
_USUAL_NEARNESS = 2.0  # to the query, in standard deviations; taken for granted where nothing tells
_SOON, _DAY = 3600, 86400  # seconds

_BIAS, _RANK, _NEAR, _HIT_NEAR, _IS_HIT, _GAP = -3.7, -1.9, 0.5, 0.3, 1.2, 0.12
_IS_BEST_HIT = 0.5
_SAID_SOON, _BY_ASSISTANT, _HIT_BY_ASSISTANT, _AMONG_PEOPLE = -1.0, -1.7, 1.1, -5.0
_ALIKE, _USUAL_LIKENESS = 5.0, 0.4  # these stand in for the wording, until that is read


class Candidate(NamedTuple):
    """`place` is what the older row's rank adds to the log-odds, and `bearing` all else but the wording.

    In a long chat a correction is often buried in other talk, so its bearing on the query may be all that shows it.
    """

    older: int
    newer: int
    place: float
    bearing: float
    is_in_long_chat: bool
    is_soon: bool  # the two were told in one sitting


def is_in_past_tense(question: str) -> bool:
    return _PAST_TENSE.search(question) is not None


def candidates(comparer: Comparer, query: Query, hits: Sequence[int], *, plain_only: bool) -> list[Candidate]:
    """With `plain_only`, only those that are much alike."""
    rows, hits = comparer.corpus.rows, hits[: min(query.limit, _HITS)]
    if not len(older := comparer.statements(np.array(hits, np.intp))):
        return []
    visible = Scope(comparer.corpus, query).visible
    older = older[visible[older]]
    told = np.array([comparer.source(row) for row in older.tolist()], np.intp)
    # Where named people talk, each turn has the names and the small talk in common with hundreds of others.
    beside = np.maximum(rows.speaker[rows.before[told]], rows.speaker[rows.after[told]])
    is_among_people = (rows.speaker[told] > 0) & (beside > 0)
    if plain_only and is_among_people.all():
        return []
    # What is not true yet, or was reported wrong, corrects nothing.
    visible &= (rows.at[: len(visible)] <= query.moment.timestamp()) & (rows.weight[: len(visible)] > DOUBTED)
    pool, nearness = _pool(comparer, query, older, visible, beyond_hits=not is_among_people.all())
    is_later = comparer.are_later(told, pool) & (rows.first[older][:, None] != rows.first[pool])
    is_later &= ~comparer.are_replies(told, pool)
    gap = np.maximum(rows.at[pool] - rows.at[told][:, None], 0)
    # Paragraphs that were loaded together, each as a conversation of its own, are in no order of time.
    is_alone = (rows.thread[told] > 0) & (rows.before[told] == 0) & (rows.after[told] == 0)
    is_later &= ~((is_alone & (rows.length[told] > _LONGEST_REMARK))[:, None] & (gap < _SOON))
    if not is_later.any():
        return []
    ranks = {row: rank for rank, row in enumerate(hits)}
    place = _RANK * np.log1p([ranks[row] for row in older.tolist()])
    by_assistant = [rows.labels.among(rows.role[each], ["assistant"]) for each in (told, pool)]
    of_older = _BIAS + _HIT_NEAR * nearness[older] + _HIT_BY_ASSISTANT * by_assistant[0]
    of_older += _AMONG_PEOPLE * is_among_people
    of_newer = _NEAR * nearness[pool] + _BY_ASSISTANT * by_assistant[1]
    of_newer += [_IS_HIT + _IS_BEST_HIT / (1 + ranks[row]) if row in ranks else 0 for row in pool.tolist()]
    is_chat = rows.thread[told][:, None] > 0
    bearing = of_older[:, None] + of_newer + _SAID_SOON * ((gap < _SOON) & is_chat) + _GAP * np.log1p(gap / _DAY)

    likeness = np.where(is_later, comparer.likeness(older, pool), -np.inf)
    odds = bearing + place[:, None] + _ALIKE * (likeness - _USUAL_LIKENESS)
    best = np.argsort(-odds, axis=None)[: 0 if plain_only else 3 * _MOST_READ].tolist()
    likely = [divmod(at, len(pool)) for at in best if odds.item(at) >= _WORTH_READING]
    twins = enumerate(likeness.argmax(axis=1).tolist())
    plain = [(i, j) for i, j in twins if likeness[i, j] >= _PLAINLY_ALIKE and not is_among_people[i]]
    # A message and the memories that were drawn from it tell one thing, and the best hit among them stands for all.
    standing = {comparer.source(row): row for row in reversed(hits) if visible[row]}

    def distinct(pairs: Sequence[tuple[int, int]]) -> list[Candidate]:
        found: dict[tuple[int, int], Candidate] = {}
        for i, j in pairs:
            source = comparer.source(newer := pool.item(j))
            newer = newer if newer in ranks else standing.get(source, newer)
            is_long = bool(is_chat[i, 0]) and nearness.trust >= _LONG_CHAT
            pair = Candidate(older.item(i), newer, place.item(i), bearing.item(i, j), is_long, gap.item(i, j) < _SOON)
            found.setdefault((i, source), pair)
        return list(found.values())

    return list({each[:2]: each for each in [*distinct(plain), *distinct(likely)[:_MOST_READ]]}.values())


@dataclass(frozen=True)
class _Nearness:
    """Each row's nearness to the query, in standard deviations. It counts for little among few rows."""

    cosines: Scores
    present: Mask
    mean: float = 0.0
    spread: float = 1.0
    trust: float = 0.0

    def __getitem__(self, rows: RowNumbers) -> Scores:
        deviations = (self.cosines[rows] - self.mean) / self.spread - _USUAL_NEARNESS
        return np.asarray(_USUAL_NEARNESS + deviations * self.present[rows] * self.trust)


def _pool(
    comparer: Comparer, query: Query, hits: RowNumbers, visible: Mask, *, beyond_hits: bool
) -> tuple[RowNumbers, _Nearness]:
    """The statements among which later items are looked for."""
    nearness, found = _Nearness(np.zeros(len(visible)), np.zeros_like(visible)), [hits[visible[hits]]]
    if query.vector is not None:
        cosines, present = comparer.corpus.vectors.cosines(query.vector, len(visible), visible)
        if len(sample := cosines[near := np.flatnonzero(present & visible)]):
            spread, trust = max(float(sample.std()), 1e-6), len(sample) / (len(sample) + _PRIOR_ROWS)
            nearness = _Nearness(cosines, present, float(sample.mean()), spread, trust)
            if beyond_hits:
                found.append(comparer.statements(near[np.argpartition(sample, -min(_POOL, len(near)))[-_POOL:]]))
    for hit in hits[:_FOLLOWED_BY_WORDS].tolist():
        if beyond_hits and not nearness.present[hit]:
            later = comparer.later(hit, comparer.statements(np.flatnonzero(visible)))
            found.append(np.array(comparer.nearest(comparer.said(hit), later, 2), np.intp))
    return np.unique(np.concatenate(found)), nearness
