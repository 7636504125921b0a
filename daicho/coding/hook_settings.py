"""Daicho's entries in Claude Code's settings. Nothing else in the file is changed."""

import json
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from daicho.coding.hook import program
from daicho.coding.replacing import replace_text
from daicho.errors import Invalid

TIMEOUTS = {"SessionStart": 30, "UserPromptSubmit": 10, "PostToolUse": 10, "PreCompact": 30, "SessionEnd": 30}
"""The events that the hook answers, and the seconds after which Claude Code gives up on each."""


def local_file(root: Path) -> Path:
    """A repository's settings that are one person's own."""
    return root / ".claude" / "settings.local.json"


def configuration(options: Sequence[str]) -> dict[str, Any]:
    """Exit code 2 would block the agent, and is also that of a mistyped option: hence `|| true`.

    On Windows the shell may be Git Bash or PowerShell, which quote differently, so the hook is run with none.
    """
    words = [*program(), "hook", *options]
    run = (
        {"command": words[0], "args": words[1:]}
        if sys.platform == "win32"
        else {"command": f"{shlex.join(words)} || true"}
    )
    return {"hooks": {event: [{"hooks": [{"type": "command", **run, "timeout": t}]}] for event, t in TIMEOUTS.items()}}


def install(path: Path, options: Sequence[str] | None) -> bool:
    """Write `with_hooks` to a file. False if nothing changed."""
    before = read(path)
    if (after := with_hooks(before, options)) != before:
        write(path, after)
    return after != before


def with_hooks(settings: dict[str, Any], options: Sequence[str] | None) -> dict[str, Any]:
    """The settings with Daicho's entries in place of its earlier ones; with no `options`, without them."""
    hooks = {}
    for event, groups in settings.get("hooks", {}).items():
        kept = [group for group in map(_without_ours, groups) if group is not None]
        if kept or not groups:
            hooks[event] = kept
    if options is not None:
        for event, groups in configuration(options)["hooks"].items():
            hooks[event] = [*hooks.get(event, []), *groups]
    if hooks == settings.get("hooks", {}):
        return settings
    return {key: value for key, value in (settings | {"hooks": hooks}).items() if hooks or key != "hooks"}


def installed_options(root: Path) -> list[str] | None:
    """The options of the hook that briefs in this repository, if its settings have one."""
    for path in (local_file(root), local_file(root).with_name("settings.json")):
        with suppress(Invalid, OSError):
            for group in read(path).get("hooks", {}).get("SessionStart", []):
                for hook in _hooks_in(group):
                    if (options := _options_of_hook(hook)) is not None:
                        return options
    return None


def options_of(words: Sequence[object], command: str) -> list[str] | None:
    """What follows `daicho COMMAND`, or None if the words run anything else."""
    texts = list(map(str, words))
    start = texts[: texts.index(command)] if command in texts else []
    calls_daicho = [Path(word).name for word in start] in (["daicho"], ["daicho.exe"]) or start[1:] == [
        "-P",
        "-m",
        "daicho",
    ]
    return texts[len(start) + 1 :] if calls_daicho else None


def write(path: Path, settings: dict[str, Any]) -> None:
    replace_text(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")


def read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(data if path.exists() and (data := path.read_bytes()).strip() else b"{}")
    except ValueError:
        raise Invalid(f"{path} is not valid JSON, so it was left as it is") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise Invalid(f"{path} does not have the shape of Claude Code's settings, so it was left as it is")
    return dict(settings)


def _hooks_in(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _without_ours(group: Any) -> Any:
    """None if nothing else is in the group."""
    if not _hooks_in(group):
        return group
    kept = [hook for hook in group["hooks"] if _options_of_hook(hook) is None]
    return group | {"hooks": kept} if kept else None


def _options_of_hook(hook: Any) -> list[str] | None:
    """None unless it is Daicho's. A command of the user's that does more than call the hook is the user's."""
    if not isinstance(hook, dict):
        return None
    if isinstance(hook.get("args"), list):
        return options_of([hook.get("command"), *hook["args"]], "hook")
    try:
        words = shlex.split(str(hook.get("command")).removesuffix("|| true"))
    except ValueError:
        return None
    does_more = {"&&", "||", "|", ";"} & set(words) or any(word.endswith(";") for word in words)
    return None if does_more else options_of(words, "hook")
