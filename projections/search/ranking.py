"""Scores the rows that the channels find, as a weighted sum of signals."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from daicho.models.embedders.scales import Scale, scale_of
from daicho.projections.search.channels.exact import labels_in
from daicho.projections.search.channels.keywords import Keywords, totals
from daicho.projections.search.channels.similarity import Similarity, exact_similarity
from daicho.projections.search.corpus import traits
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.cues import by_named_speaker, cues
from daicho.projections.search.expansion import FEWEST_ROWS, second_look
from daicho.projections.search.fusion import normalised
from daicho.projections.search.intent import Intent, read_intent
from daicho.projections.search.query import Query
from daicho.projections.search.restating import covers
from daicho.projections.search.scope import Scope
from daicho.projections.search.weights import weights_for
from daicho.settings.recall import Fusion, RecallSettings
from daicho.text.languages import can_read

_OUTSTANDING = 4.0  # standard deviations
DOUBTED = -0.1  # a standing that takes bad feedback; disuse alone stays above it
_BLAME = 1.5  # one bad report, a standing of -0.5, costs three quarters of what the query's match was worth
_ONLY_ONE = 2.5  # what it adds to be the only row with all of a query's terms; several share it
_LIFTED_TO = 4  # the place
_LIFTED_FOR_REQUEST = 3
_FAIR_BEARING = 0.4  # of the most that any has
_SPREAD_AMONG, _TURNS_OF_ONE = 100, 4
_STEP = 1e-4
_NEAR_TIE = 6  # decimal places: summing in another order must not break a tie
_DIRECT = ("keyword", "neighbour", "all_terms", "phrase", "key", "vector", "hyde")


@dataclass(frozen=True, slots=True)
class Ranking:
    """The rows found, in rising order. Each array but the channels' masks has a value for each of those rows."""

    rows: RowNumbers
    channels: dict[str, Mask]
    relevance: Scores
    scores: Scores
    asked: frozenset[str] = frozenset()  # the query's telling terms
    weights: dict[str, float] = field(default_factory=dict)
    parts: dict[str, Scores] = field(default_factory=dict)

    def add(self, name: str, signal: Scores | Mask) -> None:
        part = self.parts[name] = np.multiply(signal, self.weights[name], dtype=np.float64)
        np.add(self.scores, part, out=self.scores)

    def total(self, names: tuple[str, ...]) -> Scores:
        return sum((self.parts[name] for name in names if name in self.parts), np.zeros(len(self.rows)))

    def best(self, corpus: Corpus, count: int, min_relevance: float) -> tuple[RowNumbers, Scores]:
        """The places in `rows` of the best, and their scores. The newer comes first in a tie."""
        places = np.flatnonzero(self.relevance >= min_relevance)
        scores = self.scores[places].round(_NEAR_TIE)
        if len(places) > count:
            good = scores >= np.partition(scores, -count)[-count]
            places, scores = places[good], scores[good]
        rows = self.rows[places]
        order = np.lexsort((-corpus.rows.arrival[rows], -corpus.rows.at[rows], -scores))[:count]
        return places[order], scores[order]


