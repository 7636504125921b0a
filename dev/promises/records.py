"""Golden bytes for every event, payload and inbox schema, each with the fields that it must decode to."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel

from daicho.schemas.codec import decode_payload, decode_record, encode_payload, encode_record
from daicho.schemas.events import EVENT_TYPES
from daicho.schemas.inbox import INBOX_TYPES, decode_event, encode_event
from daicho.schemas.payloads import PAYLOAD_TYPES
from daicho.schemas.record import Record
from dev.promises import FOLDER

_FILE = FOLDER / "records.jsonl"
_HEADER_DIGITS = 20
_PLAIN: dict[object, object] = {
    bool: True,
    int: 7,
    float: -0.5,
    bytes: b"sealed",
    datetime: datetime(2026, 2, 3, 4, 5, 6, 789, UTC),
}
_Model = TypeVar("_Model", bound=BaseModel)


def golden_records() -> list[dict[str, Any]]:
    return [json.loads(line) for line in _FILE.read_text(encoding="utf-8").splitlines()] if _FILE.exists() else []


def decoded(name: str, data: bytes) -> dict[str, Any]:
    """The fields of a golden record, as this version reads them."""
    if name in PAYLOAD_TYPES:
        return decode_payload(data).model_dump(mode="json")
    if name in INBOX_TYPES:
        kind, fields = decode_event(data)
        return kind.model_validate(fields).model_dump(mode="json")
    record = decode_record(data)
    events = {type(event).__name__: event.model_dump(mode="json") for event in record.events}
    return record.model_dump(mode="json") | {"events": events}


def unrecorded() -> list[dict[str, Any]]:
    """Samples of the kinds, and the versions of their schemas, that have no golden record yet."""
    known = {(each["name"], each["hex"][:_HEADER_DIGITS]) for each in golden_records()}
    return [
        {"name": name, "hex": data.hex(), "fields": decoded(name, data)}
        for name, data in _encoded_samples()
        if (name, data.hex()[:_HEADER_DIGITS]) not in known
    ]


def add_new() -> None:
    lines = [json.dumps(each, ensure_ascii=False) + "\n" for each in unrecorded()]
    with _FILE.open("a", encoding="utf-8") as file:
        file.writelines(lines)


def _encoded_samples() -> Iterator[tuple[str, bytes]]:
    for name, event in EVENT_TYPES.items():
        yield name, encode_record(_sample(Record).model_copy(update={"events": (_sample(event),)}))
    yield from ((name, encode_payload(_sample(kind))) for name, kind in PAYLOAD_TYPES.items())
    yield from ((name, encode_event(_sample(kind))) for name, kind in INBOX_TYPES.items())


def _sample(model: type[_Model]) -> _Model:
    """Every field has a value, and each text a different one, so that two fields can't change places unseen."""
    return model(**{name: _value(name, field.annotation) for name, field in model.model_fields.items()})


def _value(name: str, annotation: Any) -> object:
    origin, arguments = get_origin(annotation), [each for each in get_args(annotation) if each is not NoneType]
    if origin is Literal:
        return arguments[-1]
    if origin is tuple:
        return (_value(name, arguments[0]),)
    if origin is dict:
        return {name: "台帳"}
    if arguments:
        return _value(name, arguments[0])
    if issubclass(annotation, BaseModel):
        return _sample(annotation)
    return _PLAIN.get(annotation, f"{name} 台帳")
