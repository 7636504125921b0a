"""What each part of a score is worth at its best. docs/benchmarks.md says what each adds."""

import math

WEIGHTS = {
    "keyword": (0.45, 1.0),
    "neighbour": (0.15, 0.9),
    "all_terms": (0.8, 0.8),
    "phrase": (0.35, 0.6),
    "session": (0.0, 0.7),
    "vector": (1.15, 1.05),
    "contrast": (1.55, 1.0),
    "neighbour_vector": (0.9, 1.15),
    "related": (1.95, 1.2),
    "speaker": (1.25, 1.2),
    "user": (0.4, 0.75),
    "date": (1.7, 1.8),
    "answer_type": (0.3, 0.5),
    "substance": (1.7, 1.05),
    "statement": (0.8, 0.3),
    "specifics": (0.0, 0.45),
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


def weights_for(rows: int, by_meaning: bool) -> dict[str, float]:
    """The weights for a search of so many rows. Words lead, too, unless the rows can be compared `by_meaning`."""
    many = min(math.log(max(rows / _FEW, 1), _MANY / _FEW), 1) if by_meaning else 1
    return {name: among_few + many * (among_many - among_few) for name, (among_few, among_many) in WEIGHTS.items()}
