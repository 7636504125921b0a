"""What is asked of the index, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from daicho.projections.search.corpus.entry import Entry
from daicho.text.languages import ENGLISH, Languages


@dataclass(frozen=True, slots=True)
class Query:
    """A search. A filter that is None lets everything through; with no text, `attributes` selects."""

    text: str
    now: datetime
    limit: int = 10
    min_relevance: float = 0.0
    domains: frozenset[str] | None = None
    as_of: datetime | None = None
    ended: bool = False  # also what has been superseded or closed, or has expired; never what was forgotten
    attributes: Mapping[str, JsonValue] | None = None  # an entry must have them all
    types: frozenset[str] | None = None
    kinds: frozenset[str] | None = None
    session_id: str | None = None
    since: datetime | None = None  # with `until`, bounds an entry's `at`
    until: datetime | None = None
    vector: NDArray[np.float32] | None = None
    hyde: NDArray[np.float32] | None = None  # the vector of an imagined answer
    any_question: NDArray[np.float32] | None = None  # what `vector` owes to being a question at all
    languages: Languages = ENGLISH  # those that the embedder knows

    @property
    def moment(self) -> datetime:
        """The time that the search is about."""
        return self.as_of or self.now


@dataclass(frozen=True, slots=True)
class Match:
    """An entry's best passage, the channels that found it, and the parts that add up to its score."""

    entry: Entry
    passage: str
    score: float
    channels: tuple[str, ...]
    parts: dict[str, float]
    relevance: float = 1.0  # from 0 to 1, whatever else was found
    weak: bool = False  # nothing but a slight likeness found it
    later: tuple[str, ...] = ()  # the ids of later matches that may change it, and so belong above it
    outdated_by: str | None = None  # the one of those that appears to
    replies_to: str | None = None  # for a short reply, the speaker and the end of the turn that it answers