def rank(corpus: Corpus, query: Query, settings: RecallSettings) -> Ranking:
    scope = Scope(corpus, query)
    if not (scope.count and query.text.strip()):
        rows = np.flatnonzero(selected := scope.visible & bool(query.attributes))
        return Ranking(rows, {"key": selected}, np.ones(len(rows)), np.zeros(len(rows)))
    intent = read_intent(corpus, query)
    keywords, keyed = Keywords(scope, intent), _keyed(scope, query)
    meanings = _meanings(scope, query, intent, scale_of(settings.embedder, settings.min_similarity))
    channels = _channels(scope, query, intent, keywords, keyed, meanings)
    rows = np.flatnonzero(reduce(np.logical_or, channels.values()))
    by_meaning = len(rows) >= FEWEST_ROWS and "vector" in meanings and bool(meanings["vector"].present.any())
    relevance, scores = np.zeros((2, len(rows)))
    ranking = Ranking(rows, channels, relevance, scores, intent.telling, weights_for(scope.count, by_meaning))
    if not len(rows):
        return ranking
    words = _by_keyword(ranking, scope, keywords, settings.fusion)
    if keyed:  # a value that many entries share, such as "high", is a word like any other
        ranking.add("key", reduce(np.maximum, (named[rows] / np.sqrt(named.sum()) for named in keyed)))
    _by_vector(ranking, scope, meanings, words, settings.fusion)
    _judge_relevance(ranking, scope, meanings)
    for name, signal in cues(scope, intent, rows, query.moment):
        ranking.add(name, signal)
    standing = _standing(ranking, scope)
    trusted = standing > DOUBTED
    ranking.add("standing", standing if trusted.all() else standing * (1 + _BLAME * ranking.total(_DIRECT) * ~trusted))
    if by_meaning and query.vector is not None:
        contrast, related = second_look(scope, rows, ranking.scores, query.vector, query.any_question)
        ranking.add("contrast", contrast * trusted)
        ranking.add("related", related * trusted)
    if intent.wants_many and ranking.weights["spread"]:
        ranking.add("spread", _spread(ranking, corpus) * trusted)
    if intent.is_request or not (intent.about_past or intent.speakers):
        # A plain question is governed by a rule only if the rule is clearly on its subject.
        most, bears = (_LIFTED_FOR_REQUEST, trusted) if intent.is_request else (1, trusted & (ranking.relevance >= 0.5))
        bearing = ranking.total(("vector", "contrast") if by_meaning else ("vector", "keyword")).round(_NEAR_TIE)
        for name, trait in (("instruction", traits.INSTRUCTS), ("preference", traits.PREFERS)):
            _lift(ranking, scope, name, scope.having(trait, rows) & bears, bearing, most)
    return ranking


def _keyed(scope: Scope, query: Query) -> list[Mask]:
    """For each key or value that the query spells out, the rows that have it."""
    labels = scope.corpus.labels
    held = (rows for label in sorted(labels_in(query.text) if labels else ()) if len(rows := labels.rows(label)))
    return [named for rows in held if (named := scope.entries_at(rows) & scope.visible).any()]


def _meanings(scope: Scope, query: Query, intent: Intent, scale: Scale) -> dict[str, Similarity]:
    meanings = {}
    if intent.telling and can_read(query.languages, query.text):  # the vector of a query with no word is noise
        if query.vector is not None:
            meanings["vector"] = exact_similarity(scope, query.vector, scale)
        if query.hyde is not None:
            meanings["hyde"] = exact_similarity(scope, query.hyde, scale)
    return meanings


def _channels(
    scope: Scope, query: Query, intent: Intent, keywords: Keywords, keyed: list[Mask], meanings: dict[str, Similarity]
) -> dict[str, Mask]:
    holds = keywords.holds
    if intent.speakers and (intent.dates or not intent.topic):  # "What did Ana say?"
        visible = np.flatnonzero(scope.visible)
        holds = holds | scope.mask(visible[by_named_speaker(scope, intent, visible) > 0])
    channels = {
        "keyword": holds & ~scope.messages,
        "message": holds & scope.messages,
        "neighbour": keywords.beside & ~holds,
        "key": scope.visible if query.attributes else reduce(np.logical_or, keyed, np.zeros(scope.size, np.bool_)),
    }
    channels |= {name: similarity.near() for name, similarity in meanings.items()}
    if intent.is_request and (similarity := meanings.get("vector")):
        # A rule has little likeness to the requests that it governs, and rules are few, so chance is no worry.
        rules = np.flatnonzero(scope.having(traits.INSTRUCTS | traits.PREFERS) & similarity.present)
        channels["vector"][rules[similarity.cosines[rules] >= similarity.scale.floor - similarity.scale.spread]] = True
    return channels


def _by_keyword(ranking: Ranking, scope: Scope, keywords: Keywords, fusion: Fusion) -> Scores:
    """Returns the score of each row's own words."""
    rows = ranking.rows
    lent = keywords.with_neighbours(rows)
    score = normalised(lent, fusion, keywords.unit(lent.max()))
    own = score * keywords.own(rows) / np.maximum(lent, 1e-9)
    ranking.add("keyword", own)
    ranking.add("neighbour", score - own)
    ranking.relevance[:] = keywords.coverage(rows)
    # No cue should put a passage that lacks the words of a look-up before one that has them all.
    has_all = (ranking.relevance > 1 - 1e-6) & (scope.rows.weight[rows] > DOUBTED)
    ranking.add("all_terms", ranking.relevance**3 + has_all * (_ONLY_ONE / max(int(has_all.sum()), 1)))
    phrases = keywords.phrases(rows)
    ranking.add("phrase", phrases / (phrases + 1))
    if ranking.weights["session"]:
        ranking.add("session", keywords.sessions(rows))
    return own


