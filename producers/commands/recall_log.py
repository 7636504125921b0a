"""Records recalls off the request's path: which items each returned and how many tokens, never its query."""

import logging
import secrets
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import takewhile

from daicho.auth.callers import Caller
from daicho.errors import DaichoError, Unavailable
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.store.holders import Holders
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import RecallServed
from daicho.schemas.ids import new_id
from daicho.schemas.wire.recall import Recalled, RecallRequest

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0
_MOST_QUEUED_IDS = 500_000
_IDS_PER_RECORD = 2000
_WEAKER_BY = 0.2  # of the best hit's score
_MARK = 12  # hex digits
_PARALLEL_APPENDS = 8  # appends that wait together share one sync


@dataclass(frozen=True, slots=True)
class _Batch:
    """It keeps its command id through retries, so a time-out can't count its recalls twice."""

    caller: Caller
    command_id: str
    recalls: Sequence[RecallServed]


class RecallLog:
    """The queue is bounded: while the ledger is down, recalls past the bound go unrecorded and count as `dropped`."""

    def __init__(self, writer: Writer, holders: Holders, most_ids: int = _MOST_QUEUED_IDS) -> None:
        self.dropped = 0
        self._writer = writer
        self._write_on_holder = holders.of_subject("recalls", self._write)
        self._flush_one = holders.of_subject("flush-one", self._flush_subject)
        self._flush_all = holders.of_all("flush-all", self._flush_partitions)
        self._room = most_ids
        self._queued: dict[tuple[str, str], tuple[Caller, list[RecallServed]]] = {}
        self._batches: dict[str, _Batch] = {}
        self._lock = threading.Lock()

    def observe(self, caller: Caller, request: RecallRequest, recalled: Recalled) -> None:
        """Queue a recall. This never waits for the ledger."""
        ids = tuple(hit.id for hit in recalled.hits)
        weak = _weak_hits([hit.score for hit in recalled.hits])
        recall = RecallServed(recall_id=recalled.recall_id, item_ids=ids, tokens=recalled.tokens, weak_hits=weak)
        with self._lock:
            if _size(recall) > self._room:
                self.dropped += 1
                return
            self._room -= _size(recall)
            self._queued.setdefault((caller.subject, caller.actor), (caller, []))[1].append(recall)

    def flush(self, subject: str | None = None) -> None:
        """Append what is queued, of one subject or of all. What fails stays queued."""
        due = self._due(subject)
        # The first goes alone, so that an outage costs one time-out and not one for each identity.
        if due:
            self._append(due[0])
        if len(due) > 1:
            with ThreadPoolExecutor(_PARALLEL_APPENDS, "daicho-recalls") as pool:
                list(pool.map(self._append, due[1:]))

    def flush_on_holders(self, subject: str | None) -> None:
        """The same, on the nodes that answer for the subject or for all."""
        if subject:
            self._flush_one(subject)
        else:
            self._flush_all()

    def flush_if_possible(self, subject: str | None) -> None:
        """Before a read that shows recalls, which is still worth serving while the ledger takes no writes."""
        with suppress(Unavailable):
            self.flush(subject)

    def close(self) -> None:
        """Append the rest, on this thread: at the interpreter's exit no other can start."""
        try:
            for batch in self._due(None):
                self._append(batch)
        except DaichoError as failure:
            logger.warning("the last recalls were not recorded: %s", failure)

    def _due(self, subject: str | None) -> list[_Batch]:
        with self._lock:
            for key in [key for key in self._queued if subject in (None, key[0])]:
                caller, recalls = self._queued.pop(key)
                for some in _chunks(recalls):
                    batch = _Batch(caller, secrets.token_hex(16), some)
                    self._batches[batch.command_id] = batch
            return [batch for batch in self._batches.values() if subject in (None, batch.caller.subject)]

    def _append(self, batch: _Batch) -> None:
        with self._lock:  # to the back of the queue, so that one which keeps failing holds up no other identity's
            if self._batches.pop(batch.command_id, None):
                self._batches[batch.command_id] = batch
        self._write_on_holder(batch.caller.subject, batch)
        with self._lock:
            if self._batches.pop(batch.command_id, None):
                self._room += sum(map(_size, batch.recalls))

    def _write(self, subject: str, batch: _Batch) -> None:
        self._writer.run(batch.caller, Command(batch.command_id, partial(_decide, batch.recalls), "free", frozenset()))

    def _flush_subject(self, subject: str) -> None:
        self.flush(subject)

    def _flush_partitions(self, partitions: Sequence[int]) -> None:
        self.flush()


def unrecorded_id(subject: str) -> str:
    """The id of a recall as an identity that did not exist yet. It ends as the subject does, so feedback knows it."""
    return new_id("rec")[:-_MARK] + subject[-_MARK:]


def is_unrecorded(recall_id: str, subject: str) -> bool:
    return recall_id[-_MARK:] == subject[-_MARK:]


def _weak_hits(scores: Sequence[float]) -> int:
    """How many of the last hits trail the best by far. Were those counted as use, stale memories would never fade."""
    floor = max(scores, default=0) - _WEAKER_BY * abs(max(scores, default=0))
    return len(list(takewhile(lambda score: score < floor, reversed(scores))))


def _size(recall: RecallServed) -> int:
    return 1 + len(recall.item_ids)


def _chunks(recalls: Sequence[RecallServed]) -> Iterator[list[RecallServed]]:
    chunk: list[RecallServed] = []
    size = 0
    for recall in recalls:
        if chunk and size + _size(recall) > _IDS_PER_RECORD:
            yield chunk
            chunk, size = [], 0
        chunk.append(recall)
        size += _size(recall)
    yield chunk


def _decide(recalls: Sequence[RecallServed], working_set: WorkingSet, now: datetime) -> Decision | None:
    """A recall from before its identity was erased has no place in the fresh start."""
    state = working_set.state
    kept = [
        recall
        for recall in recalls
        if not recall.item_ids or any(id in state.erased or state.item(id) for id in recall.item_ids)
    ]
    return Decision(kept) if kept else None
