"""A memory's score, from 0 to 1, and its weight in ranking. Both follow from recorded events, not from the date."""

import math
from datetime import datetime

from daicho.projections.fold.state import Memory
from daicho.schemas.words import Use

STARTING_SCORE = 0.5
HALF_LIFE = 30
"""Active days of disuse in which a score halves."""

_HARM = 2.0  # a bad report counts double, since a wrong memory costs more than a right one saves
_MOST_FROM_RECALLS = 0.3  # of the way from the rating to 1
_RECALLS_FOR_HALF = 5
_REGULAR_DAYS = 5
_PRAISE_IN_RANKING = 0.3  # praise breaks near-ties; it must not lift a memory over ones that fit the query better
_USE_IN_RANKING: dict[Use, float] = {"idle": -0.05, "occasional": 0.0, "regular": 0.05}


def score(memory: Memory, now: datetime) -> float:
    """Its fresh score, worn down by disuse."""
    return float(fresh_score(memory) * 0.5 ** (idle_days(memory, now) / HALF_LIFE))


def fresh_score(memory: Memory) -> float:
    """Its rating, raised by recalls. Recalls add nothing once it is reported wrong."""
    rated = rating(memory)
    trust = max(0.0, 1 - memory.harmed / (1 + memory.helped))
    return rated + (1 - rated) * trust * _MOST_FROM_RECALLS * memory.recalls / (memory.recalls + _RECALLS_FOR_HALF)


def rating(memory: Memory) -> float:
    """The share of its feedback that was good, starting from an even one."""
    return (1 + memory.helped) / (2 + memory.helped + _HARM * memory.harmed)


def idle_days(memory: Memory, now: datetime) -> int:
    """The days on which its identity recalled other things since it was last used, or since the date that it names.

    Pinned memories, standing instructions and open tasks are never idle.
    """
    if memory.pinned or memory.statement.type in ("instruction", "task"):
        return 0
    return memory.activity.days_between(max(memory.used_at, memory.since), now)


def fewest_idle_days(forget_below: float) -> int:
    """A memory with no feedback has neither faded nor become idle in fewer."""
    to_fade = HALF_LIFE * math.log2(STARTING_SCORE / forget_below) if forget_below else HALF_LIFE
    return max(1, int(min(to_fade, HALF_LIFE)))


def assess_use(memory: Memory, now: datetime) -> Use:
    if idle_days(memory, now) >= HALF_LIFE:
        return "idle"
    return "regular" if memory.days_used >= _REGULAR_DAYS else "occasional"


def ranking_weight(memory: Memory) -> float:
    """From -1 to 1. Use counts as last assessed, so feedback and the daily review change it, never a recall."""
    lead = 2 * (rating(memory) - STARTING_SCORE)
    return max(-1.0, min(lead, _PRAISE_IN_RANKING * lead) + _USE_IN_RANKING[memory.use])
