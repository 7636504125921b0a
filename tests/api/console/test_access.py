"""Signing in, roles, identities and the audit, and what every page must hold to."""

import csv
import re
import zipfile
from datetime import UTC, datetime

from playwright.sync_api import expect

from dev.chromium import sign_in
from tests.api.console.driving import MARKUP, ask, go, panel, press, turns, visit
from tests.support.nodes import FakeClock


def test_signing_in_and_out_leaves_nothing_that_another_site_could_ride_on(page, shared, identity, memory):
    memory.remember("The retro is on Thursday")
    page.goto(f"{shared.url}/console")
    for wrong, complaint in [("daicho_0_0", "does not work"), ("キー", "only ASCII")]:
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


def test_each_role_is_offered_only_what_it_may_do_and_the_node_has_the_last_word(console, shared, identity, memory):
    id = memory.remember("The retro is on Thursday").memory.id
    memory.remember("Ken has asthma")
    for role, offered in [("reader", []), ("agent", ["Edit", "Pin", "Helpful", "Wrong", "Forget"])]:
        page = console(f"memories/{id}", role)
        expect(panel(page, "Timeline")).to_be_visible()
        expect(page.locator("main button")).to_have_text(offered)
        expect(page.get_by_role("link", name=re.compile("Audit|Operations"))).to_have_count(0)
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
    writer.put_document(MARKUP, MARKUP, MARKUP, domain=MARKUP, attributes={MARKUP: MARKUP})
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
    for name, part in [("Conversations", ".turn .text"), ("Documents", "pre")]:
        go(page, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        page.get_by_role("searchbox").fill("$&")
        expect(page.locator("mark")).to_have_text("$&")
        shows_it_as_text("td.main")
        page.locator("td.main a").click()
        shows_it_as_text(part)
    go(page, "Profile")
    shows_it_as_text(".dated")
    go(page, "Playground")
    ask(page, "deploy")
    shows_it_as_text(".headline")
    go(page, "Review")
    shows_it_as_text(".proposal blockquote")
    slip = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    assert page.evaluate(slip) == "TypeError"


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
    memory.ingest("s" * 200, turns("W" * 500), extract=False)
    message, document = memory.messages().messages[0].id, memory.handoff("W" * 500, branch="b" * 200).handoff.id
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
        ("conversations", "table"),
        (f"conversations/{message}", ".turn"),
        ("documents", "table"),
        (f"documents/{document}", ".facts"),
        ("profile", ".dated"),
        ("audit", "form"),
    ]:
        visit(page, at)
        page.locator(drawn).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, at


def test_a_key_switches_among_the_identities_that_it_has_a_grant_for(console, shared, identity):
    operator = shared.client("ops", "operator")
    operator.grant_prefix(identity, f"{identity}:", role="agent")
    for user in ("ana", "ben"):
        shared.client(f"{identity}:{user}").remember(f"The desk of {user} is by the window")
    page = console(requires_identity=True)
    expect(page.get_by_text("Choose an identity")).to_be_visible()
    press(page.locator("main"), "Switch identity")
    choices = page.get_by_role("dialog")
    expect(choices.locator(".choices button")).to_have_text([f"{identity}:ana", f"{identity}:ben"])
    press(choices, f"{identity}:ana")
    expect(page.locator("td.main a")).to_have_text("The desk of ana is by the window")
    page.get_by_role("searchbox").fill("ana")
    expect(page.locator(".who")).to_have_text(f"{identity}:anaAgent")

    press(page, "Switch identity")
    choices.get_by_label("Identity").fill("ops")
    press(choices, "Switch")
    expect(choices.get_by_role("alert")).to_contain_text("lacks the role, the grant or the domain")
    choices.get_by_label("Identity").fill(f"{identity}:ben ")
    press(choices, "Switch")
    expect(page.locator("td.main a")).to_have_text("The desk of ben is by the window")
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_the_audit_of_one_identity_is_downloaded_for_whole_days_of_the_readers_zone(console, start_node, identity):
    clock = FakeClock(datetime(2026, 3, 1, 14, 30, tzinfo=UTC))  # 23:30 in Tokyo
    node = start_node(clock=clock)
    for content, hours in [("Too early", 1), ("First in", 23), ("Last in", 1), ("Too late", 0)]:
        node.client(identity).remember(content)
        node.client("other").remember("Not theirs")
        clock.advance(hours=hours)
    page = console("audit", "operator", node)
    page.get_by_label("First day").fill("2026-03-02")
    page.get_by_label("Last day").fill("2026-03-01")
    press(page, "Download")
    expect(page.get_by_role("alert")).to_have_text("Last dayIt is before the first day.")

    page.get_by_label("Last day").fill("2026-03-02")
    with page.expect_download() as saved:
        press(page, "Download")
    rows = list(csv.DictReader(saved.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert saved.value.suggested_filename == f"audit_{identity}_2026-03-02_2026-03-02.csv"
    assert {row["identity"] for row in rows} == {identity}
    assert {row["content"] for row in rows} - {""} == {"First in", "Last in"}
    page.get_by_label("signed manifest").check()
    with page.expect_download() as saved:
        press(page, "Download")
    assert zipfile.ZipFile(saved.value.path()).namelist() == ["audit.csv", "audit.csv.manifest.json"]
