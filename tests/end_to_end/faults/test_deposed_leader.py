"""A broker that was frozen, or is cut off from its peers, believes that it still leads."""

import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from daicho.errors import Damaged, Unavailable
from daicho.ledger.log.kafka.log import KafkaLog
from daicho.settings.kafka import KafkaSettings
from tests.support.nodes import eventually
from tests.support.servers import own_kafka, own_network


def try_append(log):
    with suppress(Unavailable):
        return log.append([("a", b"x")])[0]
    return None


def try_read(reader):
    with suppress(Unavailable):
        return reader.read(1, 1)
    return None


@pytest.mark.faults
@pytest.mark.timeout(600)
def test_an_idle_node_does_not_take_the_ledgers_end_from_a_deposed_leader(tmp_path):
    with own_kafka(tmp_path, 3) as kafka, ExitStack() as stack:
        settings = KafkaSettings(kafka=kafka.bootstrap, kafka_partitions=1)
        writer, *idle = (stack.enter_context(closing(KafkaLog(settings))) for _ in range(5))
        first = eventually(lambda: try_append(writer))
        assert {log.end(0) for log in idle} == {first.offset + 1}
        topic = AdminClient({"bootstrap.servers": kafka.bootstrap}).list_topics(timeout=30).topics[settings.kafka_topic]
        leader = kafka.brokers[topic.partitions[0].leader]

        leader.pause()
        last = eventually(lambda: try_append(writer))
        ends = []
        readers = [threading.Thread(target=lambda log=log: ends.append(log.end(0))) for log in idle]
        for reader in readers:
            reader.start()
        time.sleep(0.2)  # Questions that went to the old leader now wait in its sockets.
        leader.resume()
        for reader in readers:
            reader.join()
        assert ends == [last.offset + 1] * len(idle)


@pytest.mark.faults
@pytest.mark.timeout(900)
def test_a_node_that_still_reaches_a_leader_which_is_cut_off_from_its_peers_is_not_misled(tmp_path):
    with own_network() as network, own_kafka(tmp_path, 3, machine=network.add) as kafka, ExitStack() as stack:
        settings = KafkaSettings(kafka=kafka.bootstrap, kafka_partitions=1)
        writer, *readers = (stack.enter_context(closing(KafkaLog(settings))) for _ in range(5))
        first = eventually(lambda: try_append(writer))
        assert {log.end(0) for log in readers} == {first.offset + 1}
        cursor = stack.enter_context(closing(readers[0].reader({})))
        eventually(lambda: cursor.read(10, 1))
        topic = AdminClient({"bootstrap.servers": kafka.bootstrap}).list_topics(timeout=30).topics[settings.kafka_topic]
        leader = kafka.brokers[topic.partitions[0].leader]
        peers = [broker.machine for broker in kafka.brokers if broker is not leader]

        network.cut(leader.machine, *peers)
        last = [eventually(lambda: try_append(writer), 180) for _ in range(50)][-1]
        assert [log.end(0) for log in readers[:2]] == [last.offset + 1] * 2
        eventually(lambda: last in [entry.position for entry in cursor.read(100, 1)])

        network.cut(network.hub, *peers)  # Now the old leader is all that the nodes can reach.
        with pytest.raises(Unavailable, match="replicas"):
            readers[2].end(0)
        ahead = stack.enter_context(closing(readers[2].reader({0: last.offset})))
        with pytest.raises(Unavailable, match="replicas"):  # It lacks the record, which does not mean that it is lost.
            ahead.read(1, 120)
        network.heal()
        assert eventually(lambda: try_append(readers[3]), 180).offset > last.offset
        assert eventually(lambda: try_read(ahead), 180)[0].position == last

        admin = AdminClient({"bootstrap.servers": kafka.bootstrap})
        (deletion,) = admin.delete_records([TopicPartition(settings.kafka_topic, *last)]).values()
        deletion.result()
        for missing in (first.offset, last.offset + 1000):
            with closing(writer.reader({0: missing})) as reader, pytest.raises(Damaged, match=f"position 0-{missing}"):
                eventually(partial(try_read, reader), 120)
