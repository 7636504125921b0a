"""The list of memories, and the page of one."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.console.driving import days_ago, double_click, go, news, panel, press, turns, twice, visit


def test_the_list_is_paged_searched_and_filtered_by_the_node(console, shared, identity, memory):
    lines = [{"kind": "statement", "content": f"Build {n} passed", "domain": "ci"} for n in range(60)]
    shared.http(identity).post("/v1/import", json={"lines": lines}).raise_for_status()
    memory.remember("請求書の締め日は毎月20日です")
    memory.forget(memory.remember("The old wiki is the place to look").memory.id)
    page = console()
    rows = page.locator("td.main a")
    expect(page.get_by_text("61 current memories")).to_be_visible()
    expect(rows).to_have_count(50)
    rows.nth(40).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Build 20 passed")
    page.go_back()
    expect(rows.nth(40)).to_be_focused()
    expect(rows.nth(40)).to_be_in_viewport()
    press(page, "Next")
    expect(rows).to_have_text([f"Build {n} passed" for n in range(10, -1, -1)])
    page.reload()
    expect(rows).to_have_count(11)

    page.get_by_role("searchbox").fill("２０日")
    expect(rows).to_have_text(["請求書の締め日は毎月20日です"])
    page.get_by_label("Domain").select_option("ci")
    expect(page.get_by_text("No memory matches")).to_be_visible()
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("２０日")
    expect(page.get_by_label("Domain")).to_have_value("ci")
    assert "２０日" not in page.url + page.evaluate("JSON.stringify([history.state, localStorage])")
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
    visit(page, f"memories/{id}")
    expect(page.get_by_role("alert")).to_contain_text("there is no such memory")


def test_an_erasure_shows_all_that_goes_and_stays_and_takes_nothing_that_came_later(console, memory):
    said = "The vault of the Kobe branch is behind the map."
    padding = "There is a good deal to go through before we get to the point of this message. " * 2
    for n in range(25):
        memory.ingest(f"s{n}", turns(f"{padding}{said}"), extract=False)
    id = memory.remember(said).memory.id
    memory.remember(said, domain="archive")
    page = console(f"memories/{id}")
    press(page, "Erase")
    preview = page.get_by_role("dialog")
    expect(preview.get_by_role("listitem")).to_contain_text([said] * 27)
    expect(preview.get_by_role("heading", level=3)).to_contain_text(["1 copy stays", "erases 26 items"])
    expect(preview.get_by_role("listitem").first).to_contain_text("archive · It is in another domain")

    memory.ingest("late", turns(said), extract=False)
    refused = expect(preview.locator(".verdict"))
    twice(page, lambda: page.keyboard.press("Control+Enter"), lambda: refused.to_contain_text("Nothing was erased"))
    expect(preview).to_contain_text("erases 27 items")
    assert len(memory.messages().messages) == 26
    page.keyboard.press("Control+Enter")
    expect(news(page)).to_contain_text("1 copy stays")
    assert memory.messages().messages == []


def test_the_timeline_shows_what_changed_and_what_is_gone(console, memory):
    memory.ingest("s", turns("An old remark.", "A later remark."), extract=False)
    erased, forgotten = memory.messages().messages
    memory.erase(erased.id)
    memory.forget(forgotten.id)
    id, hidden, unsaid = (
        memory.remember(content, source={"session_id": "s", "turn_id": turn}).memory.id
        for turn, content in [("0", "会議は毎週月曜の10時です"), ("1", "The lift is slow"), ("2", "The roof leaks")]
    )
    memory.update(id, content="会議は毎週火曜の10時です", key="meeting")
    memory.erase(memory.remember("Meetings are held on demand", key="meeting").memory.id)
    page = console(f"memories/{id}")
    expect(page.locator(".timeline del")).to_have_text(["月曜"])
    expect(page.locator(".timeline ins")).to_have_text(["火曜", "meeting"])
    expect(page.locator(".timeline li").first).to_contain_text("Superseded The other memory has been erased")
    expect(page.locator(".statement")).to_contain_text("What replaced it has been erased")
    expect(page.locator(".statement a, .timeline a")).to_have_count(0)
    for each, why in [(id, "has been erased"), (hidden, "has been forgotten"), (unsaid, "is not stored")]:
        visit(page, f"memories/{each}")
        expect(panel(page, "Source")).to_contain_text(f"This turn {why}")


def test_restore_says_when_a_memory_stays_hidden_and_what_it_replaces(console, memory):
    old = memory.remember("The quota is 30", key="quota", occurred_at=days_ago(9)).memory.id
    memory.remember("The quota is 80", key="quota")
    memory.forget(old)
    page = console(f"memories/{old}")
    press(page, "Restore")
    expect(news(page)).to_contain_text("still hidden.A later memory replaces it")
    memory.forget(old)
    page.reload()
    expect(page.locator(".statement")).to_contain_text("It is forgotten")
    memory.restore(old)
    press(page, "Restore")
    expect(news(page)).to_contain_text("This has changed since it was shown")
    assert memory.get(old).state == "superseded"
    page.reload()
    press(page, "Restore")
    expect(news(page)).to_have_text("Restored.It replaces 1 other memory.")


def test_wrong_counts_once_for_a_double_click_and_warns_before_it_forgets(console, memory):
    id = memory.remember("The retro is on Thursday").memory.id
    page = console(f"memories/{id}")
    wrong, reports = page.get_by_role("button", name="Wrong"), page.get_by_text("Feedback of")
    double_click(page, wrong, lambda: expect(news(page)).to_contain_text("Reported as wrong"))
    expect(reports).to_have_count(1)
    wrong.click()
    expect(reports).to_have_count(2)

    page.reload()
    wrong.click()
    expect(page.get_by_role("dialog")).to_contain_text("so low that it is forgotten")
    assert [event.type for event in memory.history(id).events].count("FeedbackGiven") == 2
    press(page, "Report and forget")
    expect(page.locator(".statement .badge").first).to_have_text("Forgotten")
    press(news(page), "Undo")
    expect(news(page)).to_have_text("Restored.")
    assert memory.get(id).score >= 0.5


@pytest.mark.parametrize("report", ["Wrong", "Helpful"])
def test_a_report_names_its_memory_and_is_taken_back_with_undo(console, memory, report):
    id = memory.remember("The retro is on Thursday").memory.id
    memory.feedback(memory_ids=[id], outcome=-0.5)
    before = memory.get(id).score
    page = console(f"memories/{id}")
    press(page, report)
    expect(news(page)).to_contain_text("The retro is on Thursday")
    assert memory.get(id).score != pytest.approx(before, abs=0.01)
    press(news(page), "Undo")
    expect(panel(page, "Timeline")).to_contain_text("was taken back")
    assert memory.get(id).score == pytest.approx(before, abs=0.01)
