"""The live generation, and the way in to it for every read."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from functools import partial

from daicho.errors import Invalid, Unavailable
from daicho.ledger.clock import Clock
from daicho.ledger.log import Log, Position
from daicho.ledger.probe import Probe
from daicho.models.embedders.embedder import Embedder
from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import Summary
from daicho.projections.store.generation import Generation, ends_of
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Elsewhere
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.settings.node import NodeSettings


class ReadModels:
    """A read waits for its partition's present end, so no node serves what another has just forgotten or erased."""

    def __init__(self, log: Log, settings: NodeSettings, clock: Clock) -> None:
        self._log = log
        self.clock = clock
        self._settings = settings
        self._live: Generation | None = None
        self._standby: Generation | None = None
        self._seen_elsewhere: dict[int, int] = {}
        """How far requests have read in generations that are no longer live."""
        self._users: Counter[Generation] = Counter()
        self._changed = threading.Condition()
        self._probes = [Probe("the ledger") for _ in range(log.partitions)]

    def switch(self, live: Generation, standby: Generation | None = None) -> None:
        """Serve new requests from `live`. Those under way finish where they began."""
        with self._changed:
            if self._live and self._live is not live:
                self._note_seen(self._live)
            self._live, self._standby = live, standby
            self._changed.notify_all()

    def await_unused(self, generation: Generation, timeout: float) -> bool:
        """Whether, within a time, no request uses a generation that was switched away from."""
        with self._changed:
            return self._changed.wait_for(lambda: generation not in self._users, timeout)

    @property
    def partitions(self) -> int:
        return self._log.partitions

    def partition_of(self, subject: str) -> int:
        return self._log.partition_of(subject)

    def end(self, partition: int) -> int:
        """How far there is to read in a partition now."""
        return self._log.end(partition)

    def ends(self) -> dict[int, int]:
        return ends_of(self._log)

    def check_ready(self) -> None:
        """Raise, with the reason, unless reads are being served."""
        if self._live is None:
            raise Unavailable("the node is catching up with the ledger")
        if self._live.failure:
            raise Unavailable("the projector has halted; /v1/status says why")
        if not self._settings.stale_reads:
            self._end_soon(self._log.partition_of(SYSTEM_SUBJECT))

    def check(self, partition: int) -> None:
        """Raise unless a partition can be read up to its present end."""
        with self.live() as generation:
            generation.wait_for({partition: self._log.end(partition)}, self._settings.ledger_timeout)

    @contextmanager
    def live(self) -> Iterator[Generation]:
        """The live generation as far as it has got. It stays open for the length of the block."""
        with self._changed:
            generation = self._changed.wait_for(lambda: self._live, self._settings.ledger_timeout)
            if generation is None:
                raise Unavailable("the node is still catching up with the ledger; it is safe to retry")
            self._users[generation] += 1
        try:
            yield generation
        finally:
            with self._changed:
                if generation is not self._live:
                    self._note_seen(generation)
                self._release(generation)

    @contextmanager
    def both(self) -> Iterator[tuple[Generation, Generation | None]]:
        """The live generation and, during a migration, the one beside it."""
        with ExitStack() as held:
            with self._changed:
                live, standby = held.enter_context(self.live()), self._standby
                if standby:
                    self._users[standby] += 1
                    held.callback(self._release, standby)
            yield live, standby

    def current(self, subject: str, after: str | None = None) -> AbstractContextManager[Generation]:
        """The live generation, once it holds all that has been written for a subject."""
        return self.current_partition(self._log.partition_of(subject), after)

    @contextmanager
    def current_partition(self, partition: int, after: str | None = None) -> Iterator[Generation]:
        ends = self._ends_to_await(partition, Position.parse(after) if after is not None else None)
        with self.live() as generation:
            if partition not in generation.catalogue.followed:
                raise Elsewhere(partition)
            generation.wait_for(ends, self._settings.ledger_timeout)
            yield generation

    @contextmanager
    def reading(self, subject: str, after: str | None = None) -> Iterator[WorkingSet]:
        """Sole use of a subject's working set, up to date."""
        with self.current(subject, after) as generation, generation.working_set(subject).held() as working_set:
            yield working_set

    @contextmanager
    def as_folded(self, subject: str) -> Iterator[WorkingSet]:
        """Like `reading`, without asking the log: for the reply to a write, which has just waited for the fold."""
        with self.live() as generation:
            self.await_seen(generation)
            with generation.working_set(subject).held() as working_set:
                yield working_set

    def await_seen(self, generation: Generation) -> None:
        """Wait until a generation has all that anyone may have read in those that were live before it."""
        if self._seen_elsewhere:
            generation.wait_for(self._seen_elsewhere, self._settings.ledger_timeout)

    def summary(self, subject: str) -> Summary:
        """An identity's own state, up to date, without loading its items."""
        with self.current(subject) as generation:
            return generation.summary(subject)

    def history(self, subject: str, selection: Selection | None = None) -> list[Fact]:
        """Some of an identity's records, up to date."""
        with self.current(subject) as generation:
            return list(generation.history.of(subject, selection))

    def embedder(self) -> Embedder | None:
        """The live generation's. It is awaited if it only has to be read from the disk, and not while it is fetched."""
        with self.live() as generation:
            if generation.embedder is None:
                generation.models.await_models()
            return generation.embedder

    def now(self, state: Summary) -> datetime:
        return state.now(self.clock())

    def _release(self, generation: Generation) -> None:
        with self._changed:
            self._users[generation] -= 1
            if not self._users[generation]:
                del self._users[generation]
                self._changed.notify_all()

    def _note_seen(self, generation: Generation) -> None:
        seen = self._seen_elsewhere
        self._seen_elsewhere = seen | {part: max(end, seen.get(part, 0)) for part, end in generation.offsets().items()}

    def _end_soon(self, partition: int) -> int:
        """For a caller that has an answer to give in an outage, and so should not wait out the log's time-out."""
        return self._probes[partition].ask(partial(self._log.end, partition))

    def _ends_to_await(self, partition: int, after: Position | None) -> dict[int, int]:
        try:
            end = self._end_soon(partition) if self._settings.stale_reads else self._log.end(partition)
        except Unavailable:
            if not self._settings.stale_reads:
                raise
            return {partition: after.offset + 1} if after and after.partition == partition else {}
        if after and (
            after.partition >= self._log.partitions or (after.partition == partition and after.offset >= end)
        ):
            raise Invalid("after: this ledger has no such position")
        return {partition: end}
