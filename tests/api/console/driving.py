"""What the console's tests do again and again."""

from datetime import UTC, datetime, timedelta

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


def visit(page, at):
    page.goto(f"{page.url.partition('#')[0]}#/{at}")


def news(page):
    return page.locator(".toast")


def double_click(page, button, answered):
    """A slow one, as two clicks at one spot."""
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    twice(page, lambda: page.mouse.click(*spot), answered)


def twice(page, act, answered):
    """The second time is 300 ms after `answered` has waited for the page to change."""
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    act()
    answered()
    page.clock.run_for(300)
    act()
    page.clock.run_for(1000)
    page.clock.resume()
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def turns(*texts):
    return [{"id": str(n), "role": ["user", "assistant"][n % 2], "content": text} for n, text in enumerate(texts)]
