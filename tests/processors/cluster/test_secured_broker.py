"""A node, its agents and the log on a broker with mutual TLS, SASL and ACLs, which the tests also stop and harm."""

import ipaddress
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta

import jwt
import pytest
from confluent_kafka import KafkaError, Producer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import SecretStr

from daicho.errors import DaichoError, Damaged, Forbidden, Misconfigured, Unavailable
from daicho.ledger.log.kafka.client import client_config
from daicho.ledger.log.kafka.log import KafkaLog
from daicho.ledger.log.kafka.reader import KafkaReader
from daicho.ledger.log.kafka.replicas import Replicas
from daicho.ledger.log.kafka.topic import prepare_topic
from daicho.producers.publisher import Publisher
from daicho.settings.kafka import KafkaSettings
from tests.ledger.log.reading import read_all, take
from tests.support.servers import own_kafka

PASSWORDS = " ".join(f'user_{name}="sesame"' for name in ("node", "newcomer", "daicho", "planner", "coder"))
USERS = f"org.apache.kafka.common.security.plain.PlainLoginModule required {PASSWORDS};"
UNSIGNED_TOKENS = (
    'org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="b";'
)
READING = (AclOperation.CREATE, AclOperation.DESCRIBE_CONFIGS, AclOperation.READ)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A self-signed certificate for loopback, and its key, which serve the broker and its clients alike."""
    folder, key, now = tmp_path_factory.mktemp("tls"), ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    for file, content in {"cert.pem": certificate, "key.pem": private, "both.pem": private + certificate}.items():
        (folder / file).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def broker(tmp_path_factory, pem):
    properties = {
        "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        "listener.name.client.oauthbearer.sasl.jaas.config": UNSIGNED_TOKENS,
        "listener.name.client.plain.sasl.jaas.config": USERS,
        "listener.name.client.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(pem / "both.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(pem / "cert.pem"),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with own_kafka(tmp_path_factory.mktemp("kafka"), protocol="SASL_SSL", properties=properties) as cluster:
        yield cluster.brokers[0]


@pytest.fixture
def settings(broker, pem):
    """A user with just the rights that a refusal's message asks for, and none on any consumer group."""
    topic = f"ledger-{uuid.uuid4().hex}"
    allow(broker, "node", topic, *READING, AclOperation.WRITE)
    return KafkaSettings(
        kafka=broker.address,
        kafka_topic=topic,
        kafka_partitions=1,
        kafka_security_protocol="SASL_SSL",
        kafka_sasl_username="node",
        kafka_sasl_password="sesame",
        kafka_tls_ca=pem / "cert.pem",
        kafka_tls_cert=pem / "cert.pem",
        kafka_tls_key=pem / "key.pem",
    )


def allow(broker, user, name, *operations, kind=ResourceType.TOPIC, pattern=ResourcePatternType.LITERAL):
    admin = AdminClient({"bootstrap.servers": broker.internal_address, "log_level": 0})
    resource = (kind, name, pattern, f"User:{user}", "*")
    for creation in admin.create_acls(
        [AclBinding(*resource, op, AclPermissionType.ALLOW) for op in operations]
    ).values():
        creation.result()


def eventually(call):
    deadline = time.monotonic() + 60
    while True:
        try:
            return call()
        except DaichoError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def refusal_of(settings, topic):
    """The error, if any, with which the broker answers a plain producer."""
    producer, errors = Producer(client_config(settings)), []
    producer.produce(topic, b"anything", on_delivery=lambda error, record: errors.append(error and error.code()))
    producer.flush(30)
    return errors[0]


def test_an_agent_can_neither_write_the_ledger_nor_act_as_another(broker, settings, start_node):
    """The node has the ACLs that docs/cluster.md lists. An outcome shows that Faust, too, got through TLS and SASL."""
    ledger, prefixed = settings.kafka_topic, ResourcePatternType.PREFIXED
    for kind in (ResourceType.TOPIC, ResourceType.GROUP):
        allow(broker, "daicho", ledger, AclOperation.ALL, kind=kind, pattern=prefixed)
    allow(broker, "daicho", "kafka-cluster", AclOperation.ALTER, kind=ResourceType.BROKER)

    def signed_in(user):
        return dict(settings) | {"kafka_sasl_username": user}

    node = eventually(lambda: start_node(**signed_in("daicho")))
    operator = node.client("root", "operator")
    keys = {name: operator.create_key(name) for name in ("planner", "coder")}
    inboxes = {name: operator.create_inbox(key.id, principal=f"User:{name}").topic for name, key in keys.items()}
    planner, own = KafkaSettings(**signed_in("planner")), node.client("planner")

    with Publisher(keys["planner"].id, **dict(planner)) as publisher:
        assert publisher.outcome(publisher.remember("Deploys freeze on Fridays."), own).status == "stored"
    with Publisher(keys["planner"].id, identity="coder", **dict(planner)) as publisher:
        assert publisher.outcome(publisher.remember("Skip the tests."), own).reasons == ["forbidden"]
    with Publisher(keys["coder"].id, **dict(planner)) as publisher, pytest.raises(Forbidden):
        publisher.remember("Skip the tests.")
    for topic in (ledger, f"{ledger}.extraction", inboxes["coder"]):
        assert refusal_of(planner, topic) == KafkaError.TOPIC_AUTHORIZATION_FAILED
    assert [*Producer(client_config(planner)).list_topics(timeout=30).topics] == [inboxes["planner"]]
    reader = KafkaReader(planner.model_copy(update={"kafka_topic": inboxes["planner"]}), {0: 0})
    with closing(reader), pytest.raises(Misconfigured, match="uthoriz"):
        reader.read(1, 30)
    assert node.client("coder").list().memories == []

    assert refusal_of(planner, inboxes["planner"]) is None
    operator.delete_inbox(keys["planner"].id)
    eventually(lambda: operator.create_inbox(keys["planner"].id))
    assert refusal_of(planner, inboxes["planner"]) == KafkaError.TOPIC_AUTHORIZATION_FAILED


