"""What the four stages need of a migration, whichever kind it is."""

import time
from datetime import datetime
from typing import NamedTuple, Protocol

from daicho.auth.callers import Caller
from daicho.projections.queries.recall.single import recall_from
from daicho.projections.store.generation import Generation
from daicho.schemas.wire.migration import Kind, Stage
from daicho.schemas.wire.recall import RecallRequest


class Answer(NamedTuple):
    """One side's hits, best first."""

    ids: list[str]
    seconds: float


def ask(generation: Generation, caller: Caller, request: RecallRequest, now: datetime) -> Answer:
    """A recall that is not recorded, and is not timed while it waits for vectors or loads its identity."""
    generation.await_vectors(caller.subject)
    with generation.working_set(caller.subject).held() as working_set:
        len(working_set.index)
    started = time.perf_counter()
    recalled = recall_from(generation, caller, request, now)
    return Answer([hit.id for hit in recalled.hits], time.perf_counter() - started)


class Move(Protocol):
    """`old` is the side that is being left, both before the cut-over and after it."""

    @property
    def kind(self) -> Kind: ...

    @property
    def label(self) -> str:
        """Tells this migration from others, so that it never inherits their diff."""

    def stage(self) -> Stage | None:
        """None unless it is under way. This never waits."""

    def compare(self, caller: Caller, request: RecallRequest) -> tuple[Answer, Answer] | None:
        """The old side's answer and the new side's; None if the old side takes no such recall."""

    def holders(self) -> set[str]:
        """The subjects that have something to lose."""

    def catch_up(self) -> None:
        """Return once both sides have all the writes so far, or raise with what is in the way."""

    def turn(self) -> None:
        """Let the other side answer."""

    def end(self) -> None:
        """Let go of the side that does not answer."""
