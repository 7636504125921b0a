"""Conversations and documents."""

from playwright.sync_api import expect

from tests.api.console.driving import go, news, panel, press, turns


def test_conversations_are_found_read_in_order_forgotten_and_erased(console, memory):
    said = [f"Remark {n}" for n in range(105)]
    said[102] = "請求書の締め日は毎月20日です"
    memory.ingest("long", turns(*said), extract=False)
    memory.ingest("short", turns("Is the lift working?", "It is."), domain="office", extract=False)
    page = console()
    expect(page.get_by_text("No current memories")).to_be_visible()
    page.get_by_role("link", name="107 messages").click()
    rows, texts = page.locator("td.main a"), page.locator(".turn .text")
    expect(rows).to_have_text(["Is the lift working?", "Remark 0"])

    page.get_by_role("searchbox").fill("締め日")
    expect(rows).to_have_text([said[102]])
    rows.click()
    expect(texts).to_have_text(said[100:])
    found = page.locator(".turn.target")
    press(found, "Forget")
    expect(found).to_contain_text("Forgotten")
    assert memory.recall("締め日").hits == []
    press(found, "Erase")
    page.get_by_role("dialog").press("Control+Enter")
    expect(texts).to_have_text(said[100:102] + said[103:])
    press(page, "Previous")
    expect(texts).to_have_text(said[:100])

    press(page, "Forget the conversation")
    expect(news(page)).to_contain_text("Forgotten: 104 messages.Memories that someone wrote")
    go(page, "Conversations")
    press(page, "Clear the filters")
    expect(rows).to_have_text(["Is the lift working?"])
    page.get_by_label("State").select_option("forgotten")
    expect(rows).to_have_text(["Remark 0"])
    rows.click()
    press(page, "Restore the conversation")
    expect(news(page)).to_contain_text("No longer forgotten: 104 messages.")
    press(page, "Erase the conversation")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(104)
    press(page.get_by_role("dialog"), "Erase")
    expect(page.get_by_text("No message matches")).to_be_visible()
    assert [each.session_id for each in memory.sessions(domain="*").sessions] == ["short"]


def test_a_message_does_not_claim_to_take_its_memory_with_it_or_to_bring_it_back(console, shared, memory):
    memory.ingest("s", turns("I work at Kobe Steel as a welder."))
    shared.settle()
    [drawn] = memory.list().memories
    page = console(f"conversations/{drawn.source.message_ids[0]}")
    press(page, "Forget")
    expect(news(page)).to_contain_text("Any memory that was drawn from it stays")
    assert [hit.id for hit in memory.recall("welder").hits] == [drawn.id]
    memory.forget(drawn.id)
    press(news(page), "Undo")
    expect(news(page)).to_contain_text("Recall still hides a sentence whose memory is forgotten")
    assert memory.recall("welder").hits == []


def test_a_record_shows_the_text_that_its_fields_leave_out(console, memory):
    memory.put_document("handoffs", "own", "The key is under the mat", attributes={"summary": "Moved out"})
    page = console("documents")
    page.get_by_role("link", name="Moved out").click()
    page.get_by_text("The text as it is stored").click()
    expect(page.get_by_text("The key is under the mat")).to_be_visible()


def test_handoffs_decisions_and_files_are_found_read_forgotten_and_erased(console, memory):
    memory.handoff("The parser is started.", branch="parser")
    memory.handoff("The parser is finished.", branch="parser", next_steps=["Write its tests", "Merge it"])
    memory.record_decision("Use a queue.", "Bursts overload the kiln.")
    memory.record_verification("abc1234", passed=["lint"], failed=["e2e"])
    memory.put_document("notes", "plan.md", "Fire the kiln on Monday.")
    memory.put_document("handoffs", "odd", "Not of the usual shape", attributes={"summary": 3, "failed": None})
    page = console("documents")
    rows = page.locator("td.main a")
    titles = ["Not of the usual shape", "plan.md", "1 passed, 1 failed", "Use a queue.", "The parser is finished."]
    expect(rows).to_have_text(titles)
    rows.last.click()
    expect(panel(page, "Content")).to_contain_text("Next stepsWrite its testsMerge it")
    page.get_by_text("Version 1").click()
    expect(panel(page, "Earlier versions").locator("del")).to_have_text("started")

    page.go_back()
    page.get_by_role("searchbox").fill("KILN")
    expect(rows).to_have_text(["plan.md", "Use a queue."])
    page.get_by_label("Files").check()
    expect(rows).to_have_text(["plan.md"])
    rows.click()
    press(page, "Forget")
    expect(page.locator(".statement .badge").first).to_have_text("Forgotten")
    assert memory.recall("fire").hits == []
    page.go_back()
    expect(page.get_by_text("No document matches")).to_be_visible()
    press(news(page), "Undo")
    rows.click()
    assert len(memory.recall("fire").hits) == 1
    press(page, "Erase")
    press(page.get_by_role("dialog"), "Erase")
    expect(page.get_by_text("No document matches")).to_be_visible()
    assert memory.list_documents("notes", state="forgotten").documents == []
