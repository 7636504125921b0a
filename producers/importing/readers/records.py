"""The objects of a JSON or JSON Lines file, one at a time and each with its line number.

After a syntax error, reading resumes at the next object that starts a line, so one fault loses one record.
"""

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

from daicho.producers.importing.readers import json_stream
from daicho.producers.importing.readers.decoding import MAX_RECORD_CHARS, UNDECODABLE, UNDECODABLE_REASON, lines, tidy
from daicho.producers.importing.readers.items import BadLine, Item, Unreadable
from daicho.producers.importing.readers.sources import Source
from daicho.schemas.wire.message_shapes import whole_characters

CUT_LAST_LINE = "the last line is cut off"

_CHUNK = 2**16
_WRAPPERS = {"results", "memories", "conversations", "entities", "relations", "history", "data"}
_ASIDES = ("```", "//", "#")  # lines that come with JSON pasted from a chat or edited by hand
_TOO_LONG = f"a record of over {MAX_RECORD_CHARS:,} characters"
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # NaN is how pandas writes a missing value


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]


def records(source: Source, wrappers: list[dict[str, Any]] | None = None) -> Generator[Record | BadLine, None, None]:
    """Yield each line's object, or each element of the top array or of a wrapper such as `{"results": [...]}`.

    The other fields of each wrapper are added to `wrappers`.
    """
    wrappers = [] if wrappers is None else wrappers
    with source.text() as text:
        by_line = _is_json_lines(text.read(16 * _CHUNK))
    with source.text() as text:
        yield from (_json_lines if by_line else _document)(text, wrappers)


def each(found: Iterable[Record | BadLine], read: Callable[[Record], Iterable[Item]]) -> Iterator[Item]:
    """Run `read` on each record, and report one that it finds malformed as a bad line."""
    for record in found:
        if isinstance(record, BadLine):
            yield record
            continue
        try:
            yield from read(record)
        except Unreadable as error:
            yield BadLine(record.line, str(error))


def text_of(value: object) -> str:
    """A field's text, or "" if it has none. Half an emoji, which tools leave when they cut a string, is replaced."""
    if isinstance(value, str):
        return tidy(whole_characters(value)).strip()
    return str(value) if type(value) is int else ""


def object_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def looks_like_json(head: str) -> bool:
    return any(line.startswith(("{", "[")) for line in _first_lines(head)[:1])


def _first_lines(head: str) -> list[str]:
    stripped = (line.lstrip("\ufeff").strip() for line in head.split("\n"))
    return list(islice((line for line in stripped if line and not line.startswith(_ASIDES)), 2))


def _is_json_lines(head: str) -> bool:
    starts = _first_lines(head)
    if len(starts) < 2 or starts[0] in ("{", "[") or starts[0].endswith(("[", "{", ",")):
        return False
    return starts[0].endswith(("}", "]")) or (not starts[0].startswith("[") and starts[1].startswith("{"))


def _json_lines(text: TextIO, wrappers: list[dict[str, Any]]) -> Iterator[Record | BadLine]:
    for number, line in enumerate(lines(text), 1):
        if len(line) >= MAX_RECORD_CHARS:
            yield BadLine(number, _TOO_LONG)
        elif UNDECODABLE in line:
            yield BadLine(number, UNDECODABLE_REASON)
        elif (stripped := line.strip().strip("\0\x1a,")) and not stripped.startswith(_ASIDES):
            try:
                value = _DECODER.decode(stripped)
            except (ValueError, RecursionError) as error:
                fault = "nested too deeply" if isinstance(error, RecursionError) else "not valid JSON"
                yield BadLine(number, fault if line.endswith(("\n", "}")) else CUT_LAST_LINE)
            else:
                yield from _unwrap(number, value, wrappers)


def _unwrap(line: int, value: object, wrappers: list[dict[str, Any]]) -> Iterator[Record | BadLine]:
    if isinstance(value, list):
        is_chat = any("role" in object_of(element) for element in value)
        yield from [Record(line, {"messages": value})] if is_chat else (_record(line, element) for element in value)
    elif wrapped := [inner for key, inner in object_of(value).items() if key in _WRAPPERS and isinstance(inner, list)]:
        wrappers.append({key: inner for key, inner in object_of(value).items() if key not in _WRAPPERS})
        yield from (_record(line, element) for inner in wrapped for element in inner)
    else:
        yield _record(line, value)


def _record(line: int, value: object) -> Record | BadLine:
    return Record(line, value) if isinstance(value, dict) else BadLine(line, "not a JSON object")


def _document(text: TextIO, wrappers: list[dict[str, Any]]) -> Iterator[Record | BadLine]:
    for part in json_stream.parts(text, _WRAPPERS, MAX_RECORD_CHARS, _CHUNK):
        if isinstance(part, BadLine):
            yield part
        elif part.is_wrapper and "messages" not in part.value:
            wrappers.append(part.value)
        elif isinstance(part.value, list):
            yield from _unwrap(part.line, part.value, wrappers)
        else:
            yield _record(part.line, part.value)
