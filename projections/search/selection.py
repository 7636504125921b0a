"""Turns scored rows into a list of matches, in which nothing is said twice."""

from collections.abc import Callable, Iterator

from daicho.projections.search.corpus import Corpus
from daicho.projections.search.query import Match
from daicho.projections.search.ranking import Ranking
from daicho.text.tokens import telling_terms, terms

_SAME_SHARE = 0.5


def select(corpus: Corpus, ranking: Ranking, limit: int, accept: Callable[[Match], bool] | None) -> list[Match]:
    """Each entry's best accepted passage. Of a memory and the message that it restates, one takes the place."""
    matches: list[Match] = []
    taken: dict[str, Match] = {}
    for row, score in _in_order(corpus, ranking, 4 * limit) if limit > 0 else ():
        entry = corpus.entry(row)
        if entry.id in taken:
            continue
        passage = corpus.passage(row)
        if any(id in taken and _restates(corpus, passage, taken[id].passage) for id in entry.cites):
            continue
        if any(id in taken and _restates(corpus, taken[id].passage, passage) for id in corpus.citers.get(entry.id, ())):
            continue
        channels = tuple(name for name, found in ranking.channels.items() if found[row])
        parts = {name: round(value, 4) for name, part in ranking.parts.items() if (value := part.item(row))}
        match = Match(entry, passage, score, channels, parts)
        if accept is None or accept(match):
            taken[entry.id] = match
            matches.append(match)
            if len(matches) == limit:
                break
    return matches


def _in_order(corpus: Corpus, ranking: Ranking, count: int) -> Iterator[tuple[int, float]]:
    """Sorts only as many rows as are asked for."""
    done = 0
    while True:
        rows, scores = ranking.best(corpus, count)
        yield from zip(rows[done:].tolist(), scores[done:].tolist(), strict=True)
        if len(rows) < count:
            return
        done, count = count, count * 8


def _restates(corpus: Corpus, memory: str, message: str) -> bool:
    stated = telling_terms(terms(memory, corpus.stem))
    return len(stated.intersection(terms(message, corpus.stem))) >= _SAME_SHARE * len(stated)
