"""What Claude.ai remembers of a user, as its export gives it: Markdown for the account and for each project."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from daicho.producers.importing.readers import markdown
from daicho.producers.importing.readers.items import Hints, Item, Memory, Skipped
from daicho.producers.importing.readers.records import Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source

_BOLD_LINE = re.compile(r"^\*\*([^*\n]+)\*\* *$", re.MULTILINE)
_ITALIC_LINE = re.compile(r"^\*([^*\s][^*\n]*)\* *$", re.MULTILINE)


def recognises(fields: dict[str, Any]) -> bool:
    return any(name in fields for name in ("conversations_memory", "project_memories", "memory_files"))


def read(source: Source, hints: Hints) -> Iterator[Item]:
    return each(records(source), lambda record: list(_account(record, hints)) or [Skipped("empty memory")])


def _account(record: Record, hints: Hints) -> Iterator[Item]:
    fields, files = record.fields, record.fields.get("memory_files")
    texts: list[tuple[object, dict[str, str]]] = [(fields.get("conversations_memory"), {})]
    texts += [(text, {"project": id}) for id, text in object_of(fields.get("project_memories")).items()]
    for file in map(object_of, files if isinstance(files, list) else []):
        texts.append((file.get("content"), {"file": text_of(file.get("path"))}))
    for text, attributes in texts:
        # Claude writes its headings as lines in bold or italics.
        outlined = _ITALIC_LINE.sub(r"### \1", _BOLD_LINE.sub(r"## \1", text_of(text)))
        for item in markdown.read_text(outlined, "", hints):
            # A paragraph holds many facts, and one hedge in it must not lose the rest.
            yield (
                replace(item, attributes=attributes, trusted=True, line=record.line)
                if isinstance(item, Memory)
                else item
            )
