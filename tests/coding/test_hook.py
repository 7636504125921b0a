import json
import socket
import subprocess

import pytest

from daicho.coding import hook_settings
from daicho.coding.context_use import tokens_used
from daicho.errors import Invalid
from tests.coding.repositories import commit, git
from tests.support.nodes import eventually, free_port, run_cli


def entry(n, role, text, used=0, **more):
    message = {"role": role, "content": text}
    if used:
        message["usage"] = {"input_tokens": 10, "cache_read_input_tokens": used - 10}
    place = {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "sessionId": "s"}
    return json.dumps({"type": role, "message": message, **place, **more}) + "\n"


@pytest.fixture
def transcript(tmp_path):
    path = tmp_path / "transcript.jsonl"
    path.write_text(entry(0, "user", "Why is Kestrel slow?") + entry(1, "assistant", "Its cache is off.", used=1000))
    return path


@pytest.fixture
def event(repo, transcript):
    fields = {"session_id": "s", "transcript_path": str(transcript), "cwd": str(repo)}
    return lambda name, **more: json.dumps(fields | more | {"hook_event_name": name})


def hook(text, *options):
    done = run_cli("hook", *options, input=text)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "{}")


def said(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_the_installed_command_briefs_at_the_start_from_any_folder(memory, place, repo, event, tmp_path):
    memory.handoff("Half done.", commit=git(repo, "rev-parse", "HEAD"), domain=f"repo:{repo}")
    memory.remember("Never push to main.", type="instruction")
    commit(repo)
    assert run_cli("hook", "install", *place, cwd=repo).returncode == 0
    installed = json.loads((repo / ".claude" / "settings.local.json").read_text())
    assert installed == json.loads(run_cli("hook", "config", *place).stdout)

    command = installed["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    done = subprocess.run(
        command, shell=True, input=event("SessionStart"), cwd=tmp_path, capture_output=True, text=True
    )

    text = said(json.loads(done.stdout))
    assert all(part in text for part in ("Half done.", "Never push", "1 commit ahead", f"repo:{repo}"))


def test_it_ingests_before_compaction_and_at_the_end_and_tells_of_masking(memory, place, repo, event, transcript):
    assert hook(event("PreCompact"), *place) == {}
    transcript.write_text(transcript.read_text() + entry(2, "user", "Is Kestrel's owner desk@example.com?"))
    assert "masked: 1" in hook(event("SessionEnd"), *place)["systemMessage"]

    hits = memory.recall("Kestrel", domain=f"repo:{repo}", kind="message").hits
    assert sorted(hit.content for hit in hits) == [
        "Is Kestrel's owner [EMAIL]?",
        "Its cache is off.",
        "Why is Kestrel slow?",
    ]


def test_the_ingest_outlives_a_hook_that_does_not_wait(memory, place, event):
    assert "still being sent" in hook(event("SessionEnd"), *place, "--wait", 0)["systemMessage"]
    eventually(lambda: memory.recall("Kestrel", domain="*").hits)


def test_it_asks_for_a_handoff_once_each_time_the_threshold_is_passed(place, repo, event, transcript):
    def asked_at(used, *options):
        transcript.write_text(entry(1, "assistant", "Working.", used=used))
        return said(hook(event("PostToolUse"), *place, *options))

    assert asked_at(119_000) == ""
    prompt = asked_at(121_000)
    assert all(part in prompt for part in ("60%", "`handoff`", f"repo:{repo}"))
    assert asked_at(150_000) == ""
    assert asked_at(150_000, "--context-window", 1_000_000) == ""
    assert "30%" in asked_at(60_000, "--threshold", 25)


def test_the_window_is_the_one_that_claude_code_last_gave(place, event, transcript):
    def asked_at(used, name, window=None):
        transcript.write_text(entry(1, "assistant", "Working.", used=used))
        more = {"context_window": {"context_window_size": window}} if window else {}
        return said(hook(event(name, **more), *place))

    assert asked_at(130_000, "UserPromptSubmit") == asked_at(130_000, "PostToolUse", 1_000_000) == ""
    assert asked_at(130_000, "PostToolUse", 400_000) == ""
    assert "75%" in asked_at(300_000, "UserPromptSubmit")


def test_a_briefing_is_never_longer_than_claude_code_shows(memory, place, event):
    for n in range(30):
        memory.remember(f"Always check {n}: {'the whole payment suite, ' * 20}twice.", type="instruction")
    text = said(hook(event("SessionStart"), *place, "--max-tokens", 50_000))
    assert 8000 < len(text) <= 10_000
    assert text.endswith("</briefing>")


def test_times_are_in_the_users_zone(node, memory, place, event, transcript, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    transcript.write_text(entry(0, "user", "We shipped the importer today.", timestamp="2026-06-02T02:30:00.000Z"))
    memory.handoff("Done.")
    hook(event("SessionEnd"), *place)
    node.settle()
    text = said(hook(event("SessionStart"), *place))
    assert "2026-06-01" in text
    assert "UTC-0" in text


def test_on_windows_the_hook_needs_no_shell(tmp_path, monkeypatch):
    path = tmp_path / "settings.json"
    with monkeypatch.context() as patch:
        patch.setattr(hook_settings.sys, "platform", "win32")
        [group] = hook_settings.configuration(["--identity", "a b"])["hooks"]["SessionStart"]
    assert group["hooks"][0]["args"][-3:] == ["hook", "--identity", "a b"]
    path.write_text(json.dumps({"hooks": {"SessionStart": [group]}}))
    assert hook_settings.install(path, None)


def test_use_is_that_of_the_last_main_reply_since_a_compaction(transcript):
    lines = entry(1, "assistant", "Big.", used=5000) + entry(2, "assistant", "Aside.", used=70, isSidechain=True)
    transcript.write_text(lines + entry(3, "user", "x" * 700_000) + '{"message": {"usage": {"input_')
    assert tokens_used(transcript) == 5000
    transcript.write_text(lines + '{"type": "system", "subtype": "compact_boundary"}\n')
    assert tokens_used(transcript) == 0


def test_no_failure_blocks_the_agent(node, event, transcript):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hangs = ("--url", f"http://127.0.0.1:{silent.getsockname()[1]}", "--key", "k", "--wait", 1)
        for text, options, cause in [
            ("[", ("--identity", "a"), "not an event"),
            (event("SessionStart"), (), "--identity"),
            (event("SessionStart"), ("--url", node.url, "--key", "wrong"), "not known"),
            (event("PreCompact"), ("--url", f"http://127.0.0.1:{free_port()}", "--key", "k"), "no whole reply"),
            (event("SessionStart"), ("--data", transcript, "--identity", "a"), "data directory"),
            (event("SessionStart"), hangs, "did not answer"),
        ]:
            reply = hook(text, *options)
            assert list(reply) == ["systemMessage"]
            assert cause in reply["systemMessage"]


def test_installing_twice_and_uninstalling_leave_the_users_settings_as_they_were(tmp_path):
    mine = [{"type": "command", "command": command} for command in ("echo hook", "daicho hook && say done")]
    own = {"model": "opus", "env": {"A": "あ"}, "hooks": {"SessionStart": [{"matcher": "", "hooks": mine}], "Stop": []}}
    target, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    target.write_text(json.dumps(own))
    target.chmod(0o600)
    link.symlink_to(target)

    changes = [hook_settings.install(link, ["--identity", name]) for name in ("a", "b", "b")]

    assert changes == [True, True, False]
    users, ours = json.loads(target.read_text())["hooks"]["SessionStart"]
    assert (users["hooks"], "--identity b" in ours["hooks"][0]["command"]) == (mine, True)
    hook_settings.install(link, None)
    assert (json.loads(target.read_text()), link.is_symlink(), target.stat().st_mode & 0o777) == (own, True, 0o600)


@pytest.mark.parametrize("text", ['{"model": "opus",}', "[]", '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_read_are_left_alone(tmp_path, text):
    (path := tmp_path / "settings.json").write_text(text)
    with pytest.raises(Invalid, match="left as it is"):
        hook_settings.install(path, [])
    assert path.read_text() == text


def test_the_key_is_not_written_to_the_settings():
    printed = run_cli("hook", "config", "--url", "http://127.0.0.1:8420", "--key", "daicho_secret")
    assert ("daicho_secret" in printed.stdout, "DAICHO_KEY" in printed.stderr) == (False, True)
