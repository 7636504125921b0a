"""Consent, and possible changes."""

import re

from playwright.sync_api import expect

from tests.api.console.driving import days_ago, double_click, news, press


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


def test_declining_what_someone_else_has_allowed_does_not_suggest_that_it_was_erased(console, memory):
    held = memory.remember("Ken has asthma")
    page = console("review")
    press(page, "Decline")
    memory.consent(held.proposal_id)
    press(page.get_by_role("dialog"), "Decline")
    expect(page.get_by_role("alert")).to_contain_text("Someone else may have allowed it")


def test_a_double_click_on_allow_releases_only_the_one_that_was_clicked(console, memory):
    for name in ("Ken", "Mia", "Zoe"):
        memory.remember(f"{name} has asthma")
    page = console("review")
    waiting = page.locator(".proposal")
    double_click(page, page.get_by_role("button", name="Allow").first, lambda: expect(waiting).to_have_count(2))

    assert [each.content for each in memory.list().memories] == ["Zoe has asthma"]
    expect(news(page)).to_have_text("Allowed.It can now be recalled.")


def test_a_double_click_on_next_allows_nothing_on_the_page_that_it_brings(console, memory):
    for n in range(27):
        memory.remember(f"Patient{n} has asthma")
    page = console("review")
    waiting = page.locator(".proposal")

    def turned():
        expect(waiting).to_have_count(2)
        # Which button ends up under the pointer depends on the window's height, so one is made to fill it.
        page.get_by_role("button", name="Allow").first.evaluate(
            "(button) => Object.assign(button.style, {position: 'fixed', inset: 0, height: 'auto', zIndex: 9})"
        )

    double_click(page, page.get_by_role("button", name="Next"), turned)
    assert memory.list().memories == []


def test_allow_says_what_it_replaces_and_what_will_still_not_be_recalled(console, memory):
    memory.remember("Ken is fit", key="ken", occurred_at=days_ago(30))
    memory.remember("Ken has asthma", key="ken")
    memory.remember("Mia has diabetes", key="mia", occurred_at=days_ago(30))
    memory.remember("Mia is fit", key="mia")
    memory.remember("Zoe has migraines", occurred_at=days_ago(9), expires_at=days_ago(1))
    page = console("review")

    def allow(name):
        page.get_by_role("listitem").filter(has_text=name).get_by_role("button", name="Allow").press("Enter")

    for name, why in [("Zoe", "It has expired"), ("Mia", "A later memory replaces it")]:
        allow(name)
        expect(news(page)).to_contain_text(f"Allowed.{why}")
        expect(page.locator(".proposal", has_text=name)).to_have_count(0)
    allow("Ken")
    expect(page.get_by_role("dialog")).to_contain_text("takes the place of:Ken is fit")
    assert "Ken is fit" in [each.content for each in memory.list().memories]
    page.keyboard.press("Control+Enter")
    expect(news(page)).to_have_text("Allowed.It can now be recalled.It replaces 1 other memory.")


def test_allow_shows_the_wording_that_a_held_correction_replaces(console, memory):
    memory.update(memory.remember("Ken is away").memory.id, content="Ken has asthma")
    page = console("review")
    press(page, "Allow")
    expect(page.get_by_role("dialog").locator("blockquote")).to_have_text(["Ken has asthma", "Ken is away"])
