"""Turns scored rows into a list of matches, in which a memory and the message that it restates take one place."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.query import Match, Query
from daicho.projections.search.ranking import Ranking
from daicho.projections.search.restating import covers, restates

_BY_LIKENESS = frozenset({"vector", "hyde"})
_SLIGHT = 0.5
_READ_AHEAD = 256


def select(corpus: Corpus, ranking: Ranking, query: Query, accept: Callable[[Match], bool] | None) -> list[Match]:
    """Each entry's best accepted passage, in order, up to the limit."""
    taken: dict[str, Match] = {}
    for place, score in _in_order(corpus, ranking, query) if query.limit > 0 else ():
        row, relevance = ranking.rows.item(place), ranking.relevance.item(place)
        if (entry := corpus.entry(row)).id in taken:
            continue
        channels = _channels(ranking, row)
        parts = {name: value for name, part in ranking.parts.items() if (value := part.item(place))}
        weak = relevance < _SLIGHT and _BY_LIKENESS.issuperset(channels)
        found = Match(entry, corpus.passage(row), score, channels, parts, relevance=relevance, weak=weak)
        for match in chain(_stand_ins(corpus, ranking, found), [found]):
            if _is_told(corpus, ranking, match, taken):
                break
            if accept is None or accept(match):
                taken[match.entry.id] = match
                break
        if len(taken) == query.limit:
            break
    return list(taken.values())


def _in_order(corpus: Corpus, ranking: Ranking, query: Query) -> Iterator[tuple[int, float]]:
    """Sorts only as many rows as are asked for."""
    done, count = 0, 4 * query.limit
    while True:
        places, scores = ranking.best(corpus, count, query.min_relevance)
        corpus.prefetch(ranking.rows[places[done : done + _READ_AHEAD]].tolist())
        yield from zip(places[done:].tolist(), scores[done:].tolist(), strict=True)
        if len(places) < count:
            return
        done, count = count, count * 8


def _channels(ranking: Ranking, row: int) -> tuple[str, ...]:
    return tuple(name for name, found in ranking.channels.items() if found[row])


def _stand_ins(corpus: Corpus, ranking: Ranking, message: Match) -> Iterator[Match]:
    """The matching memories that say all that a message says of the query. They are shorter, and can be rated."""
    citers = corpus.citers.get(message.entry.id, ())
    for row in sorted([corpus.spans[id].start for id in citers], key=corpus.arrival):
        memory, passage, channels = corpus.entry(row), corpus.passage(row), _channels(ranking, row)
        if channels and len(memory.cites) == 1 and covers(corpus, ranking.asked, passage, message.passage):
            yield replace(
                message, entry=memory, passage=passage, channels=tuple(dict.fromkeys(channels + message.channels))
            )


def _is_told(corpus: Corpus, ranking: Ranking, match: Match, taken: dict[str, Match]) -> bool:
    """Whether a match that is already taken says what this one would."""
    messages = [taken[id].passage for id in match.entry.cites if id in taken]
    memories = [taken[id].passage for id in corpus.citers.get(match.entry.id, ()) if id in taken]
    return (
        match.entry.id in taken
        or any(restates(corpus, match.passage, message) for message in messages)
        or any(covers(corpus, ranking.asked, memory, match.passage) for memory in memories)
    )
