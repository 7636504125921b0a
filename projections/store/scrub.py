"""Holds every row and vector of a generation to the ledger. It changes nothing, and the fold may go on meanwhile."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from daicho.errors import Damaged
from daicho.ledger.findings import Findings
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Log, Position
from daicho.ledger.log.chain import FIRST_LINK, next_link
from daicho.ledger.log.scan import Counted, Progress, scan
from daicho.ledger.signed_offsets import Broken
from daicho.projections.fold.admission import Head, admit
from daicho.projections.fold.fact import Fact, Row, from_row, is_intact, to_row
from daicho.projections.store.entries import embedding_texts
from daicho.projections.store.fact_store import FactStore, UnreadableStore
from daicho.projections.store.jobs import is_searchable, is_stored
from daicho.projections.store.vectors import VectorStore
from daicho.schemas.codec import decode_record
from daicho.schemas.events import ErasureRequested
from daicho.schemas.record import Record

NOT_SCRUBBED = "The read models were not checked, since there is no sound ledger to hold them to."
_PAGE = 20_000

# What has no checksum follows from the rows. Each statement sees one moment, and gives a row if something is amiss.
_UNEQUAL = "WITH due AS ({0}) (FROM due EXCEPT FROM {1}) UNION ALL (FROM {1} EXCEPT FROM due) LIMIT 1"
_BOOKKEEPING = {
    "the cursors do not match the rows": _UNEQUAL.format(
        "SELECT partition_id, arg_max(log_offset, seq) + 1, arg_max(link, seq) FROM facts GROUP BY ALL", "cursors"
    ),
    "the identities' versions do not match the rows": _UNEQUAL.format(
        """SELECT subject,
                  count(*) FILTER (outcome = 'applied' AND contains(events, '"scope":"identity"')),
                  coalesce(arg_max(version, seq) FILTER (outcome = 'applied' AND version IS NOT NULL), 0)
           FROM facts GROUP BY ALL""",
        "heads",
    ),
    "the rows are not numbered in one run": "SELECT 1 FROM facts HAVING sum(seq) != count(*) * (count(*) + 1) // 2",
    "the index of commands does not match the rows": (
        "SELECT 1 FROM facts WHERE command_hash != md5_number_lower(command_id) LIMIT 1"
    ),
}
_EMBEDDED = """payload IS NOT NULL AND seq BETWEEN ? AND ?
    AND regexp_matches(types, 'MemoryStored|MemoryUpdated|MessageStored|DocumentWritten')"""


@dataclass
class Scrub:
    """`signed_offsets` is the offset in each partition up to which the ledger has been found as it was signed."""

    facts: FactStore
    vectors: VectorStore
    log: Log
    vault: Vault
    signed_offsets: Sequence[int]
    findings: Findings

    def run(self, progress: Progress) -> None:
        try:
            self._check_rows(progress)
            check_vectors(self.facts, self.vectors, self.findings)
        except UnreadableStore:
            self.findings.add("facts", "the DuckDB file can't be read")

    def _check_rows(self, progress: Progress) -> None:
        amiss = [problem for problem, sql in _BOOKKEEPING.items() if self.facts.query(sql)]
        cursors = self.facts.cursors()
        counted = Counted(progress, sum(cursor.next_offset for cursor in cursors.values()))
        for partition, (folded, _) in cursors.items():
            end = self.log.end(partition)
            try:
                self._check_partition(partition, min(folded, end), counted)
                if folded > end and not amiss:
                    lost = f"the ledger is shorter than the read models: {folded - end:,} dropped from this record on"
                    raise Broken(Position(partition, end), lost)
            except Broken as damage:
                self.findings.add("ledger", str(damage), damage.position)
        for problem in amiss:
            self.findings.add("facts", problem)

    def _check_partition(self, partition: int, end: int, counted: Counted) -> None:
        link, start, heads = FIRST_LINK, 0, dict[str, Head]()
        for entries in scan(self.log, partition, 0, end):
            span = [partition, start, last := entries[-1].position.offset]
            found = self.facts.rows("partition_id = ? AND log_offset BETWEEN ? AND ?", span)
            rows: dict[int, Row] = {}
            for _, each in found:
                if rows.setdefault(each.log_offset, each) is not each:
                    self.findings.add("facts", "this record has two rows", Position(partition, each.log_offset))
            erasures = cache(self._erasures)  # for this batch alone: it must be no older than the rows
            records = [decode_record(entry.value) for entry in entries]
            for entry, record, payload in zip(entries, records, self.vault.open(records), strict=True):
                link, row = next_link(link, entry.value), rows.pop(entry.position.offset, None)
                # Whether a command came before is the row's word, or this would need every id in memory.
                repeated = row is not None and row.outcome == "repeated"
                outcome, heads[record.subject] = admit(heads.get(record.subject, Head()), record, repeated)
                fact = Fact.of(entry.position, record, outcome, payload if outcome == "applied" else None, link)
                if row != to_row(fact):
                    self._blame_ledger(entry, link, row, records, record)
                    if problem := _fault(row, fact, erasures):
                        self.findings.add("facts", problem, entry.position)
            for offset in rows:
                self.findings.add("facts", "this row has no record", Position(partition, offset))
            start = last + 1
            counted.add(len(entries))

    def _blame_ledger(
        self, entry: Entry, link: bytes, row: Row | None, batch: Sequence[Record], record: Record
    ) -> None:
        """Past the last checkpoint, an intact row is the only witness of what the ledger held."""
        partition, offset = entry.position
        if row and is_intact(row) and row.link != link and offset >= self.signed_offsets[partition]:
            moved = any(each.command_id == row.command_id for each in batch)
            how = "changed" if record.command_id == row.command_id else "reordered" if moved else "dropped or replaced"
            raise Broken(entry.position, f"this record was {how} after the read models folded it")

    def _erasures(self, subject: str, epoch: int) -> set[str]:
        """The ids that have been erased from an epoch, among them the subject's own if all of it has."""
        where = "subject = ? AND epoch = ? AND outcome = 'applied' AND contains(types, 'ErasureRequested')"
        return {
            id
            for _, row in self.facts.rows(where, [subject, epoch])
            if is_intact(row)
            for event in from_row(row).events
            if isinstance(event, ErasureRequested)
            for id in ((subject,) if event.scope == "identity" else event.item_ids)
        }


