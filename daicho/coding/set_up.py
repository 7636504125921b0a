"""Sets a repository up for Claude Code, and undoes that. Only Daicho's own entries are ever changed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from daicho.coding import hook_settings
from daicho.coding.hook import program
from daicho.errors import Conflict, Invalid

_SERVER = "daicho"
_SERVERS, _APPROVED = "mcpServers", "enabledMcpjsonServers"


def set_up(root: Path, hook_options: Sequence[str], mcp_options: Sequence[str]) -> list[Path]:
    """Returns the files that changed."""
    words = [*program(), "mcp", *mcp_options]
    return _change(root, hook_options, {"type": "stdio", "command": words[0], "args": words[1:]})


def undo(root: Path) -> list[Path]:
    """A file that is left with nothing in it is deleted."""
    changed = _change(root, None, None)
    for path in changed:
        if hook_settings.read(path) in ({}, {_SERVERS: {}}) and not path.is_symlink():
            path.unlink()
            if path.parent != root:
                with suppress(OSError):
                    path.parent.rmdir()
    return changed


def _change(root: Path, hook_options: Sequence[str] | None, server: dict[str, Any] | None) -> list[Path]:
    """Both files are read before either is written, so one that can't be read changes nothing."""
    servers_file, settings_file = root / ".mcp.json", hook_settings.local_file(root)
    before = {path: hook_settings.read(path) for path in (servers_file, settings_file)}
    servers = _part(servers_file, before[servers_file], _SERVERS, dict)
    approved = _part(settings_file, before[settings_file], _APPROVED, list)
    if _SERVER in servers and not _is_ours(servers[_SERVER]):
        if server:
            raise Conflict(f"{servers_file} already has another server named {_SERVER}: remove or rename it first")
    elif server:
        servers = servers | {_SERVER: servers.get(_SERVER, {}) | server}
        approved = approved if _SERVER in approved else [*approved, _SERVER]
    else:
        servers = {name: each for name, each in servers.items() if name != _SERVER}
        approved = [name for name in approved if name != _SERVER]
    after = {
        servers_file: before[servers_file]
        | ({_SERVERS: servers} if servers or _SERVERS in before[servers_file] else {}),
        settings_file: _approving(hook_settings.with_hooks(before[settings_file], hook_options), approved),
    }
    changed = [path for path in after if after[path] != before[path]]
    for path in changed:
        hook_settings.write(path, after[path])
    return changed


def _part(path: Path, settings: dict[str, Any], key: str, kind: type) -> Any:
    if not isinstance(part := settings.get(key, kind()), kind):
        raise Invalid(f"{key} in {path} does not have the shape that Claude Code gives it, so it was left as it is")
    return part


def _approving(settings: dict[str, Any], approved: list[str]) -> dict[str, Any]:
    """The key goes when its last entry does."""
    if approved == settings.get(_APPROVED, []):
        return settings
    return {key: value for key, value in (settings | {_APPROVED: approved}).items() if approved or key != _APPROVED}


def _is_ours(server: Any) -> bool:
    is_command = isinstance(server, dict) and isinstance(server.get("args"), list)
    return is_command and hook_settings.options_of([server.get("command"), *server["args"]], "mcp") is not None
