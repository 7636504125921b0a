"""The full-text channel: BM25 over passages, over the turns round them, and over whole sessions."""

import math
from dataclasses import dataclass

import numpy as np

from daicho.projections.search.corpus.postings import ROW_SHIFT
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.corpus.traits import ASKS
from daicho.projections.search.intent import Intent
from daicho.projections.search.scope import Scope

_SATURATION, _LENGTH_EFFECT = 1.0, 0.6  # BM25's k1 and b
_LENT_FORWARD = (0.25, 0.3, 0.1)  # the share of a turn's terms that the next three turns get
_LENT_BACK = (0.25, 0.2, 0.05)
_LENT_TO_ANSWER = 0.75
_PHRASE_GAP = 3


@dataclass(frozen=True, slots=True)
class KeywordScores:
    """How each row meets the query's terms."""

    score: Scores  # BM25, counting the terms that neighbours lend
    own: Scores  # BM25 without them
    unit: float  # the score of a very good match
    session: Scores  # BM25 of the row's whole session, as a share of the best session's
    phrases: Scores  # how many pairs of the query's terms stand together in the row
    holds: Mask  # the row holds a telling term
    complete: Mask  # the row holds every term of the topic
    beside: Mask  # a neighbour holds one


def match_keywords(scope: Scope, intent: Intent) -> KeywordScores:
    size, count = scope.size, len(intent.weights)
    if not count:
        nothing, nowhere = np.zeros(size), np.zeros(size, np.bool_)
        return KeywordScores(nothing, nothing, 1.0, nothing, nothing, nowhere, nowhere, nowhere)
    lists = [scope.corpus.words.places(term) for term in intent.weights]
    places = np.concatenate(lists)
    term = np.repeat(np.arange(count), [len(found) for found in lists])
    seen = scope.visible[places >> ROW_SHIFT]
    places, term = places[seen], term[seen]
    row = places >> ROW_SHIFT
    cell = term * size + row  # sorted, with a repeat for each further occurrence
    distinct = np.ones(len(cell), np.bool_)
    distinct[1:] = cell[1:] != cell[:-1]
    weights = np.array(list(intent.weights.values()))
    rarity = weights * _rarity(np.bincount(term[distinct], minlength=count), scope.count)
    telling = _telling(intent, term, places)
    topical = np.array([asked in intent.topic for asked in intent.weights])
    held = np.bincount(row[distinct & topical[term]], minlength=size)

    reached, shares = _lend(scope, row)
    table = _totals((term * size + reached).ravel(), shares.ravel(), count * size)
    cells = np.flatnonzero(table > 0)
    cell_term, cell_row = np.divmod(cells, size)
    relative_length = scope.length / max(float(scope.length.sum(where=scope.visible)) / scope.count, 1)
    gain = rarity[cell_term] * _saturated(table[cells], relative_length[cell_row])
    own_gain = rarity[term[distinct]] * _saturated(np.bincount(np.cumsum(distinct))[1:], relative_length[row[distinct]])
    score = _totals(cell_row, gain, size) * scope.visible
    return KeywordScores(
        score=score,
        own=_totals(row[distinct], own_gain, size),
        # Between the best score and that of a unique term, so that the best of several poor matches is not perfect.
        unit=math.sqrt(score.max() * math.log1p((scope.count - 0.5) / 1.5)) or 1.0,
        session=_sessions(scope, term, row, weights),
        phrases=_phrases(size, places, term, weights == 1),
        holds=scope.mask(row[telling]),
        complete=held == max(len(intent.topic), 1),
        beside=scope.mask(reached[:, telling].ravel()) & scope.visible,
    )


def _telling(intent: Intent, term: RowNumbers, places: RowNumbers) -> Mask:
    """Which occurrences make a match. パスタ and パスワード share a pair of characters, and nothing else."""
    telling: Mask = np.array([asked in intent.telling for asked in intent.weights])[term]
    if intent.fragments:
        fragment = np.array([asked in intent.fragments for asked in intent.weights])[term]
        at = places[fragment]
        telling[fragment] &= np.isin(at + 1, at) | np.isin(at - 1, at)
    return telling


def _lend(scope: Scope, row: RowNumbers) -> tuple[RowNumbers, Scores]:
    """For each occurrence, its own row and those of its neighbours, and what it counts for in each."""
    reached = [row]
    for links, lent in ((scope.after, _LENT_FORWARD), (scope.before, _LENT_BACK)):
        step = row
        for _ in lent:
            step = links[step]
            reached.append(step)
    shares = np.repeat(np.array([1.0, *_LENT_FORWARD, *_LENT_BACK])[:, None], len(row), axis=1)
    shares[1, scope.having(ASKS)[row]] = _LENT_TO_ANSWER
    return np.array(reached), shares


def _sessions(scope: Scope, term: RowNumbers, row: RowNumbers, weights: Scores) -> Scores:
    thread = scope.rows.thread[: scope.size].astype(np.intp)
    spoken = scope.visible & scope.messages & (thread > 0)
    lengths = _totals(thread, scope.length * spoken, 0)
    sessions = int(np.count_nonzero(lengths))
    if not sessions:
        return np.zeros(scope.size)
    said = spoken[row]
    table = np.bincount(term[said] * len(lengths) + thread[row[said]], minlength=len(weights) * len(lengths))
    cells = np.flatnonzero(table > 0)
    cell_term, cell_thread = np.divmod(cells, len(lengths))
    rarity = weights * _rarity(np.bincount(cell_term, minlength=len(weights)), sessions)
    gain = rarity[cell_term] * _saturated(table[cells], lengths[cell_thread] * sessions / lengths.sum())
    scores = _totals(cell_thread, gain, len(lengths))
    scores /= max(scores.max(), 1e-9)
    scores[lengths == 0] = 1  # what stands outside any conversation loses nothing by that
    return scores[thread]


def _phrases(size: int, places: RowNumbers, term: RowNumbers, counted: Mask) -> Scores:
    places, term = places[counted[term]], np.cumsum(counted, dtype=np.intp)[term[counted[term]]]
    order = np.argsort(places)
    places, term = places[order], term[order]
    pairs = np.flatnonzero((places[1:] - places[:-1] <= _PHRASE_GAP) & (term[1:] - term[:-1] == 1))
    distinct = set((term[pairs] * size + (places[pairs] >> ROW_SHIFT)).tolist())
    return np.bincount(np.fromiter(distinct, np.intp) % size, minlength=size).astype(np.float64)


def _totals(bins: RowNumbers, amounts: Scores, size: int) -> Scores:
    return np.bincount(bins, amounts, size).astype(np.float64, copy=False)


def _rarity(holders: RowNumbers, among: int) -> Scores:
    return np.asarray(np.log1p((among - holders + 0.5) / (holders + 0.5)))


def _saturated(frequency: Scores | RowNumbers, relative_length: Scores) -> Scores:
    damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
    return np.asarray(frequency / (frequency + damping))
