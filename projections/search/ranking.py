"""Scores every row for a query: the channels say which rows match, and all the signals say how well."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from daicho.projections.search.channels.exact import labels_in
from daicho.projections.search.channels.keywords import match_keywords
from daicho.projections.search.channels.similarity import Similarity, exact_similarity, suggested_similarity
from daicho.projections.search.corpus import traits
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.cues import by_named_speaker, cues
from daicho.projections.search.fusion import normalised
from daicho.projections.search.intent import Intent, read_intent
from daicho.projections.search.query import Query
from daicho.projections.search.restating import covers
from daicho.projections.search.scope import Scope
from daicho.settings.recall import Fusion, RecallSettings
from daicho.text.languages import can_read

WEIGHTS = {
    "keyword": 0.9,
    "neighbour": 1.1,
    "all_terms": 1.2,
    "phrase": 0.3,
    "session": 0.35,
    "key": 1.0,
    "vector": 0.9,
    "hyde": 0.4,
    "neighbour_vector": 0.5,
    "answer_vector": 0.2,
    "speaker": 0.65,
    "user": 0.8,
    "date": 1.3,
    "answer_type": 0.5,
    "instruction": 0.8,
    "preference": 0.8,
    "lead": 0.45,
    "first_person": 0.15,
    "standalone": 0.2,
    "substance": 0.15,
    "standing": 1.0,
}
"""What each part of a score is worth at its best. docs/benchmarks.md says what each adds."""

_OUTSTANDING = 4.0  # standard deviations
_DOUBTED = -0.1  # a standing that takes bad feedback; disuse alone stays above it
_ALL_SEEN = 5  # so few matches need no lifting
_MOST_LIFTED = 3
_SLIGHT_BEARING = 0.2
_NEAR_TIE = 6  # decimal places: summing in another order must not break a tie


@dataclass(frozen=True, slots=True)
class Ranking:
    """The rows that each channel found, and the weighted parts of every row's score."""

    channels: dict[str, Mask]
    parts: dict[str, Scores]
    asked: frozenset[str] = frozenset()  # the query's telling terms

    def add(self, name: str, signal: Scores | Mask) -> None:
        self.parts[name] = np.multiply(signal, WEIGHTS[name], dtype=np.float64)

    def found(self) -> Mask:
        return reduce(np.logical_or, self.channels.values())

    def total(self, size: int) -> Scores:
        scores = np.zeros(size)
        for part in self.parts.values():
            scores += part
        return scores

    def best(self, corpus: Corpus, count: int) -> tuple[RowNumbers, Scores]:
        """The best matching rows and their scores, the newer first in a tie."""
        found = np.flatnonzero(self.found())
        scores = self.total(len(corpus.rows))[found].round(_NEAR_TIE)
        if len(found) > count:
            good = scores >= np.partition(scores, -count)[-count]
            found, scores = found[good], scores[good]
        order = np.lexsort((-corpus.rows.arrival[found], -corpus.rows.at[found], -scores))[:count]
        return found[order], scores[order]


def rank(corpus: Corpus, query: Query, settings: RecallSettings) -> Ranking:
    scope = Scope(corpus, query)
    if not (scope.count and query.text.strip()):
        return Ranking({"key": scope.visible & bool(query.attributes)}, {})
    intent = read_intent(corpus, query)
    ranking = Ranking({}, {}, intent.telling)
    _by_keyword(ranking, scope, intent, settings.fusion)
    _by_key(ranking, scope, query)
    if intent.telling and can_read(query.languages, query.text):  # the vector of a query with no word is noise
        _by_vector(ranking, scope, query, settings.fusion, settings.min_similarity)
    for name, signal in cues(scope, intent):
        ranking.add(name, signal)
    ranking.add("standing", _standing(ranking, scope))
    if not intent.about_past:
        _lift(ranking, scope, "instruction", traits.INSTRUCTS)
        _lift(ranking, scope, "preference", traits.PREFERS)
    return ranking


