"""Daicho's entries in Claude Code's settings. Nothing else in the file is changed."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daicho.coding.hook import program
from daicho.coding.replacing import replace_text
from daicho.errors import Invalid

TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 10, "PostToolUse": 10, "PreCompact": 30, "SessionEnd": 30}
"""The events that the hook answers, and the seconds after which Claude Code gives up on each."""


def configuration(options: Sequence[str]) -> dict[str, Any]:
    """Exit code 2 would block the agent, and is also that of a mistyped option: hence `|| true`."""
    command = f"{shlex.join([*program(), 'hook', *options])} || true"
    hooks = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": t}]}] for event, t in TIMEOUTS.items()
    }
    return {"hooks": hooks}


def install(path: Path, options: Sequence[str] | None) -> bool:
    """Put Daicho's entries in place of its earlier ones; with no `options`, take them out. False if nothing changed."""
    before = _read(path)
    hooks = {}
    for event, groups in before.get("hooks", {}).items():
        kept = [group for group in map(_without_ours, groups) if group is not None]
        if kept or not groups:
            hooks[event] = kept
    if options is not None:
        for event, groups in configuration(options)["hooks"].items():
            hooks[event] = [*hooks.get(event, []), *groups]
    if hooks == before.get("hooks", {}):
        return False
    after = before | {"hooks": hooks}
    if not hooks:
        del after["hooks"]
    replace_text(path, json.dumps(after, indent=2, ensure_ascii=False) + "\n")
    return True


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes().strip() or b"{}") if path.exists() else {}
    except ValueError:
        raise Invalid(f"{path} is not valid JSON, so it was left as it is") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise Invalid(f"{path} does not have the shape of Claude Code's settings, so it was left as it is")
    return dict(settings)


def _without_ours(group: Any) -> Any:
    """None if nothing else is in the group."""
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list) or not group["hooks"]:
        return group
    kept = [hook for hook in group["hooks"] if not (isinstance(hook, dict) and _is_ours(str(hook.get("command"))))]
    return group | {"hooks": kept} if kept else None


def _is_ours(command: str) -> bool:
    """A command of the user's that does more than call the hook is the user's."""
    try:
        words = shlex.split(command.removesuffix("|| true"))
    except ValueError:
        return False
    start = words[: words.index("hook")] if "hook" in words else []
    calls_daicho = [Path(word).name for word in start] == ["daicho"] or start[1:] == ["-P", "-m", "daicho"]
    return calls_daicho and not {"&&", "||", "|", ";"} & set(words) and not any(word.endswith(";") for word in words)
