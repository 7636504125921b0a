"""The console in Chromium, against a real node. It is one file so that the browser starts once."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from dev.chromium import sign_in
from tests.processors.migration.driving import reaches, settled_diff
from tests.support.harm import change_rows, repaired
from tests.support.nodes import FakeClock

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> {n} $& deploy'


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def ask(page, query):
    page.get_by_label("Query").fill(query)
    page.keyboard.press("Enter")


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_signing_in_and_out_leaves_nothing_that_another_site_could_ride_on(page, shared, identity, memory):
    memory.remember("The retro is on Thursday")
    page.goto(f"{shared.url}/console")
    for wrong, complaint in [("daicho_0_0", "not known here"), ("キー", "only ASCII")]:
        page.get_by_label("API key").fill(wrong)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(complaint)

    key = shared.key(identity)
    sign_in(page, shared.url, f" {key} ")
    page.reload()
    expect(page.get_by_text("The retro is on Thursday")).to_be_visible()
    assert page.context.cookies() == []
    assert key not in page.url + page.content() + page.evaluate("JSON.stringify(localStorage)")
    # All that a forged request could carry is what the browser adds by itself.
    assert page.evaluate("fetch('v1/identity', {method: 'DELETE', credentials: 'include'}).then(r => r.status)") == 401

    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_shared_identity_opens_with_the_grants_role_until_the_key_is_revoked(page, shared, identity, memory):
    memory.remember("The retro is on Thursday")
    operator = shared.client("ops", "operator")
    issued = operator.create_key("auditor", role="owner")
    operator.grant("auditor", identity, role="reader")
    page.goto(f"{shared.url}/console")
    page.get_by_text("Open a shared identity").click()
    page.get_by_label("Identity").fill(identity)
    page.get_by_label("API key").fill(issued.key)
    press(page, "Sign in")
    expect(page.get_by_text("The retro is on Thursday")).to_be_visible()
    expect(page.locator(".who")).to_have_text(f"{identity}Reader")

    operator.revoke_key(issued.id)
    go(page, "Health")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_memory_is_added_corrected_pinned_forgotten_and_restored_with_the_keyboard_alone(console, memory):
    page = console()
    expect(page.get_by_text("No memories yet")).to_be_visible()
    page.keyboard.press("n")
    page.keyboard.type("Staging listens on 8443")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Staging listens on 8443")
    [before] = memory.list().memories

    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Staging listens on 9443")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Staging listens on 9443")
    for key, news in [("p", "Pinned"), ("f", "Forgotten"), ("u", "Restored")]:
        page.keyboard.press(key)
        expect(page.locator(".timeline b").first).to_have_text(news)
    expect(page.locator(".timeline blockquote")).to_have_text(["Staging listens on 9443", "Staging listens on 8443"])
    after = memory.get(before.id)
    assert (after.pinned, after.version, after.occurred_at) == (True, 2, before.occurred_at)

    page.keyboard.press("1")
    expect(page.locator("td.main")).to_have_count(1)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(before.id))


def test_the_form_says_why_the_gate_refused_and_keeps_what_was_typed(console, memory):
    memory.remember("The retro is on Thursday")
    page = console()
    page.keyboard.press("n")
    form = page.get_by_role("dialog")
    for content, verdict in [
        ("Maybe the cache is to blame", "A guess, not a fact"),
        ("the retro is on thursday.", "already known"),
        ("x" * 8001, "DAICHO_MAX_MEMORY_CHARS"),
    ]:
        form.get_by_label("Content").fill(content)
        press(form, "Save")
        expect(form.locator(".verdict")).to_contain_text(verdict)
        expect(form.get_by_label("Content")).to_have_value(content)

    form.get_by_label("Content").fill("The office moves in June")
    form.get_by_text("Times and attributes").click()
    form.get_by_label("True since").fill("2024-03-01T00:30")
    form.get_by_label("Attributes").fill("{ticket")
    press(form, "Save")
    expect(form.get_by_role("alert")).to_contain_text("not valid JSON")
    form.get_by_label("Attributes").fill('{"ticket": 9007199254740993}')
    press(form, "Save")
    expect(panel(page, "Details")).to_contain_text("9007199254740993")
    stored = memory.list().memories[-1]
    assert stored.attributes == {"ticket": 9007199254740993}
    assert stored.occurred_at == datetime(2024, 2, 29, 15, 30, tzinfo=UTC)


def test_the_list_is_paged_searched_and_filtered_by_the_node(console, shared, identity, memory):
    lines = [{"kind": "statement", "content": f"Build {n} passed", "domain": "ci"} for n in range(60)]
    shared.http(identity).post("/v1/import", json={"lines": lines}).raise_for_status()
    memory.remember("請求書の締め日は毎月20日です")
    memory.forget(memory.remember("The old wiki is the place to look").memory.id)
    page = console()
    rows = page.locator("td.main a")
    expect(page.get_by_text("61 current memories")).to_be_visible()
    expect(rows).to_have_count(50)
    press(page, "Next")
    expect(rows).to_have_text([f"Build {n} passed" for n in range(10, -1, -1)])

    page.get_by_role("searchbox").fill("２０日")
    expect(rows).to_have_text(["請求書の締め日は毎月20日です"])
    page.get_by_label("Domain").select_option("ci")
    expect(page.get_by_text("No memory matches")).to_be_visible()
    press(page, "Clear the filters")
    page.get_by_label("State").select_option("forgotten")
    expect(rows).to_have_text(["The old wiki is the place to look"])


def test_a_memorys_page_shows_its_turn_and_its_recalls_and_erases_it_after_a_preview(console, memory):
    turn = {"id": "t1", "role": "user", "name": "Mina", "content": "We moved CI over to Buildkite last week."}
    memory.ingest("standup", [turn], extract=False)
    id = memory.remember("CI runs on Buildkite", source={"session_id": "standup", "turn_id": "t1"}).memory.id
    recalled = memory.recall("CI", kind="memory")
    memory.feedback(recalled.recall_id, -0.5)
    page = console(f"memories/{id}")
    expect(panel(page, "Source")).to_contain_text(re.compile(f"Mina.*standup / t1{turn['content']}"))
    expect(panel(page, "Recalls")).to_contain_text(f"{recalled.recall_id}1 / 1{recalled.tokens}-0.50")

    press(page, "Erase")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["CI runs on", "We moved CI"])
    page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert memory.get(id)
    press(page, "Erase")
    press(page.get_by_role("dialog"), "Erase")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    assert memory.recall("Buildkite").hits == []
    go(page, "Review")
    page.get_by_label("Erasures").check()
    expect(page.get_by_role("cell", name="One item")).to_be_visible()
    page.goto(f"{page.url.partition('#')[0]}#/memories/{id}")
    expect(page.get_by_role("alert")).to_contain_text("there is no such memory")


def test_the_playground_explains_the_order_travels_in_time_and_counts_as_no_use(console, memory):
    memory.remember("CI runs on Jenkins", key="ci", occurred_at=days_ago(100))
    current = memory.remember("CI runs on Buildkite", key="ci", occurred_at=days_ago(20)).memory
    doubted = memory.remember("CI runs on Travis", occurred_at=days_ago(10)).memory
    memory.feedback(memory_ids=[doubted.id], outcome=-0.5)
    expected = memory.recall("runs", explain=True, dry_run=True)
    page = console("playground")
    ask(page, "runs")
    texts = page.locator(".headline a")
    expect(texts).to_have_text([current.content, doubted.content])
    expect(page.locator(".headline b")).to_have_text([f"{hit.score:.2f}" for hit in expected.hits])
    assert page.locator("pre.context").text_content() == expected.context
    page.get_by_text("over the next hit. Mainly: Feedback and use").click()
    expect(page.get_by_role("row", name="Shares words")).to_contain_text(
        f"+{expected.hits[0].explanation['keyword']:.2f}"
    )

    expect(page.get_by_label("Domain")).to_contain_text("general (2)")
    for key, shown in [("Home", ["CI runs on Jenkins"]), ("End", [current.content, doubted.content])]:
        page.get_by_label("As of").press(key)
        expect(texts).to_have_text(shown)
    page.get_by_label("Exact time").fill("2001-01-01T00:00")
    expect(page.get_by_text("Nothing was recalled")).to_be_visible()
    assert memory.health().recalls == 0


def test_an_owner_allows_and_declines_what_is_held_and_sees_what_was_refused(console, memory):
    for content in ("Ken has asthma", "I live at 42 Maple Street", "The card is 4111 1111 1111 1111"):
        memory.remember(content)
    page = console("review")
    expect(page.locator("nav .count")).to_have_text("2")
    press(page.get_by_role("listitem").filter(has_text="asthma"), "Allow")
    expect(page.locator(".proposal .badge.warn")).to_have_text(["Sensitive: Home address"])
    press(page, "Decline")
    press(page.get_by_role("dialog"), "Decline")
    expect(page.get_by_text("Nothing waits for consent")).to_be_visible()
    expect(page.locator("nav .count")).to_be_hidden()
    assert [each.content for each in memory.list().memories] == ["Ken has asthma"]

    page.get_by_label("Refused").check()
    expect(page.locator(".proposal")).to_contain_text(re.compile(r"Card number.*The card is \[CARD\]"))


def test_each_role_is_offered_only_what_it_may_do_and_the_node_has_the_last_word(console, shared, identity, memory):
    id = memory.remember("The retro is on Thursday").memory.id
    memory.remember("Ken has asthma")
    for role, offered in [("reader", []), ("agent", ["Edit", "Pin", "Helpful", "Wrong", "Forget"])]:
        page = console(f"memories/{id}", role)
        expect(panel(page, "Timeline")).to_be_visible()
        expect(page.locator("main button")).to_have_text(offered)
        expect(page.get_by_role("link", name="Operations")).to_have_count(0)
        go(page, "Review")
        expect(page.locator(".proposal")).to_contain_text("Only an owner may read this")
        expect(page.locator("main button")).to_have_count(0)
        press(page, "Sign out")
        expect(page.get_by_label("API key")).to_be_visible()

    page = console("playground", "reader")
    expect(page.get_by_text("these recalls are recorded")).to_be_visible()
    ask(page, "retro")
    expect(page.locator(".headline a")).to_have_count(1)
    assert memory.recalls(id).total == 1
    page.evaluate("import('./console/api.js').then(api => { api.session.status.role = 'owner' })")
    page.goto(f"{shared.url}/console#/memories/{id}")
    press(page, "Forget")
    expect(page.get_by_role("alert")).to_contain_text("needs the role agent")
    assert memory.get(id).state == "current"


def test_stored_markup_is_only_ever_text(console, shared, identity):
    writer = shared.client(identity, label=MARKUP)
    turn = {"id": MARKUP, "role": "user", "name": MARKUP, "content": MARKUP}
    writer.ingest(MARKUP, [turn], domain=MARKUP, extract=False)
    fields = {"domain": MARKUP, "attributes": {MARKUP: MARKUP}, "reason": MARKUP}
    writer.remember(MARKUP, key=MARKUP, source={"session_id": MARKUP, "turn_id": MARKUP}, **fields)
    writer.remember(f"Ken has asthma {MARKUP}", **fields)
    page = console()

    def shows_it_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("img[src=x], b:text-is('bold')").count() == 0

    shows_it_as_text("td.main a")
    page.locator("td.main a").click()
    for part in ("h1", ".timeline", ".items blockquote", ".facts"):
        shows_it_as_text(part)
    press(page, "Erase")
    shows_it_as_text("dialog li")
    press(page, "Cancel")
    go(page, "Playground")
    ask(page, "deploy")
    shows_it_as_text(".headline")
    go(page, "Review")
    shows_it_as_text(".proposal blockquote")
    slip = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    assert page.evaluate(slip) == "TypeError"


def test_health_is_charted_and_consolidation_is_previewed_and_undone(console, start_node, identity):
    clock = FakeClock()
    node = start_node(clock=clock, auto_consolidate=False)
    memory = node.client(identity)
    memory.remember("Reports run at 03:00")
    memory.update(memory.remember("Reports run at 04:00").memory.id, content="Reports run at 03:00")
    clock.advance(days=35)
    memory.remember("Backups run at 02:00")
    tokens = memory.recall("backups").tokens
    page = console("health", "operator", node)
    expect(page.locator(".tile b")).to_have_text(["3", "66.7%", str(tokens), "1"])
    expect(page.get_by_role("status")).to_contain_text("66.7% of the memories have not been used")
    chart = page.get_by_role("slider", name="Memories")
    expect(chart).to_have_attribute("aria-valuetext", "5 Feb: 3")
    chart.press("ArrowLeft")
    expect(chart).to_have_attribute("aria-valuetext", "4 Feb: 2")

    press(page, "Preview")
    expect(page.get_by_role("dialog")).to_contain_text("Reports run at 03:00")
    assert len(memory.list().memories) == 3
    press(page, "Consolidate")
    expect(page.locator(".tile b").first).to_have_text("2")
    press(panel(page, "Consolidation"), "Undo")
    expect(page.locator(".tile b").first).to_have_text("3")
    page.get_by_label("All identities").check()
    expect(page.get_by_text("0 of 1 over the limit")).to_be_visible()  # bringing one back counted as a use


def test_an_operator_sees_the_quarantine_the_generations_and_what_a_migration_would_lose(console, start_node):
    node = start_node()
    alice, operator = node.client(), node.client("admin", "operator")
    position = alice.remember("Staging listens on 8443").position
    alice.remember(f"We deployed on Monday {MARKUP[:40]}")
    page = console("operations", "operator", node)
    expect(page.locator(".tile b")).to_have_text(["Caught up", "0", "–", "0", "0"])
    expect(panel(page, "Migration")).to_contain_text("No migration is under way")
    expect(panel(page, "Quarantine")).to_contain_text("No damage found")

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
    press(page, "Refresh")
    expect(panel(page, "Quarantine").get_by_role("row").last).to_contain_text(f"facts{position}")
    expect(panel(page, "Generations").locator(".badge")).to_have_text(["Live", "Candidate"])
    migration = panel(page, "Migration")
    expect(migration.locator("[aria-current]")).to_have_text("Parallel read")
    expect(migration.locator(".tile.bad b")).to_have_text("50%")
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
    for news in ("3 / 3", "Refused 1", "Card number", "Made up from stored text"):
        expect(panel(page, "Migration")).to_contain_text(news)
    go(page, "Playground")
    ask(page, "green")
    expect(page.locator("summary").first).to_have_text("Ranked by the system that is being left")


def test_a_node_that_stops_is_reported_and_the_page_recovers(console, shared, memory):
    memory.remember("The retro is on Thursday")
    page = console("playground")
    shared.stop()
    try:
        go(page, "Memories")
        expect(page.get_by_role("alert")).to_contain_text("No connection")
    finally:
        shared.start()
    press(page, "Try again")
    expect(page.get_by_text("The retro is on Thursday")).to_be_visible()


def test_the_theme_and_the_language_are_kept_and_a_phone_needs_no_sideways_scrolling(console, memory):
    id = memory.remember("W" * 500, domain="d" * 200, key="k" * 200).memory.id
    page = console(role="operator")

    def paper():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = paper()
    page.emulate_media(color_scheme="dark")
    dark = paper()
    page.emulate_media(color_scheme="light")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Language").select_option("ja")
    expect(page.get_by_text("有効な記憶 1件")).to_be_visible()
    assert paper() == dark != light
    assert page.locator("html").get_attribute("lang") == "ja"

    page.set_viewport_size({"width": 375, "height": 700})
    for at, drawn in [
        ("memories", "table"),
        (f"memories/{id}", ".timeline"),
        ("playground", ".slider"),
        ("health", ".chart"),
    ]:
        page.goto(f"{page.url.partition('#')[0]}#/{at}")
        page.locator(drawn).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, at
