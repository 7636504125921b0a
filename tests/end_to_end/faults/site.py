"""Brokers, a PostgreSQL server and nodes, all of a test's own, and the harm that can be done to them."""

import base64
import os
import shutil
import signal
import time
from contextlib import ExitStack, closing, contextmanager, suppress

from confluent_kafka import KafkaException, murmur2
from confluent_kafka.admin import AdminClient

import daicho
from daicho.errors import DaichoError
from daicho.ledger.log.kafka.topic import new_topic
from daicho.producers.publisher import Publisher
from daicho.schemas.record import SYSTEM_SUBJECT
from dev.network import Machine
from tests.support.nodes import DAICHO, Running, Served, eventually
from tests.support.servers import own_kafka, own_postgres

TOPIC = "daicho.ledger"
PARTITIONS = 6
IDENTITIES = ("ann", "bob", "cal", "dee", "eve", "fay")


class Site:
    """`outage` is for how many seconds a fault lasts. `replicas` has the topic made beforehand, with so many.

    `sets` gives each node's replica set. With a `network`, every broker and node has a machine of its own.
    """

    def __init__(self, folder, brokers, outage, replicas=None, sets=(("a", None), ("b", None)), network=None):
        self._folder, self._outage, self._network = folder, outage, network
        machine = network.add if network else Machine
        with ExitStack() as stack:
            self.postgres = stack.enter_context(own_postgres(host=(network.hub if network else Machine()).address))
            self.kafka = stack.enter_context(own_kafka(folder / "kafka", brokers, machine=machine))
            self._admin = AdminClient({"bootstrap.servers": self.kafka.bootstrap, "log_level": 0})
            if replicas:
                self._admin.create_topics([new_topic(TOPIC, PARTITIONS, replicas)])[TOPIC].result()
            self._settings = {
                "kafka": self.kafka.bootstrap,
                "kafka_partitions": PARTITIONS,
                "kafka_session_seconds": 6,
                "keystore": self.postgres.url,
                "master_key": base64.b64encode(os.urandom(32)).decode(),
                "purge_seconds": 5,
            }
            self.nodes, self.machines = {}, {}
            for name, replica_set in sets:
                self.machines[name] = own = machine()
                settings = (
                    self._settings | {"host": own.address} | ({"replica_set": replica_set} if replica_set else {})
                )
                node = Served(folder / name, [*own.prefix, *DAICHO], **settings)
                self.nodes[name] = stack.enter_context(closing(node))
            self._stack = stack.pop_all()
        self.keys, self.publishers = {}, {}
        self.urls = [node.url for node in self.nodes.values()]
        """Where the clients send their requests."""

    def close(self):
        self._admin = None
        self._stack.close()

    def enrol(self):
        """Make some identities, and give the last an inbox."""
        with daicho.open(self.nodes["a"].data, "operator", role="operator") as operator:
            for name in IDENTITIES:
                issued = operator.create_key(name, role="owner")
                self.keys[name] = issued.key
            operator.create_inbox(issued.id)
        self.publishers[name] = self._stack.enter_context(Publisher(issued.key, kafka=self.kafka.bootstrap))
        self.operator_key = self.nodes["a"].key("root", "operator")

    def leader(self):
        """The broker that leads the busiest partition, leaving aside the one with the ledger's first record."""
        first = murmur2(SYSTEM_SUBJECT.encode(), PARTITIONS)
        partitions = eventually(self._in_sync)
        others = [each for each in partitions if each.id != first]
        return self.kafka.brokers[max(others, key=self._size).leader]

    def kill_broker(self):
        (broker := self.leader()).kill()
        self._suffer()
        broker.start()

    def pause_broker(self):
        (broker := self.leader()).pause()
        self._suffer()
        broker.resume()

    def kill_all_brokers(self):
        self.kafka.kill()
        self.kafka.start()

    def lose_a_disk(self):
        """A broker comes back without its copy of the ledger."""
        (broker := self.leader()).kill()
        for partition in range(PARTITIONS):
            shutil.rmtree(broker.data / f"{TOPIC}-{partition}", ignore_errors=True)
        self._suffer()
        broker.start()

    def kill_node(self):
        self.nodes["a"].kill()
        self.nodes["a"].start()

    def pause_node(self):
        self.nodes["b"].process.send_signal(signal.SIGSTOP)
        self._suffer()
        self.nodes["b"].process.send_signal(signal.SIGCONT)

    def kill_all_nodes(self):
        running = [node for node in self.nodes.values() if node.url in self.urls]
        for step in (Served.kill, Served.launch, Served.await_ready):
            for node in running:
                step(node)

    def restart_postgres(self):
        self.postgres.restart()

    def crash_postgres(self):
        self.postgres.kill()
        self.postgres.start()

    def is_quiet(self):
        """Whether the inbox is empty, and every erasure has completed on every node."""
        time.sleep(0.5)  # A status is work for every node.
        with suppress(DaichoError):
            for url in self.urls:
                with daicho.connect(url, self.operator_key) as operator:
                    status = operator.status()
                    if status.pending_erasures or not status.idle or operator.inboxes().inboxes[0].waiting:
                        return False
            return True
        return False

    @contextmanager
    def replay(self):
        """A new node, which reads the ledger from its start."""
        with closing(Running(self._folder / "replay", **self._settings)) as node:
            yield node

    def exports(self, url):
        found = dict.fromkeys(self.keys)
        for identity, key in self.keys.items():
            with suppress(DaichoError), daicho.connect(url, key) as client:
                found[identity] = list(client.export())
        return found

    def _suffer(self):
        time.sleep(self._outage)

    def _in_sync(self):
        """The partitions, once each has all its replicas: two faults at a time are more than the ledger promises."""
        with suppress(KafkaException):
            partitions = [*self._admin.list_topics(TOPIC, timeout=2).topics[TOPIC].partitions.values()]
            if all(each.leader >= 0 and len(each.isrs) == len(each.replicas) for each in partitions):
                return partitions
        return None

    def _size(self, partition):
        folder = self.kafka.brokers[partition.leader].data / f"{TOPIC}-{partition.id}"
        return sum(segment.stat().st_size for segment in folder.glob("*.log"))
