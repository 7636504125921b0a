"""What each part of a score is worth at its best. docs/benchmarks.md says what each adds."""

import math

WEIGHTS = {
    "keyword": (0.45, 1.55),
    "neighbour": (0.15, 0.85),
    "all_terms": (0.6, 0.7),
    "phrase": (0.25, 0.25),
    "session": (0.0, 0.9),
    "vector": (1.25, 1.2),
    "contrast": (1.7, 1.1),
    "neighbour_vector": (0.95, 1.0),
    "related": (2.5, 1.3),
    "spread": (0.0, 0.7),
    "speaker": (1.45, 1.4),
    "user": (0.75, 2.0),
    "date": (1.85, 2.0),
    "substance": (2.0, 1.0),
    "specifics": (0.3, 0.55),
    "instruction": (1.0, 1.0),
    "preference": (1.0, 1.0),
    "key": (2.0, 2.0),
    "hyde": (0.8, 0.7),
    "standing": (1.0, 1.0),
}
"""The weight among few rows, and among many.

Among few rows, all that share a word with the query are seen anyway, and the other places are best spent on what is
related. Among many, chance resemblances multiply, and a shared rare word is the best evidence.
"""

_FEW, _MANY = 120, 480
# With less evidence of a match in the sum, a turn's form must count for less too.
_BY_WORDS = {name: among_many for name, (_, among_many) in WEIGHTS.items()}
_BY_WORDS |= {"substance": 0.4, "specifics": 0.2, "phrase": 0.7, "neighbour": 1.0, "neighbour_vector": 0.7}


def weights_for(rows: int, by_meaning: bool) -> dict[str, float]:
    """The weights for a search of so many rows. Words lead, too, unless the rows can be compared `by_meaning`."""
    if not by_meaning:
        return _BY_WORDS
    many = min(math.log(max(rows / _FEW, 1), _MANY / _FEW), 1)
    return {name: among_few + many * (among_many - among_few) for name, (among_few, among_many) in WEIGHTS.items()}