def _by_keyword(ranking: Ranking, scope: Scope, intent: Intent, fusion: Fusion) -> None:
    found = match_keywords(scope, intent)
    holds = found.holds
    if intent.speakers and (intent.dates or not intent.topic):
        holds = holds | (by_named_speaker(scope, intent) > 0) & scope.visible  # "What did Ana say?"
    ranking.channels["keyword"] = holds & ~scope.messages
    ranking.channels["message"] = holds & scope.messages
    ranking.channels["neighbour"] = found.beside & ~holds
    score = normalised(found.score, fusion, found.unit)
    own = score * found.own / np.maximum(found.score, 1e-9)
    ranking.add("keyword", own)
    ranking.add("neighbour", score - own)
    # A query of a word or two is a look-up, and no cue should put a passage that lacks them first.
    ranking.add("all_terms", found.complete / max(len(intent.topic), 1))
    ranking.add("phrase", found.phrases / (found.phrases + 1))
    ranking.add("session", found.session)


def _by_key(ranking: Ranking, scope: Scope, query: Query) -> None:
    labels = scope.corpus.labels
    scores = np.zeros(scope.size)
    for label in sorted(labels_in(query.text) if labels else ()):
        if labels.count(label) and (named := scope.entries_at(labels.rows(label)) & scope.visible).any():
            # A value that many entries share, such as "high", is a word like any other.
            scores = np.maximum(scores, named / np.sqrt(np.count_nonzero(named)))
    ranking.channels["key"] = scope.visible if query.attributes else scores > 0
    ranking.add("key", scores)


def _by_vector(ranking: Ranking, scope: Scope, query: Query, fusion: Fusion, floor: float) -> None:
    similarity: Similarity | None = None
    if query.nearest is not None:
        similarity = suggested_similarity(scope, query.nearest, floor)
    elif query.vector is not None:
        similarity = exact_similarity(scope, query.vector, floor)
    if similarity:
        own = normalised(similarity.score, fusion, _OUTSTANDING)
        before, after = own[scope.before], own[scope.after]
        around = np.maximum(np.maximum(before, after), np.maximum(before[scope.before], after[scope.after]))
        ranking.channels["vector"] = similarity.near
        # Until a passage is embedded, its words stand in, so that the newest text is not ranked last.
        ranking.add("vector", np.where(similarity.pending, 0.5 * ranking.parts["keyword"], own))
        ranking.add("neighbour_vector", np.maximum(around - own, 0))
        ranking.add("answer_vector", before * scope.having(traits.ASKS)[scope.before])
    if query.hyde is not None:
        imagined = exact_similarity(scope, query.hyde, floor)
        ranking.channels["hyde"] = imagined.near
        ranking.add("hyde", normalised(imagined.score, fusion, _OUTSTANDING))


def _standing(ranking: Ranking, scope: Scope) -> Scores:
    """A memory's weight. A bad one passes to the message that says the same, which would otherwise take its place."""
    corpus, weight = scope.corpus, scope.rows.weight[: scope.size]
    doubted = np.flatnonzero((weight <= _DOUBTED) & scope.rows.alive[: scope.size]).tolist()
    if not doubted:
        return weight
    found, standing = ranking.found(), weight.copy()
    for memory in map(corpus.entry, doubted):
        for row in (row for id in memory.cites for row in corpus.spans.get(id, ())):
            if found[row] and covers(corpus, ranking.asked, memory.text, corpus.passage(row)):
                standing[row] = min(standing[row], memory.weight)
    return standing


def _lift(ranking: Ranking, scope: Scope, name: str, trait: int) -> None:
    """A standing instruction or preference shares few words with the requests that it governs, so it would go unseen.

    The few that bear most on the query close part of their gap to the best hit, which they therefore cannot pass.
    One with bad feedback is not lifted.
    """
    if not (liftable := scope.having(trait)).any():
        return
    found = ranking.found()
    rows = np.flatnonzero(liftable & found & (ranking.parts["standing"] > _DOUBTED))
    if len(rows) and np.count_nonzero(found) > _ALL_SEEN:
        bearing = sum(ranking.parts[part][rows] for part in ("keyword", "vector") if part in ranking.parts)
        bearing = np.round(bearing, _NEAR_TIE)
        most = np.lexsort((-scope.rows.arrival[rows], -scope.rows.at[rows], -bearing))[:_MOST_LIFTED]
        rows, bearing = rows[most], bearing[most]
        scores, lift = ranking.total(scope.size), np.zeros(scope.size)
        lift[rows] = (scores[found].max() - scores[rows]) * bearing / max(bearing[0], _SLIGHT_BEARING)
        ranking.add(name, lift)
