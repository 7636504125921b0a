"""Merges and summaries: what they keep, what they refuse, and how they come apart."""

import json
import shutil

import pytest

from daicho.errors import Forbidden, NotFound
from daicho.producers.consolidation.faithfulness import covered
from tests.processors.lifecycle.conftest import Life
from tests.support.inspection import files_holding, openable_text
from tests.support.scripted_llm import Http

CACHE = ["The cache holds session tokens", "The cache is cleared nightly", "The cache runs on Redis"]
SUMMARY = "The cache holds session tokens, is cleared nightly and runs on Redis."
DISTINCT = ["Backups run at 02:00", "Reports do not run at 02:00", "Reports run at 02:00", "Reports run at 03:00"]


@pytest.fixture
def summed_up(life, model):
    """The ids of three memories, and last that of their summary."""
    ids = [life.store(fact) for fact in CACHE]
    life.clock.advance(days=31)
    model.script("Summary", {"summary": SUMMARY})
    return [*ids, life.consolidate().consolidations[0].id]


def test_a_merge_can_be_previewed_listed_and_undone_for_good(life):
    kept, repeat = life.store("Staging listens on 8443"), life.repeat("staging listens on 8443.")
    [preview] = life.consolidate(dry_run=True).consolidations
    assert len(life.contents()) == 2

    [done], [listed] = life.consolidate().consolidations, life.consolidations().consolidations
    for each in (preview, done, listed):
        assert (each.kind, each.id, [source.id for source in each.sources]) == ("merge", kept, [repeat])
    assert life.found("staging") == [kept]

    life.undo_consolidation(kept)
    assert life.consolidate().consolidations == life.consolidations().consolidations == []
    assert sorted(life.found("staging")) == sorted([kept, repeat])
    with pytest.raises(NotFound):
        life.undo_consolidation(kept)


def test_repeats_that_differ_in_reason_domain_attributes_or_date_are_not_merged(life):
    for reason in ("It is cheaper", "The team knows it"):
        life.update(life.store(f"Draft {len(reason)} exists"), content="We use Postgres", reason=reason)
    for domain in ("a", "b"):
        life.store("Staging listens on 8443", domain=domain)
    for team in ("kite", "lark"):
        life.store("The review is weekly", attributes={"team": team})
    for day in ("2025-03-01T00:00:00Z", "2025-04-01T00:00:00Z"):
        life.store("We released", type="event", occurred_at=day)
    assert life.consolidate().consolidations == []


def test_distinct_facts_are_not_blended_whatever_the_model_says(life_on_each_log, model):
    life = life_on_each_log
    facts = sorted([*DISTINCT, "The office is in Lyon", "The office is in Paris"])
    for fact in facts:
        life.store(fact)
    life.clock.advance(days=31)
    model.script("Summary", lambda call: {"summary": " and ".join(json.loads(call.data)["memories"])})

    assert life.health().alert  # so it tries its hardest
    assert life.consolidate().consolidations == []
    assert (life.contents(), model.calls_for("Summary")) == (facts, [])


@pytest.mark.parametrize(
    ("summary", "statements", "expected"),
    [
        (SUMMARY, CACHE, [0, 1, 2]),
        ("The cache runs on Redis and is cleared nightly.", CACHE, [1, 2]),
        ("The cache runs on Redis and is cleared weekly.", CACHE, []),
        ("The cache runs on Redis and is not cleared nightly.", CACHE, []),
        ("The cache runs on Redis, is cleared nightly and is fast.", CACHE, []),
        ("The cache runs nightly and is cleared on Redis.", CACHE, []),
        ("Backups and reports run at 02:00", DISTINCT, []),
        ("The cache runs on Redis server and needs Linux", [CACHE[2], "The cache server needs Linux"], []),
        ("Kite owns billing, Lark owns search and ads", ["Kite owns billing", "Lark owns search", "Kite owns ads"], []),
        ("倉庫は大阪にあり、月曜に休みです。", ["倉庫は大阪にあります。", "倉庫は月曜に休みです。"], [0, 1]),
        ("倉庫は大阪にあり、火曜に休みです。", ["倉庫は大阪にあります。", "倉庫は月曜に休みです。"], []),
        ("Aiko's manager lives in Oslo and likes tea", ["Aiko's manager lives in Oslo", "Aiko likes tea"], []),
        ("Aiko and Ken own a boat and likes tea", ["Aiko and Ken own a boat", "Aiko likes tea"], []),
        ("The cache server needs Linux and runs on Redis", ["The cache server needs Linux", CACHE[2]], []),
        ("The cache logs are kept and runs on Redis", ["The cache logs are kept", CACHE[2]], []),
        ("Team B owns search and runs billing", ["Team B owns search", "Team A runs billing"], []),
        ("Kite uses plan and is small", ["Kite uses plan A", "Kite is small"], []),
        ("倉庫の鍵は青で、月曜に休みです。", ["倉庫の鍵は青です。", "倉庫は月曜に休みです。"], []),
        ("倉庫は大阪にあり、月曜に休みでした。", ["倉庫は大阪にあります。", "倉庫は月曜に休みです。"], []),
        ("田中は課長で、大阪に行きたい。", ["田中は課長です。", "田中は大阪に行きます。"], []),
        ("CIはLinuxを使っていて、毎晩動く。", ["CIはLinuxを使っている。", "CIは毎晩動く。"], [0, 1]),
        ("", CACHE, []),
    ],
)
def test_a_summary_counts_only_if_it_says_its_sources_and_nothing_else(summary, statements, expected):
    assert covered(summary, statements) == expected


