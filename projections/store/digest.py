"""A digest of what the read models hold. It leaves out positions, so a copy of the ledger on another log agrees."""

from collections import Counter
from collections.abc import Collection, Mapping
from hashlib import sha256
from operator import attrgetter

from pydantic_core import to_json

from daicho.projections.fold.fact import Row, is_intact
from daicho.projections.store.fact_store import FactStore
from daicho.schemas.record import SYSTEM_SUBJECT

_content = attrgetter(
    "command_id", "actor", "at_micros", "epoch", "version", "outcome", "events", "item_id", "key_id", "payload"
)


class Digest:
    """Of each identity's rows before a cut, in order. The node's own records are left out."""

    def __init__(self, facts: FactStore, cut: Mapping[int, int], subject: str | None = None) -> None:
        self.records: Counter[str] = Counter()
        self.damaged: list[Row] = []
        """A few of the rows that do not match their checksums."""
        self._chains: dict[str, bytes] = {}
        for _, row in facts.rows("$1 IS NULL OR subject = $1", [subject]):
            if not is_intact(row) and len(self.damaged) < 100:
                self.damaged.append(row)
            if row.subject != SYSTEM_SUBJECT and row.log_offset < cut.get(row.partition_id, 0):
                before = self._chains.get(row.subject, row.subject.encode())
                self._chains[row.subject] = sha256(before + to_json(_content(row))).digest()
                self.records[row.subject] += 1

    def leave_out(self, subjects: Collection[str]) -> None:
        for subject in subjects:
            self._chains.pop(subject, None)
            self.records.pop(subject, None)

    def hex(self) -> str:
        return sha256(b"".join(sorted(self._chains.values()))).hexdigest()
