"""Derives Avro schemas from the pydantic models. `make schemas` adds a file for each that has changed."""

import inspect
import json
from collections.abc import Iterable
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from daicho.schemas import codec
from daicho.schemas.events import EVENT_TYPES, Event
from daicho.schemas.inbox import INBOX_TYPES
from daicho.schemas.payloads import PAYLOAD_TYPES
from daicho.schemas.record import Record

_PRIMITIVES = {str: "string", int: "long", float: "double", bool: "boolean", bytes: "bytes", NoneType: "null"}
_INSTANT = {"type": "long", "logicalType": "timestamp-micros"}


def schema_of(model: type[BaseModel], time: object = "string") -> dict[str, Any]:
    """A model's Avro schema, in which a datetime is `time`: by default RFC 3339 text, which keeps its zone."""
    return {
        "type": "record",
        "name": f"daicho.{getattr(model, 'avro_name', model.__name__)}",
        "doc": inspect.getdoc(model),
        "fields": [_field(name, field, time) for name, field in model.model_fields.items()],
    }


def current_schemas() -> Iterable[dict[str, Any]]:
    """The schemas that today's models call for."""
    yield schema_of(Record, _INSTANT)
    yield from map(schema_of, PAYLOAD_TYPES.values())
    yield from map(schema_of, INBOX_TYPES.values())


def _field(name: str, field: FieldInfo, time: object) -> dict[str, Any]:
    described: dict[str, Any] = {"name": name, "type": _type(field.annotation, time)}
    if field.description:
        described["doc"] = field.description
    if not field.is_required():
        default = field.get_default(call_default_factory=True)
        described["default"] = "{}" if default == {} else json.loads(json.dumps(default))
    return described


def _type(annotation: Any, time: object) -> object:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return "string"
    if origin in (Union, UnionType):
        return [_type(branch, time) for branch in sorted(arguments, key=lambda branch: branch is not NoneType)]
    if origin is tuple:
        return {"type": "array", "items": _type(arguments[0], time)}
    if origin is dict:
        return "string" if arguments[1] is Any else {"type": "map", "values": _type(arguments[1], time)}
    if annotation is datetime:
        return time
    if annotation is Event:
        return [schema_of(kind, time) for kind in EVENT_TYPES.values()]
    return _PRIMITIVES.get(annotation) or schema_of(annotation, time)


def main() -> None:
    """Write the next version of each schema whose binary form has changed. Files that exist are never touched."""
    for schema in current_schemas():
        if codec.header_of(schema) not in codec.known_schemas():
            stem = schema["name"].removeprefix("daicho.").lower()
            version = len(list(codec.SCHEMA_FOLDER.glob(f"{stem}.v*.avsc"))) + 1
            path = codec.SCHEMA_FOLDER / f"{stem}.v{version}.avsc"
            path.write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
            print(f"wrote {path.name}")


if __name__ == "__main__":
    main()