def _by_vector(ranking: Ranking, scope: Scope, meanings: dict[str, Similarity], words: Scores, fusion: Fusion) -> None:
    rows = ranking.rows
    if similarity := meanings.get("vector"):
        own = normalised(similarity.score(rows), fusion, _OUTSTANDING)
        # Until a passage is embedded, its words stand in, so that the newest text is not ranked last.
        ranking.add("vector", np.where(similarity.present[rows], own, 0.25 + 0.5 * words))
        before, after = scope.before(rows), scope.after(rows)
        near = (
            similarity.score(np.array([rows, before, after, scope.before(before), scope.after(after)])) / _OUTSTANDING
        )
        answered = np.maximum(near[1] - 0.25, 0) * scope.having(traits.ASKS, before)
        ranking.add("neighbour_vector", near.max(axis=0) - near[0] + 0.75 * answered)
    if imagined := meanings.get("hyde"):
        ranking.add("hyde", normalised(imagined.score(rows), fusion, _OUTSTANDING))


def _judge_relevance(ranking: Ranking, scope: Scope, meanings: dict[str, Similarity]) -> None:
    """Unlike a score, relevance does not depend on the other hits: it is how much of the query a row itself meets."""
    rows, channels = ranking.rows, ranking.channels
    held = (channels["keyword"][rows] | channels["message"][rows]) * (0.3 + 0.65 * ranking.relevance)
    lent = 0.5 * np.maximum(totals(rows, scope.after(rows), held), totals(rows, scope.before(rows), held))
    likeness = reduce(np.maximum, (each.likeness(rows) for each in meanings.values()), np.zeros(len(rows)))
    met = 1 - (1 - np.maximum(held, lent)) * (1 - likeness)
    ranking.relevance[:] = np.where(channels["key"][rows], np.maximum(met, 0.9), met).round(4)


def _standing(ranking: Ranking, scope: Scope) -> Scores:
    """A memory's weight. A bad one passes to the message that says the same, which would otherwise take its place."""
    corpus, standing = scope.corpus, scope.rows.weight[ranking.rows]
    doubted = np.flatnonzero((scope.rows.weight[: scope.size] <= DOUBTED) & scope.rows.alive[: scope.size]).tolist()
    corpus.prefetch(doubted)
    for memory in map(corpus.entry, doubted):
        for row in (row for id in memory.cites for row in corpus.spans.get(id, ())):
            place = ranking.rows == row
            if place.any() and covers(corpus, ranking.asked, memory.text, corpus.passage(row)):
                standing[place] = np.minimum(standing[place], memory.weight)
    return standing


def _spread(ranking: Ranking, corpus: Corpus) -> Scores:
    """1 for the best turn of each conversation, and less for each next one, which often says the same again."""
    places, _ = ranking.best(corpus, _SPREAD_AMONG, 0.0)
    best = ranking.rows[places]
    ids = [corpus.rows.ids[row] for row in best.tolist()]
    drawn_from = {memory: id for id in ids for memory in corpus.citers.get(id, ())}
    turns: defaultdict[int, dict[str, int]] = defaultdict(dict)
    spread = np.zeros(len(ranking.rows))
    for place, id, thread in zip(places.tolist(), ids, corpus.rows.thread[best].tolist(), strict=True):
        above = turns[thread].setdefault(drawn_from.get(id, id), len(turns[thread])) if thread else 0
        spread[place] = max(1 - above / _TURNS_OF_ONE, 0)
    return spread


def _lift(ranking: Ranking, scope: Scope, name: str, liftable: Mask, bearing: Scores, count: int) -> None:
    """A standing instruction or preference shares few words with the requests that it governs, so it would go unseen.

    The few that bear most on the query are lifted to just behind the best hits.
    """
    places = np.flatnonzero(liftable)
    if len(places) and len(ranking.rows) > _LIFTED_TO:
        rows, bearing = ranking.rows[places], bearing[places]
        most = np.lexsort((-scope.rows.arrival[rows], -scope.rows.at[rows], -bearing))[:count]
        places, bearing = places[most], bearing[most]
        places = places[bearing >= _FAIR_BEARING * bearing[0]]
        scores, lift = ranking.scores, np.zeros(len(ranking.rows))
        target = np.partition(scores, -_LIFTED_TO)[-_LIFTED_TO] + _STEP * np.arange(len(places), 0, -1)
        lift[places] = np.maximum(target - scores[places], 0)
        ranking.add(name, lift)
