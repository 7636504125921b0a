"""A shard: the identities of one hash bucket of one partition, or one large identity, in files of their own."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from cachetools import LRUCache
from numpy.typing import NDArray

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.ledger.log import Position
from daicho.projections.fold.fact import Fact, Receipt
from daicho.projections.fold.state import Memory, Summary
from daicho.projections.store.backlog import Backlog, JobChanges
from daicho.projections.store.files.bloom import BloomFilter, key_hash
from daicho.projections.store.files.database import Database, UnreadableStore
from daicho.projections.store.files.records import Row
from daicho.projections.store.files.shard_file import ShardFile, Where, among
from daicho.projections.store.files.vector_store import VectorStore
from daicho.projections.store.files.versions import IDENTITY, NO_PAYLOAD, Held, Version, item_from, summary_from
from daicho.projections.store.jobs import Job, Task, is_stored
from daicho.projections.store.staging import Change, Folded, Staged
from daicho.projections.store.vectors import Vectors
from daicho.schemas.payloads import PAYLOAD_TYPES, Payload
from daicho.schemas.wire.operations import Store

_CACHED_SUMMARIES = 512

Name = tuple[str, str]
"""A subject, and the id of one of its commands or items."""


class Key(NamedTuple):
    """`name` is a bucket's number, or the subject that has the shard to itself."""

    partition: int
    name: str

    def __str__(self) -> str:
        return f"{self.partition}-{self.name}"

    @classmethod
    def parse(cls, text: str) -> "Key":
        """From the form that `str` gives."""
        partition, name = text.split("-")
        return cls(int(partition), name)


class DamagedRow(Damaged):
    def __init__(self) -> None:
        super().__init__("a row of the read models is damaged and is being repaired from the ledger; try again")


@dataclass(frozen=True)
class Surroundings:
    """What the shards of a generation share."""

    database: Database
    report: Callable[["Shard", Store, Position | None], None]
    """Told of damage, with no position if it is to a whole file."""
    reread: Callable[[Position, Row], Fact]
    """The ledger's record at a position, with the outcome and link that a row gives it."""


