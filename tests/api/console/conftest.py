"""One browser and one node for all the tests here. Each test has an identity of its own."""

import uuid
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from dev.chromium import chromium, sign_in
from dev.process import NotInstalled
from tests.support.nodes import Running
from tests.support.servers import missing

PATIENCE_MS = 60_000


# Not for the session: while Playwright runs, its thread has an event loop, and `asyncio.run` fails in other tests.
@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with ExitStack() as running:
        try:
            started = running.enter_context(chromium())
        except NotInstalled as error:
            missing(str(error))
        yield started


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("console") / "data")
    yield running
    running.close()


@pytest.fixture
def identity():
    return f"team-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def memory(shared, identity):
    return shared.client(identity)


@pytest.fixture
def page(browser):
    """The test fails if a script throws, the policy has to block something, or a request is for another host."""
    faults = []
    with browser.new_context(locale="en-GB", timezone_id="Asia/Tokyo", reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def console(page, shared, identity):
    """`console("review", role="reader")` signs in, and gives the page."""

    def open_at(at="", role="owner", node=shared, **more):
        sign_in(page, node.url, node.key(identity, role, **more), at)
        return page

    return open_at
