"""Saying after the fact which memory replaces which, and taking it back."""

import json

import pytest

from daicho.api.tools.running import run_tool
from daicho.errors import Conflict, Invalid, NotFound
from daicho.producers.importing.files import Options, import_files
from tests.support.nodes import FakeClock, run_cli

OLD, NEW = "The staging database is PostgreSQL 14.", "The staging database is PostgreSQL 16."


def current(memory):
    return [each.content for each in memory.list().memories]


def recalled(memory, query="staging", **options):
    return [(hit.content, hit.outdated) for hit in memory.recall(query, **options).hits]


@pytest.fixture
def memory(node):
    return node.client()


@pytest.fixture
def pair(memory):
    return [memory.remember(text, occurred_at=f"2025-0{n}-01T00:00Z").memory.id for n, text in ((1, OLD), (6, NEW))]


def test_remember_says_what_it_replaced_also_in_a_dry_run_and_a_retry(memory):
    old = memory.remember("The quota is 30.", key="quota").memory

    dry = memory.remember("The quota is 80.", key="quota", dry_run=True)
    first, again = (memory.remember("The quota is 80.", key="quota", idempotency_key="k") for _ in range(2))

    assert dry.superseded == first.superseded == again.superseded == [old.id]
    assert first.related == memory.remember("The quota is 80.", key="quota").superseded == []


def test_a_patch_supersedes_after_the_fact_and_restoring_undoes_it(memory, pair):
    old, new = pair
    assert memory.update(new, supersedes=old, dry_run=True).superseded == [old]
    assert current(memory) == [OLD, NEW]

    for _ in range(2):
        assert memory.update(new, supersedes=[old], reason="upgraded").superseded == [old]
    assert recalled(memory) == [(NEW, False)]
    assert recalled(memory, as_of="2025-03-01T00:00Z") == [(OLD, False)]

    assert new in memory.restore(old).note
    assert sorted(recalled(memory)) == [(OLD, False), (NEW, False)]
    kinds = [each.type for each in memory.history(old).events]
    assert kinds.count("MemorySuperseded") == kinds.count("SupersessionUndone") == 1


def test_a_patch_that_cannot_supersede_changes_nothing(memory, pair):
    old, new = pair
    elsewhere, third = (memory.remember("Lunch is at noon.", domain=name).memory.id for name in ("other", "general"))
    for wrong, error in ((new, Invalid), ("x y", Invalid), (elsewhere, NotFound)):
        with pytest.raises(error, match="supersedes"):
            memory.update(new, supersedes=[old, wrong], content="Staging is gone.")
    assert current(memory)[:2] == [OLD, NEW]

    memory.update(new, supersedes=old)
    for newer, older in ((old, new), (third, old)):
        with pytest.raises(Conflict, match="superseded"):
            memory.update(newer, supersedes=older)


def test_if_version_refuses_a_change_to_a_memory_that_has_changed(memory, pair):
    assert memory.update(pair[0], content="Staging is on 15.", if_version=1).version == 2
    for change in ({"content": "Staging is on 13."}, {"pinned": True}, {"supersedes": pair[1]}):
        with pytest.raises(Conflict, match="now at version 2"):
            memory.update(pair[0], if_version=1, **change)
    assert current(memory) == ["Staging is on 15.", NEW]


def test_restoring_on_a_key_leaves_one_value_and_can_be_taken_back(memory):
    ids = [
        memory.remember(f"Quota is {n}", key="quota", occurred_at=f"2025-0{n}-01T00:00Z").memory.id for n in (1, 3, 5)
    ]

    reply = memory.restore(ids[0])
    assert (reply.superseded, reply.note, current(memory)) == ([ids[2]], None, ["Quota is 1"])
    memory.remember("Quota is 4", key="quota", occurred_at="2025-04-01T00:00Z")
    assert current(memory) == ["Quota is 4"]
    memory.restore(ids[2])
    assert current(memory) == ["Quota is 5"]
    memory.remember("Quota is 9", key="quota")
    assert current(memory) == ["Quota is 9"]


def test_restoring_keeps_a_change_that_is_still_to_come(start_node):
    memory = start_node(clock=(clock := FakeClock())).client()
    first = memory.remember("The fee is 5", key="fee").memory
    memory.remember("The fee is 6", key="fee")
    memory.remember("The fee is 7", key="fee", occurred_at="2026-04-01T00:00Z")
    memory.restore(first.id)

    assert recalled(memory, "fee", as_of=clock()) == [("The fee is 5", False)]
    clock.advance(days=100)
    assert current(memory) == ["The fee is 7"]


