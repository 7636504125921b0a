"""Turns scored rows into a list of matches."""

from collections.abc import Callable

import numpy as np

from daicho.projections.search.corpus import Corpus
from daicho.projections.search.query import Match
from daicho.projections.search.ranking import Ranking


def select(corpus: Corpus, ranking: Ranking, limit: int, accept: Callable[[Match], bool] | None) -> list[Match]:
    if not ranking.channels:
        return []
    found = np.flatnonzero(np.logical_or.reduce(list(ranking.channels.values())))
    scores = np.sum(list(ranking.parts.values()), axis=0).round(6)
    matches: list[Match] = []
    seen: set[str] = set()
    for row in found[np.lexsort((-corpus.rows.arrival[found], -corpus.rows.at[found], -scores[found]))].tolist():
        entry = corpus.entry(row)
        if len(matches) >= limit:
            break
        if entry.id in seen:
            continue
        channels = tuple(name for name, mask in ranking.channels.items() if mask[row])
        parts = {name: round(float(part[row]), 6) for name, part in ranking.parts.items() if part[row]}
        match = Match(entry, corpus.passage(row), float(scores[row]), channels, parts)
        if accept is None or accept(match):
            matches.append(match)
            seen.update((entry.id, *entry.cites, *corpus.citers.get(entry.id, ())))
    return matches
