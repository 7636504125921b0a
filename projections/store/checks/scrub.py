"""Holds every row and vector of a generation to the ledger. It changes nothing, and the fold may go on meanwhile."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from daicho.errors import Damaged
from daicho.ledger.findings import Findings
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Position
from daicho.ledger.log.chain import FIRST_LINK, next_link
from daicho.ledger.log.scan import Counted, Progress, scan
from daicho.ledger.signed_offsets import Broken
from daicho.projections.fold.admission import Head, admit
from daicho.projections.fold.fact import Fact
from daicho.projections.store.checks.derived import Interrupted, missing_vectors, state_faults
from daicho.projections.store.checks.quarantine import WHOLE_STORE, Notice
from daicho.projections.store.files.records import Row
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.generation import Generation
from daicho.projections.store.holders import Elsewhere
from daicho.projections.store.shard import Key, Shard
from daicho.schemas.codec import decode_record
from daicho.schemas.record import Record
from daicho.schemas.wire.operations import Store

NOT_SCRUBBED = "The read models were not checked, since there is no sound ledger to hold them to."
_ATTEMPTS = 3


@dataclass
class Scrub:
    """`signed_offsets` says how far each partition has been found as it was signed.

    While `steady` is held, no shard is replaced.
    """

    generation: Generation
    vault: Vault
    signed_offsets: Sequence[int]
    findings: Findings
    steady: AbstractContextManager[object]
    _notices: list[Notice] = field(default_factory=list)

    def run(self, progress: Progress) -> bool:
        """Whether it found damage to repair. Read models that disagree with a changed ledger are evidence, and stay."""
        generation = self.generation
        cursors = generation.cursors
        counted = Counted(progress, 2 * sum(cursor.next_offset for cursor in cursors.values()))
        soundness = [self._check_partition(partition, *cursor, counted) for partition, cursor in cursors.items()]
        if not all(soundness):
            return False
        for key in generation.catalogue.shard_keys():
            with suppress(Elsewhere):
                self._check_shard(key, counted)
        for notice in self._notices:
            generation.sources.quarantine.give(notice)
        return bool(self._notices)

    def _check_partition(self, partition: int, folded: int, folded_link: bytes, counted: Counted) -> bool:
        log, link, start, heads = self.generation.sources.log, FIRST_LINK, 0, dict[str, Head]()
        end = log.end(partition)
        try:
            for entries in scan(log, partition, 0, min(folded, end)):
                with self.steady:
                    link = self._check_batch(entries, start, link, heads)
                start = entries[-1].position.offset + 1
                counted.add(len(entries))
            if folded > end:
                lost = f"the ledger is shorter than the read models: {folded - end:,} dropped from this record on"
                raise Broken(Position(partition, end), lost)
        except Broken as damage:
            self.findings.add("ledger", str(damage), damage.position)
            return False
        if link != folded_link:
            self._add(None, "facts", "the catalogue's cursors do not match the ledger")
        return True

    def _check_batch(self, entries: Sequence[Entry], start: int, link: bytes, heads: dict[str, Head]) -> bytes:
        catalogue, (partition, last) = self.generation.catalogue, entries[-1].position
        records = [decode_record(entry.value) for entry in entries]
        rows, unreadable = self._rows(partition, start, last)
        keys = {subject: catalogue.key_of(subject) for subject in {record.subject for record in records}}
        for entry, record, payload in zip(entries, records, self.vault.open(records), strict=True):
            link, key = next_link(link, entry.value), keys[record.subject]
            if not catalogue.holds(*key):
                continue
            row = rows[key].pop(entry.position.offset, None)
            if row is None:
                self._blame_ledger(
                    entry,
                    link,
                    next((r for each in rows.values() if (r := each.get(entry.position.offset))), None),
                    records,
                    record,
                )
            # Whether a command came before is the row's word, or this would need every id in memory.
            repeated = row is not None and row.outcome == "repeated"
            outcome, heads[record.subject] = admit(heads.get(record.subject, Head()), record, repeated)
            fact = Fact.of(entry.position, record, outcome, payload if outcome == "applied" else None, link)
            if key not in unreadable and row != Row.of(fact):
                self._blame_ledger(entry, link, row, records, record)
                with catalogue.as_it_is(key) as shard:
                    if problem := _fault(shard, row, fact):
                        self._add(shard, "facts", problem, entry.position)
        for key, strays in rows.items():
            for offset in strays:
                with catalogue.as_it_is(key) as shard:
                    self._add(shard, "facts", "this row has no record", Position(partition, offset))
        return link

    def _rows(self, partition: int, first: int, last: int) -> tuple[dict[Key, dict[int, Row]], set[Key]]:
        rows: dict[Key, dict[int, Row]] = defaultdict(dict)
        unreadable = set()
        for key in (key for key in self.generation.catalogue.shard_keys() if key.partition == partition):
            with self.generation.catalogue.as_it_is(key) as shard:
                with suppress(Damaged):  # which condemns it
                    if shard.committed <= last:
                        shard.commit()
                    found = (
                        []
                        if shard.condemned
                        else shard.file.records(Where("log_offset BETWEEN ? AND ?", (first, last)))
                    )
                    rows[key] = {row.log_offset: row for row in found}
                if shard.condemned:
                    unreadable.add(key)
        return rows, unreadable

    def _blame_ledger(
        self, entry: Entry, link: bytes, row: Row | None, batch: Sequence[Record], record: Record
    ) -> None:
        """Past the last checkpoint, an intact row is the only witness of what the ledger held."""
        partition, offset = entry.position
        if row and row.is_intact() and row.link != link and offset >= self.signed_offsets[partition]:
            moved = any(each.command_id == row.command_id for each in batch)
            how = "changed" if record.command_id == row.command_id else "reordered" if moved else "dropped or replaced"
            raise Broken(entry.position, f"this record was {how} after the read models folded it")

    def _check_shard(self, key: Key, counted: Counted) -> None:
        for _ in range(_ATTEMPTS):
            with self.generation.catalogue.as_it_is(key) as shard:
                try:
                    if not (shard.condemned or any(notice.shard == shard.name for notice in self._notices)):
                        self._check_derived(shard, counted)
                except Interrupted:
                    continue
                except Damaged:
                    if not shard.condemned:
                        self._add(shard, "facts", "a row of the state tables does not match its checksum")
                if shard.condemned:
                    self._add(shard, "facts", f"the DuckDB file of shard {shard.name} is missing or can't be read")
                return
        self.findings.notes.append(f"Erasures kept changing shard {key}, so its state tables were not checked.")

    def _check_derived(self, shard: Shard, counted: Counted) -> None:
        for problem in state_faults(self.generation, shard, counted):
            self._add(shard, "facts", problem)
        try:
            for offset in missing_vectors(shard):
                self._add(
                    shard, "vectors", "this record's vector is missing or damaged", Position(shard.partition, offset)
                )
        except Damaged:
            if shard.condemned:
                raise
            self._add(shard, "vectors", "the vectors can't be read")

    def _add(self, shard: Shard | None, store: Store, problem: str, position: Position | None = None) -> None:
        self.findings.add(store, problem, position)
        if len(self._notices) < 100 or not any(shard and shard.name == each.shard for each in self._notices):
            self._notices.append(
                Notice(self.generation.name, shard.name if shard else "", store, str(position or WHOLE_STORE))
            )


def _fault(shard: Shard, row: Row | None, fact: Fact) -> str | None:
    """An erasure purges rows and destroys keys at different moments, so only that difference is innocent."""
    if row is None:
        return "this record's row is missing"
    if not row.is_intact():
        return "this record's row does not match its checksum"
    if row.blanked() == Row.of(fact._replace(payload=None)):
        if fact.payload is None and fact.outcome == "applied":
            return None
        with suppress(Damaged):
            if row == row.blanked() and shard.without_erased([fact])[0].payload is None:
                return None
    return "this record's row differs from the ledger"
