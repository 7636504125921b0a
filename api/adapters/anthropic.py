"""A back end for Anthropic's memory tool. Each file is a document, so it is versioned, screened and searchable."""

import warnings
from collections.abc import Callable
from typing import Any, cast

import anyio
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types import beta

from daicho.api.adapters.collection import Collection
from daicho.api.adapters.held import HeldWarning, OnHeld, checked_choice, is_held
from daicho.api.client import AsyncClient, Client
from daicho.api.client.calls import Call, Result
from daicho.api.client.verbs import Verbs
from daicho.api.tools.advice import advice_on_failure, advice_on_verdict
from daicho.errors import DaichoError
from daicho.schemas.wire.documents import Document
from daicho.schemas.words import DEFAULT_DOMAIN

COLLECTION = "memory-tool"
_ROOT = "/memories"
_REQUIRED: dict[str, dict[str, type]] = {
    "view": {"path": str},
    "create": {"path": str, "file_text": str},
    "str_replace": {"path": str, "old_str": str},
    "insert": {"path": str, "insert_line": int, "insert_text": str},
    "delete": {"path": str},
    "rename": {"old_path": str, "new_path": str},
}


class _Waiting(ToolError):
    """Ends a command whose file is held whole. `call` gives the model its advice as an ordinary result."""


class DaichoMemoryTool(BetaAbstractMemoryTool):
    """A folder exists for as long as a file is in it. An edit fails if someone else changed the file meanwhile.

    A file that is held whole for consent is an error, or with `on_held="warn"` a result that says so and a warning.
    """

    def __init__(
        self,
        client: Client,
        *,
        domain: str = DEFAULT_DOMAIN,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
        on_held: OnHeld = "raise",
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._on_held = checked_choice(on_held)
        self._client = client
        self._domain = domain
        self._files = Collection(client, COLLECTION, domain)

    def call(self, input: object) -> Any:
        """The SDK passes on whatever the model wrote, so it is checked here."""
        if not isinstance(input, dict) or (required := _REQUIRED.get(str(input.get("command")))) is None:
            raise ToolError(f"`command` must be one of {', '.join(_REQUIRED)}.")
        for name, kind in required.items():
            if type(input.get(name)) is not kind:
                raise ToolError(f"`{name}` is required, as {'a whole number' if kind is int else 'text'}.")
        try:
            return super().call(input)
        except _Waiting as waiting:
            return str(waiting)
        except DaichoError as error:
            raise ToolError(f"Failed: {error}. {advice_on_failure(error)}") from None

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _checked(command.path)
        if file := self._files.named(path):
            match command.view_range or [1, -1]:
                case [int(first), int(last)]:
                    lines = _numbered(file.content, max(first, 1), None if last == -1 else last)
                    return f"Here's the content of {path} with line numbers:\n{lines}"
            raise ToolError("`view_range` must be two line numbers, of which the second may be -1.")
        files = self._under(path)
        if not files and path != _ROOT:
            raise _missing(path)
        return _listing(path, files)

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = self._vacant(command.path)
        return f"Created {path}.{self._write(path, command.file_text, if_version=0)}"

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        file, new = self._file(command.path), getattr(command, "new_str", None) or ""
        if not isinstance(new, str):
            raise ToolError("`new_str` must be text.")
        if (count := file.content.count(command.old_str)) != 1:
            raise ToolError(
                f"Nothing was replaced: `old_str` must be in {file.name} exactly once, and is {count} times."
            )
        content = file.content.replace(command.old_str, new)
        note = self._write(file.name, content, if_version=file.version)
        line = file.content.count("\n", 0, file.content.index(command.old_str)) + 1
        return f"Edited {file.name}." + (note or f" It now reads:\n{_numbered(content, max(line - 2, 1), line + 2)}")

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        file = self._file(command.path)
        lines = file.content.removesuffix("\n").split("\n") if file.content else []
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"`insert_line` must be from 0 to {len(lines)}.")
        lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
        content = "\n".join(lines).removesuffix("\n") + "\n"
        return f"Edited {file.name}.{self._write(file.name, content, if_version=file.version)}"

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        for file in self._at(command.path):
            self._client.delete_document(file.id)
        return f"Deleted {command.path}."

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        files, old, new = self._at(command.old_path), _checked(command.old_path), self._vacant(command.new_path)
        if new.startswith(f"{old}/"):
            raise ToolError("A folder can't be moved into itself.")
        for dry_run in (True, False):  # so that a refusal does not leave a folder half moved
            for file in files:
                name = new + file.name.removeprefix(old)
                self._write(name, file.content, if_version=file.version, renames=file.id, dry_run=dry_run)
        return f"Renamed {old} to {new}."

    def clear_all_memory(self) -> str:
        for file in self._under(_ROOT):
            self._client.delete_document(file.id)
        return "Deleted every file."

    def _write(self, path: str, content: str, **terms: Any) -> str:
        """Returns what the model should know of anything masked."""
        reply = self._client.put_document(COLLECTION, path, content, domain=self._domain, **terms)
        advice = advice_on_verdict(reply.status, reply.reasons)
        if is_held(reply) and self._on_held == "warn":
            warnings.warn(HeldWarning(reply), stacklevel=2)
            if reply.document is None:
                raise _Waiting(advice or "Held.")
        elif reply.status != "stored":
            raise ToolError(advice or "Not stored.")
        return f" {advice}" if advice else ""

    def _file(self, path: str) -> Document:
        if file := self._files.named(_checked(path)):
            return file
        raise _missing(path)

    def _under(self, folder: str) -> list[Document]:
        return list(self._files.starting(f"{folder}/"))

    def _at(self, path: str) -> list[Document]:
        """The file at a path, or all the files in the folder there."""
        if (path := _checked(path)) == _ROOT:
            raise ToolError(f"{_ROOT} itself can't be deleted or renamed.")
        return self._under(path) or [self._file(path)]

    def _vacant(self, path: str) -> str:
        path = _checked(path)
        if path == _ROOT or self._files.named(path) or self._under(path):
            raise ToolError(f"{path} already exists. Edit it, or delete it first.")
        folder = path
        while (folder := folder.rpartition("/")[0]) != _ROOT:
            if self._files.named(folder):
                raise ToolError(f"{folder} is a file, so nothing can be put in it.")
        return path


