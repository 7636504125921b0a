"""Runs every snippet of docs/agents.md, in a home directory of its own."""

import json
import shlex
import subprocess
import tomllib

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.api.mcp.connections import call, over_http
from tests.coding.repositories import commit, git
from tests.end_to_end.manual.snippets import not_printed, snippets_of, variables_of
from tests.support.nodes import Running

SNIPPETS = snippets_of("docs/agents.md")
SET_UPS = [each for each in SNIPPETS if each[0] in ("json", "toml") or each[1].startswith("claude mcp add")]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("home") / ".daicho")
    yield running
    running.close()


@pytest.fixture
def variables(node):
    return variables_of(node.data.parent)


def server_of(language, text):
    if language == "toml":
        return tomllib.loads(text)["mcp_servers"]["daicho"]
    if language == "json":
        [servers] = json.loads(text).values()
        return servers["daicho"]
    match shlex.split(text)[3:]:
        case ["daicho", "--", command, *args]:
            return {"command": command, "args": args}
        case ["--transport", "http", "daicho", url, "--header", header]:
            return {"url": url, "headers": dict([header.split(": ")])}


@pytest.mark.parametrize("number", range(len(SET_UPS)))
def test_a_clients_set_up_reaches_the_memory(node, variables, number):
    server = server_of(*SET_UPS[number])
    if "url" in server:
        bearer = server.get("headers", {}).get("Authorization") or f"Bearer ${server['bearer_token_env_var']}"
        assert bearer in ("Bearer $DAICHO_KEY", "Bearer ${env:DAICHO_KEY}")
        connection = over_http(server["url"].replace("http://127.0.0.1:8420", node.url), node.key("me", "agent"))
    else:
        connection = Client(StdioServerParameters(command=server["command"], args=server["args"], env=variables))

    async def remember():
        async with connection as client:
            return await call(client, "remember", content=f"Set-up {number} works.")

    assert node.client("me").get(anyio.run(remember)["memory"]["id"]).content == f"Set-up {number} works."


def test_the_other_snippets_run_in_order(node, variables, tmp_path):
    git(tmp_path, "init", "--initial-branch", "main")
    commit(tmp_path)
    runners = {"sh": lambda text: text, "python": lambda text: f"python -c {shlex.quote(text)}\n"}
    script = "".join(
        runners[language](text)
        for language, text in SNIPPETS
        if (language, text) not in SET_UPS and language in runners
    )

    # The page makes a key for HTTP clients. Left set, it could lead a command to a node that is not this test's.
    script = script.replace("export DAICHO_DATA", "unset DAICHO_KEY\nexport DAICHO_DATA")

    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert not_printed("docs/agents.md", done.stdout) == []
    assert done.stdout.count("Next step: Convert the totals") == 3
    assert done.stdout.count("Known issue: The invoice test is flaky") == 1
    assert "Floats lose cents." in node.client("colleague").briefing(domain=f"repo:{tmp_path}").context
    assert (tmp_path / ".claude" / "settings.local.json").exists()
