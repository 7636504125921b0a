"""Reads the vectors of format 1's read models. The rest of those is folded again from the ledger."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from daicho.errors import Damaged
from daicho.projections.store.files.bloom import key_hash
from daicho.projections.store.files.vector_store import connect
from daicho.projections.store.generation import Generation
from daicho.projections.store.vectors import Vectors

_COLUMNS = ("subject", "item_id", "revision", "checksum", "passage", "passages")
_BATCH = 4096


def vectors_of_format_1(folder: Path, generation: Generation) -> Iterator[Vectors]:
    """The intact vectors in an old generation's folder that a new one has jobs for.

    They were in one table for all identities, under the id of each payload's key.
    """
    if not any(folder.glob("vectors/vectors.lance/_versions/*.manifest")):
        return
    jobs = generation.query("SELECT subject, name, log_offset FROM jobs WHERE task = 'embed'")
    known = np.fromiter(((key_hash(subject, name), offset) for subject, name, offset in jobs), "u8,i8")
    known.sort()
    names, offsets = known["f0"].copy(), known["f1"]
    for items in _whole_items(folder) if len(known) else ():
        hashes = np.array([key_hash(subject, revision) for subject, revision, _ in items], np.uint64)
        at = names.searchsorted(hashes).clip(max=len(names) - 1)
        if wanted := np.flatnonzero(names[at] == hashes).tolist():
            yield Vectors.of([(items[n][0], offsets[at[n]], items[n][2]) for n in wanted])


def _whole_items(folder: Path) -> Iterator[list[tuple[str, str, NDArray[np.float32]]]]:
    partial: dict[str, dict[int, NDArray[np.float32]]] = {}
    try:
        for batch in connect(folder / "vectors").open_table("vectors").search().limit(None).to_batches(_BATCH):
            items = []
            vectors = batch["vector"].flatten().to_numpy().reshape(batch.num_rows, -1) if batch.num_rows else []
            rows = zip(*(batch[name].to_pylist() for name in _COLUMNS), vectors, strict=True)
            for subject, item_id, revision, checksum, passage, passages, vector in rows:
                found = partial.setdefault(revision, {})
                found[passage] = vector
                if len(found) == passages:
                    matrix = np.array([each for _, each in sorted(partial.pop(revision).items())])
                    if zlib.crc32(matrix.tobytes(), zlib.crc32(f"{subject}/{item_id}/{revision}".encode())) == checksum:
                        items.append((subject, revision, matrix))
            yield items
    except Exception as error:  # LanceDB's failures have no base class
        raise Damaged(f"the old vectors can't be read ({type(error).__name__})") from error
