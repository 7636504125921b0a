"""Signed checkpoints of the hash chains. They are kept in the key store, so they outlast a log that was cut short."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

from daicho.errors import Damaged
from daicho.ledger.keys.signing import Signer, is_signed
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.ledger.log.chain import FIRST_LINK, next_link
from daicho.ledger.log.scan import ends, scan
from daicho.schemas.wire.signed import ChainEnd, Checkpoint

SETTING_PREFIX = "checkpoint."
MARK_BYTES = 4
WAY_OUT = "run `daicho verify`, then restore a backup, or give up what is lost with `daicho verify --accept-loss`"
_START = ChainEnd(records=0, next_offset=0, link=FIRST_LINK.hex())


def mark(record: bytes) -> bytes:
    """The chain proves that something changed. Marks say which record it was."""
    return sha256(record).digest()[:MARK_BYTES]


class Checkpoints:
    """They are numbered from 1, and a number is claimed once, so the nodes of a ledger keep one series."""

    def __init__(self, log: Log, keys: KeyStore, signer: Signer, ledger_id: str) -> None:
        self.signer = signer
        self.ledger_id = ledger_id
        self._log = log
        self._keys = keys
        # A ledger that moves to another number of partitions has other chains.
        self._prefix = f"{SETTING_PREFIX}{log.partitions}."

    def get(self, number: int) -> Checkpoint:
        try:
            checkpoint = Checkpoint.model_validate_json(self._keys.setting(f"{self._prefix}{number}") or b"")
            if checkpoint.number == number and is_signed(checkpoint, self.signer.public_key):
                return checkpoint
        except ValueError:
            pass
        raise Damaged(f"checkpoint {number} is missing from the key store, or is not as it was signed")

    def highest(self) -> int:
        """The highest number stored, even if it comes after a gap. This reads them all."""
        numbers = (name.removeprefix(self._prefix) for name in self._keys.settings())
        return max((int(number) for number in numbers if number.isdecimal()), default=0)

    def latest(self) -> Checkpoint | None:
        low, high = 0, 1
        while self._exists(high):
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self._exists(middle) else (low, middle)
        try:
            return self.get(low) if low else None
        except Damaged as damage:
            raise Damaged(f"{damage}: {WAY_OUT}") from None

    def check_length(self) -> None:
        """Refuse a log that has lost its newest records, which would otherwise look whole."""
        if latest := self.latest():
            for partition, end in enumerate(latest.partitions):
                if (found := self._log.end(partition)) < end.next_offset:
                    raise Damaged(
                        f"the ledger is shorter than its checkpoint: the records from {partition}-{found} on are lost; "
                        + WAY_OUT
                    )

    def take(self, folded: Sequence[tuple[int, bytes]], now: datetime) -> Checkpoint:
        """Sign each partition's (next offset, link) as a node folded it, if the log still leads there."""
        latest = self.latest()
        before = latest.partitions if latest else [_START] * len(folded)
        after = [self._extend(partition, before[partition], end) for partition, (end, _) in enumerate(folded)]
        for partition, (end, link) in enumerate(folded):
            if after[partition].next_offset == end and after[partition].link != link.hex():
                raise Damaged(f"partition {partition} is not as it was when it was signed or read: {WAY_OUT}")
        if latest is None:
            return self._store(1, 1, after, now)
        return self._store(latest.number + 1, latest.series, after, now) if any(e.marks for e in after) else latest

    def start_afresh(self, now: datetime) -> Checkpoint:
        """Vouch for the log as it stands, and give up the earlier checkpoints."""
        chains = [self._extend(partition, _START, end) for partition, end in enumerate(ends(self._log))]
        number = self.highest() + 1
        for missing in range(1, number):  # `latest` needs the numbers to have no gaps
            if not self._exists(missing):
                self._keys.claim(f"{self._prefix}{missing}", b"lost")
        return self._store(number, number, chains, now)

    def portable(self, checkpoint: Checkpoint) -> Checkpoint:
        """The same without its marks: a few hundred bytes, to be kept elsewhere."""
        partitions = [end.model_copy(update={"marks": ""}) for end in checkpoint.partitions]
        return self.signer.sign(checkpoint.model_copy(update={"partitions": partitions}))

    def _exists(self, number: int) -> bool:
        return self._keys.setting(f"{self._prefix}{number}") is not None

    def _extend(self, partition: int, start: ChainEnd, end: int) -> ChainEnd:
        link, marks = bytes.fromhex(start.link), bytearray()
        for entries in scan(self._log, partition, start.next_offset, end):
            for entry in entries:
                link = next_link(link, entry.value)
                marks += mark(entry.value)
        return ChainEnd(
            records=start.records + len(marks) // MARK_BYTES,
            next_offset=max(end, start.next_offset),
            link=link.hex(),
            marks=b64encode(marks).decode(),
        )

    def _store(self, number: int, series: int, partitions: list[ChainEnd], now: datetime) -> Checkpoint:
        """If another node has just claimed the number, its checkpoint stands."""
        unsigned = Checkpoint(ledger_id=self.ledger_id, at=now, number=number, series=series, partitions=partitions)
        self._keys.claim(f"{self._prefix}{number}", self.signer.sign(unsigned).model_dump_json().encode())
        return self.get(number)
