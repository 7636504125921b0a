import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import daicho
from daicho.errors import Conflict, Invalid, NotFound


def contents(page):
    return [memory.content for memory in page.memories]


def test_what_one_connection_learns_another_recalls_and_a_stranger_does_not(any_node):
    any_node.client("support").remember("Tickets 4127 and 4133 are the same bug.", domain="project:support")
    any_node.restart()

    found = any_node.client("support").recall("Which tickets are the same?", domain="project:support")
    assert [hit.content for hit in found.hits] == ["Tickets 4127 and 4133 are the same bug."]
    assert "4127" in found.context
    assert any_node.client("sales").recall("Which tickets are the same?", domain="*").hits == []


def test_ten_clients_that_say_the_same_thing_get_one_memory(any_node):
    clients = [any_node.client() for _ in range(10)]
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda client: client.remember("Staging listens on 8443"), clients))

    assert sorted(reply.status for reply in replies) == ["duplicate"] * 9 + ["stored"]
    assert {reply.memory.id for reply in replies} == {memory.id for memory in clients[0].list().memories}


def test_an_attribute_that_names_a_user_changes_nothing_about_whose_it_is(node):
    stored = node.client("a").remember("The rollout is on Tuesday", attributes={"user_id": "b"}).memory

    assert node.client("a").get(stored.id).attributes == {"user_id": "b"}
    assert node.client("b").list(domain="*").memories == []
    assert node.client("b").recall("rollout", attributes={"user_id": "b"}).hits == []
    with pytest.raises(NotFound):
        node.client("b").get(stored.id)


def test_domains_match_exactly(node):
    memory = node.client()
    domains = ["lab_1", "lab-1", "lab_10", "LAB_1", "lab%", "lab' OR '1'='1", "研究室 1"]
    for domain in domains:
        memory.remember(f"The freezer of {domain} is full", domain=domain)

    for domain in domains:
        assert contents(memory.list(domain=domain)) == [f"The freezer of {domain} is full"]
        assert [hit.domain for hit in memory.recall("freezer", domain=domain).hits] == [domain]
    assert len(memory.list(domain=["lab_1", "lab-1"]).memories) == 2
    assert len(memory.recall("freezer", domain="*").hits) == len(domains)
    assert memory.list().memories == []


@pytest.mark.parametrize("query", ["締め日", "２０日"])
def test_japanese_is_found_with_vectors_off(node, query):
    node.client().remember("請求書の締め日は毎月20日です")
    assert [hit.content for hit in node.client().recall(query).hits] == ["請求書の締め日は毎月20日です"]


def test_a_memory_records_who_wrote_it_and_its_turn(node):
    named = node.client(label="triage-bot").remember("Port 22 is closed", source={"session_id": "s", "turn_id": "t7"})
    assert (named.memory.author, named.memory.source.turn_id) == ("triage-bot", "t7")

    response = node.http().post("/v1/memories", json={"content": "Port 80 is open"})
    assert response.json()["memory"]["source"]["turn_id"] == response.headers["x-request-id"]


def test_a_setting_can_require_a_source(start_node):
    memory = start_node(require_source=True).client()
    with pytest.raises(Invalid, match=r"source\.turn_id"):
        memory.remember("Port 80 is open")
    assert memory.remember("Port 80 is open", source={"turn_id": "t1"}).status == "stored"


def test_history_shows_each_version_with_its_author_and_reason(node):
    id = node.client(label="first").remember("The limit is 10 a minute").memory.id
    updated = node.client(label="second").update(id, content="The limit is 100 a minute", reason="a typo")

    assert (updated.id, updated.version, updated.status) == (id, 2, "stored")
    assert [(v.content, v.author, v.reason) for v in node.client().history(id).versions] == [
        ("The limit is 10 a minute", "first", None),
        ("The limit is 100 a minute", "second", "a typo"),
    ]
    assert [hit.content for hit in node.client().recall("limit").hits] == ["The limit is 100 a minute"]


def test_a_forgotten_memory_is_hidden_keeps_its_history_and_can_come_back(any_node):
    memory = any_node.client(role="agent")
    id = memory.remember("The printer is on floor 3").memory.id
    memory.forget(id, reason="it moved")

    assert memory.recall("printer").hits == memory.list().memories == []
    with pytest.raises(NotFound, match="forgotten"):
        memory.get(id)
    with pytest.raises(Conflict):
        memory.update(id, content="The printer is on floor 4")
    assert [(e.type, e.reason) for e in memory.history(id).events][-1] == ("MemoryForgotten", "it moved")

    memory.restore(id)
    assert [hit.id for hit in memory.recall("printer").hits] == [id]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_hold_each_memory_once_whatever_is_erased_between_them(node, newest_first):
    memory = node.client()
    ids = [memory.remember(f"Shelf {n} holds paper").memory.id for n in range(7)]
    seen, cursor = [], None
    for _ in range(3):
        page = memory.list(limit=3, cursor=cursor, newest_first=newest_first)
        seen += [each.id for each in page.memories]
        memory.erase(seen[-1])
        cursor = page.cursor

    assert (seen, cursor) == (ids[::-1] if newest_first else ids, None)


def test_a_write_sent_again_with_its_key_is_applied_once_even_after_a_restart(any_node):
    memory = any_node.client()
    first = memory.remember("The build is green", idempotency_key="k1")
    memory.forget(first.memory.id)
    any_node.restart()
    again = memory.remember("The build is green", idempotency_key="k1")

    assert (again.status, again.memory.id, again.position) == ("stored", first.memory.id, first.position)
    assert memory.list().memories == []
    with pytest.raises(Invalid, match="Idempotency-Key"):
        memory.remember("The build is red", idempotency_key="k1")


def test_a_read_may_name_a_position_but_not_one_that_does_not_exist(node):
    memory = node.client()
    position = memory.remember("The door code changed").position
    assert memory.recall("door", after=position).hits
    for wrong in ("0-999999", "7-0", "soon"):
        with pytest.raises(Invalid, match="after"):
            memory.recall("door", after=wrong)


def test_the_async_client_has_the_same_verbs(node):
    async def story():
        async with daicho.connect_async(node.url, node.key()) as memory:
            stored = await memory.remember("Line\u2028separators survive an export")
            assert (await memory.recall("separators")).hits[0].id == stored.memory.id
            assert any(stored.memory.id in str(line) for line in [line async for line in memory.export()])
            with pytest.raises(NotFound):
                await memory.get("mem_0")

    asyncio.run(story())


def test_an_idempotency_key_that_is_used_again_passes_no_other_write_off_as_stored(node):
    http, once = node.http(), {"Idempotency-Key": "k"}
    first, second = (http.post("/v1/memories", json={"content": "CI is up", "key": key}, headers=once) for key in "ab")
    assert (first.status_code, second.status_code) == (200, 422)

    path = f"/v1/memories/{first.json()['memory']['id']}"
    said = ["CI is down", "CI is slow", "CI is down"]
    replies = [http.patch(path, json={"content": content}, headers=once).json() for content in said]
    assert [(each["content"], each["version"]) for each in replies] == [("CI is down", 2), *[("CI is slow", 3)] * 2]