class AsyncDaichoMemoryTool(BetaAsyncAbstractMemoryTool):
    """`DaichoMemoryTool` for the async `tool_runner`. It takes either client, and never blocks the event loop."""

    def __init__(
        self,
        client: AsyncClient | Client,
        *,
        domain: str = DEFAULT_DOMAIN,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
        on_held: OnHeld = "raise",
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._on_held = checked_choice(on_held)
        self._client = client
        self._domain = domain

    async def call(self, input: object) -> Any:
        return await self._in_thread(lambda tool: tool.call(input))

    async def view(self, command: beta.BetaMemoryTool20250818Command) -> Any:
        return await self._in_thread(lambda tool: tool.execute(command))

    create = str_replace = insert = delete = rename = view  # a command names its own verb

    async def clear_all_memory(self) -> Any:
        return await self._in_thread(DaichoMemoryTool.clear_all_memory)

    async def _in_thread(self, work: Callable[[DaichoMemoryTool], Any]) -> Any:
        client = self._client if isinstance(self._client, Client) else cast(Client, _Blocking(self._client))
        # Not asyncio's own pool: the async client needs a thread of that one while this one waits for it.
        return await anyio.to_thread.run_sync(
            work, DaichoMemoryTool(client, domain=self._domain, on_held=self._on_held)
        )


class _Blocking(Verbs):
    """An async client's verbs, for a worker thread of its event loop."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def send(self, call: Call[Result]) -> Result:
        return anyio.from_thread.run(self._client.send, call)


def _checked(path: str) -> str:
    """A path in its one spelling."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    escapes = any(part.lower().replace("%2e", ".") == ".." or "\\" in part or not part.isprintable() for part in parts)
    if escapes or not f"{path}/".startswith(f"{_ROOT}/"):
        raise ToolError(f"A path must be {_ROOT} or lie under it, with no `..`, backslash or control character.")
    return "/" + "/".join(parts)


def _missing(path: str) -> ToolError:
    return ToolError(f"There is no file at {path}. View {_ROOT} to see what there is.")


def _numbered(content: str, first: int, last: int | None) -> str:
    return "\n".join(f"{n:>6}\t{line}" for n, line in enumerate(content.split("\n")[first - 1 : last], first))


def _listing(folder: str, files: list[Document]) -> str:
    sizes = {folder: 0}
    for file in files:
        parts = file.name.removeprefix(f"{folder}/").split("/")
        sizes[folder] += (size := len(file.content.encode()))
        for depth, part in enumerate(parts[:2], 1):
            if part.startswith("."):
                break
            name = "/".join([folder, *parts[:depth]]) + ("/" if depth < len(parts) else "")
            sizes[name] = sizes.get(name, 0) + size
    rows = (f"{f'{size}B' if size < 1024 else f'{size / 1024:.1f}K'}\t{name}" for name, size in sorted(sizes.items()))
    return "\n".join([f"The files and folders in {folder}, two levels deep, without hidden ones:", *rows])
