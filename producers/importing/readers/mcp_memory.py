"""The knowledge graph of the MCP reference memory server. Each observation and each relation is one fact."""

from collections.abc import Iterator
from typing import Any

from daicho.producers.importing.readers.items import Hints, Item, Memory, Skipped, Unreadable
from daicho.producers.importing.readers.records import Record, each, records, text_of
from daicho.producers.importing.readers.sources import Source


def recognises(fields: dict[str, Any]) -> bool:
    return "entityType" in fields or "relationType" in fields


def read(source: Source, hints: Hints) -> Iterator[Item]:
    return each(
        records(source), lambda record: _relation(record) if "relationType" in record.fields else _entity(record)
    )


def _entity(record: Record) -> Iterator[Item]:
    name, kind = text_of(record.fields.get("name")), text_of(record.fields.get("entityType"))
    observations = record.fields.get("observations") or []
    if not name or not isinstance(observations, list):
        raise Unreadable("not an entity with a name and a list of observations, nor a relation")
    subject = f"{name} ({kind})" if kind else name
    attributes = {"entity": name} | ({"entity_type": kind} if kind else {})
    if not observations:
        yield Memory(subject, attributes=attributes, line=record.line)
    for text in map(text_of, observations):
        yield Memory(f"{subject}: {text}", attributes=attributes, line=record.line) if text else Skipped("no text")


def _relation(record: Record) -> Iterator[Item]:
    start, relation, end = (text_of(record.fields.get(name)) for name in ("from", "relationType", "to"))
    if not (start and relation and end):
        raise Unreadable("a relation needs from, relationType and to")
    attributes = {"entity": start, "relation": relation, "to": end}
    yield Memory(f"{start} {relation.replace('_', ' ')} {end}", attributes=attributes, line=record.line)
