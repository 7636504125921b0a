"""A JSON document too large to hold, read with ijson one element at a time.

ijson takes only strict JSON and gives no positions. So it is fed one object's opening at a time, which tells the line
of each element and gives a place to start again after a fault, and what people leave in JSON is tidied on the way.
"""

import re
from collections import deque
from collections.abc import Container, Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TextIO

import ijson

from daicho.producers.importing.readers.decoding import UNDECODABLE, UNDECODABLE_REASON
from daicho.producers.importing.readers.items import BadLine, Unreadable

_DEEPEST = 500
_DEPTHS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_STRING = r'"(?>(?:[^"\\\n]++|\\.?)*)"?'
_PIECE = re.compile(rf'\{{?(?>(?:[^"{{/#]++|{_STRING}|(?://|#).*|/)*)')
_NOT_JSON = re.compile(rf"({_STRING})|(NaN|-?Infinity)|(?://|#).*|```[a-z]*|[\ufeff\x1a\0]")
_MAY_NOT_BE_JSON = re.compile("NaN|Infinity|//|```|[#\ufeff\x1a\0]")
_SPARE_COMMA = re.compile(rf"({_STRING})|,(?=\s*[],}}])")
_HALF_CHARACTER = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_Events = Iterator[tuple[str, Any]]


class Part(NamedTuple):
    """An element, or an object at the top. A wrapper comes after its elements, and without them."""

    line: int
    value: Any
    is_wrapper: bool = False


class _Piece(NamedTuple):
    """The text from one `{` to the next."""

    text: str
    line: int
    column: int
    starts_line: bool


def parts(text: TextIO, wrappers: Container[str], limit: int, chunk: int) -> Iterator[Part | BadLine]:
    """The elements of each array that is at the top or under one of the keys `wrappers`, and the other top objects."""
    return _Document(_pieces(text, limit, chunk), wrappers, limit).parts()


def _pieces(text: TextIO, limit: int, chunk: int) -> Iterator[_Piece]:
    held, line, column, starts_line = "", 1, 0, True
    while more := text.read(max(chunk, len(held))) or held:
        is_last = more is held
        found = [each for each in _PIECE.findall(held if is_last else held + more) if each]
        held = "" if is_last or len(found[-1]) > limit else found.pop()
        for piece in found:
            yield _Piece(piece, line, column, starts_line)
            _, broken, tail = piece.rpartition("\n")
            line, column = line + piece.count("\n"), len(tail) + (0 if broken else column)
            starts_line = bool(broken) and not tail.strip()


def _strict(text: str) -> str:
    """Without comments, code fences, spare commas, NaN, or the half characters that ijson would garble."""
    if _MAY_NOT_BE_JSON.search(text):
        text = _NOT_JSON.sub(lambda found: found[1] or ("null" if found[2] else ""), text)
    if re.search(r",\s*[],}]", text):
        text = _SPARE_COMMA.sub(r"\1", text)
    return _HALF_CHARACTER.sub(lambda found: found[1] or r"\ufffd", text) if "\\u" in text else text


class _Document:
    """The whole text is parsed as one more array, so that it may hold several documents."""

    def __init__(self, pieces: Iterator[_Piece], wrappers: Container[str], limit: int) -> None:
        self._pieces = pieces
        self._wrappers = wrappers
        self._limit = limit
        self._again: deque[_Piece] = deque()
        self._piece = next(pieces, None)
        self._taken: list[_Piece] = []  # those before it that are part of the same value
        self._start: _Piece | None = None  # of the value that is being built
        self._opening = "["  # the brackets round that value
        self._chars = 0
        self._undecodable = False

    def parts(self) -> Iterator[Part | BadLine]:
        line = 1
        while self._piece:
            first = self._piece
            try:
                for part in self._top(ijson.basic_parse(ijson.from_iter(self._feed(self._opening)))):
                    line = part.line
                    yield part
            except (ijson.JSONError, ValueError) as error:
                if not (self._piece or self._start) and self._opening == "[":
                    return
                fault = "not valid JSON" if self._piece else "the file is cut off"
                fault = str(error) if isinstance(error, Unreadable) else fault
                at = self._start or self._piece
                self._skip(first)
                yield BadLine(
                    at.line if at else line, fault + ("" if self._piece else "; nothing after it could be read")
                )

    def _feed(self, opening: str) -> Iterator[bytes]:
        yield opening.encode()
        comma = ""
        while self._piece:
            self._chars += len(self._piece.text)
            if self._chars > self._limit:
                raise Unreadable(f"a record of over {self._limit:,} characters")
            self._undecodable |= UNDECODABLE in self._piece.text
            text = _strict(self._piece.text).rstrip()
            yield (comma + text.removesuffix(",") + " ").encode(errors="replace")
            comma = "," if text.endswith((",", "}", "]")) else ""
            if self._start:
                self._taken.append(self._piece)
            self._advance()

    def _advance(self) -> None:
        self._piece = self._again.popleft() if self._again else next(self._pieces, None)

    def _skip(self, first: _Piece) -> None:
        """Go on at the next object that starts a line, which a value that was never closed may have swallowed."""
        broken = self._start or self._piece
        column = self._start.column if self._start else _DEEPEST
        self._again.extendleft(reversed([*self._taken, *filter(None, [self._piece])]))
        self._advance()
        while (piece := self._piece) and (piece in (first, broken) or not piece.starts_line or piece.column > column):
            self._advance()
        self._start, self._taken, self._chars = None, [], 0

    def _top(self, events: _Events) -> Iterator[Part | BadLine]:
        next(events)
        for event, _ in events:
            if event == "start_array":
                yield from self._elements(events, "[[")
            elif event == "start_map":
                yield from self._object(events)
            else:
                raise Unreadable("not valid JSON")

    def _object(self, events: _Events) -> Iterator[Part | BadLine]:
        line, fields, is_wrapper = self._begin(), {}, False
        for _, key in iter(events.__next__, ("end_map", None)):
            event, value = next(events)
            if event == "start_array" and key in self._wrappers:
                is_wrapper = True
                yield from self._elements(events, f'[{{"{key}":[')
                self._begin()
            else:
                fields[key] = _built(event, value, events)
        yield self._end(Part(line, fields, is_wrapper))

    def _elements(self, events: _Events, opening: str) -> Iterator[Part | BadLine]:
        self._opening, self._start, self._taken = opening, None, []
        for event, value in iter(events.__next__, ("end_array", None)):
            line = self._begin()
            yield self._end(Part(line, _built(event, value, events)))
        self._opening = "["

    def _begin(self) -> int:
        piece = self._start = self._piece
        assert piece
        self._chars, self._undecodable = len(piece.text), UNDECODABLE in piece.text
        return piece.line

    def _end(self, part: Part) -> Part | BadLine:
        self._start, self._taken, self._chars = None, [], 0
        return BadLine(part.line, UNDECODABLE_REASON) if self._undecodable else part


def _built(event: str, value: Any, events: _Events) -> Any:
    """The value that starts with this event."""
    builder, depth = ijson.ObjectBuilder(), 0
    while True:
        builder.event(event, float(value) if type(value) is Decimal else value)
        depth += _DEPTHS.get(event, 0)
        if not depth:
            return builder.value
        if depth > _DEEPEST:
            raise Unreadable("nested too deeply")
        event, value = next(events)
