"""A generation: the shards that were built with one configuration, and how far they have folded the ledger."""

import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Log, Position
from daicho.ledger.log.scan import scan
from daicho.models.embedders.embedder import Embedder
from daicho.models.reranker import Reranker
from daicho.models.slots import Models
from daicho.projections.fold.fact import Fact, Receipt
from daicho.projections.fold.state import Summary
from daicho.projections.store import folding
from daicho.projections.store.catalogue import SPILL, Catalogue, Cursor
from daicho.projections.store.checks.quarantine import WHOLE_STORE, Notice, Quarantine
from daicho.projections.store.feed import Feed
from daicho.projections.store.files.database import Database
from daicho.projections.store.files.records import Row
from daicho.projections.store.generation_models import GenerationModels
from daicho.projections.store.history import History
from daicho.projections.store.holders import Elsewhere
from daicho.projections.store.jobs import Job, Task
from daicho.projections.store.manifest import Manifest, shape_of
from daicho.projections.store.own_writes import OwnWrites
from daicho.projections.store.shard import Shard, Surroundings
from daicho.projections.store.staging import Folded
from daicho.projections.store.vectors import Vectors
from daicho.projections.store.working.cache import Cache
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.codec import decode_record
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.operations import Store
from daicho.settings.all import Settings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    """What a node's generations share."""

    log: Log
    vault: Vault
    settings: Settings
    quarantine: Quarantine
    models: Models = field(default_factory=Models)
    feed: Feed = field(default_factory=Feed)
    own_writes: OwnWrites = field(default_factory=OwnWrites)


