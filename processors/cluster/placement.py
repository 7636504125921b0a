"""Says which node holds which partition, for the node list, the status and the metrics."""

from contextlib import suppress

from daicho.errors import Unavailable
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.registration import Entry
from daicho.processors.projector.generations import Generations
from daicho.schemas.wire.cluster import ClusterNode, HeldPartition, PartitionState


class Placement:
    def __init__(self, member: Member, generations: Generations) -> None:
        self._registration, self._peers = member.registration, member.peers
        self._partitions = member.holders.partitions
        self._generations = generations
        self._of_every_node = member.holders.of_nodes("placement", self.own)

    @property
    def replica_set(self) -> str | None:
        return self._registration.entry.replica_set

    def own(self) -> list[HeldPartition]:
        """The partitions that this node has, or is about to load."""
        entry, lags = self._registration.entry, {}
        partitions = [each for each in self._partitions if entry.has_files_of(each) or each in entry.assigned]
        with suppress(Unavailable):
            lags = {each: self._generations.lag(each) for each in partitions}
        return [
            HeldPartition(partition=each, node_id=self._peers.node_id, state=_state(entry, each), lag=lags.get(each))
            for each in partitions
        ]

    def described(self, nodes: list[ClusterNode]) -> list[ClusterNode]:
        """The nodes with what each says of itself or, if it does not answer, with what its entry says."""
        self._peers.read()
        entries, answers = self._peers.entries, self._of_every_node()
        for node in nodes:
            if (entry := entries.get(node.id)) is None:
                continue
            node.replica_set, node.url = entry.replica_set, entry.url
            if node.id in answers:
                node.state, node.partitions = "leaving" if entry.leaving else "running", answers[node.id]
                continue
            node.state = "unreachable" if entry.running else "stopped"
            stored = [] if node.retired_at else filter(entry.has_files_of, self._partitions)
            node.partitions = [HeldPartition(partition=p, node_id=node.id, state="stored", lag=None) for p in stored]
        return nodes

    def refresh(self) -> None:
        if self.replica_set:
            with suppress(Unavailable):
                self._peers.read()

    def of_partition(self, partition: int, node_id: str | None, lag: int | None) -> HeldPartition:
        """`node_id` is the node that has just answered for it, if any has."""
        entries = self._peers.answering() | {self._peers.node_id: self._registration.entry}
        if node_id is None:
            waiting = (id for id, entry in entries.items() if _state(entry, partition) == "loading")
            node_id = next(waiting, None)
        state = _state(entries[node_id], partition) if node_id in entries else "serving" if node_id else "unserved"
        return HeldPartition(partition=partition, node_id=node_id, state=state, lag=lag)

    def unserved(self) -> set[int]:
        entries = [self._registration.entry, *self._peers.answering().values()]
        return set(self._partitions).difference(*(entry.serving for entry in entries))

    def is_moving(self) -> bool:
        """Whether partitions are on their way from one node of this set to another."""
        return bool(self.replica_set) and any(
            not entry.in_group or entry.embedding or not entry.assigned == entry.serving == entry.files
            for entry in self._peers.answering().values()
            if entry.replica_set == self.replica_set
        )


def _state(entry: Entry, partition: int) -> PartitionState:
    if partition not in entry.serving:
        return "loading" if partition in entry.assigned else "stored"
    if partition not in entry.assigned:
        return "leaving"
    return "embedding" if partition in entry.embedding else "serving"
