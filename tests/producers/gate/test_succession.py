from itertools import permutations

import pytest

from daicho.errors import Conflict, Invalid
from tests.support.nodes import FakeClock


def recalled(memory, query, **options):
    return [hit.content for hit in memory.recall(query, **options).hits]


def test_the_newer_fact_on_a_key_is_current_and_no_channel_gives_the_older(any_node):
    memory = any_node.client()
    talk = [
        {"id": "1", "role": "user", "content": "For CI we are still on that old Jenkins box"},
        {"id": "2", "role": "user", "content": "Good morning. CI is Jenkins."},
    ]
    memory.ingest("s", talk, extract=False)
    old = memory.remember("CI is Jenkins", key="CI Provider", source={"session_id": "s", "turn_id": "1"}).memory
    assert len(recalled(memory, "Jenkins")) >= 2
    new = memory.remember("CI moved to Buildkite", key="ci_provider").memory

    for query in ("CI", "Jenkins CI", "ci.provider"):
        assert recalled(memory, query) == ["CI moved to Buildkite"]
    assert [each.id for each in memory.list().memories] == [new.id]
    assert (memory.get(old.id).superseded_by, memory.get(old.id).state) == (new.id, "superseded")
    assert "CI is Jenkins" in recalled(memory, "Jenkins", as_of=old.created_at)


def test_facts_follow_one_another_by_when_they_were_true_in_any_order_of_arrival(any_node):
    quotas = {"01": 80, "02": 30, "06": 80}
    for number, months in enumerate(permutations(quotas)):
        memory = any_node.client(f"order-{number}")
        for month in months:
            memory.remember(f"Quota is {quotas[month]}", key="quota", occurred_at=f"2026-{month}-01T00:00Z")

        assert recalled(memory, "quota") == ["Quota is 80"]
        assert recalled(memory, "quota", as_of="2026-03-15T00:00Z") == ["Quota is 30"]
        assert recalled(memory, "quota", as_of="2026-01-15T00:00Z") == ["Quota is 80"]
        assert recalled(memory, "quota", as_of="2025-12-15T00:00Z") == []


@pytest.mark.parametrize("verb", ["forget", "erase"])
def test_removing_the_newer_revives_neither_the_older_nor_late_news(node, verb):
    memory = node.client()
    memory.remember("Quota is 10", key="quota", occurred_at="2026-01-01T00:00Z")
    newest = memory.remember("Quota is 80", key="quota", occurred_at="2026-06-01T00:00Z").memory
    getattr(memory, verb)(newest.id)
    memory.remember("Quota is 30", key="quota", occurred_at="2026-02-01T00:00Z")
    node.settle()

    assert recalled(memory, "quota") == []
    assert recalled(memory, "quota", as_of="2026-03-01T00:00Z") == ["Quota is 30"]


def test_a_fact_can_become_true_again(node):
    memory = node.client()
    for provider in ("Jenkins", "Buildkite", "Jenkins"):
        assert memory.remember(f"CI is {provider}", key="ci").status == "stored"
    assert recalled(memory, "CI") == ["CI is Jenkins"]


def test_a_fact_dated_ahead_takes_over_when_its_time_comes(start_node):
    memory = start_node(clock=(clock := FakeClock())).client()
    now = memory.remember("The fee is 5", key="fee").memory
    memory.remember("The fee is 7", key="fee", occurred_at="2026-04-01T00:00Z")
    assert memory.get(now.id).state == "current"
    clock.advance(days=100)
    assert recalled(memory, "fee") == ["The fee is 7"]


def test_a_clock_that_steps_back_does_not_reorder_facts(start_node):
    memory = start_node(clock=(clock := FakeClock())).client()
    memory.remember("The fee is 5", key="fee")
    clock.advance(hours=-3)
    memory.remember("The fee is 7", key="fee")
    assert recalled(memory, "fee") == ["The fee is 7"]


def test_an_explicit_supersession_can_be_undone(node):
    memory = node.client()
    old = memory.remember("The office is in Ueno").memory
    new = memory.remember("The office is in Kanda", supersedes=old.id).memory
    assert recalled(memory, "office") == ["The office is in Kanda"]
    with pytest.raises(Conflict, match=new.id):
        memory.remember("The office is in Ginza", supersedes=old.id)

    memory.restore(old.id)
    assert len(recalled(memory, "office")) == 2


