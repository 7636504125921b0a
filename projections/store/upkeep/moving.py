"""Gives a generation one more partition, or takes one away, while it goes on serving the rest."""

from daicho.errors import Unavailable
from daicho.ledger.log.scan import Progress, scan
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.generation import Generation
from daicho.projections.store.upkeep.rewriting import Rewriter

_NEAR = 2000  # records from the end, which the projector can fold without keeping a write waiting
_MOST_STAGED = 16 << 20


class Mover:
    """A partition is read beside the projector and not by it, or every write would wait behind that backlog."""

    def __init__(self, generation: Generation, rewriter: Rewriter) -> None:
        self.loaded: dict[int, int] = {}
        """How far the partition that is being taken has been read."""
        self._generation = generation
        self._catalogue = generation.catalogue
        self._rewriter = rewriter

    def take(self, partition: int, progress: Progress) -> None:
        """After a failure, which `progress` may raise, the next `take` or `give_up` deletes what had been read."""
        generation, cursor = self._generation, Cursor()
        self._catalogue.discard(partition)
        try:
            self._catalogue.loading = partition
            while (end := self._end(partition)) > cursor.next_offset + (_NEAR if cursor.next_offset else 0):
                cursor = self._load(partition, cursor, end, progress)
            with self._rewriter.lock, generation.at_rest():
                if partition in self._catalogue.followed:
                    cursor = self._load(partition, cursor, self._end(partition), None)
                generation.hold(partition, cursor)
        finally:
            self._catalogue.loading, self.loaded = None, {}
        generation.commit()

    def give_up(self, partition: int) -> None:
        """Leave no file with its rows."""
        generation = self._generation
        with self._rewriter.lock:
            with generation.at_rest():
                generation.release(partition)
            sources = generation.sources
            sources.vault.drop_subjects(lambda subject: sources.log.partition_of(subject) == partition)
            generation.commit()
            self._catalogue.discard(partition)
            self._rewriter.remove_replaced()
            generation.surroundings.database.clear_scratch()

    def _end(self, partition: int) -> int:
        """The projector already follows the partition of the system subject, and must not be overtaken there."""
        if partition in self._catalogue.followed:
            return self._generation.offsets().get(partition, 0)
        return self._generation.sources.log.end(partition)

    def _load(self, partition: int, cursor: Cursor, end: int, progress: Progress | None) -> Cursor:
        """With no `progress` the generation is at rest, so nothing can be committed."""
        generation = self._generation
        for entries in scan(generation.sources.log, partition, cursor.next_offset, end):
            if generation.failure:
                raise Unavailable(f"partition {partition} was not read to its end: {generation.failure}")
            cursor = generation.load(entries, cursor)
            self.loaded = {partition: cursor.next_offset}
            if progress:
                progress(cursor.next_offset, end)
                if generation.staged_bytes > _MOST_STAGED:
                    generation.commit()
        return cursor
