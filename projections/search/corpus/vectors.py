"""The passages' vectors, in the order of the index's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores

Matrix = NDArray[np.float32]

_FEWEST_RESCORED = 3000
_SHARE_RESCORED = 0.01
_ENOUGH_TO_CENTRE = 4096
_CHUNK = 8192


class Vectors:
    """Up to `most_exact` rows are held as they are. More are quantised, which takes about a quarter of the memory."""

    def __init__(self, most_exact: int) -> None:
        self._most_exact = most_exact
        self._present = np.zeros(0, np.bool_)
        self._dimensions = 0
        self._store: _Exact | _Quantised | None = None
        self._last: tuple[Matrix, Matrix] | None = None

    @property
    def nbytes(self) -> int:
        arrays = vars(self._store).values() if self._store else ()
        return sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))

    def put(self, rows: RowNumbers, matrix: Matrix, size: int) -> None:
        """Gives these rows their vectors, in an index that has `size` rows."""
        if matrix.ndim != 2 or len(matrix) != len(rows):
            raise ValueError(f"Expected {len(rows)} vectors, one for each text to embed.")
        self._dimensions = matrix.shape[1]
        capacity = len(self._present) if size <= len(self._present) else size + size // 8 + 16
        self._present = _grown(self._present, capacity)
        store = self._store = self._store or _Exact(matrix.shape[1])
        if size > self._most_exact and isinstance(store, _Exact):
            self._store = _Quantised(matrix.shape[1])
            for held in np.array_split(np.flatnonzero(self._present), len(store.matrix) // _CHUNK + 1):
                self._store.put(held, store.matrix[held], capacity)
        self._store.put(rows, matrix, capacity)
        self._present[rows] = True
        self._last = None

    def of(self, rows: RowNumbers) -> Matrix:
        """These rows' vectors, with zeros where there is none."""
        held = rows < len(self._present)
        if self._store and held.all():
            return self._store.of(rows)
        found = np.zeros((len(rows), self._dimensions), np.float32)
        if self._store:
            found[held] = self._store.of(rows[held])
        return found

    def cosines(self, vector: Matrix, size: int, among: Mask | None = None) -> tuple[Scores, Mask]:
        """Each row's cosine with the vector, and which rows have a vector at all.

        Of quantised rows, the nearest `among` those given get their cosines, and the rest a rough estimate.
        With no `among`, the last scan serves again if it was for this very vector.
        """
        cosines, present = np.zeros(size), np.zeros(size, np.bool_)
        if self._store and (held := min(size, len(self._present))):
            present[:held] = self._present[:held]
            if among is not None or not (self._last and self._last[0] is vector and len(self._last[1]) == held):
                wanted = present[:held] if among is None else present[:held] & among[:held]
                self._last = vector, self._store.cosines(vector.astype(np.float32, copy=False), wanted)
            cosines[:held] = self._last[1]
        return cosines, present


class _Exact:
    def __init__(self, dimensions: int) -> None:
        self.matrix = np.zeros((0, dimensions), np.float32)

    def put(self, rows: RowNumbers, matrix: Matrix, capacity: int) -> None:
        self.matrix = _grown(self.matrix, capacity)
        self.matrix[rows] = matrix

    def of(self, rows: RowNumbers) -> Matrix:
        return self.matrix[rows]

    def cosines(self, vector: Matrix, wanted: Mask) -> Matrix:
        # Not `@`: BLAS rounds a row by its position, which breaks ties, and its threads spin against the embedder.
        return np.asarray(np.vecdot(self.matrix[: len(wanted)], vector))


class _Quantised:
    """A scan of sign bits estimates every cosine, and the best candidates are scored again from 8-bit codes.

    The signs are taken about the mean vector, since many models put all their vectors in one narrow cone.
    """

    def __init__(self, dimensions: int) -> None:
        self.codes = np.zeros((0, dimensions), np.int8)
        self.scale = np.zeros(0, np.float32)
        self.signs = np.zeros((0, -(-dimensions // 64)), np.uint64)
        self.radius = np.zeros(0, np.float32)  # the distance from the mean
        self.lean = np.zeros(0, np.float32)  # the product with the mean
        self.mean = np.zeros(dimensions, np.float32)
        self._count = self._centred_on = 0

    def put(self, rows: RowNumbers, matrix: Matrix, capacity: int) -> None:
        for name in ("codes", "scale", "signs", "radius", "lean"):
            setattr(self, name, _grown(getattr(self, name), capacity))
        scale = self.scale[rows] = np.maximum(np.abs(matrix).max(axis=1), 1e-9) / 127
        self.codes[rows] = np.rint(matrix / scale[:, None])
        self._count += len(rows)
        if self._centred_on < _ENOUGH_TO_CENTRE and self._count > 2 * self._centred_on:
            rows = np.flatnonzero(self.scale)
            matrix = self.of(rows)
            self.mean, self._centred_on = matrix.mean(axis=0), self._count
        centred = matrix - self.mean
        self.signs[rows] = self._packed(centred)
        self.radius[rows] = np.sqrt(np.vecdot(centred, centred))
        self.lean[rows] = np.vecdot(matrix, self.mean)

    def cosines(self, vector: Matrix, wanted: Mask) -> Matrix:
        size, centred = len(wanted), vector - self.mean
        signs, differing = self._packed(centred[None])[0], np.zeros(size, np.uint16)
        for start in range(0, size, _CHUNK):
            part = slice(start, min(start + _CHUNK, size))
            for column in np.bitwise_count(self.signs[part] ^ signs).T:
                differing[part] += column
        by_angle = (np.cos(np.linspace(0, np.pi, len(vector) + 1)) * np.linalg.norm(centred)).astype(np.float32)
        cosines: Matrix = by_angle[differing] * self.radius[:size] + self.lean[:size] + centred @ self.mean
        rows = np.flatnonzero(wanted)
        if len(rows) > (count := max(_FEWEST_RESCORED, int(_SHARE_RESCORED * len(rows)))):
            rows = rows[np.argpartition(cosines[rows], -count)[-count:]]
        cosines[rows] = np.vecdot(self.of(rows), vector)
        return cosines

    def of(self, rows: RowNumbers) -> Matrix:
        return np.asarray(self.codes[rows] * self.scale[rows, None])

    def _packed(self, centred: Matrix) -> NDArray[np.uint64]:
        packed = np.zeros((len(centred), 8 * self.signs.shape[1]), np.uint8)
        bits = np.packbits(centred > 0, axis=1)
        packed[:, : bits.shape[1]] = bits
        return packed.view(np.uint64)


def _grown(array: NDArray[Any], capacity: int) -> NDArray[Any]:
    if len(array) >= capacity:
        return array
    grown = np.zeros((capacity, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