class Shard:
    """Records are staged in memory and committed in batches. A crash loses only what the ledger will give again.

    Any thread may read, and one at a time may `stage`. Each row is checked against its checksum as it is read.
    """

    def __init__(self, folder: Path, key: Key, surroundings: Surroundings) -> None:
        self.folder = folder
        self.key = key
        self.partition = key.partition
        self.file = ShardFile(surroundings.database, folder, self.condemn)
        self.vectors = VectorStore(self.file, lambda: surroundings.report(self, "vectors", None))
        self.backlog = Backlog(self.file)
        self.next_offset = self.committed = 0
        """One past its last record, and one past the last in the file."""
        self.rows = 0
        self.condemned = False
        """Whether its file can't be trusted. It then takes no more records, and waits to be replaced."""
        self.takes_vectors = True
        self._surroundings = surroundings
        self._known: BloomFilter | None = None
        self._staged = [Staged()]
        self._job_changes: list[JobChanges] = []
        self._summaries: LRUCache[str, Summary] = LRUCache(_CACHED_SUMMARIES)
        self._lock = threading.RLock()
        self._committing = threading.RLock()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_open(self) -> bool:
        return self._known is not None

    @property
    def staged_bytes(self) -> int:
        return sum(staged.size for staged in self._staged)

    @property
    def is_dirty(self) -> bool:
        return not self.condemned and bool(self.staged_bytes or self.backlog.has_changes or self._job_changes)

    def open(self, expected: int | None = None, has_vector_table: bool = False) -> None:
        """Read where the file ends. The catalogue says where it is `expected` to, and if it has a LanceDB table."""
        if self._known is not None:
            return
        with self._committing:
            if self._known is None:
                end, self.rows = self.file.extent()
                if expected not in (None, end) and (end < (expected or 0) or not self._agrees_with_ledger(end - 1)):
                    self.condemn()
                    raise UnreadableStore(
                        "a shard's file is missing or out of step with the ledger, and is being rebuilt"
                    )
                if has_vector_table and not self.vectors.has_table:  # which fails no read, and so would go unnoticed
                    self._surroundings.report(self, "vectors", None)
                self.next_offset = self.committed = end
                self.backlog.recount()
                self._known = BloomFilter(self.file.key_hashes())

    def close(self) -> None:
        self.file.close()

    def condemn(self) -> None:
        if not self.condemned:
            self.condemned, self._staged = True, [Staged()]
            self._surroundings.report(self, "facts", None)

    def stage(self, batch: Iterable[Folded]) -> None:
        assert self._known is not None
        with self._lock:
            for folded in () if self.condemned else batch:
                subject = folded.subject
                if not self._may_know(subject, ""):
                    self._known.add(key_hash(subject, ""))
                for change in folded.changes:
                    if change.version.id_hash not in self._known:
                        self._known.add(change.version.id_hash)
                        self._staged[-1].first_seen.add((subject, change.version.id))
                self._staged[-1].add(folded)  # before its jobs, which are taken without this lock
                for fact in folded.facts:
                    if fact.outcome == "applied":
                        self._known.add(key_hash(subject, fact.command_id))
                        self.backlog.note(fact)
                self._summaries[subject] = folded.summary
                self.next_offset = max(self.next_offset, folded.next_offset)

    def add_vectors(self, vectors: Vectors, jobs: Sequence[Job]) -> bool:
        """False if the shard is being copied. The jobs then stay open, and are done again for the copy."""
        with self._lock:
            if self.takes_vectors:
                self.vectors.add(vectors)
                self.backlog.finish(jobs)
            return self.takes_vectors

    def close_embedded(self, offsets: NDArray[np.int64]) -> None:
        """Close in bulk the jobs, all of them in the file, whose vectors have been put in the store."""
        with self._committing:
            self.commit()
            self.vectors.flush()
            if len(offsets):
                with self.file.connected() as db:
                    db.register("done", pa.table({"log_offset": offsets}))
                    db.execute("DELETE FROM jobs WHERE task = 'embed' AND log_offset IN (FROM done)")
                    db.unregister("done")
                self.backlog.recount()

    def stop_taking_vectors(self) -> None:
        with self._lock:
            self.takes_vectors = False

    def commit(self, subject: str | None = None) -> None:
        """Write all that is staged. Given a subject, only if some of it is that subject's."""
        if subject and not any(subject in staged.identities for staged in self._staged):
            return
        with self._committing:
            if self._job_changes and not self.condemned:  # the last commit failed
                self._write_oldest(again=True)
            if not self.is_dirty:
                return
            with self._lock:
                self._staged = [*self._staged, Staged()]
                self._job_changes.append(self.backlog.take_changes())
            self._write_oldest()

    def jobs(self, task: Task, subject: str, limit: int, *, newest_first: bool = False) -> list[Job]:
        jobs = self.backlog.new_jobs(task, subject, limit, newest_first=newest_first)
        if not self.backlog.has_stored(task, subject):
            return jobs
        with self._committing:
            self.commit()
            return self.backlog.stored_jobs(task, subject, limit, newest_first=newest_first)

    def job_counts(self, task: Task) -> dict[str, int]:
        if not self.backlog.is_exact(task):
            with suppress(Unavailable):  # on a full disk, a count that is too high is better than none
                self.commit()
        return self.backlog.counts(task)

    def unwritten(self, subject: str) -> tuple[int, list[Folded]]:
        """An offset before which the file has all the records, and what was folded of an identity from there on."""
        staged = self._staged
        through = self.committed
        return through, [
            f for each in staged for f in list(each.identities.get(subject, ())) if f.next_offset > through
        ]

    def subjects(self) -> set[str]:
        staged = {subject for each in self._staged for subject in list(each.identities)}
        return staged | {subject for (subject,) in self.file.query("SELECT subject FROM epochs")}

    def summaries(self, subjects: Iterable[str]) -> dict[str, Summary]:
        """Those of the subjects that have any record. Nobody may change them."""
        with self._lock:
            staged, seen = self._staged, self.next_offset
            found = {each: self._summaries[each] for each in subjects if each in self._summaries}
            missing = [each for each in subjects if each not in found and self._may_know(each, "")]
            for batch in staged:
                found |= {each: batch.identities[each][-1].summary for each in missing if each in batch.identities}
        hashes = [key_hash(each, "") for each in missing if each not in found]
        stored = {each.subject: summary_from(each) for each in self._checked(self.file.newest_versions(hashes))}
        with self._lock:
            if seen == self.next_offset:
                self._summaries.update(stored)
        return found | stored

    def summary(self, subject: str) -> Summary:
        return self.summaries([subject]).get(subject) or Summary()

    def stored_summaries(self, through: int, subject: str | None = None) -> dict[str, Summary]:
        """Every identity's or one's, as they stood when `committed` was `through`."""
        where = Where("kind = ? AND log_offset < ?", (IDENTITY, through))
        where &= Where("subject = ?", (subject,)) if subject else Where("true")
        newest = self.file.query(
            f"SELECT arg_max(rowid, log_offset) FROM versions WHERE {where.sql} GROUP BY subject", where.values
        )
        found = self._checked(self.file.versions(among("rowid", [row for (row,) in newest])))
        return {version.subject: summary_from(version) for version in found}

    def receipts(self, commands: Iterable[Name]) -> dict[Name, Receipt]:
        """What these commands did, for those that have applied."""
        staged = self._staged
        wanted = {name for name in commands if self._may_know(*name)}
        found = {name: each.applied[name] for name in wanted for each in staged if name in each.applied}
        if missing := [key_hash(*name) for name in wanted - found.keys()]:
            where = among("command_hash", missing) & Where("outcome = 'applied'")
            found |= {(fact.subject, fact.command_id): fact for fact in self.stored_facts(where, payloads=False)}
        return {name: Receipt.of(fact) for name, fact in found.items() if name in wanted}

    def newest(self, names: Iterable[Name]) -> list[Change]:
        """The last version of each item, of any kind and epoch, that has one of these ids."""
        staged = self._staged
        wanted = {name for name in names if self._may_know(*name)}
        recent = [change for name in wanted for each in staged for change in list(each.changes.get(name, ()))]
        older = [name for name in wanted if not any(name in each.first_seen for each in staged)]
        stored = self._checked(self.file.newest_versions([key_hash(*name) for name in older]))
        every = [*(Change(version, None, None, False) for version in stored), *recent]
        every.sort(key=lambda change: change.version.log_offset)
        return list({(change.version.id_hash, change.version.kind): change for change in every}.values())

    def versions(self, subject: str, kind: str, offsets: dict[str, int]) -> list[Change]:
        """Particular versions of some items, each given by its id and the offset of the record that made it."""
        found = {
            id: change
            for staged in self._staged
            for id in offsets
            for change in list(staged.changes.get((subject, id), ()))
            if (change.version.kind, change.version.log_offset) == (kind, offsets[id])
        }
        if missing := {id: offset for id, offset in offsets.items() if id not in found}:
            where = among("log_offset", set(missing.values())) & Where("kind = ?", (kind,))
            where &= among("id_hash", [key_hash(subject, id) for id in missing])
            for version in self._checked(self.file.versions(where)):
                if (version.subject, missing.get(version.id)) == (subject, version.log_offset):
                    found[version.id] = Change(version, None, None, False)
        if len(found) < len(offsets):
            raise self.damaged(min(offset for id, offset in offsets.items() if id not in found))
        return list(found.values())

    def items(self, changes: Sequence[Change]) -> list[Held]:
        """The items that these versions are of, with their text. Nobody may change them."""
        unread = [change.version for change in changes if change.item is None]
        payloads = self.payloads(
            {each.payload_offset: each.subject for each in unread if each.payload_offset != NO_PAYLOAD}
        )
        items = [change.item or item_from(change.version, payloads) for change in changes]
        corrected = [
            (change.version, item)
            for change, item in zip(changes, items, strict=True)
            if change.item is None and isinstance(item, Memory) and item.version > 1
        ]
        if corrected:
            self._add_earlier_wordings(corrected)
        return items

    def payloads(self, subjects: dict[int, str]) -> dict[int, Payload]:
        """Those of the records at these offsets, each of which must belong to the subject given."""
        staged = self._staged
        facts = [each.facts[offset] for offset in subjects for each in staged if offset in each.facts]
        found = {fact.position.offset: fact.payload for fact in facts if fact.payload}
        if missing := subjects.keys() - found.keys():
            for row in self.file.records(among("log_offset", missing)):
                payload = row.payload() if row.is_intact() else self._fact(row).payload
                if payload and row.subject == subjects[row.log_offset]:
                    found[row.log_offset] = payload
        if lost := subjects.keys() - found.keys():
            raise self.damaged(min(lost))
        return found

    def stored_facts(self, where: Where, *, payloads: bool = True) -> list[Fact]:
        """From the file alone, so a payload that has been erased may be there still.

        Without `payloads`, each is an empty one of the right type.
        """
        rows = self.file.records(where, payloads=payloads)
        if payloads:
            return list(map(self._fact, rows))
        empty = {name: kind.model_construct(content="") for name, kind in PAYLOAD_TYPES.items()}
        return [self._fact(row.blanked())._replace(payload=empty.get(row.payload_type or "")) for row in rows]

    def without_erased(self, facts: Sequence[Fact]) -> list[Fact]:
        """The facts as a replay would give them, with no payload where that has been erased."""
        sealed = [fact for fact in facts if fact.payload]
        epochs = {subject: each.epoch for subject, each in self.summaries({fact.subject for fact in sealed}).items()}
        newest = (change.version for change in self.newest({(fact.subject, fact.item_id or "") for fact in sealed}))
        erased = {(each.subject, each.epoch, each.id) for each in newest if each.kind == "erased"}
        return [
            fact._replace(payload=None)
            if fact.payload
            and (fact.epoch < epochs.get(fact.subject, 0) or (fact.subject, fact.epoch, fact.item_id) in erased)
            else fact
            for fact in facts
        ]

    def damaged(self, offset: int) -> DamagedRow:
        """Report a record's rows as damaged, and give the error for the read that met them."""
        self._surroundings.report(self, "facts", Position(self.partition, offset))
        return DamagedRow()

    def _write_oldest(self, *, again: bool = False) -> None:
        staged, jobs = self._staged[0], self._job_changes[0]
        # Vectors go first, so that no job is closed whose vectors a crash could lose.
        with suppress(Damaged):  # the store has reported it, and the repair opens the jobs again
            self.vectors.flush()
        tables = staged.tables() | {"jobs": (Job._fields, jobs.opened)}
        if not (again and self.file.extent()[0] > self.committed):  # a commit can be durable, and its checkpoint fail
            self.file.write(tables, list(jobs.closed.items()))
        with self._lock:
            self.committed = max(self.committed, max(staged.facts, default=-1) + 1)
            self._staged, self._job_changes = self._staged[1:] or [Staged()], []
        self.rows += len(tables["records"][1]) + len(tables["versions"][1])
        if jobs.closed:
            self.backlog.recount()

    def _may_know(self, subject: str, name: str) -> bool:
        assert self._known is not None
        return key_hash(subject, name) in self._known

    def _add_earlier_wordings(self, memories: Sequence[tuple[Version, Memory]]) -> None:
        ids = {memory.id for _, memory in memories}
        recent = [fact for staged in self._staged for fact in list(staged.facts.values()) if fact.item_id in ids]
        span = min(version.arrival for version, _ in memories), max(version.payload_offset for version, _ in memories)
        stored = self.stored_facts(
            Where("log_offset BETWEEN ? AND ? AND item_id IN (SELECT unnest(?))", (*span, list(ids)))
        )
        wordings: defaultdict[Name, dict[int, str]] = defaultdict(dict)
        for fact in (*stored, *recent):
            if fact.outcome == "applied" and fact.payload and is_stored(fact):
                wordings[fact.subject, fact.item_id or ""][fact.position.offset] = fact.payload.content
        for version, memory in memories:
            earlier = [
                text for at, text in sorted(wordings[version.subject, memory.id].items()) if at < version.payload_offset
            ]
            memory.earlier_wordings = tuple(earlier[1 - memory.version :])

    def _checked(self, versions: list[Version]) -> list[Version]:
        for version in versions:
            if not version.is_intact():
                raise self.damaged(version.log_offset)
        return versions

    def _fact(self, row: Row) -> Fact:
        """A damaged row is read from the ledger, so that the request which met it need not wait for the repair."""
        if row.is_intact():
            return row.fact(self.partition)
        damage = self.damaged(row.log_offset)
        with suppress(DaichoError):
            fact = self._surroundings.reread(Position(self.partition, row.log_offset), row)
            # A query chose the row. If the damage is why, the true record may be another identity's.
            if Row.of(fact).blanked()._replace(events="") == row.blanked()._replace(events=""):
                return fact if row.payload_type else fact._replace(payload=None)
        raise damage

    def _agrees_with_ledger(self, offset: int) -> bool:
        """A crash can leave a file ahead of the catalogue. The ledger must still hold what it folded."""
        with suppress(Damaged):
            for row in self.file.records(among("log_offset", [offset]), payloads=False):
                return self._surroundings.reread(Position(self.partition, offset), row).command_id == row.command_id
        return False
