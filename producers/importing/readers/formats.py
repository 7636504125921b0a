"""Telling the formats apart by their shape."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from daicho.errors import Invalid
from daicho.producers.importing.readers import (
    chat,
    chatgpt,
    claude_ai,
    claude_code,
    claude_memories,
    markdown,
    mcp_memory,
    mem0,
    own_export,
    progress_files,
    table,
)
from daicho.producers.importing.readers.items import BadLine, Empty, Hints, Item, Notice
from daicho.producers.importing.readers.records import looks_like_json, records
from daicho.producers.importing.readers.sources import Source


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Source, Hints], Iterator[Item]]


MARKDOWN = Format("markdown", markdown.read)
TABLE = Format("csv", table.read)
_JSON_FORMATS: list[tuple[Callable[[dict[str, Any]], bool], Format]] = [
    (own_export.recognises, Format("daicho", own_export.read)),
    (chatgpt.recognises, Format("chatgpt", chatgpt.read)),
    (claude_ai.recognises, Format("claude-ai", claude_ai.read)),
    (claude_memories.recognises, Format("claude-ai", claude_memories.read)),
    (claude_code.recognises, Format("claude-code", claude_code.read)),
    (chat.recognises, Format("chat", chat.read)),
    (mem0.recognises, Format("mem0", mem0.read)),
    (mcp_memory.recognises, Format("mcp-memory", mcp_memory.read)),
]
_RECORDS_TRIED = 1000
_KNOWN = (
    "Daicho reads its own export, ChatGPT and Claude.ai exports, Claude Code transcripts, {role, content} messages, "
    "mem0 and MCP memory server files, Markdown, and CSV or TSV with a text column (see --text-column)"
)


def detect(source: Source, hints: Hints) -> Format:
    """The format of a file. The name counts only between Markdown and CSV, where any text could be either."""
    with source.text() as text:
        head = text.read(2**16)
    suffix = source.path.suffix.lower()
    if progress_files.recognises(head):
        return Format("daicho-progress", progress_files.read)
    if suffix in (".md", ".markdown"):
        return MARKDOWN
    if not head.strip() and len(head) < 2**16:
        raise Empty("the file is empty")
    is_json = looks_like_json(head)
    found = _json_format(source) if is_json or "\n{" in head else None
    if isinstance(found, Format):
        return found
    if suffix in (".csv", ".tsv") or (hints.text_column and not is_json):
        return TABLE
    if is_json and found:
        raise Invalid(f"line {found.line}: {found.reason}. {_KNOWN}")
    if not is_json and suffix not in (".json", ".jsonl"):
        header = table.find_header(source, hints)
        if header and len(header.names) > 1 and (header.line == 1 or len(header.columns) > 1):
            return TABLE
        if markdown.looks_like_markdown(head):
            return MARKDOWN
    raise Invalid(f"the file has no records of a known shape. {_KNOWN}")


def read(source: Source, hints: Hints, format: Format | None = None) -> Iterator[Item]:
    """Everything in a file, whatever its format. A file with nothing in it is an error."""
    empty = True
    for item in (format or detect(source, hints)).read(source, hints):
        if not (empty and isinstance(item, Notice)):  # a warning about nothing is no content
            empty = False
            yield item
    if empty:
        raise Empty("the file is empty, or has nothing under its headings or its header")


def _json_format(source: Source) -> Format | BadLine | None:
    """The format of the first record that has one, or else the first fault."""
    fault = None
    with closing(records(source)) as found:
        for record in islice(found, _RECORDS_TRIED):
            if isinstance(record, BadLine):
                fault = fault or record
            elif known := next((format for recognises, format in _JSON_FORMATS if recognises(record.fields)), None):
                return known
    return fault