def test_a_summary_is_what_its_preview_showed_and_links_to_its_sources(life, model):
    ids = [life.store(fact) for fact in CACHE]
    model.script("Summary", {"summary": SUMMARY}, Http(400))
    assert life.consolidate().consolidations == []  # they are too new
    life.clock.advance(days=31)
    [preview] = life.consolidate(dry_run=True).consolidations
    assert (preview.id, preview.content, life.contents()) == (None, SUMMARY, CACHE)

    [done] = life.consolidate().consolidations
    assert (done.kind, life.contents(), life.found("Redis")) == ("summary", [SUMMARY], [done.id])
    assert life.get(done.id).source.derived_from == ids
    life.undo_consolidation(done.id)
    assert life.contents() == CACHE


def test_decisions_keys_pins_and_memories_in_use_are_not_sent_to_the_model(life, model):
    life.store("The cache was chosen because it is cheap")
    life.store("The cache lives in Frankfurt", reason="The contract demands it")
    life.store("The cache weighs 4 GB", key="cache.size")
    life.update(life.store("The cache belongs to team Kite"), pinned=True)
    life.store("The cache speaks TLS")
    for fact in CACHE:
        life.store(fact)
    life.clock.advance(days=31)
    life.work(1, "TLS")
    life.consolidate()
    assert [json.loads(call.data)["memories"] for call in model.calls_for("Summary")] == [CACHE]


def test_a_summary_that_fails_the_check_changes_nothing_and_is_not_asked_for_again(life, model):
    for fact in CACHE:
        life.store(fact)
    life.clock.advance(days=31)
    model.script("Summary", {"summary": "The cache is a nightly Redis."})
    assert life.consolidate().consolidations == life.consolidate().consolidations == []
    assert (life.contents(), len(model.calls_for("Summary"))) == (CACHE, 1)


def test_a_failing_model_is_reported_and_the_merges_stand(life, model):
    for fact in [*CACHE, "Staging listens on 8443"]:
        life.store(fact)
    life.repeat("Staging listens on 8443")
    life.clock.advance(days=31)
    model.script("Summary", Http(400), {"summary": SUMMARY})
    reply = life.consolidate()
    assert ([each.kind for each in reply.consolidations], "400" in reply.problem) == (["merge"], True)
    assert [each.kind for each in life.consolidate().consolidations] == ["summary"]


def test_a_source_that_changes_while_the_model_writes_is_not_summed_up(life, model):
    ids = [life.store(fact) for fact in CACHE]
    life.clock.advance(days=31)
    other = life.node.client(life.identity)
    model.script("Summary", lambda _: other.update(ids[2], content="The cache runs on Valkey") and {"summary": SUMMARY})
    assert life.consolidate().consolidations == []
    assert life.contents() == [*CACHE[:2], "The cache runs on Valkey"]


def test_what_is_erased_while_a_run_is_under_way_does_not_go_to_the_model(life, model):
    for fact in CACHE:
        life.store(fact)
    later = [life.store(fact) for fact in ("Osaka has two trucks", "Osaka opens at nine", "Osaka ships by rail")]
    life.clock.advance(days=31)
    other = life.node.client(life.identity)
    model.script("Summary", lambda _: other.erase(later[0]) and {"summary": ""})
    life.consolidate()
    assert [json.loads(call.data)["memories"] for call in model.calls_for("Summary")] == [CACHE]


