"""Daicho's own export. Its lines go to the node as they are, and the node checks them."""

from collections.abc import Iterator
from typing import Any

from daicho.producers.importing.readers.items import Exported, Hints, Item
from daicho.producers.importing.readers.records import each, records
from daicho.producers.importing.readers.sources import Source


def recognises(fields: dict[str, Any]) -> bool:
    return fields.get("kind") in ("memory", "message", "document", "consent") and "format" in fields and "id" in fields


def read(source: Source, hints: Hints) -> Iterator[Item]:
    return each(records(source), lambda record: [Exported(record.fields, record.line)])
