"""A node's place among the nodes of a Kafka ledger: its id, what it serves, and how it reaches the others."""

import socket
from dataclasses import dataclass
from typing import Self

from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.processors.cluster.peers import Peers
from daicho.processors.cluster.registration import Registration
from daicho.processors.cluster.remote import RemoteHolders
from daicho.processors.cluster.served import Served
from daicho.processors.cluster.signatures import Signatures
from daicho.projections.store.read_models import ReadModels
from daicho.settings.kafka import KafkaSettings


@dataclass(frozen=True)
class Member:
    registration: Registration
    served: Served
    peers: Peers
    holders: RemoteHolders

    @classmethod
    def of(
        cls,
        registration: Registration,
        log: Log,
        read_models: ReadModels,
        keys: KeyStore,
        signatures: Signatures,
        settings: KafkaSettings,
    ) -> Self:
        """A node with no replica set is a set of one, and serves every partition."""
        served = Served(() if settings.replica_set else range(read_models.partitions))
        peers = Peers(registration.node_id, keys, signatures, settings.kafka_session_seconds)
        return cls(registration, served, peers, RemoteHolders(log, served, peers, read_models.check))

    def close(self) -> None:
        self.registration.close()
        self.peers.close()


def advertised_url(listener: socket.socket, settings: KafkaSettings) -> str:
    """A node that listens on every address is reached by the name of its host."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return (settings.advertised_url or f"http://{host}:{port}").rstrip("/")
