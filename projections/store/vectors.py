"""Vectors on their way between the embedder, a shard's files and a search index."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Vectors(NamedTuple):
    """The vectors of whole items, as columns with a row for each passage. An item's rows are consecutive."""

    subject: pa.Array
    log_offset: NDArray[np.int64]
    passage: NDArray[np.int32]
    passages: NDArray[np.int32]
    matrix: NDArray[np.float32]

    @classmethod
    def of(cls, items: Sequence[tuple[str, int, NDArray[np.float32]]]) -> "Vectors":
        """From each item's subject, its record's offset, and its matrix."""
        subjects, offsets, matrices = zip(*items, strict=True)
        counts = np.array([len(matrix) for matrix in matrices], np.int32)
        owner = np.repeat(np.arange(len(items)), counts)
        passage = (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]).astype(np.int32)
        matrix = np.concatenate(matrices, dtype=np.float32)
        return cls(pa.array(subjects).take(owner), np.array(offsets, np.int64)[owner], passage, counts[owner], matrix)

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> "Vectors":
        subjects, *columns = zip(*parts, strict=True)
        return cls(pa.concat_arrays(subjects), *map(np.concatenate, columns))

    @property
    def rows(self) -> int:
        return len(self.log_offset)

    def where(self, mask: NDArray[np.bool_]) -> "Vectors":
        if mask.all():
            return self
        return Vectors._make([self.subject.filter(mask), *(column[mask] for column in self[1:])])

    def belonging_to(self, subjects: Iterable[str]) -> "Vectors":
        wanted, coded = set(subjects), self.subject.dictionary_encode()
        return self.where(
            np.array([each in wanted for each in coded.dictionary.to_pylist()], np.bool_)[coded.indices.to_numpy()]
        )

    def checksums(self) -> NDArray[np.int64]:
        sums = self.matrix.view(np.uint32).sum(axis=1, dtype=np.uint64)
        for column in (self.log_offset, self.passage, self.passages):
            sums = sums * _ODD + column.astype(np.uint64)
        return np.asarray(sums.view(np.int64))
