"""A memory's score: how well it has served, from 0 to 1."""

from datetime import datetime

from daicho.projections.state import Memory

STARTING_SCORE = 0.5


def score(memory: Memory, now: datetime) -> float:
    """The share of its feedback that was good, counting one good and one bad report to start with."""
    return (memory.helped + 1) / (memory.helped + memory.harmed + 2)
