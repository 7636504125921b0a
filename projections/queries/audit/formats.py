"""Writes audit events as JSON Lines, an Avro container, Parquet or CSV, a chunk at a time."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from pydantic_core import to_json

from daicho.schemas.wire.audit import AuditEvent, AuditFormat

_COLUMNS = list(AuditEvent.model_fields)
_EVENTS_PER_CHUNK = 5000
_CHARACTERS_PER_CHUNK = 4 << 20
_BLANKS, _SIGN = r'[\s\x00-\x1f\ufeff"]*', r"[=+\-@＝＋－＠]"
_FORMULA = re.compile(rf"[\t\r\n']|{_BLANKS}{_SIGN}")
_BREAK = re.compile(rf"([;\t\r\n]{_BLANKS})({_SIGN})?")

_Batches = Iterator[list[AuditEvent]]


class Sink(io.RawIOBase):
    """A file that can't seek, and that hands over what has been written to it so far."""

    def __init__(self) -> None:
        self._gathered = bytearray()
        self._written = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._gathered += data
        self._written += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written

    def drain(self) -> bytes:
        chunk, self._gathered = bytes(self._gathered), bytearray()
        return chunk


def _flat(event: AuditEvent) -> dict[str, Any]:
    """In the formats that have columns, `details` is JSON text."""
    return vars(event) | {"details": to_json(event.details).decode()}


def _jsonl(batches: _Batches) -> Iterator[bytes]:
    for batch in batches:
        yield "".join(event.model_dump_json() + "\n" for event in batch).encode()


def _csv(batches: _Batches) -> Iterator[bytes]:
    """Excel needs the mark to read UTF-8."""
    yield BOM_UTF8 + ",".join(_COLUMNS).encode() + b"\r\n"
    for batch in batches:
        writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
        for event in batch:
            cells = (value or "" for value in (_flat(event) | {"at": event.at.isoformat()}).values())
            writer.writerow(map(_inert, cells))
        yield text.getvalue().encode()


def _inert(cell: str) -> str:
    """An apostrophe goes before whatever a spreadsheet could run.

    One that splits at semicolons or tabs, as Excel does in much of Europe, overlooks the quotes. It starts a cell at
    each of those and at each line break.
    """
    cell = f"'{cell}" if _FORMULA.match(cell) else cell
    return _BREAK.sub(lambda found: f"{found[1]}'{found[2]}" if found[2] else found[1], cell)


def _avro(batches: _Batches) -> Iterator[bytes]:
    from fastavro.write import Writer

    time = {"type": "long", "logicalType": "timestamp-micros"}
    fields = [{"name": name, "type": time if name == "at" else ["null", "string"]} for name in _COLUMNS]
    sink: Any = Sink()
    writer = Writer(sink, {"type": "record", "name": "daicho.AuditEvent", "fields": fields}, codec="deflate")
    for batch in batches:
        for event in batch:
            writer.write(_flat(event))
        yield sink.drain()
    writer.flush()
    yield sink.drain()


def _parquet(batches: _Batches) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({name: pa.timestamp("us", "UTC") if name == "at" else pa.string() for name in _COLUMNS})
    with pq.ParquetWriter(sink := Sink(), schema) as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_pylist(list(map(_flat, batch)), schema))
            yield sink.drain()
    yield sink.drain()


class Format(NamedTuple):
    media_type: str
    write: Callable[[_Batches], Iterator[bytes]]


FORMATS: dict[AuditFormat, Format] = {
    "jsonl": Format("application/x-ndjson", _jsonl),
    "avro": Format("application/avro", _avro),
    "parquet": Format("application/vnd.apache.parquet", _parquet),
    "csv": Format("text/csv; charset=utf-8", _csv),
}


def in_batches(events: Iterable[AuditEvent]) -> _Batches:
    batch: list[AuditEvent] = []
    size = 0
    for event in events:
        batch.append(event)
        size += len(event.content or "")
        if len(batch) == _EVENTS_PER_CHUNK or size > _CHARACTERS_PER_CHUNK:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
