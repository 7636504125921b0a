"""Keeps a node of a replica set holding the partitions that its consumer group gives it.

A node says that it has files of a partition before it makes any, and until it has deleted them, so no erasure can
overlook it. It gives a partition up only when the new holder serves it in full, so a move fails no request.
"""

import logging
import threading
import time
from contextlib import suppress

from daicho.errors import DaichoError, Misconfigured, Unavailable
from daicho.ledger.log.kafka.assignment import Assignment
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.registration import Entry
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.settings.kafka import KafkaSettings

logger = logging.getLogger(__name__)

_TICK = 0.2
_IDLE = 1.0
_PATIENCE_WITH_REQUESTS = 600.0
_PATIENCE_AT_START = 5.0
_SESSIONS_TO_REBALANCE = 3


class _Unwanted(Exception):
    """The partition that is being loaded has been given to another node."""


class Share:
    def __init__(self, member: Member, generations: Generations, settings: KafkaSettings) -> None:
        self._taker = Worker("taking-partitions", self._take_one)
        self._giver = Worker("giving-partitions", self._give)
        self.workers = [Worker("replica-set", self._take_part), self._taker, self._giver]
        self.is_leaving = False
        self._has_been_ready = False
        self._registration, self._served, self._peers = member.registration, member.served, member.peers
        self._holders = member.holders
        self._generations = generations
        self._settings = settings
        self._assignment: Assignment | None = None
        self._refusal: Misconfigured | None = None
        self._files = frozenset[int]()
        self._loading: int | None = None
        self._deleting: int | None = None
        self._loaded_through: dict[int, int] = {}
        """For each partition that lacks vectors, the offset before which it must have them."""
        self._passed_at: dict[int, float] = {}
        self._is_unsure = False
        self._choosing = threading.Lock()
        self._publishing = threading.Lock()

    @property
    def assigned(self) -> frozenset[int] | None:
        """None while this node is not a member of its group."""
        return assignment.partitions if (assignment := self._assignment) else None

    @property
    def unready(self) -> str | None:
        """Why a load balancer should send this node nothing. A partition that no node serves is no such reason."""
        if self.is_leaving:
            return "the node is handing its partitions over, and will stop"
        return None if self._has_been_ready else "the node is waiting for its replica set to serve every partition"

    def start(self) -> None:
        """Serve what is on disk, whoever it is assigned to now."""
        self._files = self._generations.stored
        for partition in self._generations.held:
            self._serve(partition)
        self._publish()

    def await_readiness(self) -> None:
        """Return once every partition is served or, if some other node is late, once this one serves its own."""
        began = time.monotonic()
        while self._registration.entry.url:
            served = {each for entry in self._peers.answering().values() for each in entry.serving}
            has_own = (assigned := self.assigned) is not None and assigned <= self._served.partitions
            if failure := self._refusal or self._generations.failure:
                raise failure
            if served.issuperset(self._holders.partitions) or (
                has_own and time.monotonic() - began > _PATIENCE_AT_START
            ):
                break
            time.sleep(0.05)
        self._has_been_ready = True

    def leave(self) -> None:
        """Leave the group, and serve until the rest of the set has taken over. The last node keeps its files."""
        self.is_leaving = True
        began, wanted_at = time.monotonic(), time.monotonic()
        patience = _SESSIONS_TO_REBALANCE * self._settings.kafka_session_seconds
        with suppress(DaichoError):
            self._publish()
            self._peers.read()
            if not self._registration.entry.url:
                return
            if self._files and self._heirs():
                logger.info(
                    "handing over %d partitions before stopping; a second signal stops at once", len(self._files)
                )
            while self._files and (heirs := self._heirs()) and not self._generations.failure:
                if any(self._files.intersection(entry.assigned) for entry in heirs.values()):
                    wanted_at = time.monotonic()
                if time.monotonic() >= min(began + self._settings.handover_seconds, wanted_at + patience):
                    logger.warning("stopping with the files of %d partitions, so erasures wait", len(self._files))
                    return
                time.sleep(_TICK)

    def close(self) -> None:
        """Call it after the workers have stopped."""
        if assignment := self._assignment:
            self._assignment = None
            assignment.close()

    def _take_part(self) -> float:
        before = self.assigned
        if failure := self._generations.failure:  # This node can serve nothing, so others should have its share.
            self._served.pass_on(self._served.partitions)
        if failure or self.is_leaving:
            self.close()
        elif self._registration.entry.url:  # No other node could reach one that a passing command has started.
            self._assignment = self._assignment or Assignment(self._settings, self._registration.node_id)
            try:
                self._assignment.poll(_TICK)
            except Misconfigured as refusal:
                self._refusal = refusal
                raise
        with suppress(Unavailable):  # The group must not lose this node because the key store is away.
            self._publish()
        if before != self.assigned:
            self._taker.wake()
            self._giver.wake()
        return 0 if self._assignment else _TICK

    def _take_one(self) -> float:
        """First the partitions that no node serves."""
        with self._choosing:
            due = (self.assigned or frozenset()) - self._served.partitions - {self._deleting}
            if not due or self._generations.failure:
                return _IDLE
            answering = self._peers.answering().values()
            partition = min(due, key=lambda each: (sum(each in entry.serving for entry in answering), each))
            self._loading = partition
            self._files |= {partition}

        def check_wanted(done: int, total: int) -> None:
            if partition not in (self.assigned or ()) or self._taker.stopping.is_set():
                raise _Unwanted

        try:
            with suppress(_Unwanted):
                self._publish()
                self._generations.take(partition, check_wanted)
                self._peers.read()  # Its old holder may be at work on it, and `looks_after` must know.
                self._serve(partition)
                logger.info("serving partition %d", partition)
        finally:
            self._loading = None
        self._publish()
        self._peers.read()
        return 0

    def _serve(self, partition: int) -> None:
        through = self._generations.folded(partition)
        self._served.add(partition, embedding=not self._generations.has_vectors(partition, through))
        self._loaded_through[partition] = through
        self._passed_at.pop(partition, None)

    def _give(self) -> float:
        if self._generations.failure or not self._registration.entry.url:
            return _IDLE
        for partition in self._served.embedding & self._loaded_through.keys():
            if self._generations.has_vectors(partition, self._loaded_through[partition]):
                self._served.note_embedded(partition)
        # Each node writes its entry before it asks the other, so two never give up a partition for each other.
        self._publish()
        if spare := self._served.partitions.difference(self._registration.entry.assigned):
            self._peers.read()
        inherited = {partition for partition in spare if self._has_heir(partition)}
        with self._publishing:
            passed = self._served.pass_on(inherited.difference(self._registration.entry.assigned))
        self._passed_at |= dict.fromkeys(passed, time.monotonic())
        self._publish()
        for partition in self._files - self._served.partitions:
            self._delete_if_unused(partition)
        return _TICK if inherited or self._passed_at else _IDLE / 2 if spare else _IDLE

    def _has_heir(self, partition: int) -> bool:
        has_nothing_better = self.is_leaving and partition in self._served.embedding
        return any(
            partition in {*entry.assigned} & {*entry.serving}
            and (has_nothing_better or partition not in entry.embedding)
            and self._holders.is_served_by(id, partition)
            for id, entry in self._heirs().items()
        )

    def _delete_if_unused(self, partition: int) -> None:
        is_overdue = time.monotonic() > self._passed_at.get(partition, 0) + _PATIENCE_WITH_REQUESTS
        with self._choosing:
            is_wanted = partition == self._loading or partition in self._served.partitions | (self.assigned or set())
            if is_wanted or (self._served.is_used(partition) and not is_overdue):
                return
            self._deleting = partition
        try:
            self._generations.give_up(partition)
            with self._choosing:
                self._files -= {partition}
        finally:
            self._deleting = None
        self._passed_at.pop(partition, None)
        self._publish()
        logger.info("deleted the files of partition %d, which another node has now", partition)

    def _heirs(self) -> dict[str, Entry]:
        """The other nodes of this set that answer, and are staying."""
        return {
            id: entry
            for id, entry in self._peers.answering().items()
            if id != self._peers.node_id and entry.replica_set == self._settings.replica_set and not entry.leaving
        }

    def _publish(self) -> None:
        with self._publishing:
            state = {
                "files": sorted(self._files),
                "in_group": self.assigned is not None,
                "assigned": sorted(self.assigned or ()),
                "serving": sorted(self._served.partitions),
                "embedding": sorted(self._served.embedding),
                "leaving": self.is_leaving,
            }
            if self._is_unsure or state != self._registration.entry.model_dump(include=set(state)):
                self._is_unsure = True  # A write that fails may still have been made.
                self._registration.update(**state)
                self._is_unsure = False
