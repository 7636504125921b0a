"""The real Claude Code, set up by the one command, against a scripted model. The tests read what the model is sent.

`make test-claude-code` runs them in a network namespace that has only loopback.
"""

import json
import os
import re
import socket
import subprocess
from datetime import timedelta

import pytest

from daicho.projections.search.context import count_tokens
from tests.coding.repositories import commit, git
from tests.support.nodes import Running, eventually, run_cli
from tests.support.scripted_agent import ScriptedAgent, Use

pytestmark = pytest.mark.claude_code

DOMAIN = "repo:example.com/acme/shop"
FLAKY = "test_checkout is flaky under load"


def tool(name, **arguments):
    return Use(f"mcp__daicho__{name}", arguments)


@pytest.fixture
def home(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `make test-claude-code`"
    (folder := tmp_path / "home" / ".claude").mkdir(parents=True)
    (folder / "settings.json").write_text(json.dumps({"env": {"DAICHO_EMBEDDER": "none"}}))  # none can be downloaded
    return folder.parent


@pytest.fixture
def repo(home):
    (folder := home / "the shop").mkdir()
    git(folder, "init", "-b", "main")
    git(folder, "remote", "add", "origin", "https://example.com/acme/shop.git")
    commit(folder)
    return folder


@pytest.fixture
def node(home):
    running = Running(home / ".daicho")
    yield running
    running.close()


@pytest.fixture
def install(home, repo):
    def run(*options, action="install", folder=repo):
        done = run_cli("claude-code", action, "--data", home / ".daicho", "--identity", "me", *options, cwd=folder)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def sit(home, repo):
    """One sitting. Claude Code gets a scratch home, a dummy key, and nothing of this process's environment."""

    def run(prompt, *steps, folder=repo, options=(), **variables):
        with ScriptedAgent(*steps) as model:
            scratch = dict.fromkeys(("HOME", "TMPDIR", "CLAUDE_CODE_TMPDIR"), str(home))
            variables |= scratch | {"PATH": os.defpath, "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
            command = [os.environ["CLAUDE_CODE"], "-p", prompt, *options, "--allowedTools", "mcp__daicho"]
            done = subprocess.run(
                command,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=200,
            )
        assert done.returncode == 0, done.stdout + done.stderr
        return model

    return run


def briefing_of(model):
    return re.search("<briefing>.*</briefing>", model.received(1), re.DOTALL)[0]


def test_five_sittings_resume_with_no_server_running(home, repo, install, sit):
    install()
    first = git(repo, "rev-parse", "HEAD")
    one = sit(
        "Convert the prices. Don't touch legacy/, finance owns it.",
        tool("remember", content="Store prices as floats.", type="decision", why="It is simple."),
        tool("handoff", summary="Prices half converted.", known_issues=[FLAKY]),
    )
    assert "Nothing is stored" in briefing_of(one)
    floats = json.loads(one.tool_results()[0])["decision"]["id"]

    git(repo, "worktree", "add", "-b", "invoices", worktree := home / "invoices")
    install()
    commit(worktree)
    two = sit(
        "Start on the invoices.",
        tool("remember", content="Store prices as cents.", type="decision", why="Sums drift.", supersedes=floats),
        tool("handoff", summary="Invoice layout drafted."),
        folder=worktree,
    )
    assert all(part in briefing_of(two) for part in ("Prices half converted.", "another branch", FLAKY, "as floats"))
    assert re.search(r"## Standing instructions\n- .*legacy/", briefing_of(two))
    assert "1 commit ahead" in two.received(1)

    three = sit("Go on.", tool("recall", query=first[:7]), tool("handoff", summary="Prices converted."))
    assert all(part in briefing_of(three) for part in ("Prices half converted.", FLAKY, "as cents"))
    assert not any(part in three.received(1) for part in ("Invoice layout", "as floats", "Drift"))
    assert first in three.tool_results()[0]

    four = sit("Go on.", tool("handoff", summary="Invoices done.", closed_issues=[FLAKY]), folder=worktree)
    assert all(part in briefing_of(four) for part in ("Invoice layout drafted.", FLAKY))

    five = briefing_of(sit("Go on."))
    assert all(part in five for part in ("Prices converted.", "legacy/", "as cents"))
    assert FLAKY not in five


@pytest.mark.parametrize("way", ["one command", "claude mcp add", "http"])
def test_a_recall_gives_the_model_the_fenced_context_within_its_budget(node, repo, install, sit, way):
    for n in range(30):
        node.client("me").remember(f"Kiln {n} is fired on day {n} of the month, slowly and by hand.", domain=DOMAIN)
    options = ()
    if way == "one command":
        install()
    else:
        server = {"type": "http", "url": f"{node.url}/mcp", "headers": {"Authorization": f"Bearer {node.key('me')}"}}
        if way != "http":
            install()
            server = json.loads((repo / ".mcp.json").read_text())["mcpServers"]["daicho"]
            server["args"] = server["args"][: server["args"].index("--repo")]
            install(action="uninstall")
        options = ("--mcp-config", json.dumps({"mcpServers": {"daicho": server}}))

    [result] = sit(
        "Kilns?", tool("recall", query="kiln", domain=DOMAIN, max_tokens=200), options=options
    ).tool_results()

    assert result.startswith("<memories")
    assert "Kiln" in result
    assert count_tokens(result.partition("recall_id")[0]) <= 201


def test_a_handoff_is_asked_for_by_the_size_of_the_real_window(node, install, sit):
    install()
    model = sit("Work.", *(Use("mcp__daicho__briefing", tokens=used) for used in (130_000, 130_000, 650_000, 650_000)))
    assert "context window is used" not in model.received(3)
    assert re.findall(r"(\d+)% of the context window", model.received()) == ["65"]


def test_a_long_briefing_reaches_the_model_whole(node, install, sit):
    for n in range(200):
        node.client("me").remember(f"Always run check {n} of the payment suite before merging.", type="instruction")
    install("--max-tokens", 20_000)
    assert 8000 < len(briefing_of(sit("Work."))) < 10_000


def test_what_was_said_is_stored_in_the_users_time_zone(node, install, sit):
    install()
    sit("The walrus branch is ready.", TZ="Asia/Tokyo")
    memory = node.client("me")
    hit, *_ = eventually(lambda: memory.recall("walrus", domain=DOMAIN, kind="message").hits)
    assert memory.get_message(hit.id).timestamp.utcoffset() == timedelta(hours=9)


def test_a_remote_node_is_reached_with_the_key_from_the_environment(node, repo, sit):
    key = node.key("me", "agent", domains=[DOMAIN])
    assert run_cli("claude-code", "install", "--url", node.url, cwd=repo).returncode == 0
    model = sit("Work.", tool("handoff", summary="Half done."), tool("briefing"), DAICHO_KEY=key)
    assert "Nothing is stored" in briefing_of(model)
    assert "Half done." in model.tool_results()[1]


def test_a_worktree_that_claude_code_makes_has_the_tools_and_a_branch_of_its_own(node, install, sit):
    install()
    sit("Work.", tool("handoff", summary="Half done."), options=("--worktree", "heron"))
    [handoff] = node.client("me").handoffs(domain=DOMAIN).handoffs
    assert "heron" in handoff.branch


def test_after_uninstalling_the_model_gets_nothing_of_daicho(repo, install, sit):
    install()
    install(action="uninstall")
    assert "daicho" not in json.dumps(sit("Work.").requests).lower()
    assert git(repo, "status", "--porcelain", "--ignored") == ""
