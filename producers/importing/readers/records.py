"""The objects of a JSON or JSON Lines file, one at a time and each with its line number.

After a syntax error, reading resumes at the next object that starts a line, so one fault loses one record.
"""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

from daicho.producers.importing.readers.decoding import MAX_RECORD_CHARS, UNDECODABLE, UNDECODABLE_REASON, lines, tidy
from daicho.producers.importing.readers.items import BadLine, Item, Unreadable
from daicho.producers.importing.readers.sources import Source

CUT_LAST_LINE = "the last line is cut off"

_CHUNK = 2**16
_WRAPPERS = {"results", "memories", "conversations", "entities", "relations", "history", "data"}
_GAP = re.compile(r"(?>(?:[\s,\ufeff\x1a]+|```[a-z]*|(?://|#).*\n)*)")
_ASIDES = ("```", "//", "#")  # lines that come with JSON pasted from a chat or edited by hand
_TOO_LONG = f"a record of over {MAX_RECORD_CHARS:,} characters"
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # NaN is how pandas writes a missing value


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]


def records(source: Source) -> Generator[Record | BadLine, None, None]:
    """Yield each line's object, or each element of the top array or of a wrapper such as `{"results": [...]}`."""
    with source.text() as text:
        by_line = _is_json_lines(text.read(16 * _CHUNK))
    with source.text() as text:
        yield from _json_lines(text) if by_line else _Document(text).records()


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
        return tidy(_SURROGATE.sub("\ufffd", value)).strip()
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


def _json_lines(text: TextIO) -> Iterator[Record | BadLine]:
    for number, line in enumerate(lines(text), 1):
        if len(line) >= MAX_RECORD_CHARS:
            yield BadLine(number, _TOO_LONG)
        elif UNDECODABLE in line:
            yield BadLine(number, UNDECODABLE_REASON)
        elif (stripped := line.strip().strip("\0\x1a,")) and not stripped.startswith(_ASIDES):
            try:
                value = _DECODER.decode(stripped)
            except (ValueError, RecursionError) as error:
                yield BadLine(number, _fault(error) if line.endswith(("\n", "}")) else CUT_LAST_LINE)
            else:
                yield from _unwrap(number, value)


def _unwrap(line: int, value: object) -> Iterator[Record | BadLine]:
    if isinstance(value, list):
        is_chat = any("role" in object_of(element) for element in value)
        yield from [Record(line, {"messages": value})] if is_chat else (_record(line, element) for element in value)
    elif wrapped := [inner for key, inner in object_of(value).items() if key in _WRAPPERS and isinstance(inner, list)]:
        yield from (_record(line, element) for inner in wrapped for element in inner)
    else:
        yield _record(line, value)


def _record(line: int, value: object) -> Record | BadLine:
    return Record(line, value) if isinstance(value, dict) else BadLine(line, "not a JSON object")


def _fault(error: Exception) -> str:
    return "nested too deeply" if isinstance(error, RecursionError) else "not valid JSON"


class _Document:
    """A window on JSON text. It walks the outer array or wrapper itself and leaves each element to `json`."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._line = 1
        self._column = 0

    def records(self) -> Iterator[Record | BadLine]:
        while opening := self._peek():
            line = self._line
            try:
                if opening == "[":
                    yield from self._elements()
                elif opening == "{":
                    yield from self._object()
                else:
                    raise Unreadable("not valid JSON")
            except Unreadable as error:
                line = self._line if opening == "[" else line
                resumed = self._resume(0)
                yield BadLine(line, str(error) if resumed else f"{error}; nothing after it could be read")

    def _object(self) -> Iterator[Record | BadLine]:
        line, fields, wrapper, damaged = self._line, {}, False, False
        self._advance(self._at + 1)
        while self._peek() != "}":
            key, _ = self._value()
            if not isinstance(key, str) or self._peek() != ":":
                raise Unreadable("not valid JSON")
            self._advance(self._at + 1)
            if self._peek() == "[" and key in _WRAPPERS:
                wrapper = True
                yield from self._elements()
            else:
                fields[key], undecodable = self._value()
                damaged |= undecodable
        self._advance(self._at + 1)
        if damaged:
            yield BadLine(line, UNDECODABLE_REASON)
        elif not wrapper or "messages" in fields:
            yield Record(line, fields)

    def _elements(self) -> Iterator[Record | BadLine]:
        self._advance(self._at + 1)
        while self._peek() != "]":
            line, column = self._line, self._column
            try:
                value, undecodable = self._value()
            except Unreadable as error:
                if not self._resume(column):
                    self._line = line
                    raise
                yield BadLine(line, str(error))
            else:
                if isinstance(value, list) and not undecodable:
                    yield from _unwrap(line, value)
                else:
                    yield BadLine(line, UNDECODABLE_REASON) if undecodable else _record(line, value)
        self._advance(self._at + 1)

    def _value(self) -> tuple[Any, bool]:
        """The next value, and whether it holds undecodable bytes."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._window) - 16 or error.msg.startswith("Unterminated")
                if not cut:
                    raise Unreadable(_fault(error)) from None
                if not self._widen():
                    raise Unreadable("the file is cut off") from None
            except (ValueError, RecursionError) as error:
                raise Unreadable(_fault(error)) from None
            else:
                # A number at the edge of the window may go on beyond it.
                if isinstance(value, int | float) and end > len(self._window) - 3 and self._widen():
                    continue
                start, window = self._at, self._window
                self._advance(end)
                return value, window.find(UNDECODABLE, start, end) >= 0

    def _peek(self) -> str:
        """The next character that is not a space, a comma or an aside, or "" at the end."""
        while True:
            gap = _GAP.match(self._window, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._window) or not self._widen():
                return self._window[self._at : self._at + 1]

    def _resume(self, column: int) -> bool:
        """Move to the next line on which an object opens at `column` or before it, if there is one."""
        opening = re.compile(rf"\n[ \t]{{0,{min(column, 256)}}}(?=\{{)")
        while not (found := opening.search(self._window, self._at)):
            self._advance(max(self._at, len(self._window) - 258))
            if not self._widen():
                self._advance(len(self._window))
                return False
        self._advance(found.end())
        return True

    def _advance(self, to: int) -> None:
        if breaks := self._window.count("\n", self._at, to):
            self._line += breaks
            self._column = to - self._window.rfind("\n", self._at, to) - 1
        else:
            self._column += to - self._at
        self._at = to

    def _widen(self) -> bool:
        held = len(self._window) - self._at
        if held >= MAX_RECORD_CHARS:
            raise Unreadable(_TOO_LONG)
        if more := self._text.read(max(_CHUNK, min(held, MAX_RECORD_CHARS - held))):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
