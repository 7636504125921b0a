"""Avro single-object encoding: two marker bytes, the schema's CRC-64 fingerprint, then the datum."""

import json
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from fastavro import parse_schema, schemaless_reader, schemaless_writer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from daicho.errors import Damaged
from daicho.schemas.events import EVENT_TYPES
from daicho.schemas.payloads import PAYLOAD_TYPES, Payload
from daicho.schemas.record import Record

SCHEMA_FOLDER = Path(__file__).with_name("avro")
_MARKER = b"\xc3\x01"
_HEADER_BYTES = 10
_NAMESPACE = "daicho."


class UnknownSchema(Damaged):
    """A record was written with a schema that this version does not have."""


def header_of(schema: Any) -> bytes:
    """The bytes that start every datum of this schema."""
    return _MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


@cache
def known_schemas() -> dict[bytes, Any]:
    """Every released schema by its header, the older versions first."""
    paths = sorted(SCHEMA_FOLDER.glob("*.avsc"), key=lambda path: int(path.stem.rpartition(".v")[2]))
    schemas = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
    return {header_of(schema): parse_schema(schema) for schema in schemas}


@cache
def _newest() -> dict[str, tuple[bytes, Any]]:
    return {schema["name"].removeprefix(_NAMESPACE): (header, schema) for header, schema in known_schemas().items()}


@cache
def first_fields(name: str) -> frozenset[str]:
    """The fields that an event or a payload had in the first schema to hold it."""
    for schema in known_schemas().values():
        if record := schema["__named_schemas"].get(_NAMESPACE + name):
            return frozenset(field["name"] for field in record["fields"])
    raise KeyError(name)


def encode(name: str, datum: dict[str, Any]) -> bytes:
    """Write a datum with the newest schema of that name."""
    header, schema = _newest()[name]
    out = BytesIO()
    out.write(header)
    schemaless_writer(out, schema, datum)
    return out.getvalue()


def decode(data: bytes) -> tuple[str, Any]:
    """The name of the schema that wrote `data`, and the datum. Raises Damaged on anything else."""
    header = data[:_HEADER_BYTES]
    if len(header) < _HEADER_BYTES or not header.startswith(_MARKER):
        raise Damaged("not an Avro single-object record")
    schema = known_schemas().get(header)
    if schema is None:
        raise UnknownSchema(
            f"unknown schema fingerprint {header[2:].hex()}: if a newer Daicho wrote this record, upgrade this one"
        )
    source = BytesIO(data)
    source.seek(_HEADER_BYTES)
    try:
        datum = schemaless_reader(source, schema, None, return_record_name=True)
    except Exception as error:  # fastavro raises a dozen kinds on bad bytes
        raise Damaged(f"the bytes do not fit their schema ({type(error).__name__})") from None
    if source.tell() != len(data):
        raise Damaged("bytes follow the end of the record")
    return schema["name"].removeprefix(_NAMESPACE), datum


def encode_record(record: Record) -> bytes:
    # A bare dict would take the first branch of the union that fits, so each event is named.
    events = [(_NAMESPACE + type(event).__name__, vars(event)) for event in record.events]
    sealed = record.sealed and (f"{_NAMESPACE}Sealed", vars(record.sealed))
    return encode("Record", vars(record) | {"events": events, "sealed": sealed})


def decode_record(data: bytes) -> Record:
    name, datum = decode(data)
    if name != "Record":
        raise Damaged(f"expected a ledger record, found a {name}")
    try:
        datum["events"] = [EVENT_TYPES[kind.removeprefix(_NAMESPACE)](**fields) for kind, fields in datum["events"]]
        datum["sealed"] = datum["sealed"] and datum["sealed"][1]
        return Record.model_validate(datum)
    except ValueError:
        raise Damaged("a record holds a value that its field does not allow") from None


def encode_payload(payload: Payload) -> bytes:
    datum = payload.model_dump(mode="json")
    if "attributes" in datum:
        datum["attributes"] = json.dumps(datum["attributes"], ensure_ascii=False)
    return encode(payload.avro_name, datum)


def decode_payload(data: bytes) -> Payload:
    name, datum = decode(data)
    try:
        return PAYLOAD_TYPES[name].model_validate(datum)
    except (KeyError, ValueError):
        raise Damaged(f"a sealed {name} is not a valid payload") from None
