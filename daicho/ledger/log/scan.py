"""Reads a fixed stretch of the log, for work that must see every record once and then stop."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from daicho.errors import Unavailable
from daicho.ledger.log import Entry, Log

Progress = Callable[[int, int], None]
"""Told how many records are done, and of how many."""

_BATCH = 2000
_POLL = 0.5
_PATIENCE = 30.0


def quiet(done: int, total: int) -> None:
    """Progress that nobody watches."""


def ends(log: Log) -> list[int]:
    """Where each partition ends now."""
    return [log.end(partition) for partition in range(log.partitions)]


def scan(log: Log, partition: int, start: int, end: int) -> Iterator[list[Entry]]:
    """One partition's entries from offset `start` up to `end`, in batches."""
    if start >= end:
        return
    with closing(log.reader({partition: start}, [partition])) as reader:
        deadline = time.monotonic() + _PATIENCE
        while start < end:
            if read := reader.read(_BATCH, _POLL):
                start = read[-1].position.offset + 1
                if wanted := [entry for entry in read if entry.position.offset < end]:
                    yield wanted
                deadline = time.monotonic() + _PATIENCE
            elif time.monotonic() > deadline:
                raise Unavailable(f"the log gave no record at {partition}-{start} within {_PATIENCE:.0f} s")


class Counted:
    """Adds up the work of several scans for one `Progress`."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.done = 0
        self._progress = progress
        self._total = total

    def add(self, records: int) -> None:
        self.done += records
        self._progress(min(self.done, self._total), self._total)
