"""The passages' vectors, in one matrix whose rows are the index's rows."""

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.rows import Mask, Scores


class Vectors:
    """Takes no memory until the first vector arrives, so an identity that relies on an ANN index pays nothing."""

    def __init__(self) -> None:
        self._matrix = np.zeros((0, 0), np.float32)
        self._present = np.zeros(0, np.bool_)

    def put(self, span: range, matrix: NDArray[np.float32]) -> None:
        if matrix.ndim != 2 or len(matrix) != len(span):
            raise ValueError(f"Expected {len(span)} vectors, one for each text to embed.")
        if span.stop > len(self._matrix):
            self._grow(span.stop + span.stop // 4 + 16, matrix.shape[1])
        self._matrix[span.start : span.stop] = matrix
        self._present[span.start : span.stop] = True

    def take(self, span: range) -> NDArray[np.float32] | None:
        """Removes an entry's vectors and returns them, if it has any."""
        rows = slice(span.start, span.stop)
        if not self._present[rows].any():
            return None
        matrix = self._matrix[rows].copy()
        self._matrix[rows] = 0
        self._present[rows] = False
        return matrix

    def of(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """These rows' vectors, with zeros where there is none."""
        found, held = np.zeros((len(rows), self._matrix.shape[1]), np.float32), rows < len(self._matrix)
        found[held] = self._matrix[rows[held]]
        return found

    def cosines(self, vector: NDArray[np.float32], size: int) -> tuple[Scores, Mask]:
        """Each row's cosine with the vector, and which rows have a vector at all."""
        cosines, present = np.zeros(size), np.zeros(size, np.bool_)
        if held := min(size, len(self._matrix)):
            # Not `@`: BLAS rounds a row by its position, which breaks ties, and its threads spin against the embedder.
            cosines[:held] = np.vecdot(self._matrix[:held], vector.astype(np.float32, copy=False))
            present[:held] = self._present[:held]
        return cosines, present

    def _grow(self, capacity: int, dimensions: int) -> None:
        matrix, present = np.zeros((capacity, dimensions), np.float32), np.zeros(capacity, np.bool_)
        if held := len(self._matrix):
            matrix[:held], present[:held] = self._matrix, self._present
        self._matrix, self._present = matrix, present
