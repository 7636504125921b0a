"""What one language's rules make of one sentence."""

from dataclasses import dataclass

from daicho.producers.extraction.candidates import CandidateType
from daicho.text.periods import Lean


@dataclass(frozen=True, slots=True)
class Reading:
    """`topic` is set only where a newer statement replaces an older one by the same speaker."""

    text: str
    type: CandidateType
    topic: str | None = None
    lean: Lean = "nearest"
    needs_date: bool = False
    requested: bool = False  # the speaker asked, so with no date it is still a fact
