"""An embedder for tests that need one to fail or to differ, which the real one can't be made to do."""

import zlib

import numpy as np

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import unit_rows
from daicho.text.languages import ENGLISH


class HashingEmbedder:
    """Texts that share words are near. It fails on any batch with a text that holds one of the `refused` words."""

    name = "hashing"
    languages = ENGLISH

    def __init__(self, dimensions=32, refused=()):
        self.dimensions = dimensions
        self.refused = set(refused)

    def embed(self, texts):
        if any(word in text for text in texts for word in self.refused):
            raise Unavailable("the embedder refused a text")
        matrix = np.zeros((len(texts), self.dimensions), np.float32)
        for row, text in zip(matrix, texts, strict=True):
            for word in text.lower().split():
                row[zlib.crc32(word.encode()) % self.dimensions] += 1
        return unit_rows(matrix)

    def embed_query(self, text):
        return self.embed([text])[0]