class Generation:
    """One thread calls `fold`; any may read."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self.folder = folder
        self.sources = sources
        self.manifest = Manifest.load(folder)
        self.settings = settings = sources.settings.model_copy(update=dict(shape_of(self.manifest)))
        self.surroundings = Surroundings(Database(folder / SPILL), self._report, self._reread)
        self.catalogue = Catalogue(folder, sources.log, self.surroundings, settings.ledger_timeout)
        self.history = History(self.catalogue)
        embeds = "none" not in (sources.settings.embedder, settings.embedder)
        self.models = GenerationModels(
            folder,
            sources.models.embedder(settings) if embeds else None,
            sources.models.reranker(settings.reranker) if settings.reranker else None,
        )
        self.cursors = self.catalogue.cursors
        self.failure: DaichoError | None = None
        self.folding = threading.Lock()
        """Held for the length of a fold, and by whoever must keep the shards from taking any record."""
        self._cache = Cache(
            lambda subject: WorkingSet(subject, self.catalogue, settings), settings.cache_mb * 1_000_000
        )
        self._committing = threading.Lock()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def embedder(self) -> Embedder | None:
        return self.models.embedder

    @property
    def reranker(self) -> Reranker | None:
        return self.models.reranker

    def fold(self, entries: Sequence[Entry]) -> None:
        """Take in the next entries of the log: all of them, or none if this raises.

        A shard that can't take its share is condemned, and the others go on.
        """
        with self.folding, ExitStack() as pins:
            # 1. Leave out what this node does not hold.
            catalogue, subjects = self.catalogue, None
            if len(catalogue.held) < self.sources.log.partitions:
                entries = [entry for entry in entries if entry.position.partition in catalogue.followed]
                subjects = {entry.key for entry in entries if catalogue.holds(entry.position.partition, entry.key)}
            # 2. Decode the records, extend the hash chains, and fold each shard's share, which changes nothing yet.
            incoming, cursors = folding.chained(entries, self.cursors, self.sources.own_writes, subjects)
            folded = self._fold_shares(incoming, pins)
            facts = [fact for identities in folded.values() for identity in identities for fact in identity.facts]
            # 3. Publish to the shards, the working sets and the subscribers in one step.
            with self.catalogue.lock:
                for shard, identities in folded.items():
                    shard.stage(identities)
                    for identity in identities:
                        if working_set := self._cache.find(identity.subject):
                            working_set.tell(identity)
                subscribers = self.sources.feed.publish(facts)
                self.cursors = cursors
                self.catalogue.lock.notify_all()
        # 4. Wake the workers that have something new to do.
        for subscriber in subscribers:
            subscriber.set()
        if self.models.embedder_slot and any(fact.payload for fact in facts):
            self.models.note_new_text()

    def load(self, entries: Sequence[Entry], cursor: Cursor) -> Cursor:
        """Fold the next entries of the partition that is loading. Nobody is told of them."""
        partition, subjects = entries[0].position.partition, {entry.key for entry in entries} - {SYSTEM_SUBJECT}
        incoming, cursors = folding.chained(entries, {partition: cursor}, self.sources.own_writes, subjects)
        with ExitStack() as pins:
            for shard, identities in self._fold_shares(incoming, pins).items():
                shard.stage(identities)
        return cursors[partition]

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        """Nothing is folded or committed meanwhile."""
        with self._committing, self.folding:
            yield

    def hold(self, partition: int, cursor: Cursor) -> None:
        """At rest: serve a partition that has been loaded up to a cursor."""
        with self.catalogue.lock:
            self.cursors = self.cursors | {partition: cursor}
            self.catalogue.hold(self.catalogue.held | {partition})
        self.models.work.set()

    def release(self, partition: int) -> None:
        """At rest: stop serving a partition. Its files are still to be deleted."""
        with (catalogue := self.catalogue).lock:
            catalogue.hold(catalogue.held - {partition})
            self.cursors = {each: cursor for each, cursor in self.cursors.items() if each in catalogue.followed}
            self._cache.drop(lambda subject: not catalogue.holds(*catalogue.key_of(subject)))
            catalogue.lock.notify_all()

    def commit(self) -> None:
        """Write all that has been folded, and then move the catalogue's cursors. One shard's failure stops no other."""
        with self._committing:
            cursors, failure = self.cursors, None
            for key in [shard.key for shard in self.catalogue.open_shards() if shard.is_dirty]:
                try:
                    with suppress(Elsewhere), self.catalogue.as_it_is(key) as shard, suppress(Damaged):  # condemned
                        shard.commit()
                except Unavailable as error:
                    failure = error
            if failure:
                raise failure
            self.catalogue.save(cursors)

    @property
    def staged_bytes(self) -> int:
        return sum(shard.staged_bytes for shard in self.catalogue.open_shards())

    def halt(self, failure: DaichoError) -> None:
        """Folding can't go on, so whoever waits for it is told why."""
        with self.catalogue.lock:
            self.failure = failure
            self.catalogue.lock.notify_all()

    def offsets(self) -> dict[int, int]:
        """How far each partition has been folded."""
        return {partition: cursor.next_offset for partition, cursor in self.cursors.items()}

    def ends(self) -> dict[int, int]:
        """Where each partition that it follows ends now."""
        return {partition: self.sources.log.end(partition) for partition in self.catalogue.followed}

    def lag(self, ends: Mapping[int, int]) -> int:
        """How many offsets lie between the cursors and these ends, in the partitions that it follows."""
        cursors, followed = self.cursors, self.catalogue.followed
        return sum(max(0, end - cursors.get(p, Cursor()).next_offset) for p, end in ends.items() if p in followed)

    def wait_for(self, ends: Mapping[int, int], timeout: float) -> None:
        """Return once all before these offsets is folded."""
        if not self.lag(ends):
            return
        with self.catalogue.lock:
            self.catalogue.lock.wait_for(lambda: self.failure or not self.lag(ends), timeout)
            if self.lag(ends):
                raise self.failure or Unavailable(
                    f"the node has not caught up with the ledger after {timeout:g} s; it is safe to retry"
                )

    def working_set(self, subject: str, *, keep: bool = True) -> WorkingSet:
        """A subject's working set, to be `held`. A sweep of all subjects passes `keep=False`, and spares the cache."""
        with self.catalogue.lock:
            return self._cache.get(subject, keep=keep)

    def trim_cache(self) -> None:
        with self.catalogue.lock:
            self._cache.trim()

    def summary(self, subject: str) -> Summary:
        """An identity's own state, without loading its items. Nobody may change it."""
        with self.catalogue.using(subject) as shard:
            return shard.summary(subject)

    def receipts(self, subject: str, command_ids: Iterable[str]) -> dict[str, Receipt]:
        """What these commands did, for those that have applied."""
        with self.catalogue.using(subject) as shard:
            return {id: receipt for (_, id), receipt in shard.receipts((subject, id) for id in command_ids).items()}

    def shards(self, task: Task | None = None) -> Iterator[Shard]:
        """Each sound shard in turn or, given a task, each that may have such jobs."""
        for key in self.catalogue.shard_keys(task):
            with suppress(Elsewhere), self.catalogue.as_it_is(key) as shard:
                if not shard.condemned:
                    yield shard

    def subjects(self, partitions: Collection[int] | None = None) -> list[str]:
        """Every subject that has a record, or those in some partitions."""
        shards = (shard for shard in self.shards() if partitions is None or shard.partition in partitions)
        return sorted({subject for shard in shards for subject in shard.subjects()})

    def query(self, sql: str, values: Sequence[object] = (), subject: str | None = None) -> Iterator[tuple[Any, ...]]:
        """The rows of a statement on the tables of every shard or, given a subject, of that subject's."""
        if subject is None:
            for shard in self.shards():
                with suppress(Damaged):  # it has been reported, and one shard must not stop a sweep of all
                    shard.commit()
                    yield from shard.file.query(sql, values)
        else:
            with self.catalogue.using(subject) as shard:
                shard.commit(subject)
                rows = shard.file.query(sql, values)
            yield from rows

    def backlog(self, task: Task) -> dict[str, int]:
        """How many jobs each subject has open."""
        counts: dict[str, int] = {}
        for shard in self.shards(task):
            with suppress(Damaged):
                counts |= shard.job_counts(task)
        return counts

    def jobs(self, task: Task, subject: str, limit: int, *, newest_first: bool = False) -> list[Job]:
        with self.catalogue.using(subject) as shard:
            return shard.jobs(task, subject, limit, newest_first=newest_first)

    def all_jobs(self, task: Task) -> list[Job]:
        """For a task that never has many."""
        return [job for subject in self.backlog(task) for job in self.jobs(task, subject, 2**31)]

    def has_vectors_before(self, offsets: Mapping[int, int]) -> bool:
        """Whether all the records before these offsets are folded and, unless vectors are off, embedded."""
        return not (
            self.lag(offsets) or (self.models.embedder_slot and not self.embedder) or self.owes_vectors(offsets)
        )

    def owes_vectors(self, offsets: Mapping[int, int]) -> bool:
        """Whether any record that has been folded before these offsets waits to be embedded."""
        for shard in self.shards("embed") if self.models.embedder_slot else ():
            if shard.partition in offsets and shard.backlog.counts("embed"):
                shard.commit()
                waiting = "SELECT 1 FROM jobs WHERE task = 'embed' AND log_offset < ? LIMIT 1"
                if shard.file.query(waiting, [offsets[shard.partition]]):
                    return True
        return False

    def add_vectors(self, shard: Shard, jobs: Sequence[Job], vectors: Vectors) -> None:
        """Finish some of one identity's jobs, unless their shard has been copied since they were taken from it."""
        with self.catalogue.lock:
            is_added = self.catalogue.is_current(shard) and shard.add_vectors(vectors, jobs)
            if is_added and (working_set := self._cache.find(jobs[0].subject)):
                working_set.tell(vectors)

    def await_vectors(self, subject: str) -> None:
        """Gives the models a moment to load, and a subject's newest writes a moment to get their vectors."""
        if self.models.embedder_slot or self.models.reranker_slot:
            with self.catalogue.using(subject) as shard:
                backlog = shard.backlog
            self.models.await_vectors(subject, lambda: backlog.count("embed", subject))

    def close(self) -> None:
        """Returns once nothing uses its files."""
        self.halt(Unavailable("the node is stopping; it is safe to retry"))
        with suppress(DaichoError):  # what could not be committed is still in the ledger
            self.commit()
        self.catalogue.close()
        self.surroundings.database.close()

    def _fold_shares(self, incoming: Sequence[folding.Incoming], pins: ExitStack) -> dict[Shard, list[Folded]]:
        keys = {subject: self.catalogue.key_of(subject) for subject in {each.record.subject for each in incoming}}
        shards = {key: pins.enter_context(self.catalogue.as_it_is(key)) for key in set(keys.values())}
        dealt: defaultdict[Shard, list[folding.Incoming]] = defaultdict(list)
        for each in incoming:
            shard = shards[keys[each.record.subject]]
            if not shard.condemned and each.position.offset >= shard.next_offset:  # a crash can leave one ahead
                dealt[shard].append(each)
        return {shard: self._fold_share(shard, share) for shard, share in dealt.items()}

    def _fold_share(self, shard: Shard, share: Sequence[folding.Incoming]) -> list[Folded]:
        try:
            outcomes = folding.admitted(shard, share)
        except Damaged:
            shard.condemn()
            return []
        facts = folding.opened(share, outcomes, self.sources.vault)  # damage here is the ledger's, and halts the fold
        try:
            return folding.fold(shard, facts, self.settings.tokenizer == "stemmed")
        except Unavailable:
            raise
        except Exception as error:
            logger.error("shard %s can't fold its records (%s)", shard.name, type(error).__name__)
            shard.condemn()
            return []

    def _report(self, shard: Shard, store: Store, position: Position | None) -> None:
        self.sources.quarantine.give(Notice(self.name, shard.name, store, str(position or WHOLE_STORE)))

    def _reread(self, position: Position, row: Row) -> Fact:
        log = self.sources.log
        if 0 <= position.offset < log.end(position.partition):
            for [entry] in scan(log, position.partition, position.offset, position.offset + 1):
                record = decode_record(entry.value)
                payload = self.sources.vault.open([record])[0] if row.outcome == "applied" else None
                return Fact.of(position, record, row.outcome, payload, row.link)
        raise Damaged(f"the ledger has no record at {position}")


def ends_of(log: Log) -> dict[int, int]:
    """Where each partition ends now."""
    return {partition: log.end(partition) for partition in range(log.partitions)}
