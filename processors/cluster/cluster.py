"""A node's part in a cluster. On an embedded ledger there is no Kafka to load, and nothing runs."""

from contextlib import suppress
from typing import TYPE_CHECKING

from daicho.errors import Misconfigured, Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.probe import Probe
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.nodes import Nodes
from daicho.processors.extraction.loop import ExtractionLoop
from daicho.processors.extraction.share import ExtractionShare
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.producers.commands.inboxes import InboxAdmin
from daicho.producers.inbox import Inbox
from daicho.producers.writer.writer import Writer
from daicho.projections.store.feed import Feed
from daicho.projections.store.read_models import ReadModels
from daicho.settings.all import Settings

if TYPE_CHECKING:
    from daicho.processors.cluster.group import Group
    from daicho.processors.cluster.share import Share

_CHECK_SECONDS = 1.0
_PING_SECONDS = 2.0


class Cluster:
    def __init__(
        self,
        member: Member | None,
        nodes: Nodes,
        generations: Generations,
        read_models: ReadModels,
        keys: KeyStore,
        writer: Writer,
        inbox: Inbox,
        extraction: ExtractionLoop,
        extraction_share: ExtractionShare | None,
        feed: Feed,
        settings: Settings,
    ) -> None:
        self.inbox = inbox
        self.nodes = nodes
        self.group: Group | None = None
        self.workers: list[Worker] = []
        self._member = member
        self._read_models = read_models
        self._keys = keys
        self._feed = feed
        self._share: Share | None = None
        self._key_store = Probe("the key store")
        self._displaced: Misconfigured | None = None
        self._seen: object = None
        topics = None
        if member and extraction_share:
            from daicho.ledger.log.kafka.inboxes import SideTopics
            from daicho.processors.cluster import group, share

            topics = SideTopics(settings)
            self.group = group.Group(settings, topics, nodes, read_models, inbox, extraction, extraction_share, feed)
            self._share = share.Share(member, generations, settings) if settings.replica_set else None
            self.workers += [
                *(self._share.workers if self._share else []),
                self.group,
                Worker.every(_CHECK_SECONDS, "registration", self._check_registration),
                Worker.every(_PING_SECONDS, "peers", lambda: member.peers.ping_all(only_silent=not self._share)),
            ]
        self.inboxes = InboxAdmin(topics, settings.kafka_topic, keys, writer)

    def start(self, url: str | None) -> None:
        """Tell the other nodes what this one serves, and where. With no `url` it takes no request from them."""
        if member := self._member:
            self.nodes.join()
            if self._share:
                self._share.start()
                member.registration.update(url=url)
            else:
                everything = list(member.holders.partitions)
                member.registration.update(url=url, assigned=everything, serving=everything)
            member.peers.read()

    def await_readiness(self) -> None:
        if self._share:
            self._share.await_readiness()

    def leave(self) -> None:
        """In a replica set, serve until the other nodes have taken this one's partitions."""
        if self._share:
            self._share.leave()

    def close(self) -> None:
        if self._share:
            self._share.close()

    def check_ready(self) -> None:
        """Raise, with the reason, unless this node should be sent requests."""
        if self._displaced:
            raise Unavailable(str(self._displaced))
        if self._share and (reason := self._share.unready):
            raise Unavailable(reason)
        self._key_store.ask(lambda: self._keys.setting("ledger.id"))
        self._read_models.check_ready()

    def _check_registration(self) -> None:
        """If a copy has taken this node's id, erasures wait from now on for the id that a restart will give it."""
        assert self._member
        registration, peers = self._member.registration, self._member.peers
        try:
            with suppress(Unavailable):
                registration.update()
                peers.read()
        except Misconfigured as displaced:
            self._displaced = displaced
            self.nodes.join(registration.successor())
            raise
        if (seen := {id: (entry.files, entry.serving) for id, entry in peers.entries.items()}) != self._seen:
            self._seen = seen
            self._feed.wake_all()  # An erasure may have one node fewer to wait for, and other work a new owner.
