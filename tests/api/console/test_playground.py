"""The playground and the profile."""

from datetime import datetime

from playwright.sync_api import expect

from tests.api.console.driving import ask, days_ago, news, panel, press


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
    page.get_by_text(f"+{expected.hits[0].score - expected.hits[1].score:.2f} over the next hit. Mainly").click()
    lead = expected.hits[0].explanation.get("standing", 0) - expected.hits[1].explanation["standing"]
    expect(page.get_by_role("row", name="Feedback and use")).to_contain_text(f"+{lead:.2f}")
    expect(page.get_by_role("row", name="Shares words")).to_contain_text(
        f"+{expected.hits[0].explanation['keyword']:.2f}"
    )

    expect(page.get_by_label("As of")).not_to_have_attribute("max", "24")
    for key, shown in [("Home", ["CI runs on Jenkins"]), ("End", [current.content, doubted.content])]:
        page.get_by_label("As of").press(key)
        expect(texts).to_have_text(shown)
    page.get_by_label("Exact time").fill("2001-01-01T00:00")
    expect(page.get_by_text("Nothing was recalled")).to_be_visible()
    assert memory.health().recalls == 0


def test_the_past_is_marked_and_one_old_memory_leaves_the_slider_fine(console, memory):
    memory.remember("The office opened in Sendai", occurred_at="1998-04-01T00:00:00Z")
    id = memory.remember("The office has 12 desks", occurred_at=days_ago(200)).memory.id
    memory.update(id, content="The office has 21 desks")
    page = console("playground")
    ask(page, "office")
    expect(page.locator(".slider")).to_contain_text("1 Apr 1998")
    expect(page.get_by_role("button", name="Wrong")).to_have_count(2)
    expect(page.get_by_role("status")).to_have_count(0)

    slider = page.get_by_label("As of")
    slider.press("ArrowLeft")
    shown = datetime.fromisoformat(page.get_by_label("Exact time").input_value() + "+09:00")
    assert days_ago(0.1) < shown < days_ago(0)
    expect(page.get_by_role("status")).to_contain_text("The wordings and scores are today's")
    expect(page.locator(".hits > li", has_text="Edited since")).to_contain_text("it read: The office has 12 desks")
    slider.press("Home")
    expect(page.locator(".headline a")).to_have_count(1)
    slider.press("ArrowRight")
    expect(page.locator(".headline a")).to_have_count(2)


def test_a_drag_of_the_slider_is_one_recall(console, memory):
    memory.remember("CI runs on Jenkins", occurred_at=days_ago(100))
    page = console("playground", "agent")
    ask(page, "CI")
    expect(page.locator(".headline a")).to_have_count(1)
    expect(page.get_by_label("As of")).not_to_have_attribute("max", "24")
    box = page.get_by_label("As of").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 30, box["y"] + box["height"] / 2, steps=20)
    page.mouse.up()
    expect(page.get_by_role("status")).to_contain_text("what was true on")
    assert memory.health().recalls == 2

    page.get_by_label("Hits", exact=True).first.fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("HitsEnter a whole number from 1 to 100.")


def test_the_profile_is_shown_with_its_possible_changes_to_confirm_or_dismiss(console, memory):
    for older, newer in [
        ("The staging database is Postgres 14.", "The staging database is now Postgres 16."),
        ("Always answer in French.", "From now on, answer in English."),
    ]:
        memory.remember(older, occurred_at=days_ago(300))
        memory.remember(newer, occurred_at=days_ago(3))
    memory.remember("Ken has asthma")
    page = console("profile")
    profile, changes = panel(page, "What is true now"), panel(page, "Possible changes")
    expect(page.get_by_role("status")).to_contain_text("Personal health 1")
    expect(profile.get_by_text("May be outdated")).to_have_count(2)

    press(changes.get_by_role("listitem").filter(has_text="French"), "Both are true")
    expect(profile.get_by_text("May be outdated")).to_have_count(1)
    expect(changes.get_by_role("listitem")).to_have_count(1)
    changes.get_by_role("button", name="Confirm the change").press("Enter")
    expect(changes).to_contain_text("No possible changes")
    expect(profile).not_to_contain_text("Postgres 14")
    expect(profile).to_contain_text("French")
    press(news(page), "Undo")
    expect(news(page)).to_contain_text("It no longer counts as changed by the later memory.")
    expect(profile).to_contain_text("Postgres 14")