def _fault(row: Row | None, fact: Fact, erasures: Callable[[str, int], set[str]]) -> str | None:
    """An erasure blanks rows and destroys keys at different moments, so only that difference is innocent."""
    if row is None:
        return "this record's row is missing"
    if not is_intact(row):
        return "this record's row does not match its checksum"
    blank = to_row(replace(fact, payload=None))
    if row == blank and erasures(fact.subject, fact.epoch) & {fact.subject, fact.item_id}:
        return None
    if fact.payload is None and fact.outcome == "applied" and row.checksum == blank.checksum:
        return None
    return "this record's row differs from the ledger"


def check_vectors(facts: FactStore, vectors: VectorStore, findings: Findings) -> None:
    """Every searchable version must have an intact vector, or be waiting for one."""
    # The outbox is read first: a vector is stored before its job is closed.
    last = facts.last_seq
    accounted = array("q", (hash(name) for (name,) in facts.query("SELECT name FROM outbox WHERE task = 'embed'")))
    try:
        accounted.extend(hash(each.revision) for each in vectors.of(None))
    except Damaged:
        findings.add("vectors", "the LanceDB files can't be read")
        return
    known = np.sort(np.array(accounted, np.int64))
    for start in range(1, last + 1, _PAGE):
        span = [start, min(start + _PAGE - 1, last)]
        for seq, revision in facts.query(f"SELECT seq, key_id FROM facts WHERE {_EMBEDDED}", span):
            place = known.searchsorted(hash(revision))
            if place == len(known) or known[place] != hash(revision):
                for _, row in facts.rows("seq = ?", [seq]):
                    if is_intact(row) and _needs_vector(fact := from_row(row)):
                        findings.add("vectors", "this record's vector is missing or damaged", fact.position)


def _needs_vector(fact: Fact) -> bool:
    return is_stored(fact) and is_searchable(fact.payload) and bool(embedding_texts(fact.payload))