@pytest.mark.parametrize(
    ("change", "third"),
    [
        (lambda life, id: life.forget(id), []),
        (lambda life, id: life.erase(id), []),
        (lambda life, id: life.restore(id), CACHE[2:]),
        (lambda life, id: life.store("The cache runs on Valkey", supersedes=id), ["The cache runs on Valkey"]),
    ],
    ids=["forget", "erase", "restore", "supersede"],
)
def test_a_change_to_a_source_dissolves_its_summary_and_brings_back_the_others(life, summed_up, change, third):
    change(life, summed_up[2])
    assert life.contents() == [*CACHE[:2], *third]


def test_only_an_identity_over_the_limit_has_an_opening_merged_into_a_fuller_memory(life):
    life.store("Staging listens on 8443.")
    fuller = life.store("Staging listens on 8443. It runs Debian.")
    life.clock.advance(days=29)
    assert life.consolidate().consolidations == []
    life.clock.advance(days=2)
    assert [each.id for each in life.consolidate().consolidations] == [fuller]


def test_roles_and_domains_hold(life, summed_up):
    life.store("Staging listens on 8443")
    life.repeat("Staging listens on 8443")
    reader, limited = life.node.client(life.identity, "reader"), life.node.client(life.identity, domains=["other"])
    for refused in (reader.consolidate, lambda: reader.undo_consolidation(summed_up[3])):
        with pytest.raises(Forbidden):
            refused()
    with pytest.raises(NotFound):
        limited.undo_consolidation(summed_up[3])
    assert limited.consolidations().consolidations == limited.consolidate().consolidations == []


CODE_NAMES = {"keeper": "Quillfeather", "repeat": "Marrowgate", "source": "Thistledown"}
"""By which part of a consolidation is erased."""
LAUNCH = ["The launch happens in Osaka", "The launch needs two trucks"]


def transcript(name):
    return [{"id": "1", "role": "user", "content": f"Remember that the launch is called {name}."}]


def replies(life, name):
    memories = life.list(state="all").memories
    histories = [life.history(memory.id) for memory in memories]
    lists = [life.consolidations(), life.consolidate(dry_run=True), life.briefing(), list(life.export())]
    return str([life.recall(f"launch called {name}").hits, memories, histories, lists])


def consolidated(life, model, part, name):
    """Has the daily review consolidate a code name, and gives the id of that part."""
    secret = f"The launch is called {name}"
    life.ingest("s", transcript(name), extract=False)
    id = life.store(secret, source={"session_id": "s", "turn_id": "1"})
    for fact in LAUNCH:
        life.store(fact)
    if part == "source":
        life.clock.advance(days=31)
        model.script("Summary", {"summary": f"{secret}, happens in Osaka and needs two trucks."})
    else:
        repeat = life.repeat(secret)
        id = repeat if part == "repeat" else id
    life.work(1)
    [done] = life.consolidations().consolidations
    assert (done.kind, name in done.content) == ("summary" if part == "source" else "merge", True)
    return id


def test_a_consolidated_code_name_is_erased_for_good(ledger, start_life, model):
    first = start_life(**ledger, **model.settings(["small"]), sensitive="allow")
    node, lives = first.node, {name: Life(first.node, first.clock) for name in CODE_NAMES.values()}
    ids = {name: consolidated(lives[name], model, part, name) for part, name in CODE_NAMES.items()}
    model.script("Summary", {"summary": ""})

    def in_files():
        return [name for name in lives if files_holding(node.data, name) or files_holding(node.data, name.lower())]

    for name, life in lives.items():
        assert name in replies(life, name)
        assert name in openable_text(node)
    node.stop()
    assert in_files() == list(lives)
    node.start()

    for name, life in lives.items():
        life.erase(ids[name], now=True)
        assert name not in replies(life, name)
    node.stop()
    assert in_files() == []
    shutil.rmtree(node.data / "read-models")
    node.start()
    for name, life in lives.items():
        assert life.ingest("s", transcript(name)).accepted == 0
    node.settle()

    for name, life in lives.items():
        assert life.contents() == LAUNCH
        assert name not in replies(life, name) + openable_text(node)
    node.stop()
    assert in_files() == []
