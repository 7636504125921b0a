"""Which nodes keep read models of the ledger. An erasure completes when those with its partition have purged."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from daicho.auth.callers import Caller, processor
from daicho.errors import Conflict, NotFound
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.processors.cluster.placement import Placement
from daicho.processors.cluster.registration import awaited, note_retired
from daicho.producers.writer.writer import Writer
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.codec import encode_record
from daicho.schemas.events import NodeJoined, NodeRetired
from daicho.schemas.ids import new_id
from daicho.schemas.record import SYSTEM_SUBJECT, Record
from daicho.schemas.wire.cluster import ClusterNode, ClusterNodes

logger = logging.getLogger(__name__)

_ACTOR = "node"


class Nodes:
    def __init__(
        self,
        own_id: str,
        log: Log,
        writer: Writer,
        read_models: ReadModels,
        keys: KeyStore,
        holders: Holders,
        placement: Placement | None,
    ) -> None:
        self._own_id = own_id
        self._log = log
        self._writer = writer
        self._read_models = read_models
        self._keys = keys
        self._placement = placement
        self._awaited_by_holders = holders.of_all("awaited", self._awaited, or_skip=True)

    def announce(self) -> None:
        """Join before the first replay, when there is no writer yet: it puts text on disk from its first moment."""
        joined, now = NodeJoined(node_id=self._own_id), self._read_models.clock()
        record = Record(
            subject=SYSTEM_SUBJECT, epoch=0, command_id=new_id("cmd"), actor=_ACTOR, at=now, events=(joined,)
        )
        self._log.append([(SYSTEM_SUBJECT, encode_record(record))])

    def join(self, id: str | None = None) -> None:
        """A node that runs has files, whatever an operator has declared."""
        if (id := id or self._own_id) not in self.members():
            logger.info("joining the cluster as %s", id)
            self._writer.record(processor(_ACTOR, SYSTEM_SUBJECT), NodeJoined(node_id=id))

    def members(self) -> frozenset[str]:
        return frozenset(self._read_models.summary(SYSTEM_SUBJECT).nodes)

    def list(self, caller: Caller) -> ClusterNodes:
        caller.require("operator")
        joined: dict[str, datetime] = {}
        retired: dict[str, datetime] = {}
        with self._read_models.current(SYSTEM_SUBJECT) as generation:
            for fact in generation.history.of(SYSTEM_SUBJECT, Selection(["NodeJoined", "NodeRetired"])):
                match fact.events[0]:
                    case NodeJoined(node_id=id):
                        joined.setdefault(id, fact.at)
                        retired.pop(id, None)
                    case NodeRetired(node_id=id):
                        retired.setdefault(id, fact.at)
        waiting = sum(map(Counter, self._awaited_by_holders(frozenset(joined.keys() - retired.keys()))), Counter[str]())
        nodes = [
            ClusterNode(
                id=id,
                joined_at=at,
                retired_at=retired.get(id),
                pending_erasures=waiting[id],
                answering=id == self._own_id,
            )
            for id, at in joined.items()
        ]
        return ClusterNodes(nodes=self._placement.described(nodes) if self._placement else nodes)

    def retire(self, caller: Caller, id: str) -> ClusterNode:
        caller.require("operator")
        if id == self._own_id:
            raise Conflict("this node is running: stop it, delete its data directory, and ask another node")
        if id in self.members():
            self._writer.record(processor(caller.actor, SYSTEM_SUBJECT), NodeRetired(node_id=id))
            note_retired(self._keys, id)
        for node in self.list(caller).nodes:
            if node.id == id:
                return node
        raise NotFound("no node with this id has joined the ledger")

    def _awaited(self, partitions: Sequence[int], members: frozenset[str]) -> dict[str, int]:
        """How many erasures of these partitions wait for each node."""
        with self._read_models.live() as generation:
            jobs = generation.all_jobs("erase")
        waiting: Counter[str] = Counter()
        with_files = awaited(self._keys, members)
        for job in jobs:
            if (partition := self._read_models.partition_of(job.subject)) in partitions:
                with self._read_models.reading(job.subject) as working_set:
                    waiting.update(with_files(partition).difference(working_set.state.erasures[job.name].purged_by))
        return waiting