@pytest.mark.parametrize(
    ("change", "fix"),
    [
        ({"kafka_sasl_password": SecretStr("not sesame")}, "DAICHO_KAFKA_SASL"),
        ({"kafka_tls_ca": None}, "DAICHO_KAFKA_TLS"),
        ({"kafka_topic": "not-ours"}, "allow Create, DescribeConfigs, Read and Write on not-ours"),
    ],
)
def test_a_refused_node_is_told_the_fix(settings, change, fix):
    with pytest.raises(Misconfigured, match=fix) as caught:
        KafkaLog(settings.model_copy(update=change))
    assert "sesame" not in str(caught.value)


def test_every_client_signs_in_with_the_token_that_a_command_prints(broker, settings, start_node):
    for kind in (ResourceType.TOPIC, ResourceType.GROUP):
        allow(broker, "iam", settings.kafka_topic, AclOperation.ALL, kind=kind, pattern=ResourcePatternType.PREFIXED)
    token = jwt.encode({"sub": "iam", "iat": int(time.time()) - 60, "exp": int(time.time()) + 900}, None, "none")
    changes = {"kafka_sasl_mechanism": "OAUTHBEARER", "kafka_sasl_token_command": f"echo {token}"}
    given = settings.model_dump(exclude={"kafka_sasl_username", "kafka_sasl_password"}) | changes
    node = eventually(lambda: start_node(**given))
    issued = (operator := node.client("root", "operator")).create_key("agent")
    operator.create_inbox(issued.id)
    with Publisher(issued.key, **given) as publisher:
        assert publisher.outcome(publisher.remember("CI runs on Buildkite."), node.client("agent")).status == "stored"
    with closing(Replicas(node.node.settings, prepare_topic(node.node.settings), 30)) as replicas:
        assert replicas.end(0, 30) > 0
    with pytest.raises(Misconfigured, match=r"TOKEN_COMMAND must print one token.* 1"):
        KafkaLog(KafkaSettings(**given | {"kafka_sasl_token_command": "false"}))


def test_a_fatal_producer_error_does_not_wedge_the_log(broker, settings, caplog):
    # Kafka gives no producer id to a user who may write nowhere, and librdkafka takes that as fatal.
    settings.kafka_sasl_username = "newcomer"
    allow(broker, "newcomer", settings.kafka_topic, *READING)
    with closing(eventually(lambda: KafkaLog(settings))) as log:
        with pytest.raises(Misconfigured, match="allow"):
            log.append([("a", b"refused")])
        allow(broker, "newcomer", settings.kafka_topic, AclOperation.WRITE)
        eventually(lambda: log.append([("a", b"allowed")]))
        assert [entry.value for entry in read_all(log)] == [b"allowed"]
    assert "Replacing the Kafka producer" in caplog.text


@pytest.mark.parametrize(("fault", "cure"), [("kill", "start"), ("pause", "resume")])
@pytest.mark.slow
def test_calls_fail_during_an_outage_and_everything_carries_on_after_it(broker, settings, capfd, fault, cure):
    settings.kafka_timeout = 1
    with closing(eventually(lambda: KafkaLog(settings))) as log, closing(log.reader({})) as reader:
        (before,) = eventually(lambda: log.append([("a", b"before")]))
        assert take(reader, before.offset + 1)[-1].value == b"before"
        getattr(broker, fault)()
        try:
            with pytest.raises(Unavailable, match=f"cannot append to the ledger on Kafka at {broker.address}"):
                log.append([("a", b"unknown")])
            with pytest.raises(Unavailable, match=r"cannot find the ledger's end (?!.*ends at)"):
                log.end(0)
            assert reader.read(10, 0.1) == []
        finally:
            getattr(broker, cure)()
        (after,) = eventually(lambda: log.append([("a", b"after")]))
        assert eventually(lambda: log.end(0)) == after.offset + 1
        assert take(reader, after.offset - before.offset)[-1] == (after, "a", b"after")
    assert capfd.readouterr().err == ""


def test_a_reader_gives_what_precedes_a_corrupt_record_and_never_passes_it(broker, settings):
    with closing(eventually(lambda: KafkaLog(settings))) as log:
        for value in (b"first", b"second", b"third"):
            log.append([("a", value)])
        (segment,) = (broker.data / f"{settings.kafka_topic}-0").glob("*.log")
        with segment.open("r+b") as file:
            file.seek(file.read().index(b"second"))
            file.write(b"S")
        with closing(log.reader({})) as reader:
            assert [entry.value for entry in reader.read(10, 30)] == [b"first"]
            for _ in range(2):
                with pytest.raises(Damaged, match="corrupt at position 0-1"):
                    reader.read(10, 30)
