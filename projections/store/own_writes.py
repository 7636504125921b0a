"""The records that this node's writer has just sealed, so that the fold need not decode and decrypt them again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from daicho.schemas.payloads import Payload
from daicho.schemas.record import Record


class OwnWrite(NamedTuple):
    """A record's bytes, and exactly what decoding and opening them would give."""

    value: bytes
    record: Record
    payload: Payload | None


class OwnWrites:
    """They are known by their bytes, since the fold may read a record before its writer learns its position."""

    def __init__(self) -> None:
        self._by_value: dict[bytes, OwnWrite] = {}

    @contextmanager
    def offering(self, writes: Sequence[OwnWrite]) -> Iterator[None]:
        self._by_value.update({write.value: write for write in writes})
        try:
            yield
        finally:
            for write in writes:
                self._by_value.pop(write.value, None)

    def find(self, value: bytes) -> OwnWrite | None:
        return self._by_value.get(value) if self._by_value else None
