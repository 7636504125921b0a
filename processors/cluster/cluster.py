"""A node's part in a cluster. On an embedded ledger there is no Kafka to load, and nothing runs."""

from typing import TYPE_CHECKING

from daicho.processors.extraction.loop import ExtractionLoop
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.producers.commands.inboxes import InboxAdmin
from daicho.producers.commands.nodes import Nodes
from daicho.producers.inbox import Inbox
from daicho.settings.all import Settings

if TYPE_CHECKING:
    from daicho.processors.cluster.group import Group


class Cluster:
    def __init__(
        self, node_id: str, inbox: Inbox, extraction: ExtractionLoop, generations: Generations, settings: Settings
    ) -> None:
        self.inbox = inbox
        self.nodes = Nodes(node_id, inbox.writer)
        self.group: Group | None = None
        topics = None
        if settings.kafka:
            from daicho.ledger.log.kafka.inboxes import SideTopics
            from daicho.processors.cluster import group

            topics = SideTopics(settings)
            self.group = group.Group(settings, topics, self.nodes, inbox, extraction)
            generations.listeners.append(self.group.notice)
        self.inboxes = InboxAdmin(topics, settings.kafka_topic, inbox.store, inbox.writer)
        self.workers: list[Worker] = [self.group] if self.group else []
