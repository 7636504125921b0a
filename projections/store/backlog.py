"""A shard's open jobs. New ones are in memory, and most are finished before they would reach the file."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from daicho.projections.fold.fact import Fact
from daicho.projections.store.files.shard_file import ShardFile
from daicho.projections.store.jobs import OUTLASTS_ERASURE, Job, Task, jobs_closed, jobs_opened
from daicho.schemas.events import ErasureRequested

_BY_NAME = "task = c0 AND name = c1"
_BY_ITEM = f"subject = c0 AND item_id = c1 AND task NOT IN {OUTLASTS_ERASURE}"
_BY_SUBJECT = f"subject = c0 AND task NOT IN {OUTLASTS_ERASURE}"

_Queue = tuple[Task, str]


@dataclass
class JobChanges:
    """What a commit has to write. `closed` is as `ShardFile.write` takes it."""

    opened: list[Job] = field(default_factory=list)
    closed: defaultdict[str, list[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(list))


class Backlog:
    """Safe to share among threads. A commit calls `take_changes`, writes them, and then calls `recount`."""

    def __init__(self, file: ShardFile) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._new: dict[_Queue, dict[str, Job]] = {}
        self._stored: Counter[_Queue] = Counter()
        self._changes = JobChanges()
        self._miscounted: set[str] = set()
        """The subjects for which an event has closed jobs that may or may not be in the file."""
        self._being_counted: set[str] = set()
        self._finished: Counter[_Queue] = Counter()
        """How many jobs in the file have been finished since the last commit."""

    @property
    def has_changes(self) -> bool:
        return bool(self._new or self._changes.closed)

    @property
    def tasks(self) -> list[Task]:
        with self._lock:
            return sorted({task for task, _ in (*self._stored, *self._new)})

    def is_exact(self, task: Task) -> bool:
        """Whether `counts` can be believed before the next commit."""
        with self._lock:
            return not any(self._stored[task, subject] for subject in self._miscounted | self._being_counted)

    def counts(self, task: Task) -> dict[str, int]:
        with self._lock:
            return {
                subject: self._count((task, subject))
                for its, subject in (*self._stored, *self._new)
                if its == task and self._count((task, subject))
            }

    def count(self, task: Task, subject: str) -> int:
        with self._lock:
            return self._count((task, subject))

    def note(self, fact: Fact) -> None:
        """Open and close the jobs that an applied fact calls for."""
        subject = fact.subject
        with self._lock:
            for job in jobs_opened(fact):
                self._new.setdefault((job.task, subject), {})[job.name] = job
            for task, name in jobs_closed(fact):
                self._drop_new((task, subject), [name])
                if self._stored[task, subject]:
                    self._close_stored(subject, _BY_NAME, [(task, name)])
            for event in fact.events:
                if isinstance(event, ErasureRequested):
                    self._close_erased(subject, None if event.scope == "identity" else frozenset(event.item_ids))

    def finish(self, jobs: Iterable[Job]) -> None:
        """Close jobs that no event closes."""
        with self._lock:
            for job in jobs:
                queue = job.task, job.subject
                if not self._drop_new(queue, [job.name]) and self._stored[queue]:
                    self._changes.closed[_BY_NAME].append((job.task, job.name))
                    self._finished[queue] += 1

    def new_jobs(self, task: Task, subject: str, limit: int, *, newest_first: bool) -> list[Job]:
        with self._lock:
            jobs = self._new.get((task, subject), {}).values()
            return list(islice(reversed(jobs) if newest_first else jobs, limit))

    def has_stored(self, task: Task, subject: str) -> bool:
        return bool(self._stored[task, subject])

    def stored_jobs(self, task: Task, subject: str, limit: int, *, newest_first: bool) -> list[Job]:
        """As of the last commit."""
        order = "DESC" if newest_first else "ASC"
        sql = f"FROM jobs WHERE task = ? AND subject = ? ORDER BY log_offset {order}, rowid LIMIT {limit:d}"
        return list(map(Job._make, self._file.query(sql, [task, subject])))

    def take_changes(self) -> JobChanges:
        """The new jobs count as stored from here on."""
        with self._lock:
            changes, self._changes = self._changes, JobChanges()
            changes.opened = [job for jobs in self._new.values() for job in jobs.values()]
            self._stored += Counter({queue: len(jobs) for queue, jobs in self._new.items()})
            self._stored -= self._finished
            self._being_counted |= self._miscounted
            self._new, self._miscounted, self._finished = {}, set(), Counter()
            return changes

    def recount(self) -> None:
        found = self._file.query("SELECT task, subject, count(*) FROM jobs GROUP BY ALL")
        with self._lock:
            self._stored = Counter({(task, subject): count for task, subject, count in found})
            self._being_counted = set()

    def _count(self, queue: _Queue) -> int:
        return max(0, self._stored[queue] - self._finished[queue]) + len(self._new.get(queue, ()))

    def _drop_new(self, queue: _Queue, names: Iterable[str]) -> bool:
        jobs = self._new.get(queue, {})
        dropped = [name for name in names if jobs.pop(name, None)]
        if not jobs:
            self._new.pop(queue, None)
        return bool(dropped)

    def _close_stored(self, subject: str, condition: str, rows: Sequence[tuple[str, ...]]) -> None:
        self._changes.closed[condition] += rows
        self._miscounted.add(subject)

    def _close_erased(self, subject: str, ids: frozenset[str] | None) -> None:
        for queue in [queue for queue in self._new if queue[1] == subject and queue[0] not in OUTLASTS_ERASURE]:
            self._drop_new(queue, [job.name for job in self._new[queue].values() if ids is None or job.item_id in ids])
        if ids is None:
            self._close_stored(subject, _BY_SUBJECT, [(subject,)])
        elif ids:
            self._close_stored(subject, _BY_ITEM, [(subject, id) for id in ids])
