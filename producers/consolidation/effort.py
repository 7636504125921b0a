"""How hard consolidation tries."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True, slots=True)
class Effort:
    unused_for: timedelta
    """How long a memory must have lain unused before it is summed up."""
    smallest_group: int
    most_summaries: int
    """In one run, and so the most calls to the LLM."""
    merges_openings: bool
    """Whether an unused memory is merged into a longer one that begins with the same sentences."""


USUAL = Effort(timedelta(days=30), smallest_group=3, most_summaries=5, merges_openings=False)
STRONG = Effort(timedelta(days=14), smallest_group=2, most_summaries=20, merges_openings=True)
"""For an identity whose unused share is over the limit."""
