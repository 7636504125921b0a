"""Answers one event of Claude Code's.

Work with the node is done by a process of its own, for which the hook waits only so long. A node that hangs then holds
nobody up, and a transcript is still ingested when Claude Code ends the hook early, as it does at the end of a session.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from daicho.coding.context_use import Reminder, tokens_used
from daicho.coding.repository import Repository
from daicho.errors import DaichoError, Invalid, Unavailable
from daicho.schemas.words import DEFAULT_DOMAIN

_FIELDS = ("session_id", "transcript_path", "cwd")
_WINDOW_OF_OLDER_RELEASES, _WINDOW_OF_DEFAULT_MODEL = 200_000, 1_000_000


@dataclass(frozen=True)
class Options:
    """Where the memory is, and how the hook behaves."""

    data: str | None
    identity: str | None
    url: str | None
    key: str | None
    domain: str | None
    max_tokens: int | None
    threshold: float
    context_window: int | None
    patience: float

    def place(self) -> list[str]:
        """The options that reach the same memory from any folder. The key is never among them."""
        named = {"--data": self.data, "--url": self.url, "--identity": self.identity}
        return [word for option, value in named.items() if value for word in (option, value)]


@dataclass(frozen=True)
class Event:
    name: str
    session_id: str
    transcript: str
    folder: str
    in_subagent: bool
    context_window: int | None

    @staticmethod
    def parse(text: bytes) -> "Event":
        try:
            fields = json.loads(text)
            session_id, transcript, cwd = (str(fields.get(name) or "") for name in _FIELDS)
            # The agent may have changed into another repository since the session began.
            folder = os.environ.get("CLAUDE_PROJECT_DIR") or cwd
            size = window.get("context_window_size") if isinstance(window := fields.get("context_window"), dict) else 0
            size = size if isinstance(size, int) and size > 0 else None
            name, in_subagent = str(fields["hook_event_name"]), bool(fields.get("agent_id"))
            return Event(name, session_id, transcript, folder, in_subagent, size)
        except (ValueError, KeyError, AttributeError):
            raise Invalid("standard input is not an event of Claude Code's; see `daicho hook --help`") from None


def answer(event: Event, options: Options) -> dict[str, Any]:
    """What to print for Claude Code, which is often nothing."""
    reminder = Reminder(event.session_id, event.transcript)
    if event.name in ("UserPromptSubmit", "PostToolUse"):
        return _remind(event, options, reminder)
    if event.name in ("PreCompact", "SessionEnd"):
        reminder.reset()
        if event.name == "SessionEnd":
            reminder.note_window(None)
    elif event.name != "SessionStart":
        return {}
    return _delegate(event, options)


def for_the_model(event: Event, text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}


def domain_of(event: Event, options: Options) -> str:
    if options.domain:
        return options.domain
    repository = Repository.holding(Path(event.folder))
    return repository.domain() if repository else DEFAULT_DOMAIN


def _remind(event: Event, options: Options, reminder: Reminder) -> dict[str, Any]:
    """Ask once each time that the threshold is passed."""
    transcript = Path(event.transcript).expanduser()
    if event.in_subagent or not transcript.is_file():
        return {}
    share = tokens_used(transcript) / _window(event, options, reminder)
    if share < options.threshold:
        reminder.reset()
        return {}
    if not reminder.claim():
        return {}
    domain = domain_of(event, options)
    command = shlex.join([*program(), "handoff", *options.place(), "--domain", domain])
    return for_the_model(
        event,
        f"{min(share, 1):.0%} of the context window is used, and detail will be lost when it is compacted. Record a "
        f"handoff now, then carry on. Call Daicho's `handoff` tool with the domain {json.dumps(domain)}, or run "
        f"`{command}` with --done, --in-progress, --blocked, --known-issue, --close-issue, --next, --tests and "
        "--lint. Record any decision that is not yet stored, with its reasons.",
    )


def _window(event: Event, options: Options, reminder: Reminder) -> int:
    """Claude Code gives the size after a tool call, unless it is an older release, and never with a prompt."""
    if event.context_window:
        reminder.note_window(event.context_window)
    unstated = _WINDOW_OF_OLDER_RELEASES if event.name == "PostToolUse" else _WINDOW_OF_DEFAULT_MODEL
    return event.context_window or reminder.window() or options.context_window or unstated


def program() -> list[str]:
    """How to run Daicho with no help from PATH, which in an editor seldom has the environment that it is in."""
    script = Path(sys.executable).with_name("daicho.exe" if sys.platform == "win32" else "daicho")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "daicho"]


def _delegate(event: Event, options: Options) -> dict[str, Any]:
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "daicho.coding.hook_worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
    orders, answers = worker.stdin, worker.stdout
    assert orders and answers
    with orders:
        orders.write(json.dumps([asdict(event), asdict(options)]).encode())
    lines: list[bytes] = []
    reader = threading.Thread(target=lambda: lines.append(answers.readline()), daemon=True)
    reader.start()
    reader.join(options.patience)
    if not lines:
        outlook = "there is no briefing" if event.name == "SessionStart" else "the transcript is still being sent"
        raise Unavailable(f"the node did not answer in {options.patience:g} seconds, so {outlook}")
    reply: dict[str, Any] = json.loads(lines[0])
    return reply


def failure(error: Exception) -> dict[str, Any]:
    """A line for the user. An unexpected error is only named, since its message may quote the transcript."""
    cause = error.strerror if isinstance(error, OSError) else error if isinstance(error, DaichoError) else None
    return {"systemMessage": f"daicho: {cause or f'the hook failed ({type(error).__name__})'}"}
