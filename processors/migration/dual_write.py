"""Keeps the ledger and another system in step. No request waits for it, so no failure of it fails a caller."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from daicho.errors import DaichoError, Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.processors.migration.inbound import Inbound, Writes
from daicho.processors.migration.outbound import Outbound
from daicho.processors.migration.pairing import ACTOR, Pairing
from daicho.processors.migration.sources.source import Row, WriteRefused
from daicho.producers.commands.keys import record_action
from daicho.projections.store.feed import Subscription
from daicho.projections.store.read_models import ReadModels
from daicho.schemas import events
from daicho.settings.all import Settings

CHANGES = (
    events.MemoryStored,
    events.MemoryUpdated,
    events.MemorySuperseded,
    events.SupersessionUndone,
    events.MemoryForgotten,
    events.MemoryRestored,
    events.ConsentGiven,
    events.ErasureRequested,
)
_REST_PER_SECOND_OF_PASS = 4
_WAIT_TO_REFRESH = 1.0

_Due = dict[str, set[str] | None]
"""The items to look at, by subject. None stands for all of a subject's."""


class DualWrite:
    def __init__(
        self,
        pairing: Pairing,
        writes: Writes,
        read_models: ReadModels,
        settings: Settings,
        keys: KeyStore,
        changes: Subscription,
        node_id: str,
        closing: threading.Event,
    ) -> None:
        self.pairing = pairing
        self.rows_read = self.rows_total = pairing.links.plan.rows
        self.refusal: str | None = None
        """Why the other system would not take a write that is still waiting."""
        self._links = pairing.links
        self._writer = writes.writer
        self._read_models = read_models
        self._keys = keys
        self._changes = changes
        self._node_id = node_id
        self._closing = closing
        self._pause = settings.migrate_sync_seconds
        self._inbound = Inbound(
            pairing, writes, read_models, settings, lambda subject: self._add(self._due, subject, None)
        )
        self._outbound = Outbound(pairing, read_models, self._inbound.take)
        self._names: dict[str, str] = {}
        self._due: _Due = {}
        self._after_pass: _Due = {}
        self._pushing: str | None = None
        self._swept = self._failing = self._stopping = False
        self._next_pass = 0.0
        self._noting = threading.RLock()
        self._passing = threading.Lock()
        self._carrying = threading.Lock()
        """Held from the reading of a row to its link's saving, so that nothing comes back after it was deleted."""

    @property
    def behind(self) -> int:
        self._follow()
        with self._noting:
            return len({*self._due, *self._after_pass, self._pushing} - {None})

    @property
    def awaits_pass(self) -> bool:
        """Whether some memory can't be written to the other system until that has been read through."""
        return bool(self._after_pass)

    def step(self) -> float:
        """Do what is due, and return the seconds until the next pass."""
        with self._passing, self._recording_failure():
            if not self._swept:
                self._sweep()
            if time.monotonic() >= self._next_pass:
                self._pass(force=False)
            self._push()
        return max(0, self._next_pass - time.monotonic())

    def sync(self, *, force: bool = False) -> None:
        """Carry everything over now, both ways."""
        with self._passing, self._recording_failure():
            self._sweep()
            self._pass(force=force)
            self._push()

    def push_now(self) -> None:
        """Carry the ledger's changes over, beside any pass that is under way."""
        self._sweep()
        self._push()

    def refresh(self, keys: Sequence[str]) -> None:
        """Take in a few rows ahead of the next pass, unless that would keep a recall waiting."""
        if self._carrying.acquire(timeout=_WAIT_TO_REFRESH):
            try:
                self._check_running()
                self._inbound.take(self.pairing.source.get(keys))
            finally:
                self._carrying.release()

    def stop(self) -> None:
        """Return once nothing more will be carried."""
        self._stopping = True
        self._changes.close()
        with self._passing, self._carrying:
            self.pairing.source.close()

    def _follow(self) -> None:
        """Note what has changed in the ledger. If some of that was missed, every identity is looked at again."""
        with self._noting:
            facts, is_whole = self._changes.take()
            self._swept &= is_whole
            for fact in (fact for fact in facts if fact.actor != ACTOR):
                ids = {id for event in fact.events if isinstance(event, CHANGES) for id in event.mentions()}
                self._add(self._due, fact.subject, ids)

    def _sweep(self) -> None:
        """Look at every identity, for what was written while no dual write was listening."""
        with self._read_models.live() as generation:
            generation.wait_for(self._read_models.ends(), 60)
            for subject in generation.subjects():
                self._add(self._due, subject, None)
        self._swept = True

    def _pass(self, *, force: bool) -> None:
        started, unowned = time.monotonic(), 0
        with self._carrying:
            self._links.replan(passes=self._links.plan.passes + 1)
        self.rows_read, self.rows_total = 0, self.pairing.source.count()
        pages: Iterator[Sequence[Row]] = self.pairing.source.pages()
        while True:
            self._push()  # a forget does not wait for the end of a long pass
            with self._carrying:
                if (page := next(pages, None)) is None:
                    break
                unowned += self._inbound.take(page)
            self.rows_read += len(page)
        self.rows_total = self.rows_read
        self._next_pass = time.monotonic() + max(self._pause, _REST_PER_SECOND_OF_PASS * (time.monotonic() - started))
        with self._carrying:
            try:
                self._inbound.finish_pass(force=force)
            except DaichoError:
                self._next_pass = 0
                raise
            self._links.replan(backfilled=True, rows=self.rows_read, unowned=unowned)
        for subject, ids in list(self._after_pass.items()):
            self._add(self._due, subject, ids)
        self._after_pass, self.refusal = {}, None

    def _push(self) -> None:
        self._check_running()
        self._follow()
        for subject in list(self._due):
            self._check_running()
            with self._carrying:
                with self._noting:
                    self._pushing, ids = subject, self._due.pop(subject, set())
                try:
                    self._push_one(subject, ids)
                except BaseException:
                    self._add(self._due, subject, ids)
                    if self._links.table.standing("sending", limit=1):  # only a pass can tell whether it was written
                        self._next_pass = 0
                    raise
                finally:
                    self._pushing = None

    def _push_one(self, subject: str, ids: set[str] | None) -> None:
        if subject not in self._names:
            self._names = {subject: "", **{each: name for name, each in self._keys.subjects().items()}}
        if not (identity := self._names[subject]):
            return
        try:
            pushed = self._outbound.push(identity, subject, ids)
            if pushed.left:
                self._add(self._after_pass, subject, pushed.left)
            refusal = pushed.refusal
        except WriteRefused as failure:
            self._add(self._after_pass, subject, ids)
            refusal = failure
        if refusal:
            self._record_failure()
            self.refusal = str(refusal)

    def _add(self, due: _Due, subject: str, ids: set[str] | None) -> None:
        with self._noting:
            known = due.setdefault(subject, set())
            if known is None or ids is None:
                due[subject] = None
            else:
                known |= ids

    def _check_running(self) -> None:
        if self._stopping or self._closing.is_set():
            raise Unavailable("the migration is stopping")

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        self._check_running()
        try:
            yield
        except DaichoError:
            self._check_running()
            self._record_failure()
            raise
        self._failing = self._failing and bool(self.refusal)

    def _record_failure(self) -> None:
        """Each is counted, and the first of a run goes in the ledger, once the ledger can take it."""
        self._links.replan(failed_writes=self._links.plan.failed_writes + 1)
        if not self._failing:
            with suppress(DaichoError):
                record_action(self._writer, ACTOR, "migration.write_failed", node=self._node_id)
                self._failing = True
