"""A node's part in a cluster. On an embedded ledger there is no Kafka to load, and nothing runs."""

from contextlib import suppress
from typing import TYPE_CHECKING

from daicho.errors import Misconfigured, Unavailable
from daicho.ledger.probe import Probe
from daicho.processors.cluster.registration import Registration
from daicho.processors.extraction.loop import ExtractionLoop
from daicho.processors.extraction.share import ExtractionShare
from daicho.processors.worker import Worker
from daicho.producers.commands.inboxes import InboxAdmin
from daicho.producers.commands.nodes import Nodes
from daicho.producers.inbox import Inbox
from daicho.projections.store.feed import Feed
from daicho.settings.all import Settings

if TYPE_CHECKING:
    from daicho.processors.cluster.group import Group

_CHECK_SECONDS = 1.0


class Cluster:
    def __init__(
        self,
        node_id: str,
        registration: Registration | None,
        inbox: Inbox,
        extraction: ExtractionLoop,
        share: ExtractionShare | None,
        feed: Feed,
        settings: Settings,
    ) -> None:
        self.inbox = inbox
        self._registration = registration
        self._key_store = Probe("the key store")
        self._displaced: Misconfigured | None = None
        self.nodes = Nodes(node_id, inbox.writer)
        self.group: Group | None = None
        topics = None
        if share:
            from daicho.ledger.log.kafka.inboxes import SideTopics
            from daicho.processors.cluster import group

            topics = SideTopics(settings)
            self.group = group.Group(settings, topics, self.nodes, inbox, extraction, share, feed)
        self.inboxes = InboxAdmin(topics, settings.kafka_topic, inbox.store, inbox.writer)
        self.workers: list[Worker] = [self.group] if self.group else []
        if registration:
            self.workers.append(Worker.every(_CHECK_SECONDS, "registration", self._check_registration))

    def check_ready(self) -> None:
        """Raise, with the reason, unless requests can be served."""
        if self._displaced:
            raise Unavailable(str(self._displaced))
        self._key_store.ask(lambda: self.inbox.store.setting("ledger.id"))
        self.inbox.writer.read_models.check_ready()

    def _check_registration(self) -> None:
        """If a copy has taken this node's id, erasures wait from now on for the id that a restart will give it."""
        assert self._registration
        try:
            with suppress(Unavailable):
                self._registration.update()
        except Misconfigured as displaced:
            self._displaced = displaced
            self.nodes.join(self._registration.successor())
            raise