def test_a_restore_says_why_a_memory_is_still_not_current(start_node):
    memory = start_node(clock=(clock := FakeClock())).client()
    old = memory.remember("The fee is 5", key="fee", expires_at="2026-01-02T00:00Z").memory
    new = memory.remember("The fee is 6", key="fee").memory
    memory.forget(old.id)

    assert f"still superseded by {new.id}" in memory.restore(old.id).note
    clock.advance(days=2)
    assert "expired" in memory.restore(old.id).note
    assert current(memory) == ["The fee is 6"]


@pytest.mark.parametrize("expired_first", [True, False])
def test_a_fact_that_has_already_expired_takes_no_turn_on_its_key(memory, expired_first):
    writes = [("The fee is 5", "2020-01-01T00:00Z", None), ("The fee is 0", "2021-01-01T00:00Z", "2021-02-01T00:00Z")]
    for text, since, until in writes[:: -1 if expired_first else 1]:
        assert memory.remember(text, key="fee", occurred_at=since, expires_at=until).superseded == []
    assert current(memory) == ["The fee is 5"]

    memory.update(memory.list(state="expired").memories[0].id, expires_at=None)
    assert current(memory) == ["The fee is 0"]


def test_a_possible_change_is_listed_until_it_is_confirmed(memory, pair):
    assert [[each.older.id, each.newer.id] for each in memory.possible_changes().changes] == [pair]

    memory.confirm_change(*pair)
    assert (memory.possible_changes().changes, current(memory)) == ([], [NEW])
    with pytest.raises(Conflict, match="restore"):
        memory.dismiss_change(*pair)


def test_a_dismissed_change_marks_nothing_even_after_a_restart(node, memory, pair):
    assert recalled(memory) == [(NEW, False), (OLD, True)]
    memory.dismiss_change(*pair, reason="two clusters")
    node.restart()

    assert sorted(recalled(memory)) == [(OLD, False), (NEW, False)]
    assert memory.possible_changes().changes == []
    assert "outdated" not in memory.briefing().context + memory.profile().context


def test_a_dismissal_travels_with_an_export(node, memory, pair, tmp_path):
    memory.dismiss_change(*pair)
    (file := tmp_path / "export.jsonl").write_text("".join(json.dumps(line) + "\n" for line in memory.export()))

    other = node.client("bob")
    import_files(lambda: other, [file], Options())
    assert sorted(recalled(other)) == [(OLD, False), (NEW, False)]


def test_possible_changes_come_in_pages_and_keep_to_a_keys_domains(node, memory):
    for domain in "abc":
        for text in (OLD, NEW):
            memory.remember(text, domain=domain)

    first = memory.possible_changes(domain="*", limit=2)
    rest = memory.possible_changes(domain="*", cursor=first.cursor)
    assert ([each.older.domain for each in first.changes + rest.changes], rest.cursor) == (["c", "b", "a"], None)
    limited = node.client(domains=["b"])
    assert [each.older.domain for each in limited.possible_changes(domain="*").changes] == ["b"]
    with pytest.raises(NotFound):
        limited.dismiss_change(first.changes[0].older.id, first.changes[0].newer.id)
    with pytest.raises(Invalid, match="cursor"):
        memory.possible_changes(cursor="nonsense")


def test_a_model_is_told_how_to_act_on_related(memory):
    run_tool(memory.send, "remember", {"content": OLD})
    result = run_tool(memory.send, "remember", {"content": NEW}).result
    assert "call `supersede`" in result["advice"]

    run_tool(memory.send, "supersede", {"id": result["memory"]["id"], "supersedes": result["related"][0]["id"]})
    assert current(memory) == [NEW]


def test_the_commands_show_and_settle_a_change(node, memory):
    def daicho(*arguments):
        return run_cli(*arguments, url=node.url, key=node.key())

    old = memory.remember(OLD).memory.id
    stored = daicho("remember", NEW)
    new = stored.stdout.split()[1]
    assert f"may replace {old}: {OLD}" in stored.stderr
    assert daicho("possible-changes", "list").stdout.split()[:2] == ["older", old]

    assert "now at version 1" in daicho("update", new, "--supersedes", old, "--if-version", 2).stderr
    assert daicho("possible-changes", "confirm", old, new).returncode == 0
    assert current(memory) == [NEW]
