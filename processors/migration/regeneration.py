"""A migration between generations. Its state is the roster's, so it goes on wherever a node starts."""

import time
from dataclasses import dataclass
from typing import Any

from daicho.auth.callers import Caller
from daicho.errors import Conflict, DaichoError, Invalid, Unavailable
from daicho.models.embedders.scales import scale_of
from daicho.models.slots import Models, Slot
from daicho.processors.migration.move import Answer, ask
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.projection import Projection
from daicho.processors.worker import Worker
from daicho.projections.store.generation import Generation
from daicho.projections.store.manifest import Shape, shape_of
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire import migration as wire
from daicho.schemas.wire.recall import RecallRequest
from daicho.settings.all import Settings

_BUILDING = 0.2
_IDLE = 1.0
_PATIENCE = 30.0
_HOLDERS = "SELECT DISTINCT subject FROM current_items WHERE kind IN ('memory', 'message', 'document')"


@dataclass
class _Build:
    """A standby is built once it has the vectors of all that the ledger held when it caught up."""

    standby: Projection
    through: dict[int, int]
    done: bool = False
    has_been_done: bool = False
    """Also before a swap or a repair, after which `done` waits again for the newest vectors."""


class Regeneration:
    kind: wire.Kind = "generation"

    def __init__(self, generations: Generations, read_models: ReadModels, models: Models, settings: Settings) -> None:
        self.worker = Worker("candidate", self._step)
        self._generations = generations
        self._read_models = read_models
        self._models = models
        self._settings = settings
        self._build: _Build | None = None

    @property
    def label(self) -> str:
        sides = self._generations.both
        return " ".join(sorted(shape_of(side.generation.manifest).model_dump_json() for side in sides))

    @property
    def _standby(self) -> Projection | None:
        """A replacement, which the node builds unasked, is no migration."""
        return None if self._generations.standby_role == "replacement" else self._generations.standby

    def stage(self) -> wire.Stage | None:
        standby, build = self._standby, self._build
        if standby is None:
            return None
        if self._generations.standby_role == "previous":
            return "cut-over"
        return "parallel-read" if build and build.done else "shadow-write"

    def begin(self, request: wire.CandidateRequest) -> None:
        """The models are loaded first, so that a wrong name is an error here and not a candidate that never builds."""
        with self._read_models.live() as generation:
            live = shape_of(generation.manifest)
        shape = _reshaped(live, request)
        if shape == live:
            raise Invalid("the candidate would be the same as the live generation: name a setting that differs")
        try:
            slots: list[Slot[Any]] = [self._models.reranker(shape.reranker)] if shape.reranker else []
            if shape.embedder not in (live.embedder, "none"):
                if self._settings.embedder == "none":
                    raise Invalid("vectors are off on this node: start it without DAICHO_EMBEDDER=none")
                slots.append(self._models.embedder(self._settings.model_copy(update=dict(shape))))
            for slot in slots:
                slot.load()
            self._build = None
            self._generations.add_standby(shape, "candidate")
        except DaichoError as failure:
            raise Invalid(f"the candidate can't be built: {failure}") from None
        self.worker.wake()

    def compare(self, caller: Caller, request: RecallRequest) -> tuple[Answer, Answer] | None:
        partition = self._read_models.partition_of(caller.subject)
        with self._read_models.both() as (live, standby):
            if standby is None or not self._is_built(standby):
                return None
            old, new = (live, standby) if self._generations.standby_role == "candidate" else (standby, live)
            ends = {partition: self._read_models.end(partition)}
            for side in (old, new):
                side.wait_for(ends, self._settings.ledger_timeout)
            now = self._read_models.clock()
            answers = ask(old, caller, request, now), ask(new, caller, request, now)
            if problem := new.models.problem:  # its keywords alone would pass for what the model finds
                raise Unavailable(f"the new side's embedder fails: {problem}")
            return answers

    def holders(self) -> set[str]:
        with self._read_models.live() as generation:
            return {subject for (subject,) in generation.query(_HOLDERS)}

    def catch_up(self) -> None:
        if self.stage() == "shadow-write" and not (self._build and self._build.has_been_done):
            raise Conflict("the candidate is still being built")
        with self._read_models.both() as (_, standby):
            if standby and (problem := standby.models.problem_now()):
                raise Unavailable(f"the other generation's embedder fails: {problem}")
        deadline, through = time.monotonic() + _PATIENCE, self._read_models.ends()
        while time.monotonic() < deadline:
            with self._read_models.both() as (_, standby):
                if standby is None or standby.has_vectors_before(through):
                    return
            time.sleep(_BUILDING)
        raise Unavailable("the other generation lacks some vectors, or its embedder has not loaded")

    def turn(self) -> None:
        self._generations.swap()
        self.worker.wake()

    def end(self) -> None:
        self._generations.drop_standby()
        self._build = None

    def generations(self) -> list[wire.Generation]:
        ends = self._read_models.ends()
        with self._read_models.both() as (live, standby):
            sides: dict[wire.Role, Generation | None] = {"live": live}
            if (role := self._generations.standby_role) != "replacement":
                sides[role] = standby
            return [
                wire.Generation(
                    **dict(shape_of(side.manifest))
                    | {"min_similarity": scale_of(side.manifest.embedder, side.manifest.min_similarity).floor},
                    name=side.name,
                    role=role,
                    created_at=side.manifest.created_at,
                    lag=side.lag(ends),
                    pending_vectors=sum(side.backlog("embed").values()) if side.models.embedder_slot else 0,
                )
                for role, side in sides.items()
                if side
            ]

    def problems(self) -> dict[str, str]:
        standby, role = self._standby, self._generations.standby_role
        found = {f"{role} {name}": problem for name, problem in (standby.problems() if standby else {}).items()}
        return {name: problem for name, problem in (found | {"candidate": self.worker.problem}).items() if problem}

    def _step(self) -> float:
        standby = self._standby
        if standby is None:
            return _IDLE
        if self._build is None or self._build.standby is not standby:
            self._generations.feed_standby()
            for side in self._generations.both:
                side.generation.models.want()
            was_built = bool(self._build and self._build.done)  # a repair or a swap, which keeps the vectors
            has_been_done = bool(self._build and self._build.has_been_done)
            self._build = _Build(standby, standby.generation.offsets(), was_built, has_been_done)
        build = self._build
        with self._read_models.both() as (_, generation):
            if generation is standby.generation:
                build.done = generation.has_vectors_before(build.through)
                build.has_been_done |= build.done
        return _IDLE if build.done else _BUILDING

    def _is_built(self, standby: Generation) -> bool:
        build = self._build
        if build is None or build.standby.generation is not standby:
            self.worker.wake()
            return False
        return build.done


def _reshaped(live: Shape, request: wire.CandidateRequest) -> Shape:
    changes = request.model_dump(exclude={"identity"}, exclude_none=True)
    if changes.get("embedder", live.embedder) != live.embedder:
        changes = {"embedder_languages": None, "min_similarity": None} | changes  # each model has its own
    if changes.get("reranker") == "none":
        changes["reranker"] = None
    return live.model_copy(update=changes)
