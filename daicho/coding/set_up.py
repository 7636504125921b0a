"""Sets a repository up for Claude Code, and undoes that. Only Daicho's own entries are ever changed.

Claude Code runs the main worktree's hooks in every worktree, but reads the servers of each from its own folder. So both
commands cover all the worktrees.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from daicho.coding import hook_settings
from daicho.coding.hook import program
from daicho.coding.repository import Repository
from daicho.errors import Conflict, Invalid

_SERVER, _SERVERS_FILE = "daicho", ".mcp.json"
_SERVERS, _APPROVED, _REJECTED = "mcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers"
_EXCLUDED = b"\n# Added by `daicho claude-code install`\n/.mcp.json\n/.claude/settings.local.json\n"
_Settings = dict[str, Any]


def set_up(root: Path, hook_options: Sequence[str], mcp_options: Sequence[str]) -> list[Path]:
    """Returns the files that changed. All are read before any is written, so one that can't be read changes nothing."""
    repository = Repository.holding(root)
    changes: dict[Path, _Settings] = {}
    for tree in repository.worktrees() if repository else [root]:
        words = [*program(), "mcp", *mcp_options, "--repo", str(tree)]
        changes |= _changes(tree, hook_options, {"type": "stdio", "command": words[0], "args": words[1:]})
    for path, settings in changes.items():
        hook_settings.write(path, settings)
    return [*changes, *_exclude(repository, _EXCLUDED)]


def undo(root: Path) -> list[Path]:
    """A file that git has goes back to git's bytes if it says the same, and another is deleted if it is left empty."""
    repository = Repository.holding(root)
    changes = {tree: _changes(tree, None, None) for tree in (repository.worktrees() if repository else [root])}
    for tree, files in changes.items():
        for path, settings in files.items():
            staged = Repository(tree, repository.home).staged(path) if repository else b""
            if _says(staged, settings):
                path.write_bytes(staged)
            elif staged or path.is_symlink() or settings not in ({}, {_SERVERS: {}}):
                hook_settings.write(path, settings)
            else:
                path.unlink(missing_ok=True)
                if path.parent != tree:
                    with suppress(OSError):
                        path.parent.rmdir()
    return [*(path for files in changes.values() for path in files), *_exclude(repository, b"")]


def lacks_server(repository: Repository) -> bool:
    """Whether this worktree was added after the set-up. Claude Code also reads the servers of the folders above."""
    return _has_server(repository.home) and not any(map(_has_server, (repository.root, *repository.root.parents)))


def _has_server(folder: Path) -> bool:
    try:
        return _SERVER in hook_settings.read(folder / _SERVERS_FILE).get(_SERVERS, {})
    except (Invalid, OSError, TypeError):
        return False


def _changes(root: Path, hook_options: Sequence[str] | None, server: _Settings | None) -> dict[Path, _Settings]:
    """One worktree's files that must change, with what they must say."""
    servers_file, settings_file = root / _SERVERS_FILE, hook_settings.local_file(root)
    before = {path: hook_settings.read(path) for path in (servers_file, settings_file)}
    servers = _part(servers_file, before[servers_file], _SERVERS, dict)
    approved, rejected = (_part(settings_file, before[settings_file], key, list) for key in (_APPROVED, _REJECTED))
    if _SERVER in servers and not _is_ours(servers[_SERVER]):
        if server:
            raise Conflict(f"{servers_file} already has another server named {_SERVER}: remove or rename it first")
    elif server:
        servers = servers | {_SERVER: servers.get(_SERVER, {}) | server}
        approved = approved if _SERVER in approved else [*approved, _SERVER]
        rejected = [name for name in rejected if name != _SERVER]
    else:
        servers = {name: each for name, each in servers.items() if name != _SERVER}
        approved = [name for name in approved if name != _SERVER]
    settings = hook_settings.with_hooks(before[settings_file], hook_options)
    after = {
        servers_file: before[servers_file]
        | ({_SERVERS: servers} if servers or _SERVERS in before[servers_file] else {}),
        settings_file: _listing(_listing(settings, _APPROVED, approved), _REJECTED, rejected),
    }
    return {path: after[path] for path in after if after[path] != before[path]}


def _exclude(repository: Repository | None, lines: bytes) -> list[Path]:
    """The files name paths of this machine, and an agent's `git add -A` would commit them."""
    if not (path := repository and repository.exclude_file()):
        return []
    before = path.read_bytes() if path.exists() else b""
    if (_EXCLUDED in before) == bool(lines):
        return []
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(before.replace(_EXCLUDED, b"" if before.endswith(_EXCLUDED) else b"\n") + lines)
    return [path]


def _says(text: bytes, settings: _Settings) -> bool:
    try:
        return bool(json.loads(text) == settings)
    except ValueError:
        return False


def _part(path: Path, settings: _Settings, key: str, kind: type) -> Any:
    if not isinstance(part := settings.get(key, kind()), kind):
        raise Invalid(f"{key} in {path} does not have the shape that Claude Code gives it, so it was left as it is")
    return part


def _listing(settings: _Settings, key: str, names: list[str]) -> _Settings:
    """The key goes when its last entry does."""
    if names == settings.get(key, []):
        return settings
    return {each: value for each, value in (settings | {key: names}).items() if names or each != key}


def _is_ours(server: Any) -> bool:
    is_command = isinstance(server, dict) and isinstance(server.get("args"), list)
    return is_command and hook_settings.options_of([server.get("command"), *server["args"]], "mcp") is not None
