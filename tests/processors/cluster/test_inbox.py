"""Agents that publish straight to Kafka."""

from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

import daicho
from daicho.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from daicho.ledger.log import Position
from daicho.producers.inbox import InboxRecord
from daicho.producers.publisher import Publisher
from daicho.schemas import inbox
from daicho.schemas.codec import encode_payload
from daicho.schemas.payloads import Note
from tests.support.inspection import events_of, openable_text
from tests.support.nodes import eventually, run_cli


@pytest.fixture(scope="module")
def agents(pair):
    """A few agents, each with an inbox that was made while the nodes ran."""
    operator, made = pair.a.client("root", "operator"), {}
    for name, limits in {"all": {}, "poison": {}, "limited": {"domains": ["work"]}, "flaky": {}}.items():
        issued = operator.create_key(name, **limits)
        topic = operator.create_inbox(issued.id).topic
        publisher = Publisher(issued.key, kafka=pair.settings["kafka"], kafka_topic=pair.topic)
        owner = pair.b.client(name)
        made[name] = SimpleNamespace(key=issued, topic=topic, publisher=publisher, owner=owner)
        made[name].outcome = lambda id, publisher=publisher, owner=owner: publisher.outcome(id, owner)
    yield made
    for agent in made.values():
        agent.publisher.close()


def send_raw(pair, topic, *values, codec="none"):
    producer = Producer({"bootstrap.servers": pair.settings["kafka"], "compression.type": codec})
    for value in values:
        producer.produce(topic, value)
    assert producer.flush(30) == 0


def test_each_kind_of_event_takes_the_path_of_its_request(pair, agents):
    agent = agents["all"]
    publisher, owner = agent.publisher, agent.owner
    stored = agent.outcome(publisher.remember("CI runs on Buildkite.", key="ci", attributes={"team": "kite"}))
    [id] = stored.item_ids
    assert (stored.status, owner.get(id).attributes, owner.get(id).key) == ("stored", {"team": "kite"}, "ci")
    repeated = agent.outcome(publisher.remember("CI runs on Buildkite.", key="ci"))
    assert (repeated.status, repeated.item_ids) == ("duplicate", [id])
    assert agent.outcome(publisher.remember("Maybe the build is probably slow.")).status == "rejected"

    said = [{"role": "user", "content": "I prefer tea. Write to desk@example.com.", "id": 1}]
    assert agent.outcome(publisher.ingest("s1", said)).status == "stored"
    assert "desk@example.com" not in openable_text(pair.a)
    eventually(lambda: any(hit.kind == "memory" for hit in owner.recall("tea").hits))

    assert agent.outcome(publisher.feedback(1, recall_id=owner.recall("Buildkite").recall_id)).item_ids[0] == id
    assert agent.outcome(publisher.forget(id, reason="moved")).status == "done"
    assert id not in [memory.id for memory in owner.list().memories]


def test_a_command_id_applies_once_even_after_the_identity_is_erased(agents):
    agent = agents["all"]
    first = agent.outcome(agent.publisher.remember("The safe is in room 4.", command_id="a/b c?"))
    agent.owner.erase(everything=True)
    agent.publisher.remember("The safe is in room 4.", command_id="a/b c?")
    agent.outcome(agent.publisher.remember("The desk is in room 5."))
    assert agent.outcome("a/b c?") == first
    assert [memory.content for memory in agent.owner.list().memories] == ["The desk is in room 5."]


def test_poison_records_become_refusals_and_block_nothing(pair, agents):
    agent = agents["poison"]
    good = inbox.encode_event(inbox.MemoryProposed(command_id="x", content="Fine."))
    shapeless = [b"not avro", None, good[:-3], good[:2] + bytes(8) + good[10:], encode_payload(Note())]
    shapeless.append(inbox.encode_event(inbox.MemoryProposed(command_id="", content="No id.")))
    bad = {"type": "rumour", "attributes": "[" * 100_000, "occurred_at": "noon", "content": "x" * 9000}
    events = [inbox.MemoryProposed(**{"command_id": name, "content": "Fine.", name: v}) for name, v in bad.items()]
    send_raw(pair, agent.topic, *shapeless, *map(inbox.encode_event, events))

    assert agent.outcome(agent.publisher.remember("The queue still moves.")).status == "stored"
    for offset in range(len(shapeless)):
        assert (agent.outcome(f"record:0-{offset}").status, agent.outcome(f"record:0-{offset}").reasons) == (
            "refused",
            ["invalid"],
        )
    for name in bad:
        assert (agent.outcome(name).status, agent.outcome(name).detail.split(":")[0]) == ("refused", name)
    assert len(agent.owner.list().memories) == 1


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_compressed_record_is_handled(pair, agents, codec):
    event = inbox.MemoryProposed(command_id=codec, content=f"The {codec} shelf holds {'boxes, ' * 40}and a lamp.")
    send_raw(pair, agents["flaky"].topic, inbox.encode_event(event), codec=codec)
    assert agents["flaky"].outcome(codec).status == "stored"
    agents["flaky"].owner.forget(*agents["flaky"].outcome(codec).item_ids)