def test_correcting_a_date_or_a_key_moves_a_fact_in_its_line(node):
    memory = node.client()
    first = memory.remember("Quota is 30", key="quota", occurred_at="2026-02-01T00:00Z").memory
    memory.remember("Quota is 80", key="quota", occurred_at="2026-06-01T00:00Z")

    memory.update(first.id, occurred_at="2026-07-01T00:00Z")
    assert recalled(memory, "quota") == ["Quota is 30"]
    memory.update(first.id, key=None)
    assert sorted(recalled(memory, "quota")) == ["Quota is 30", "Quota is 80"]


def test_events_accumulate_and_tasks_close(node):
    memory = node.client()
    for version in (1, 2):
        event = memory.remember(f"Release {version} shipped", type="event", key="release").memory
    task = memory.remember("Write the release notes", type="task", key="release").memory
    assert len(memory.list().memories) == 3

    assert memory.update(task.id, closed=True).state == "closed"
    assert len(memory.list().memories) == len(recalled(memory, "release")) == 2
    assert memory.update(task.id, closed=False).state == "current"
    with pytest.raises(Invalid, match="task"):
        memory.update(event.id, closed=True)


@pytest.mark.parametrize("change", ["forget", "correct"])
def test_a_message_does_not_bring_back_a_fact_that_was_forgotten_or_corrected(node, change):
    memory = node.client()
    memory.ingest("s", [{"id": "1", "role": "user", "content": "We meet in room 4, by the lifts"}], extract=False)
    stored = memory.remember("The meeting is in room 4", source={"session_id": "s", "turn_id": "1"}).memory
    if change == "forget":
        memory.forget(stored.id)
    else:
        memory.update(stored.id, content="The meeting is in room 9")
    assert "room 4" not in memory.recall("which room do we meet in").context


@pytest.mark.parametrize("change", ["supersede", "forget", "correct"])
def test_an_old_message_that_is_read_late_does_not_bring_its_fact_back(node, change):
    memory = node.client()
    old = memory.remember("CI is Jenkins", key="ci").memory
    talk = [{"role": "user", "content": "Remember that CI is Jenkins.", "timestamp": "2025-01-01T00:00Z"}]
    if change == "supersede":
        memory.remember("CI is Buildkite", key="ci")
    elif change == "forget":
        memory.forget(old.id)
    else:
        memory.update(old.id, content="CI is Buildkite")
    memory.ingest("s", talk)
    node.settle()
    assert recalled(memory, "CI") == ([] if change == "forget" else ["CI is Buildkite"])

    memory.ingest("later", [{"role": "user", "content": "Remember that CI is Jenkins."}])
    node.settle()
    assert "CI is Jenkins." in recalled(memory, "CI", kind="memory")


def test_a_second_message_that_said_a_forgotten_fact_is_left_out_like_the_first(node):
    memory = node.client()
    for session in ("monday", "tuesday"):
        memory.ingest(session, [{"id": "1", "role": "user", "content": "Tabs for me, please"}], extract=False)
        reply = memory.remember("The user prefers tabs", source={"session_id": session, "turn_id": "1"})
    assert reply.status == "duplicate"
    memory.forget(reply.memory.id)
    assert recalled(memory, "tabs") == []


def test_a_copy_with_no_key_is_superseded_with_the_fact_that_it_repeats(node):
    memory = node.client()
    memory.remember("CI is Jenkins")
    memory.remember("CI is Jenkins", attributes={"team": "mobile"})
    memory.remember("CI is Jenkins", key="ci")
    memory.remember("CI is Buildkite", key="ci")
    current = [(each.content, each.attributes) for each in memory.list().memories]
    assert current == [("CI is Jenkins", {"team": "mobile"}), ("CI is Buildkite", {})]


def test_a_memory_is_gone_once_it_expires(start_node):
    memory = start_node(clock=(clock := FakeClock())).client()
    memory.remember("The lift is out of order", expires_at="2026-01-02T00:00Z")
    assert recalled(memory, "lift")
    clock.advance(days=1)
    assert recalled(memory, "lift") == memory.list().memories == []
