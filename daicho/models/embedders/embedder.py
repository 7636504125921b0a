"""What an embedder is."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from daicho.errors import Unavailable
from daicho.text.languages import ENGLISH, EVERY_LANGUAGE, Languages

_ENGLISH_VOCABULARY = 60_000  # English models have 30,000 to 50,000 tokens, multilingual ones 100,000 or more


class Embedder(Protocol):
    """Turns text into unit vectors. Both methods may be called from several threads, and fail with a DaichoError."""

    name: str
    dimensions: int
    languages: Languages

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row for each stored text."""

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """The vector of a query, which does not queue behind `embed`."""


@runtime_checkable
class Yielding(Protocol):
    """An embedder that uses this machine's cores, and can spare one."""

    def give_way(self) -> None:
        """Leave a core free for a moment, because requests are being served."""


@runtime_checkable
class Saving(Protocol):
    """An embedder that can keep a vector until the indexer comes for it."""

    def embed_early(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """As `embed`, for texts that may be about to be stored. The next `embed` of each costs nothing."""


@runtime_checkable
class Remote(Protocol):
    """An embedder behind an endpoint. `problem` is why its last call failed, if it did."""

    problem: str | None


@runtime_checkable
class Calibrated(Protocol):
    """An embedder that knows what its questions' vectors have in common."""

    def any_question(self, like: str) -> NDArray[np.float32]:
        """The mean vector of questions about nothing in particular, in the language of this one."""


def languages_of(vocabulary_size: int) -> Languages:
    """The languages that a local model knows, judged by the size of its vocabulary."""
    return ENGLISH if vocabulary_size < _ENGLISH_VOCABULARY else EVERY_LANGUAGE


def unit_rows(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """The rows scaled to length one."""
    if not np.isfinite(matrix).all():
        raise Unavailable("The embedder returned a vector that is not finite.")
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return np.asarray(matrix / np.maximum(lengths, 1e-12), dtype=np.float32)
