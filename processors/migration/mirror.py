"""Runs real recalls again on both sides, off the request's path, and keeps the tally.

Queries are held in memory only, and an identity's queries and examples go as soon as it erases anything.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from daicho.auth.callers import Caller
from daicho.errors import DaichoError
from daicho.processors.migration.move import Move
from daicho.processors.migration.tally import Comparison, Tally, script_of
from daicho.processors.worker import Worker
from daicho.projections.store.feed import Feed
from daicho.projections.store.manifest import write_whole
from daicho.schemas.events import ErasureRequested
from daicho.schemas.ids import new_id
from daicho.schemas.wire.migration import Summary
from daicho.schemas.wire.recall import Recalled, RecallRequest

_MOST_QUEUED = 256
_SAVE_SECONDS = 2.0


class _Queued(NamedTuple):
    caller: Caller
    request: RecallRequest
    at: float


class Mirror:
    def __init__(self, file: Path, feed: Feed, under_way: Callable[[], Move | None]) -> None:
        self._erasures = feed.subscribe(ErasureRequested)
        self.worker = Worker("mirror", self._step, self._erasures.signal)
        self.problem: str | None = None
        """Why the last comparison failed, if it did."""
        self._file = file
        self._under_way = under_way
        self._queue: deque[_Queued] = deque()
        self._queries: dict[str, tuple[str, str]] = {}
        """The subject and the query of each example."""
        self._erased_at: dict[str, float] = {}
        self._tally = Tally()
        self._unsaved = False
        self._saved_at = 0.0
        self._lock = threading.Lock()
        self._saving = threading.Lock()
        with suppress(FileNotFoundError, ValueError):  # a diff that is lost is gathered again
            self._tally = Tally.model_validate_json(file.read_bytes())

    def observe(self, caller: Caller, request: RecallRequest, recalled: Recalled) -> None:
        move = self._under_way()
        if move is None or move.stage() == "shadow-write":
            return
        with self._lock:
            self._drop_erased()
            if len(self._queue) < _MOST_QUEUED:
                self._queue.append(_Queued(caller, request, time.monotonic()))
            else:
                self._tally_of(move).skipped += 1
        self.worker.wake()

    def compare(self, move: Move, caller: Caller, request: RecallRequest, at: float, *, probe: bool = False) -> None:
        """Run one recall on both sides. `at` is when its query was read, on the monotonic clock."""
        try:
            label, answers = move.label, move.compare(caller, request)
        except DaichoError as failure:
            with self._lock:
                self._tally_of(move).failed += 1
                self.problem = str(failure)
            raise
        with self._lock:
            self.problem = None
            self._drop_erased()
            if move.stage() is None or move.label != label:
                return
            tally = self._tally_of(move)
            if answers is None:
                tally.skipped += 1
                return
            old, new = answers
            one = Comparison.of(new_id("cmp"), caller.subject, old.ids, new.ids)
            tally.add(one, script_of(request.query), old, new, probe=probe)
            if at > self._erased_at.get(caller.subject, 0):
                self._queries[one.id] = (caller.subject, request.query)
            shown = {each.id for each in [*tally.worst, *tally.gains]}
            self._queries = {id: asked for id, asked in self._queries.items() if id in shown}

    def snapshot(self, move: Move) -> tuple[Tally, dict[str, str]]:
        """The tally, and the queries that are still known of its examples."""
        with self._lock:
            self._drop_erased()
            tally = self._tally.model_copy(deep=True) if self._tally.label == move.label else Tally()
            return tally, {id: query for id, (_, query) in self._queries.items()}

    def summary(self, move: Move) -> Summary:
        with self._lock:
            tally = self._tally if self._tally.label == move.label else Tally()
            return tally.summary().model_copy(update={"queued": len(self._queue)})

    def has_compared(self, move: Move, subject: str) -> bool:
        return self._tally.label == move.label and subject in self._tally.subjects

    def clear(self) -> None:
        with self._saving, self._lock:
            self._queue, self._queries, self._erased_at = deque(), {}, {}
            self._tally, self._unsaved, self.problem = Tally(), False, None
            self._file.unlink(missing_ok=True)

    def save(self) -> None:
        with self._saving:
            with self._lock:
                text = self._tally.model_dump_json() if self._unsaved else None
                self._unsaved, self._saved_at = False, time.monotonic()
            if text:
                self._file.parent.mkdir(exist_ok=True, mode=0o700)
                write_whole(self._file, text)

    def _drop_erased(self) -> None:
        """Under the lock, before any query is read or added."""
        facts, is_whole = self._erasures.take()
        erasing = {fact.subject for fact in facts}
        if not is_whole:
            erasing |= {*self._tally.subjects, *(each.caller.subject for each in self._queue)}
        if erasing and self._under_way():
            self._erased_at |= dict.fromkeys(erasing, time.monotonic())
            self._queue = deque(each for each in self._queue if each.caller.subject not in erasing)
            self._queries = {id: asked for id, asked in self._queries.items() if asked[0] not in erasing}
            for examples in (self._tally.worst, self._tally.gains):
                examples[:] = [each for each in examples if each.subject not in erasing]
            self._unsaved = bool(self._tally.label)

    def _tally_of(self, move: Move) -> Tally:
        """For a change, under the lock."""
        if self._tally.label != move.label:
            self._tally = Tally(label=move.label)
        self._unsaved = True
        return self._tally

    def _step(self) -> float:
        if time.monotonic() - self._saved_at >= _SAVE_SECONDS:
            self.save()
        with self._lock:
            self._drop_erased()
            due = self._queue[0] if self._queue else None
        if due is None:
            return _SAVE_SECONDS
        started = time.monotonic()
        try:
            if (move := self._under_way()) and move.stage() != "shadow-write":
                with suppress(DaichoError):  # it is counted, and shown as the problem
                    self.compare(move, *due)
        finally:
            with self._lock:  # only now, so that an empty queue means a complete tally
                if self._queue and self._queue[0] is due:
                    self._queue.popleft()
        # Resting as long as it worked leaves the requests at least half of this thread's core.
        self.worker.stopping.wait(min(time.monotonic() - started, 1))
        return 0
