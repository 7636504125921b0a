"""Signs for what the ledger holds: checkpoints of its chains, and the journal of erasures and revocations."""

import heapq
import logging
import threading
from collections.abc import Iterator, Mapping

from daicho.errors import DaichoError, Unavailable
from daicho.ledger.backup.journal import add_to_journal, entries_of
from daicho.ledger.checkpoints import Checkpoints
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.feed import Feed
from daicho.projections.store.generation import Generation, ends_of
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ErasureRequested, OperatorActed
from daicho.schemas.wire.signed import Checkpoint, JournalEntry
from daicho.settings.all import Settings

logger = logging.getLogger(__name__)

_JOURNALLED = (ErasureRequested, OperatorActed)
_IDLE = 600.0


class Checkpointer:
    def __init__(
        self,
        read_models: ReadModels,
        generations: Generations,
        checkpoints: Checkpoints,
        feed: Feed,
        settings: Settings,
    ) -> None:
        self.workers = [Worker("checkpoints", self._step)]
        self._read_models = read_models
        self._generations = generations
        self._checkpoints = checkpoints
        self._settings = settings
        self._has_waited = False
        self._journalled = dict[int, int]()
        """How far in each partition the journal file is known to cover."""
        self._journalling = threading.Lock()
        if settings.journal:
            self.workers.append(Worker.every(_IDLE, "journal", self.keep_journal, feed.signal(*_JOURNALLED)))

    def checkpoint(self) -> Checkpoint:
        """Vouch for all that the ledger holds now."""
        with self._read_models.live() as generation:
            generation.wait_for(ends_of(self._read_models.log), self._settings.ledger_timeout)
            return self._checkpoints.portable(self._sign(generation))

    def sign_folded(self) -> None:
        """Vouch for what has been folded so far. Raises Damaged if the ledger no longer leads there."""
        with self._read_models.live() as generation:
            self._sign(generation)

    def journal(self) -> list[JournalEntry]:
        with self._read_models.live() as generation:
            generation.wait_for(ends_of(self._read_models.log), self._settings.ledger_timeout)
            return list(self._entries(generation, {}))

    def keep_journal(self) -> None:
        """Bring the file that the settings name up to date."""
        if not (path := self._settings.journal):
            return
        with self._journalling, self._read_models.live() as generation:
            folded = generation.offsets()
            try:
                covered = self._journalled if path.exists() else {}
                add_to_journal(path, self._entries(generation, covered))
            except OSError as error:
                raise Unavailable(f"can't write the journal {path}: {error.strerror}") from None
            self._journalled = folded

    def close(self) -> None:
        """A broker may be what has failed, so a stop does not wait to read one again."""
        live = self._generations.live
        if live is None or live.generation.failure or not self._has_waited:
            return
        try:
            if not self._settings.kafka:
                self._sign(live.generation)
            self.keep_journal()
        except DaichoError as failure:
            logger.warning("the last records were not signed for: %s", failure)

    def _step(self) -> float:
        if self._has_waited:
            self.sign_folded()
        self._has_waited = True
        return self._settings.checkpoint_seconds

    def _sign(self, generation: Generation) -> Checkpoint:
        cursors = generation.cursors
        folded = [cursors.get(partition, Cursor()) for partition in range(self._read_models.log.partitions)]
        return self._checkpoints.take(folded, self._read_models.clock())

    def _entries(self, generation: Generation, starts: Mapping[int, int]) -> Iterator[JournalEntry]:
        types = [kind.__name__ for kind in _JOURNALLED]
        partitions = (
            generation.history.of_partition(partition, Selection(types, start=starts.get(partition, 0), payloads=False))
            for partition, end in sorted(generation.offsets().items())
            if end > starts.get(partition, 0)
        )
        for fact in heapq.merge(*partitions, key=lambda fact: fact.at):
            envelope = (fact.subject, fact.epoch, fact.command_id, fact.at)
            for entry in entries_of(self._checkpoints.ledger_id, *envelope, fact.events):
                yield self._checkpoints.signer.sign(entry)
