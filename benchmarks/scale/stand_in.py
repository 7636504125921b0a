"""`python -m benchmarks.scale.stand_in` is `daicho serve` with an embedder that costs next to nothing."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from daicho.models.embedders.embedder import unit_rows
from daicho.runtime.server import serve_until_stopped
from daicho.settings.all import load_settings
from daicho.text.languages import ENGLISH

_BUCKETS = 16_384


class WordSums:
    """A text's vector is the sum of a fixed random vector for each word. It is as long as the default model's."""

    name = "stand-in"
    dimensions = 384
    languages = ENGLISH

    def __init__(self) -> None:
        self._words = np.random.default_rng(0).standard_normal((_BUCKETS, self.dimensions), np.float32)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return unit_rows(np.stack([self._sum(text) for text in texts]))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self.embed([text])[0]
        return vector

    def _sum(self, text: str) -> NDArray[np.float32]:
        buckets = [zlib.crc32(word.encode()) % _BUCKETS for word in text.lower().rstrip(".").split()]
        total: NDArray[np.float32] = self._words[buckets].sum(axis=0)
        return total


if __name__ == "__main__":
    serve_until_stopped(load_settings(), lambda settings: WordSums())
