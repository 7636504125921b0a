"""One command sets a repository up, and the MCP server and the hooks that it names then share one memory."""

import json
import shutil
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from daicho.coding import set_up
from daicho.errors import DaichoError
from tests.coding.repositories import commit, git
from tests.support.nodes import DAICHO, environment, run_cli


def briefed(folder):
    """What the installed hook gives the model at the start of a session."""
    settings = json.loads((folder / ".claude" / "settings.local.json").read_text())
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)})
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    return subprocess.run(command, shell=True, input=event, capture_output=True, text=True).stdout


def called(words, folder, *calls):
    """The results of some calls to a server, and what it printed on standard error."""
    server = StdioServerParameters(command=words[0], args=words[1:], cwd=folder, env=environment())

    async def run(errors):
        async with Client(stdio_client(server, errors)) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    with (folder.parent / "stderr").open("w+") as errors:
        results = anyio.run(run, errors)
        errors.seek(0)
        return results, errors.read()


def test_the_server_and_the_hooks_share_a_domain_and_each_worktree_keeps_its_branch(memory, place, repo, tmp_path):
    memory.remember("The kiln is in Mashiko.")
    git(repo, "worktree", "add", "-b", "walrus", worktree := tmp_path / "walrus")
    assert run_cli("claude-code", "install", *place, cwd=repo).returncode == 0
    for folder, summary in ((repo, "Heron work."), (worktree, "Walrus work.")):
        server = json.loads((repo / ".mcp.json").read_text())["mcpServers"]["daicho"]
        calls = ("handoff", {"summary": summary, "domain": ""}), ("recall", {"query": "kiln", "max_tokens": 200})
        (_, recalled), _ = called([server["command"], *server["args"]], folder, *calls)

    assert recalled.structured_content is None
    assert "Mashiko" in recalled.content[0].text
    found = [(each.branch, each.commit) for each in memory.handoffs(domain=f"repo:{repo}").handoffs]
    assert found == [(branch, git(repo, "rev-parse", "HEAD")) for branch in ("walrus", "main")]
    texts = briefed(repo), briefed(worktree)
    assert [("Heron work." in text, "Walrus work." in text) for text in texts] == [(True, False), (False, True)]
    assert not any("systemMessage" in text or "Uncommitted" in text for text in texts)

    git(repo, "worktree", "add", later := tmp_path / "later")
    shutil.copytree(repo / ".claude", later / ".claude")  # Claude Code reads the main worktree's
    assert "daicho claude-code install" in json.loads(briefed(later))["systemMessage"]


def test_a_server_set_up_by_hand_follows_the_hooks_beside_it_and_is_silent(repo, tmp_path):
    place = ("--data", str(tmp_path / "data"), "--identity", "me")
    run_cli("hook", "install", *place, "--domain", "shop", cwd=repo)
    calls = ("handoff", {"summary": "Half done."}), ("recall", {"query": "done"}), ("briefing", {})
    (handed, _, _), errors = called([*DAICHO, "mcp", *place], repo, *calls)
    assert handed.structured_content["handoff"].items() >= {"domain": "shop", "branch": "main"}.items()
    assert errors == ""


def test_by_default_the_memory_is_outside_the_repository_and_undoing_leaves_no_trace(repo, tmp_path):
    run_cli("claude-code", "install", "--identity", "me", cwd=repo)
    assert str(tmp_path / ".daicho") in json.loads((repo / ".mcp.json").read_text())["mcpServers"]["daicho"]["args"]
    assert run_cli("claude-code", "uninstall", cwd=repo).stdout.count("removed") == 2
    assert [path.name for path in repo.iterdir()] == [".git"]


def test_the_users_own_servers_and_settings_are_kept(tmp_path):
    own = {
        tmp_path / ".mcp.json": {"mcpServers": {"db": {"command": "db-server"}}},
        tmp_path / ".claude" / "settings.local.json": {"model": "opus", "enabledMcpjsonServers": ["db"]},
    }
    (tmp_path / ".claude").mkdir()
    for path, settings in own.items():
        path.write_text(json.dumps(settings), encoding="utf-8-sig")

    assert [len(set_up.set_up(tmp_path, [], [name])) for name in "abb"] == [2, 1, 0]
    servers, settings = (json.loads(path.read_bytes()) for path in own)
    assert list(servers["mcpServers"]) == settings["enabledMcpjsonServers"] == ["db", "daicho"]
    set_up.undo(tmp_path)
    assert {path: json.loads(path.read_bytes()) for path in own} == own


def test_undoing_in_any_worktree_leaves_every_file_as_git_has_it(repo, tmp_path):
    (repo / ".mcp.json").write_bytes(b'{\r\n\t"mcpServers": {"db": {"command": "db", "args": ["-q"]}}\r\n}')
    (exclude := repo / ".git" / "info" / "exclude").write_text("*.log")
    git(repo, "add", ".mcp.json")
    commit(repo)
    git(repo, "worktree", "add", worktree := tmp_path / "walrus")

    set_up.set_up(repo, [], [])
    assert [git(each, "status", "--porcelain").split() for each in (repo, worktree)] == [["M", ".mcp.json"]] * 2
    set_up.undo(worktree)
    assert [git(each, "status", "--porcelain", "--ignored") for each in (repo, worktree)] == ["", ""]
    assert exclude.read_text() == "*.log"


def test_a_server_that_was_once_turned_down_is_turned_on(tmp_path):
    (path := tmp_path / ".claude" / "settings.local.json").parent.mkdir()
    path.write_text(json.dumps({"disabledMcpjsonServers": ["daicho", "db"]}))
    set_up.set_up(tmp_path, [], [])
    assert json.loads(path.read_text())["disabledMcpjsonServers"] == ["db"]


@pytest.mark.parametrize("text", ["{,}", '{"mcpServers": []}', '{"mcpServers": {"daicho": {"url": "http://x/mcp"}}}'])
def test_a_server_file_that_cannot_be_changed_safely_changes_nothing(repo, text):
    (repo / ".mcp.json").write_text(text)
    with pytest.raises(DaichoError, match=r"\.mcp\.json"):
        set_up.set_up(repo, [], [])
    assert ((repo / ".mcp.json").read_text(), (repo / ".claude").exists()) == (text, False)
