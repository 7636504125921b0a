"""The long requests that a node is working on, so that another request can ask how far they have got."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

from daicho.auth.callers import Caller
from daicho.errors import Unavailable
from daicho.ledger.log.scan import Progress
from daicho.schemas.wire.operations import Operation, RunningOperations


@dataclass(eq=False)
class Job:
    """It is listed from its first report to the end of its `with` block."""

    name: str
    subject: str
    listed: dict["Job", Operation]
    stopping: threading.Event

    def report(self, done: int, total: int) -> None:
        if self.stopping.is_set():
            raise Unavailable("the node is stopping")
        self.listed[self] = Operation(name=self.name, done=done, total=total)

    def during(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        with self:
            yield from chunks

    def __enter__(self) -> Progress:
        return self.report

    def __exit__(self, *failure: object) -> None:
        self.listed.pop(self, None)


class LongRequests:
    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._listed: dict[Job, Operation] = {}

    def tracked(self, caller: Caller, name: str) -> Job:
        return Job(name, caller.subject, self._listed, self._stopping)

    def list(self, caller: Caller) -> RunningOperations:
        listed = self._listed.copy().items()
        return RunningOperations(
            operations=[each for job, each in listed if caller.has("operator") or job.subject == caller.subject]
        )
