"""The page for operators."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect

from daicho.errors import Conflict, Unavailable
from daicho.ledger.log import Position
from tests.api.console.driving import MARKUP, ask, go, panel, press
from tests.processors.migration.driving import reaches, settled_diff
from tests.support.harm import change_rows, repaired, run_sql
from tests.support.stand_ins import HashingEmbedder


def test_an_operator_sees_the_quarantine_the_generations_and_what_a_migration_would_lose(console, start_node, identity):
    node = start_node()
    alice, operator = node.client(), node.client("admin", "operator")
    position = alice.remember("Staging listens on 8443").position
    alice.remember(f"We deployed on Monday {MARKUP[:40]}")
    page = console("operations", "operator", node)
    expect(page.locator(".tile b")).to_have_text(["Caught up", "0", "–", "0", "0"])
    expect(panel(page, "Migration")).to_contain_text("No migration is under way")
    expect(panel(page, "Quarantine")).to_contain_text(re.compile("No damage found|Nothing has been set aside"))

    node.stop()
    change_rows(node.data, "UPDATE records SET content = replace(content, '8443', '9') WHERE content ~ '.*8443.*'")
    node.start()
    alice.list()
    repaired(operator)
    operator.migrate_generation(tokenizer="plain")
    reaches(operator, "parallel-read")
    for query in ("deploying", "staging"):
        alice.recall(query)
    assert settled_diff(operator).compared == 2
    expect(panel(page, "Quarantine").get_by_role("row").last).to_contain_text(f"facts{position}")
    expect(panel(page, "Generations").locator(".badge")).to_have_text(["Live", "Candidate"])
    page.set_viewport_size({"width": 1100, "height": 800})
    expect(panel(page, "Generations").get_by_text("Pending vectors")).to_be_attached()
    assert panel(page, "Generations").locator(".scrolls").evaluate("(box) => box.scrollWidth <= box.clientWidth")
    migration = panel(page, "Migration")
    expect(migration.locator("[aria-current]")).to_have_text("Parallel read")
    expect(migration.locator(".tile.bad b")).to_have_text("50%")
    expect(migration.get_by_role("status").first).to_contain_text("loses too much")
    expect(migration).to_contain_text("The query is not shown")
    operator.grant(identity, "alice", role="reader")
    migration.get_by_text("deploying").click()
    expect(migration.locator(".labelled")).to_have_text(f"LostWe deployed on Monday {MARKUP[:40]}")
    press(page, "Verify now")
    expect(page.get_by_role("dialog")).to_contain_text("All is intact")


def test_a_migration_from_another_system_shows_its_rows_and_whose_ranking_it_is(
    console, start_node, identity, tmp_path, request
):
    observations = ["Drinks green tea", "Owns a green bicycle", "Her card is 4111 1111 1111 1111"]
    graph = tmp_path / "graph.jsonl"
    graph.write_text(
        json.dumps({"type": "entity", "name": "Aiko", "entityType": "person", "observations": observations})
    )
    command = ["env", f"MEMORY_FILE_PATH={graph}", *request.getfixturevalue("memory_server")]
    node = start_node(migrate_source=shlex.join(command))
    operator = node.client("admin", "operator")
    operator.migrate_from("mcp", into=identity)
    reaches(operator, "parallel-read")
    operator.probe_migration()
    page = console("operations", "operator", node)
    for fact in ("3 / 3", "Refused 1", "Card number", "Made up from stored text", "0 real, 2 probes", "Next step"):
        expect(panel(page, "Migration")).to_contain_text(fact)
    go(page, "Playground")
    ask(page, "green")
    expect(page.locator("summary").first).to_have_text("Ranked by the system that is being left")


def test_a_failing_candidate_and_a_changed_record_show_without_being_asked_for(console, start_node, endpoint):
    server, remote = endpoint
    node = start_node(embedder="old", embedders=lambda each: remote if each.embedder == "new" else HashingEmbedder())
    alice, operator = node.client(), node.client("admin", "operator")
    position = alice.remember("Staging listens on 8443").position
    operator.migrate_generation(embedder="new")
    reaches(operator, "parallel-read")
    page = console("operations", "operator", node)
    state, migration = page.locator(".tile b").first, panel(page, "Migration")
    expect(migration).to_contain_text("daicho migrate probe")

    server.spoiled = (500, "")
    with pytest.raises(Unavailable, match="embedder"):
        operator.probe_migration()
    alice.recall("staging port")
    expect(state).to_have_text("Failing")
    expect(migration).to_contain_text(re.compile("can't be trusted.*daicho migrate abort.*2 failed"))
    with pytest.raises(Conflict, match="embedder"):
        operator.cut_over()

    flip = "UPDATE records SET value = CAST(value || 'x' AS BLOB) WHERE position = ?"
    run_sql(node.data / "ledger" / "ledger.sqlite", flip, Position.parse(position).offset)
    press(page, "Verify now")
    expect(page.get_by_role("dialog")).to_contain_text("Damage was found")
    page.reload()
    expect(state).to_have_text("Damaged")
    expect(panel(page, "Quarantine")).to_contain_text("Damage was found that the node can't repair")
    expect(page.get_by_text("No damage found")).to_have_count(0)


def test_an_operator_who_is_limited_to_a_domain_is_told_why_no_migration_is_shown(console):
    page = console("operations", "operator", domains=["lab"])
    expect(panel(page, "Quarantine")).to_be_visible()
    expect(page.get_by_text("A migration concerns all domains")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
