"""Gives new shards the vectors that older ones made with the same model, in place of computing them again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress

import numpy as np
from numpy.typing import NDArray

from daicho.errors import Damaged
from daicho.projections.store.shard import Shard
from daicho.projections.store.vectors import Vectors

_VECTORS_PER_APPEND = 2048


def adopt(donated: Iterable[Vectors], using: Callable[[str], AbstractContextManager[Shard]]) -> None:
    """Take those that a subject's shard has a job for. Nothing else may be making or copying its vectors meanwhile."""
    wanted: dict[Shard, NDArray[np.int64]] = {}
    taken: defaultdict[Shard, list[NDArray[np.int64]]] = defaultdict(list)
    with ExitStack() as pins:
        with suppress(Damaged):  # what can't be read is embedded again
            for vectors in donated:
                owners: defaultdict[Shard, list[str]] = defaultdict(list)
                for subject in vectors.subject.unique().to_pylist():
                    with using(subject) as shard:
                        if shard not in wanted:
                            wanted[shard] = _awaited(pins.enter_context(using(subject)))
                        owners[shard].append(subject)
                for shard, subjects in owners.items():
                    theirs, offsets = vectors.belonging_to(subjects), wanted[shard]
                    theirs = theirs.where(offsets[offsets.searchsorted(theirs.log_offset)] == theirs.log_offset)
                    shard.vectors.add(theirs)
                    taken[shard].append(theirs.log_offset)
                    if shard.vectors.unflushed >= _VECTORS_PER_APPEND:
                        shard.vectors.flush()
        for shard, parts in taken.items():
            shard.close_embedded(np.unique(np.concatenate(parts)))


def _awaited(shard: Shard) -> NDArray[np.int64]:
    """The offsets of its jobs in order, and after them one that no record has."""
    shard.commit()
    last = [np.iinfo(np.int64).max]
    if not shard.file.exists:
        return np.array(last)
    jobs = shard.file.table("SELECT log_offset FROM jobs WHERE task = 'embed'")[0].to_numpy()
    return np.concatenate([np.sort(jobs), last])
