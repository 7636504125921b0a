"""What each part of a score is worth at its best. docs/benchmarks.md says what each adds."""

import math

WEIGHTS = {
    "keyword": (0.6, 1.1),
    "neighbour": (0.4, 1.25),
    "all_terms": (0.95, 0.8),
    "phrase": (0.5, 0.6),
    "session": (0.05, 0.35),
    "vector": (0.8, 0.9),
    "contrast": (1.35, 0.45),
    "neighbour_vector": (0.6, 0.7),
    "related_later": (0.9, 0.1),
    "related_words": (0.65, 0.0),
    "speaker": (1.0, 1.05),
    "user": (0.5, 0.9),
    "date": (1.6, 1.6),
    "answer_type": (0.35, 0.45),
    "first_person": (0.2, 0.35),
    "substance": (1.25, 0.3),
    "instruction": (1.0, 1.0),
    "preference": (1.0, 1.0),
    "key": (1.5, 1.5),
    "hyde": (0.6, 0.5),
    "standing": (1.0, 1.0),
}
"""The weight among few rows, and among many.

Among few rows, all that share a word with the query are seen anyway, and the other places are best spent on what is
related. Among many, chance resemblances multiply, and a shared rare word is the best evidence.
"""

_FEW, _MANY = 120, 480


def weights_for(rows: int) -> dict[str, float]:
    """The weights for a search of so many rows."""
    many = min(math.log(max(rows / _FEW, 1), _MANY / _FEW), 1)
    return {name: among_few + many * (among_many - among_few) for name, (among_few, among_many) in WEIGHTS.items()}
