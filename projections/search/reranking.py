"""Blends a cross-encoder's opinion into the order of the best matches."""

from collections.abc import Sequence
from dataclasses import replace

from daicho.projections.search.query import Match

RERANKED = 20
"""How many matches are worth a cross-encoder's time."""

_WEIGHT = 1.5
_LEAST_SPREAD = 1.0  # or a hair between near-twins would be stretched to outweigh their dates and feedback


def text_to_rerank(match: Match) -> str:
    return f"{match.entry.speaker}: {match.passage}" if match.entry.speaker else match.passage


def reranked(matches: Sequence[Match], opinions: Sequence[float]) -> list[Match]:
    """Reorders the first matches, which `opinions` score. The model sees no dates or neighbours, so it only adds."""
    lowest = min(opinions, default=0.0)
    spread = max(max(opinions, default=0.0) - lowest, _LEAST_SPREAD)
    gains = [_WEIGHT * (opinion - lowest) / spread for opinion in opinions]
    judged = [
        replace(match, score=match.score + gain, parts=match.parts | {"reranker": gain})
        for match, gain in zip(matches, gains, strict=False)
    ]
    return sorted(judged, key=lambda match: -match.score) + list(matches[len(judged) :])
