"""The commands, run in this process against a node."""

import functools
import json
import operator

import pytest
from typer.testing import CliRunner

from daicho.cli import MODULES, application
from daicho.errors import Invalid, NotFound
from tests.support.nodes import run_cli


@pytest.fixture
def daicho(node):
    def run(*arguments, exit_code=0, input=None, where=("--data", node.data, "--identity", "alice")):
        result = CliRunner().invoke(
            application(arguments[0]), [*map(str, [*arguments, *where])], input=input, catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


@pytest.mark.parametrize("group", [[], ["key"], ["grant"], ["node"], ["inbox"], ["migrate"], ["possible-changes"]])
def test_no_commands_summary_is_cut_short_in_the_help(group):
    listed = CliRunner().invoke(application(), [*group, "--help"], terminal_width=78).stdout.partition("Commands:")[2]
    assert listed and [line for line in listed.splitlines() if line.endswith("...")] == []


def test_every_command_is_listed_under_its_module():
    listed = CliRunner().invoke(application(), ["--help"]).stdout.partition("Commands:")[2]
    assert sorted(line.split()[0] for line in listed.strip().splitlines()) == sorted(
        functools.reduce(operator.iadd, MODULES.values(), [])
    )


def test_a_memorys_life(daicho):
    id = daicho("remember", "CI is Jenkins", "--topic", "ci", "--attributes", '{"team": "kite"}', "--json")["memory"][
        "id"
    ]
    assert "CI is Jenkins" in daicho("recall", "CI")
    assert "stored" in daicho("update", id, "CI is Jenkins 2", "--reason", "the version")
    assert "kite" in daicho("get", id)
    daicho("forget", id)
    assert daicho("list") == ""
    daicho("undo", id)
    assert id in daicho("list")
    assert "the version" in daicho("history", id)
    assert "would erase memory: 1" in daicho("erase", id, "--dry-run")
    daicho("erase", id, "--now")
    assert "done" in daicho("erasures")
    with pytest.raises(NotFound):
        daicho("get", id)


def test_get_and_status_print_no_empty_fields_and_give_attributes_as_json(daicho):
    attributes = {"担当": "経理", "paid": True, "note": None}
    id = daicho("remember", "The invoice is out", "--attributes", json.dumps(attributes), "--json")["memory"]["id"]
    shown = dict(line.split(": ", 1) for line in daicho("get", id).splitlines())
    assert json.loads(shown["attributes"]) == attributes
    assert all(json.loads(shown["source"]).values())
    assert [line for line in daicho("status").splitlines() if line.endswith(("None", "{}"))] == []


def test_refusals_and_consent(daicho):
    assert "uncertain" in daicho("remember", "Maybe it is DNS", exit_code=1)
    held = daicho("remember", "I was diagnosed with diabetes", "--json")["proposal_id"]
    assert len(daicho("proposals").splitlines()) == 2
    daicho("consent", "--decline", exit_code=2)
    assert "stored" in daicho("consent", held)
    assert "address, health" in daicho("consent", "--always", "health,address")


def test_standard_input_must_be_utf_8(daicho):
    said = "締め日は20日です"
    assert daicho("remember", "-", "--json", input=said.encode("utf-8-sig"))["memory"]["content"] == said
    with pytest.raises(Invalid, match="UTF-8"):
        daicho("remember", "-", input=said.encode("cp932"))


def test_keys_and_grants(daicho, node):
    key = daicho("key", "create", "--role", "reader").strip()
    daicho("remember", "The retro is on Thursday", where=("--data", node.data, "--identity", "team"))
    daicho("grant", "add", "alice", "team")
    assert "alice may act as team" in daicho("grant", "list")
    assert "retro" in daicho("list", where=("--url", node.url, "--key", key, "--identity", "team"))
    daicho("grant", "remove", "alice", "team")
    daicho("key", "revoke", key)
    assert "revoked" in daicho("key", "list")


def test_stored_text_cannot_drive_the_terminal(daicho):
    daicho("remember", "The title is \x1b]0;taken\x07 here")
    assert "\x1b" not in daicho("list") + daicho("recall", "title")


def test_exit_codes_tell_a_failure_from_a_usage_error(node, tmp_path):
    assert run_cli("list", "--data", node.data).returncode == 2
    assert run_cli("erase", "--data", node.data, "--identity", "a").returncode == 2
    for failed in (
        run_cli("get", "mem_0", "--data", node.data, "--identity", "a"),
        run_cli("status", "--data", tmp_path / "typo"),
    ):
        assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert not (tmp_path / "typo").exists()
