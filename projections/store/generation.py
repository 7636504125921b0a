"""A generation: one folder of read models, the working sets cached from it, and how far it has folded the ledger."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Log
from daicho.ledger.log.chain import next_link
from daicho.models.embedders.embedder import Embedder
from daicho.models.reranker import Reranker
from daicho.projections.fold.admission import Head, Outcome, admit
from daicho.projections.fold.fact import Fact
from daicho.projections.store.fact_store import Cursor, FactStore
from daicho.projections.store.manifest import Manifest, shape_of
from daicho.projections.store.vectors import Vectors, VectorStore
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.codec import decode_record
from daicho.schemas.record import Record
from daicho.settings.all import Settings


class Generation:
    """One thread calls `fold`; any may read."""

    def __init__(self, folder: Path, vault: Vault, settings: Settings) -> None:
        self.folder = folder
        self.manifest = Manifest.load(folder)
        self.settings = settings.model_copy(update=dict(shape_of(self.manifest)))
        self.facts = FactStore(folder / "facts.duckdb")
        self.vectors = VectorStore(folder / "vectors")
        self.embedder: Embedder | None = None
        """Set once the model has loaded."""
        self.reranker: Reranker | None = None
        self.await_vectors: Callable[[str], None] = lambda subject: None
        """Gives a subject's newest writes a moment to get their vectors."""
        self.listeners: list[Callable[[Sequence[Fact]], None]] = []
        """Told of the facts after each fold, on the projector's thread, so they must be quick."""
        self.failure: DaichoError | None = None
        try:
            self.cursors = self.facts.cursors()
            self._heads = self.facts.heads()
        except DaichoError:
            self.facts.close()
            raise
        self._vault = vault
        self._cache: OrderedDict[str, WorkingSet] = OrderedDict()
        self._folded = threading.Condition()

    @property
    def name(self) -> str:
        return self.folder.name

    def fold(self, entries: Sequence[Entry]) -> None:
        """Take in the next entries of the log: all of them, or none if this raises."""
        # 1. Decode, and decide which records apply.
        records = [_decode(entry) for entry in entries]
        outcomes, heads = self._admit(records)
        # 2. Open the payloads of those that do.
        applying = [record for record, outcome in zip(records, outcomes, strict=True) if outcome == "applied"]
        payloads = iter(self._vault.open(applying))
        # 3. Extend the hash chains.
        cursors, facts = dict(self.cursors), []
        for (position, _, value), record, outcome in zip(entries, records, outcomes, strict=True):
            link = next_link(cursors.get(position.partition, Cursor()).link, value)
            cursors[position.partition] = Cursor(position.offset + 1, link)
            facts.append(Fact.of(position, record, outcome, next(payloads) if outcome == "applied" else None, link))
        # 4. Publish to the tables and the working sets in one step, and wake those who wait.
        with self._folded:
            self.facts.stage(facts, heads)
            for fact in facts:
                if fact.outcome == "applied" and (working_set := self._cache.get(fact.subject)):
                    working_set.tell(fact)
            for subject, head in heads.items():
                if head.epoch > self.head(subject).epoch:
                    self._vault.drop_epochs(subject, head.epoch - 1)
            self._heads |= heads
            self.cursors = cursors
            self._folded.notify_all()
        for listener in self.listeners:
            listener(facts)

    def add_vectors(self, items: Sequence[Vectors]) -> None:
        self.vectors.add(items)
        with self._folded:
            for item in items:
                if working_set := self._cache.get(item.subject):
                    working_set.tell(item)

    def halt(self, failure: DaichoError) -> None:
        """Folding can't go on, so whoever waits for it is told why."""
        with self._folded:
            self.failure = failure
            self._folded.notify_all()

    def head(self, subject: str) -> Head:
        return self._heads.get(subject, Head())

    def subjects(self) -> list[str]:
        """Every subject that has a record."""
        with self._folded:
            return list(self._heads)

    def offsets(self) -> dict[int, int]:
        """How far each partition has been folded."""
        return {partition: cursor.next_offset for partition, cursor in self.cursors.items()}

    def lag(self, ends: Mapping[int, int]) -> int:
        """How many offsets lie between the cursors and these ends."""
        return sum(max(0, end - self.cursors.get(partition, Cursor()).next_offset) for partition, end in ends.items())

    def wait_for(self, ends: Mapping[int, int], timeout: float) -> None:
        """Return once all before these offsets is folded."""
        if not self.lag(ends):
            return
        with self._folded:
            self._folded.wait_for(lambda: self.failure or not self.lag(ends), timeout)
            if self.lag(ends):
                raise self.failure or Unavailable(
                    f"the node has not caught up with the ledger after {timeout:g} s; it is safe to retry"
                )

    def working_set(self, subject: str, *, keep: bool = True) -> WorkingSet:
        """A subject's working set, to be `held`. A sweep of all subjects passes `keep=False`, and spares the cache."""
        with self._folded:
            working_set = self._cache.get(subject) or WorkingSet(subject, self.facts, self.vectors, self.settings)
            if keep:
                self._cache[subject] = working_set
                self._cache.move_to_end(subject)
            return working_set

    def trim_cache(self) -> None:
        """Drop the working sets that were used longest ago, until the rest fit. The newest stays, whatever its size."""
        with self._folded:
            sizes = [working_set.size for working_set in self._cache.values()]
            total = sum(sizes)
            for size in sizes[:-1]:
                if total <= self.settings.cache_mb * 1_000_000:
                    break
                self._cache.popitem(last=False)
                total -= size

    def close(self) -> None:
        self.halt(Unavailable("the node is stopping; it is safe to retry"))
        self.facts.close()

    def _admit(self, records: Sequence[Record]) -> tuple[list[Outcome], dict[str, Head]]:
        """The records' outcomes, and the heads that they change. A loaded working set saves asking DuckDB."""
        applied, unknown = set(), set()
        for record in records:
            working_set = self._cache.get(record.subject)
            if working_set and working_set.loaded:
                if record.command_id in working_set.receipts:
                    applied.add((record.subject, record.command_id))
            elif record.subject in self._heads:
                unknown.add(record.command_id)
        if unknown:
            applied |= self.facts.applied_among(unknown)
        outcomes: list[Outcome] = []
        heads: dict[str, Head] = {}
        for record in records:
            head = heads.get(record.subject) or self.head(record.subject)
            outcome, after = admit(head, record, (record.subject, record.command_id) in applied)
            if outcome == "applied":
                applied.add((record.subject, record.command_id))
            if after != head or record.subject not in self._heads:
                heads[record.subject] = after
            outcomes.append(outcome)
        return outcomes, heads


def ends_of(log: Log) -> dict[int, int]:
    """Where each partition ends now."""
    return {partition: log.end(partition) for partition in range(log.partitions)}


def _decode(entry: Entry) -> Record:
    try:
        record = decode_record(entry.value)
    except Damaged as damage:
        raise type(damage)(f"the record at {entry.position} can't be read: {damage}") from None
    if record.subject != entry.key:
        raise Damaged(f"the record at {entry.position} is filed under another identity's key")
    return record
