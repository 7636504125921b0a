"""Adding and correcting memories."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.api.console.driving import go, panel, press, visit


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
    expect(page.locator(".timeline :is(del, ins)")).to_have_text(["8443", "9443"])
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
        ("x" * 8001, "ContentIt is too long. The limit is 8,000 characters."),
    ]:
        form.get_by_label("Content").fill(content)
        press(form, "Save")
        expect(form.locator(".verdict")).to_contain_text(verdict)
        expect(form.get_by_label("Content")).to_have_value(content)

    form.get_by_label("Content").fill("The office moves in June")
    form.get_by_text("Times and attributes").click()
    form.get_by_label("True since").fill("2024-03-01T00:30")
    for attributes, complaint in [("{ticket", "not valid JSON"), ('{"ticket": 1e999}', "a value that JSON can't")]:
        form.get_by_label("Attributes").fill(attributes)
        press(form, "Save")
        expect(form.get_by_role("alert")).to_contain_text(complaint)
    form.get_by_label("Attributes").fill('{"ticket": 9007199254740993}')
    press(form, "Save")
    expect(panel(page, "Details")).to_contain_text("9007199254740993")
    stored = memory.list().memories[-1]
    assert stored.attributes == {"ticket": 9007199254740993}
    assert stored.occurred_at == datetime(2024, 2, 29, 15, 30, tzinfo=UTC)


def test_an_edit_does_not_overwrite_a_change_that_its_writer_has_not_seen(console, memory):
    id = memory.remember("Staging listens on 8443").memory.id
    page = console(f"memories/{id}")
    press(page, "Edit")
    form = page.get_by_role("dialog")
    form.get_by_label("Content").fill("The staging server listens on 8443")
    memory.update(id, content="Staging listens on 9443")
    press(form, "Save")
    expect(form.locator(".verdict ins")).to_have_text("9443")
    assert memory.get(id).content == "Staging listens on 9443"

    form.get_by_label("Content").fill("The staging server listens on 9443")
    press(form, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("The staging server listens on 9443")


def test_a_domain_that_looks_like_another_is_that_one(console, memory):
    memory.remember("Invoices go out on the first", domain="billing")
    page = console()
    for n, typed in enumerate(["billing ", "\u3000Ｂilling\u200b", " sales "]):
        go(page, "Memories")
        expect(page.get_by_label("Domain")).to_contain_text(f"billing ({n + 1})")
        page.keyboard.press("n")
        form = page.get_by_role("dialog")
        form.get_by_label("Content").fill(f"Desk {n} is free")
        form.get_by_label("Domain").fill(typed)
        expect(form).to_contain_text("a new domain" if "sales" in typed else "It goes into billing.")
        press(form, "Save")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Desk {n} is free")
    assert [(each.name, each.memories) for each in memory.domains().domains] == [("billing", 3), ("sales", 1)]


def test_a_done_task_that_becomes_a_fact_is_current_again(console, memory):
    id = memory.remember("Renew the certificate", type="task").memory.id
    page = console(f"memories/{id}")
    press(page, "Mark as done")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    press(page, "Edit")
    page.get_by_label("Type").select_option("fact")
    press(page, "Save")
    expect(page.locator(".statement .badge")).to_have_text(["Current", "Fact"])


def test_the_form_points_out_a_folded_fault_in_japanese_and_asks_before_it_discards(console, memory):
    page = console()
    page.get_by_label("Language").select_option("ja")
    press(page.locator("header"), "記憶を追加")
    form = page.get_by_role("dialog")
    for content, complaint in [
        ("　\u200b", "内容入力してください。"),
        ("あ" * 8001, "内容長すぎます。上限は8,000文字です。"),
    ]:
        form.get_by_label("内容").fill(content)
        press(form, "保存")
        expect(form.get_by_role("alert")).to_contain_text(complaint)
        assert not re.search("[a-z]", form.get_by_role("alert").inner_text())

    form.get_by_label("内容").fill("締め日は20日です")
    form.get_by_text("日時と属性").click()
    form.get_by_label("有効期限").press("1")
    form.get_by_text("日時と属性").click()
    press(form, "保存")
    expect(form.get_by_role("alert")).to_contain_text("有効期限入力が途中")
    expect(form.get_by_label("有効期限")).to_be_focused()

    for _ in range(3):
        page.keyboard.press("Escape")
    press(form, "編集を続ける")
    visit(page, "review")
    expect(page.get_by_role("heading", level=1, include_hidden=True)).to_have_text("レビュー")
    expect(form.get_by_label("内容")).to_have_value("締め日は20日です")
    page.keyboard.press("Escape")
    press(form, "破棄する")
    expect(form).to_have_count(0)
    assert memory.list().memories == []
