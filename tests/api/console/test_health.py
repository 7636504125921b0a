"""The health figures, and consolidation."""

from playwright.sync_api import expect

from tests.api.console.driving import double_click, news, panel, press
from tests.support.nodes import FakeClock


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
    expect(panel(page, "Identities with the most unused memories")).to_contain_text(identity)


def test_consolidation_does_only_what_was_previewed_and_any_of_it_can_be_undone(console, memory):
    def repeat(n):
        memory.remember(f"Report {n} runs at 03:00")
        memory.update(memory.remember(f"Report {n} is late").memory.id, content=f"Report {n} runs at 03:00")

    for n in range(13):
        repeat(n)
    page = console("health")
    press(page, "Preview")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(13)
    repeat(13)
    repeat(0)
    press(page, "Consolidate")
    expect(news(page)).to_have_text("Consolidated: 12.Left alone, because they changed after the preview: 1.")

    done = panel(page, "Consolidation")
    expect(done.get_by_role("listitem")).to_have_count(10)
    press(done, "Next")
    expect(done.get_by_role("listitem")).to_have_count(2)
    undo = done.get_by_role("button", name="Undo")
    double_click(page, undo.first, lambda: expect(undo).to_have_count(1))
    assert len(memory.consolidations().consolidations) == 11
