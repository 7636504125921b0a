"""Group commit with no thread of its own: whichever caller finds the line idle serves everyone in it."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from daicho.errors import Unavailable

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@dataclass(eq=False, slots=True)
class Ticket(Generic[_Job, _Result]):
    """A job in the line. It is finished once it has a result or an error."""

    job: _Job
    result: _Result | None = None
    error: BaseException | None = None

    @property
    def finished(self) -> bool:
        return self.result is not None or self.error is not None


class Line(Generic[_Job, _Result]):
    """`serve` gets the front of the line and finishes the tickets that it can. The others keep their places."""

    def __init__(self, serve: Callable[[Sequence[Ticket[_Job, _Result]]], None], batch: int, timeout: float) -> None:
        self._serve = serve
        self._batch = batch
        self._timeout = timeout
        self._waiting: deque[Ticket[_Job, _Result]] = deque()
        self._serving = False
        self._changed = threading.Condition()

    def run(self, jobs: Sequence[_Job]) -> list[_Result]:
        """Each job's result. The first error is raised, and the jobs not yet started are withdrawn."""
        tickets: list[Ticket[_Job, _Result]] = [Ticket(job) for job in jobs]
        with self._changed:
            self._waiting += tickets
        try:
            return [self._await(ticket) for ticket in tickets]
        except BaseException as error:
            for ticket in tickets:
                if not ticket.finished:
                    ticket.error = error
            raise

    def _await(self, ticket: Ticket[_Job, _Result]) -> _Result:
        while ticket.result is None:
            if ticket.error:
                raise ticket.error
            with self._changed:
                if not self._changed.wait_for(lambda: ticket.finished or not self._serving, self._timeout):
                    raise Unavailable(f"the write had no turn within {self._timeout:g} s; it is safe to retry")
                if ticket.finished:
                    continue
                self._serving = True
                front = [self._waiting.popleft() for _ in range(min(self._batch, len(self._waiting)))]
            self._take_turn([each for each in front if not each.finished])
        return ticket.result

    def _take_turn(self, front: list[Ticket[_Job, _Result]]) -> None:
        try:
            if front:
                self._serve(front)
        except Exception as error:
            for ticket in front:
                if not ticket.finished:
                    ticket.error = error
        finally:
            with self._changed:
                self._waiting.extendleft(ticket for ticket in reversed(front) if not ticket.finished)
                self._serving = False
                self._changed.notify_all()
