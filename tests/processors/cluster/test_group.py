"""The consumer group: sharing, handing over, and stalls."""

import threading
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer

from daicho.processors.cluster.agents import Agents
from daicho.processors.extraction.share import ExtractionShare, Queue
from daicho.schemas import inbox
from daicho.settings.kafka import KafkaSettings
from dev.process import free_port
from tests.producers.extraction.replies import checks, draft, drafts, labels
from tests.support.inspection import events_of
from tests.support.nodes import Served, eventually
from tests.support.scripted_llm import ScriptedLlm

MOVED = "We moved CI to Buildkite."


def open_inbox(cluster, node, identity="alice"):
    """A function that publishes events without waiting for each."""
    caller = node.caller(identity)
    topic = node.client("root", "operator").create_inbox(caller.actor).topic
    producer = Producer({"bootstrap.servers": cluster.settings["kafka"]})

    def publish(*events):
        for event in events:
            producer.produce(topic, inbox.encode_event(event))
        assert producer.flush(30) == 0

    return caller, publish


def lockers(count):
    return [inbox.MemoryProposed(command_id=str(n), content=f"Locker {n} is taken.") for n in range(count)]


def places(node):
    agents = node.node.services.cluster.group.agents
    return agents.places if agents else frozenset()


@pytest.mark.slow
def test_killing_the_node_in_the_middle_of_a_batch_loses_and_doubles_nothing(cluster):
    survivor = cluster.start("survivor")
    group = survivor.services.cluster.group
    group._take_part = lambda names: None  # It stays out of the group, so the inbox is the victim's.
    caller, publish = open_inbox(cluster, survivor)
    publish(*lockers(150))
    victim = cluster.start("victim", Served)

    def handled():
        return events_of(survivor, caller.subject, "InboxCommandHandled")

    eventually(handled)
    victim.kill()
    assert len(handled()) < 150
    del group._take_part
    group.wake()
    eventually(lambda: len(handled()) >= 150)
    assert [each.outcome for each in handled()] == ["stored"] * 150
    stored = survivor.client().list(limit=1000, state="all").memories
    assert [memory.content for memory in stored] == [event.content for event in lockers(150)]


def test_a_consumer_that_drops_records_loses_none_and_one_that_stalls_is_noticed_and_replaced(cluster, monkeypatch):
    take, frozen = Agents._take, threading.Event()

    async def faulty(self, place, offset, value):
        if offset % 3 == 2 and not frozen.is_set():
            await take(self, place, offset, value)

    monkeypatch.setattr(Agents, "_take", faulty)
    node = cluster.start("a", kafka_stall_seconds=2)
    caller, publish = open_inbox(cluster, node)
    client = node.client()
    publish(*lockers(6))
    eventually(lambda: len(client.list().memories) == 6)

    frozen.set()
    publish(*lockers(9)[6:])
    eventually(lambda: f"{caller.actor} has stalled at offset 6" in client.status().problems.get("consumer", ""))
    frozen.clear()
    eventually(lambda: len(client.list().memories) == 9 and not client.status().problems)


def test_two_nodes_share_extraction_and_ask_the_model_once_for_each_session(cluster):
    with ScriptedLlm() as first, ScriptedLlm() as second:
        for model in (first, second):
            model.script("Checks", checks())
            model.script("Labels", labels())
            model.script("Details", drafts())
            model.script("Facts", drafts(draft("CI runs on Buildkite.", MOVED)))
        a, b = cluster.start("a", **first.settings()), cluster.start("b", **second.settings())
        eventually(lambda: len(places(a)) == len(places(b)) == 6)
        clients = [a.client(f"user{n}") for n in range(24)]
        for client in clients:
            client.ingest("s1", [{"role": "user", "content": MOVED}])
        a.settle()
        calls = [len(model.calls_for("Facts")) for model in (first, second)]
        assert sum(calls) == 24
        assert min(calls) > 0

        b.stop()
        for client in clients:
            client.ingest("s2", [{"role": "user", "content": MOVED}], domain="later")
        a.settle()
    assert all(len(client.list(domain="*").memories) == 2 for client in clients)


def test_a_lone_node_with_nothing_to_share_joins_no_group(cluster):
    node = cluster.start("a")
    node.client().ingest("s1", [{"role": "user", "content": "I prefer tea."}])
    node.settle()
    assert (len(node.client().list().memories), node.services.cluster.group.agents) == (1, None)


def test_agents_that_find_no_broker_say_so_and_print_no_traceback(tmp_path, capfd):
    settings = KafkaSettings(kafka=f"127.0.0.1:{free_port()}")
    agents = Agents(settings, SimpleNamespace(group="workers"), ["inbox"], None, tmp_path)
    assert eventually(lambda: agents.failure) == "KafkaConnectionError"
    agents.stop(2)
    assert capfd.readouterr().err == ""


def test_extraction_is_not_stranded_by_a_missing_group_or_an_owner_that_does_nothing():
    now, announced = [0.0], []
    share = ExtractionShare(grace=10, patience=100, timer=lambda: now[0])
    share.queue = Queue(lambda subject: 0, announced.extend)
    assert share.choose({"a": 1}) == set()
    now[0] = 10
    assert share.choose({"a": 1}) == {"a"}

    share.joined()
    assert (share.choose({"a": 5}), share.holds("a"), announced) == (set(), False, ["a"])
    now[0] = 100
    assert share.choose({"a": 4}) == set()
    now[0] = 199
    assert share.choose({"a": 4}) == set()
    now[0] = 200
    assert (share.choose({"a": 4}), share.holds("a")) == ({"a"}, True)