def test_domains_grants_and_revocation_hold_as_they_do_over_http(pair, agents):
    agent, operator = agents["limited"], pair.a.client("root", "operator")
    assert agent.outcome(agent.publisher.remember("The desk is oak.", domain="home")).reasons == ["forbidden"]
    with Publisher(agent.key.id, identity="team", kafka=pair.settings["kafka"], kafka_topic=pair.topic) as as_team:
        assert agent.outcome(as_team.remember("Standup is at nine.", domain="work")).reasons == ["forbidden"]
        operator.grant("limited", "team")
        assert agent.outcome(as_team.remember("Standup is at ten.", domain="work")).status == "stored"
    assert [each.content for each in pair.a.client("team").list(domain="work").memories] == ["Standup is at ten."]
    refusals = events_of(pair.a, pair.a.caller("limited").subject, "AccessRefused")
    assert [refusal.cause for refusal in refusals] == ["domain", "identity"]

    operator.revoke_key(agent.key.id)
    late = agent.publisher.remember("The desk is pine.", domain="work")
    assert agent.outcome(late).reasons == ["unauthenticated"]
    with pytest.raises(Forbidden):
        pair.a.client("stranger").outcome(late, key_id=agent.key.id)


def test_an_outage_is_waited_out_and_a_record_that_breaks_the_node_is_refused(pair, agents, monkeypatch):
    agent, outages = agents["flaky"], [Unavailable("the key store is away")] * 4
    memories = type(pair.a.services.memories)
    remember = memories.remember

    def unreliable(self, caller, request):
        if request.content == "Boom.":
            raise ZeroDivisionError
        if outages:
            raise outages.pop()
        return remember(self, caller, request)

    monkeypatch.setattr(memories, "remember", unreliable)
    ids = [agent.publisher.remember(text) for text in ("The first gets through.", "Boom.", "So does the last.")]
    assert [agent.outcome(id).status for id in ids] == ["stored", "refused", "stored"]


def test_a_crash_between_a_write_and_its_outcome_doubles_nothing(node, monkeypatch):
    caller, handler = node.caller(), node.services.cluster.inbox
    id = node.services.memories.remember(caller, inbox.MemoryProposed(command_id="m", content="It rains.").request())
    event = inbox.FeedbackProposed(command_id="f", outcome=1, memory_ids=(id.memory.id,))
    record = InboxRecord(caller.actor, Position(0, 0), inbox.encode_event(event))
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(node.services.writer, "record", lambda *_, **__: 1 / 0)
        handler.handle(record)
    handler.handle(record)
    assert handler.outcome(caller, "f").status == "done"
    assert len(events_of(node, caller.subject, "FeedbackGiven")) == 1


def test_the_publisher_refuses_what_could_never_be_handled(pair, agents):
    publisher = agents["all"].publisher
    for fields in ({"type": "rumour"}, {"colour": "red"}, {"command_id": ""}, {"attributes": {"a": object()}}):
        with pytest.raises(Invalid):
            publisher.remember("Fine.", **fields)
    with pytest.raises(TooLarge):
        publisher.ingest("s", [{"role": "user", "content": "x" * 400_000}] * 3)
    options = {"kafka": pair.settings["kafka"], "kafka_topic": pair.topic, "kafka_timeout": 4}
    with Publisher("key_0123456789ab", **options) as lost, pytest.raises(NotFound, match="daicho inbox create"):
        lost.remember("Fine.")


def test_an_operator_creates_lists_and_deletes_inboxes(pair, agents, kafka_admin, node):
    from confluent_kafka.admin import ConfigResource

    operator, key = pair.a.client("root", "operator"), pair.a.key("brief", "agent")
    topic = run_cli("inbox", "create", key, "--retention-hours", 2, "--data", pair.a.data).stdout.strip()
    resource = ConfigResource("topic", topic)
    assert kafka_admin.describe_configs([resource])[resource].result()["retention.ms"].value == "7200000"
    [made] = [each for each in operator.inboxes().inboxes if each.identity == "brief"]
    with pytest.raises(Conflict, match="no authorizer"):
        operator.create_inbox(made.key_id, principal="User:brief")
    with daicho.connect(pair.a.url, key) as agent, pytest.raises(Forbidden):
        agent.delete_inbox(made.key_id)
    assert operator.delete_inbox(made.key_id).topic == topic
    eventually(lambda: topic not in kafka_admin.list_topics(timeout=30).topics)
    with pytest.raises(Conflict, match="embedded"):
        node.client("root", "operator").create_inbox(made.key_id)
