"""Keeps this node in the consumer group that shares out the inboxes and extraction, and notices when it stalls."""

import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from confluent_kafka import Producer, murmur2

from daicho.errors import Unavailable
from daicho.ledger.log import Position
from daicho.ledger.log.kafka.client import open_client
from daicho.ledger.log.kafka.inboxes import SideTopics
from daicho.ledger.log.kafka.offsets import Place
from daicho.processors.cluster.nodes import Nodes
from daicho.processors.extraction.loop import ExtractionLoop
from daicho.processors.extraction.share import ExtractionShare, Queue
from daicho.processors.worker import Worker
from daicho.producers.inbox import Inbox, InboxRecord
from daicho.projections.store.feed import Feed
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import NodeJoined, NodeRetired, OperatorActed
from daicho.settings.all import Settings

if TYPE_CHECKING:
    from daicho.processors.cluster.agents import Agents

_QUEUE_PARTITIONS = 12
_QUEUE_HOURS = 1
_WATCH_SECONDS = 5.0
_HANDOVER_SECONDS = 30.0
_GOODBYE_SECONDS = 2.0


class Group(Worker):
    """A lone node with no inbox and no model has nothing to share, and never loads Faust."""

    def __init__(
        self,
        settings: Settings,
        topics: SideTopics,
        nodes: Nodes,
        read_models: ReadModels,
        inbox: Inbox,
        extraction: ExtractionLoop,
        share: ExtractionShare,
        feed: Feed,
    ) -> None:
        self._news = feed.subscribe(OperatorActed, NodeJoined, NodeRetired)
        super().__init__("consumer", self._watch, self._news.signal)
        self.agents: Agents | None = None
        self._settings = settings
        self._topics = topics
        self._nodes = nodes
        self._read_models = read_models
        self._inbox = inbox
        self._extraction = extraction
        self._costly = bool(settings.llm_small_model)
        self._share = share
        self._producer: Producer | None = None
        self._queue_places: list[Place] = []
        self._stuck: dict[Place, tuple[int, float]] = {}
        self._outdated = False

    def stop(self) -> None:
        super().stop()
        self._leave()
        self._topics.close()
        self._producer = None

    def handle(self, place: Place, offset: int, value: bytes, give_up: bool) -> None:
        if place.topic == self._topics.extraction:
            self._share.accept(value.decode(errors="replace"))
            self._extraction.wake()
        else:
            record = InboxRecord(self._topics.key_of(place.topic), Position(place.partition, offset), value)
            self._inbox.handle(record, give_up=give_up)

    def assigned(self, places: Collection[Place]) -> None:
        self._share.joined()
        self._extraction.wake()

    def hand_over(self) -> None:
        self._share.left()
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while self._costly and self._extraction.busy and time.monotonic() < deadline and not self.stopping.wait(0.05):
            pass

    def _watch(self) -> float:
        actions = (e.action for fact in self._news.take().facts for e in fact.events if isinstance(e, OperatorActed))
        self._outdated |= "inbox.deleted" in actions  # Its successor starts again at offset 0.
        with self._read_models.live() as generation:
            if generation.failure:  # This node can handle nothing, so others should have its share.
                self._leave()
                return _WATCH_SECONDS
        self._nodes.join()
        inboxes = self._topics.inboxes()
        if not (inboxes or self._costly or len(self._nodes.members()) > 1):
            self._leave()
            return _WATCH_SECONDS
        self._open_queue()
        places = [*inboxes, *self._queue_places]
        self._take_part({place.topic for place in places})
        self._check(places)
        return min(_WATCH_SECONDS, self._settings.kafka_stall_seconds / 4)

    def _take_part(self, names: set[str]) -> None:
        """Faust takes most of a minute to add a topic to a running application, so a new one replaces it."""
        from daicho.processors.cluster.agents import Agents

        failure = self.agents and self.agents.failure
        if self.agents and (failure or self._outdated or self.agents.names != names):
            self._leave()
        if self.agents is None and not self.stopping.is_set():
            self._outdated = False
            self.agents = Agents(self._settings, self._topics, names, self, self._settings.data.expanduser() / "faust")
        if failure:
            raise Unavailable(f"the agents stopped ({failure}), and are being started again")

    def _leave(self) -> None:
        if agents := self.agents:
            self.hand_over()
            self.agents = None
            agents.stop(_GOODBYE_SECONDS)
            self._share.left()

    def _check(self, places: Collection[Place]) -> None:
        """Raise if a partition has records waiting and the group's offset stands still, whichever node has it."""
        now, patience = time.monotonic(), self._settings.kafka_stall_seconds
        waiting = {place: span for place, span in self._topics.backlog(places).items() if span.first < span.end}
        before, self._stuck = self._stuck, {}
        for place, span in waiting.items():
            first, since = before.get(place, (span.first, now))
            self._stuck[place] = (span.first, since if first == span.first else now)
        busy = dict(self.agents.busy) if self.agents else {}
        for place, (first, since) in self._stuck.items():
            # A transaction's marker takes an offset, and is no record.
            if now - since >= patience and self._topics.read(place, waiting[place]._replace(end=first + 2)):
                if (agents := self.agents) and place not in busy and now - agents.started >= patience:
                    self._outdated |= place in agents.places or not agents.places
                cause = f" ({busy[place]})" if busy.get(place) else ""
                raise Unavailable(f"the consumer of {place.topic} has stalled at offset {first}{cause}")

    def _open_queue(self) -> None:
        if self._share.queue is None:
            partitions = self._topics.create(self._topics.extraction, _QUEUE_PARTITIONS, _QUEUE_HOURS)
            config = {"partitioner": "murmur2_random", "message.timeout.ms": int(self._settings.kafka_timeout * 1000)}
            self._producer = open_client(Producer, self._settings, config)
            self._queue_places = [Place(self._topics.extraction, number) for number in range(partitions)]
            self._share.queue = Queue(lambda subject: murmur2(subject.encode(), partitions), self._announce)

    def _announce(self, subjects: Collection[str]) -> None:
        """Nothing waits for delivery, since a name that is lost is announced again."""
        if (producer := self._producer) is not None:
            for subject in subjects:
                producer.produce(self._topics.extraction, subject.encode(), subject.encode())
                producer.poll(0)
