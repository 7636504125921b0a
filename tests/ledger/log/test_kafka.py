import logging
import subprocess
import sys
from contextlib import closing

import pytest
from aiokafka.partitioner import DefaultPartitioner
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.log.kafka.client import client_config
from daicho.ledger.log.kafka.log import KafkaLog
from daicho.ledger.log.kafka.topic import new_topic
from daicho.settings.kafka import KafkaSettings
from dev.process import free_port

IMPATIENT_QUESTIONS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from confluent_kafka import KafkaException
from daicho.ledger.log.kafka.offsets import LATEST, OffsetReader, Place
from daicho.settings.kafka import KafkaSettings

offset_reader = OffsetReader(KafkaSettings(kafka=sys.argv[1]), "group", {})
with ThreadPoolExecutor(16) as pool:
    replies = [pool.submit(offset_reader.offsets, [Place("topic", 0)], LATEST, 0.002) for _ in range(2000)]
assert all(isinstance(reply.exception(), KafkaException) for reply in replies)
offset_reader.close()
"""


@pytest.fixture
def settings(kafka, kafka_topic):
    return KafkaSettings(kafka=kafka.bootstrap, kafka_topic=kafka_topic, kafka_partitions=3, kafka_timeout=30)


def test_the_first_start_creates_a_topic_that_keeps_everything(settings, kafka_admin):
    KafkaLog(settings).close()
    (reply,) = kafka_admin.describe_configs([ConfigResource("topic", settings.kafka_topic)]).values()
    config = {name: entry.value for name, entry in reply.result().items()}
    assert (config["retention.ms"], config["retention.bytes"], config["cleanup.policy"]) == ("-1", "-1", "delete")
    with closing(KafkaLog(settings.model_copy(update={"kafka_partitions": 5}))) as log:
        assert log.partitions == 3


@pytest.mark.parametrize(
    ("brokers", "replicas", "in_sync", "flush"),
    [(1, 1, "1", "1"), (2, 2, "1", "1"), (3, 3, "2", None), (7, 3, "2", None)],
)
def test_a_write_reaches_two_brokers_or_else_the_disk(brokers, replicas, in_sync, flush):
    topic = new_topic("ledger", 4, brokers)
    assert topic.replication_factor == replicas
    assert (topic.config["min.insync.replicas"], topic.config.get("flush.messages")) == (in_sync, flush)


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("retention.ms", "604800000", "-1"),
        ("retention.bytes", "1000000000", "-1"),
        ("cleanup.policy", "compact", "delete"),
        ("cleanup.policy", "compact,delete", "delete"),
        ("unclean.leader.election.enable", "true", "false"),
        ("max.message.bytes", "100000", "1010000"),
    ],
)
def test_a_topic_that_would_lose_records_is_refused_with_its_fix(settings, kafka_admin, name, value, fix):
    topic = NewTopic(settings.kafka_topic, 1, 1, config={"retention.ms": "-1", name: value})
    kafka_admin.create_topics([topic])[topic.topic].result()
    with pytest.raises(Misconfigured, match=rf"{name}={value} .* --topic {topic.topic} --add-config {name}={fix}$"):
        KafkaLog(settings)


def test_a_name_that_kafka_forbids_is_refused(kafka):
    with pytest.raises(Misconfigured, match="DAICHO_KAFKA_TOPIC"):
        KafkaLog(KafkaSettings(kafka=kafka.bootstrap, kafka_topic=".."))


def test_keys_go_to_the_partitions_that_java_and_faust_choose(settings):
    keys, partitions = [f"{'台' * (n % 5)}subject-{n}" for n in range(200)], [0, 1, 2]
    with closing(KafkaLog(settings)) as log:
        ours = [log.partition_of(key) for key in keys]
    assert ours == [DefaultPartitioner()(key.encode(), partitions, partitions) for key in keys]


def test_deleted_records_are_damage_and_are_not_skipped(settings, kafka_admin):
    with closing(KafkaLog(settings)) as log:
        last = log.append([("a", b"x")] * 3)[-1]
        (deletion,) = kafka_admin.delete_records([TopicPartition(settings.kafka_topic, *last)]).values()
        deletion.result()
        with closing(log.reader({})) as reader, pytest.raises(Damaged, match=f"position {last.partition}-0"):
            reader.read(10, 30)


def test_an_end_that_went_backwards_is_never_returned(settings, kafka_admin):
    settings.kafka_timeout = 2
    with closing(KafkaLog(settings)) as log:
        (position,) = log.append([("a", b"x")])
        kafka_admin.delete_topics([settings.kafka_topic])[settings.kafka_topic].result()
        kafka_admin.create_topics([new_topic(settings.kafka_topic, 3, 1)])[settings.kafka_topic].result()
        with closing(KafkaLog(settings)) as fresh:
            assert fresh.end(position.partition) == 0
        with pytest.raises(Unavailable, match="ends at 0, but had reached 1"):
            log.end(position.partition)


def test_an_unreachable_broker_is_one_line_and_no_noise(capfd, caplog):
    caplog.set_level(logging.DEBUG, "daicho.kafka")
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=f"at {address} .*Connection refused") as caught:
        KafkaLog(KafkaSettings(kafka=address, kafka_timeout=0.5))
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
    assert {record.levelname for record in caplog.records} == {"DEBUG"}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"kafka": None}, "DAICHO_KAFKA "),
        ({"kafka_security_protocol": "SASL_SSL", "kafka_sasl_username": "node"}, "SASL_PASSWORD"),
        ({"kafka_sasl_username": "node", "kafka_sasl_password": "sesame"}, "SECURITY_PROTOCOL"),
        ({"kafka_tls_ca": __file__}, "SECURITY_PROTOCOL"),
        ({"kafka_security_protocol": "SSL", "kafka_tls_cert": __file__}, "TLS_KEY"),
        ({"kafka_security_protocol": "SSL", "kafka_tls_ca": "absent.pem"}, "absent.pem"),
    ],
)
def test_security_settings_that_would_be_ignored_are_refused(given, named):
    with pytest.raises(Misconfigured, match=named):
        client_config(KafkaSettings(**{"kafka": "127.0.0.1:9092", **given}))


def test_questions_that_time_out_with_no_broker_up_do_not_end_the_process():
    subprocess.run([sys.executable, "-c", IMPATIENT_QUESTIONS, f"127.0.0.1:{free_port()}"], check=True)
