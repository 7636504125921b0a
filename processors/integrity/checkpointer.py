"""Signs for what the ledger holds: checkpoints of its chains, and the journal of erasures and revocations."""

import heapq
import logging
import threading
from collections.abc import Mapping, Sequence

from daicho.errors import DaichoError, Unavailable
from daicho.ledger.backup.journal import add_to_journal, entries_of
from daicho.ledger.checkpoints import Checkpoints
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.feed import Feed
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ErasureRequested, OperatorActed
from daicho.schemas.wire.signed import Checkpoint, JournalEntry
from daicho.settings.all import Settings

logger = logging.getLogger(__name__)

_JOURNALLED = (ErasureRequested, OperatorActed)
_IDLE = 600.0
_IDLE_IN_A_SET = 5.0  # Nothing tells a node of an erasure in a partition that it does not hold.


class Checkpointer:
    def __init__(
        self,
        read_models: ReadModels,
        generations: Generations,
        holders: Holders,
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
        self._partitions = holders.partitions
        self._cursors_of_holders = holders.of_all("cursors", self._cursors)
        self._entries_of_holder = holders.of_partition("journal", self._entries)
        if settings.journal:
            idle = _IDLE_IN_A_SET if settings.replica_set else _IDLE
            self.workers.append(Worker.every(idle, "journal", self.keep_journal, feed.signal(*_JOURNALLED)))

    def checkpoint(self) -> Checkpoint:
        """Vouch for all that the ledger holds now."""
        parts = self._cursors_of_holders(self._read_models.ends())
        return self._checkpoints.portable(self._sign({p: cursor for part in parts for p, cursor in part.items()}))

    def sign_folded(self) -> None:
        """Vouch for what this node has folded so far. Raises Damaged if the ledger no longer leads there."""
        with self._read_models.live() as generation:
            self._sign(generation.cursors)

    def journal(self) -> list[JournalEntry]:
        ends = self._read_models.ends()
        return _by_time([self._entries_of_holder(partition, 0, end)[0] for partition, end in ends.items()])

    def keep_journal(self) -> None:
        """Bring the file that the settings name up to date. A partition that no node serves holds up no other."""
        if not (path := self._settings.journal):
            return
        with self._journalling:
            covered, parts, failure = self._journalled.copy() if path.exists() else {}, [], None
            for partition in self._partitions:
                try:
                    entries, covered[partition] = self._entries_of_holder(partition, covered.get(partition, 0), 0)
                    parts.append(entries)
                except Unavailable as outage:
                    failure = outage
            try:
                add_to_journal(path, _by_time(parts))
            except OSError as error:
                raise Unavailable(f"can't write the journal {path}: {error.strerror}") from None
            self._journalled = covered
        if failure:
            raise failure

    def close(self) -> None:
        """A broker may be what has failed, so a stop does not wait to read one again."""
        live = self._generations.live
        if live is None or live.generation.failure or not self._has_waited:
            return
        try:
            if not self._settings.kafka:
                self._sign(live.generation.cursors)
            if not self._settings.replica_set:  # where the other nodes may be stopping too
                self.keep_journal()
        except DaichoError as failure:
            logger.warning("the last records were not signed for: %s", failure)

    def _step(self) -> float:
        if self._has_waited:
            self.sign_folded()
        self._has_waited = True
        return self._settings.checkpoint_seconds

    def _sign(self, cursors: Mapping[int, Cursor]) -> Checkpoint:
        """A partition with no cursor stays as the last checkpoint has it."""
        folded = [cursors.get(partition, Cursor()) for partition in self._partitions]
        return self._checkpoints.take(folded, self._read_models.clock())

    def _cursors(self, partitions: Sequence[int], ends: dict[int, int]) -> dict[int, Cursor]:
        with self._read_models.live() as generation:
            generation.wait_for(ends, self._settings.ledger_timeout)
            return {partition: cursor for partition, cursor in generation.cursors.items() if partition in partitions}

    def _entries(self, partition: int, start: int, least_end: int) -> tuple[list[JournalEntry], int]:
        """A partition's entries from an offset on, and how far they reach."""
        selection = Selection([kind.__name__ for kind in _JOURNALLED], start=start, payloads=False)
        with self._read_models.live() as generation:
            generation.wait_for({partition: least_end}, self._settings.ledger_timeout)
            folded = generation.offsets().get(partition, 0)
            facts = generation.history.of_partition(partition, selection) if folded > start else ()
            ledger_id, signer = self._checkpoints.ledger_id, self._checkpoints.signer
            found = (entries_of(ledger_id, f.subject, f.epoch, f.command_id, f.at, f.events) for f in facts)
            return [signer.sign(entry) for entries in found for entry in entries], max(start, folded)


def _by_time(parts: Sequence[list[JournalEntry]]) -> list[JournalEntry]:
    return list(heapq.merge(*parts, key=lambda entry: entry.at))
