"""Holds one partition's records, as they are read again, to what its checkpoints vouch for."""

from base64 import b64decode
from collections.abc import Sequence

from daicho.ledger.checkpoints import MARK_BYTES, mark
from daicho.ledger.log import Entry, Position
from daicho.ledger.log.chain import FIRST_LINK, next_link
from daicho.schemas.wire.signed import ChainEnd


class Broken(Exception):
    """The first place at which a partition is not as it was."""

    def __init__(self, position: Position, problem: str) -> None:
        super().__init__(problem)
        self.position = position


class SignedChain:
    def __init__(self, partition: int, ends: Sequence[ChainEnd]) -> None:
        self.link = FIRST_LINK
        self.next = Position(partition, 0)
        self._count = 0
        self._agreed = self.next
        self._links: dict[int, set[bytes]] = {}
        self._length = max((end.records for end in ends), default=0)
        self._marks = bytearray()
        for end in ends:
            self._links.setdefault(end.records, set()).add(bytes.fromhex(end.link))
            marks = b64decode(end.marks)
            if len(self._marks) + len(marks) == end.records * MARK_BYTES:
                self._marks += marks

    def follow(self, entry: Entry, neighbours: Sequence[Entry]) -> None:
        """Take the next record. Those read with it tell a record that was moved from one that was dropped."""
        start = self._count * MARK_BYTES
        expected = self._marks[start : start + MARK_BYTES]
        if expected and (found := mark(entry.value)) != expected:
            if any(mark(other.value) == expected for other in neighbours if other.position > entry.position):
                raise Broken(entry.position, "this record was reordered: the one signed for this place comes later")
            if any(self._marks.startswith(found, n) for n in range(start, len(self._marks), MARK_BYTES)):
                raise Broken(self.next, "this record was dropped or moved: a later one stands in its place")
            raise Broken(entry.position, "this record was changed: it is not the one that a checkpoint signed")
        self.link = next_link(self.link, entry.value)
        self._count += 1
        self.next = Position(entry.position.partition, entry.position.offset + 1)
        if signed := self._links.get(self._count):
            if signed != {self.link}:
                problem = f"a record from here to {entry.position} was changed, dropped or reordered since a checkpoint"
                raise Broken(self._agreed, problem)
            self._agreed = self.next

    def finish(self) -> None:
        if (lost := self._length - self._count) > 0:
            raise Broken(self.next, f"the ledger is shorter than a checkpoint: {lost:,} dropped from this record on")
