"""The operator's commands on a migration: shadow write, parallel read, cut-over and retire, and the ways back."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from daicho.auth.callers import Caller
from daicho.errors import Conflict, DaichoError, Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.models.slots import Models
from daicho.processors.migration.claim import Claim, Claims
from daicho.processors.migration.inbound import Writes
from daicho.processors.migration.links import adopt_file
from daicho.processors.migration.mirror import Mirror
from daicho.processors.migration.move import Move
from daicho.processors.migration.pairing import ACTOR
from daicho.processors.migration.regeneration import Regeneration
from daicho.processors.migration.report import Reporter
from daicho.processors.migration.takeover import Takeover
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.producers.commands.keys import record_action
from daicho.projections.store.feed import Feed
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.ids import new_id
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire import migration as wire
from daicho.schemas.words import ALL_DOMAINS
from daicho.settings.all import Settings

_FOLLOW_SECONDS = 2.0


class Migrations:
    """A ledger has one migration at a time, run by one node. `folder` keeps that node's diff."""

    def __init__(
        self,
        node_id: str,
        folder: Path,
        generations: Generations,
        read_models: ReadModels,
        writes: Writes,
        keys: KeyStore,
        vault: Vault,
        feed: Feed,
        models: Models,
        settings: Settings,
    ) -> None:
        self._node_id = node_id
        self._writer = writes.writer
        self._read_models = read_models
        self._max_loss = settings.migrate_max_loss
        self._regeneration = Regeneration(generations, read_models, models, settings)
        self._claims = Claims(keys, node_id, self._members)
        adopt_file(folder / "source.sqlite", keys, self._claims)
        self._is_in_a_set = bool(settings.replica_set)
        self._can_take_over = settings.migrate_source is not None and not self._is_in_a_set
        self.takeover = Takeover(self._claims, writes, read_models, keys, vault, feed, models, settings)
        self.mirror = Mirror(folder / "diff.json", feed, self._running_here)
        follower = Worker.every(_FOLLOW_SECONDS, "migration", self._follow)
        self.workers = [self._regeneration.worker, self.takeover.worker, self.mirror.worker, follower]
        self._reporter = Reporter(self.mirror, read_models, keys, writes.gate)
        self._acting = threading.Lock()

    def status(self, caller: Caller) -> wire.Migration:
        caller.require("operator", ALL_DOMAINS)
        with suppress(Unavailable):
            self._claims.read()
        move, claim = self._under_way(), self._claims.known
        elsewhere = claim if claim and claim.node != self._node_id else None
        problems = self._regeneration.problems() | self.takeover.problems()
        if problem := self.mirror.worker.problem or self.mirror.problem:
            problems["mirror"] = problem
        return wire.Migration(
            kind=move.kind if move else elsewhere.kind if elsewhere else None,
            stage=move.stage() if move else elsewhere.stage if elsewhere else None,
            node=claim.node if claim and claim.stage else None,
            generations=self._regeneration.generations(),
            source=self.takeover.source(),
            diff=self.mirror.summary(move) if move else None,
            max_loss=self._max_loss,
            problems=problems,
        )

    def diff(self, caller: Caller) -> wire.Diff:
        caller.require("operator", ALL_DOMAINS)
        return self._reporter.diff(caller, self._move(), self.takeover.refusals())

    def overview(self, caller: Caller) -> tuple[wire.Stage, wire.Summary, wire.Source | None] | None:
        """For metrics, which must be served while the ledger is down."""
        caller.require("operator")
        if (move := self._under_way()) and (stage := move.stage()):
            with suppress(Unavailable):
                return stage, self.mirror.summary(move), self.takeover.source()
        return None

    def begin_generation(self, caller: Caller, request: wire.CandidateRequest) -> wire.Migration:
        return self._begin(caller, lambda _: self._regeneration.begin(request))

    def begin_source(self, caller: Caller, request: wire.SourceRequest) -> wire.Migration:
        caller.require("operator", ALL_DOMAINS)
        self._refuse_in_a_set()
        return self._begin(caller, lambda claim: self.takeover.begin(claim, request))

    def probe(self, caller: Caller) -> wire.Probed:
        """Compare, for a few seconds, identities that no recall has."""
        caller.require("operator", ALL_DOMAINS)
        if (move := self._move()).stage() == "shadow-write":
            raise Conflict("there is nothing to compare until the shadow write has caught up")
        probed = self._reporter.probe(move)
        self.mirror.save()
        return probed

    def sync(self, caller: Caller, request: wire.SyncRequest) -> wire.Migration:
        with self._alone(caller):
            if request.take_over:
                self._refuse_in_a_set()
                self._take_over(caller.actor)
            self.takeover.sync(force=request.force)
            if request.force:
                self._record(caller, "synced", self.takeover, forced="true")
        return self.status(caller)

    def cut_over(self, caller: Caller, request: wire.CutOverRequest) -> wire.Migration:
        with self._alone(caller):
            if (move := self._move()).stage() != "cut-over":
                diff = self.mirror.summary(move)
                loss = diff.probes.loss if diff.loss is None else diff.loss
                if not request.force:
                    _catch_up(move)
                    limit = self._max_loss if request.max_loss is None else request.max_loss
                    _check_diff(diff, loss, limit, bool(move.holders()))
                move.turn()
                self._record(caller, "cut_over", move, forced=str(request.force).lower(), loss=str(loss).lower())
        return self.status(caller)

    def roll_back(self, caller: Caller, request: wire.Force) -> wire.Migration:
        with self._alone(caller):
            if (move := self._move()).stage() == "cut-over":
                if not request.force:
                    _catch_up(move)
                move.turn()
                self._record(caller, "rolled_back", move, forced=str(request.force).lower())
        return self.status(caller)

    def retire(self, caller: Caller, request: wire.Force) -> wire.Migration:
        """Let go of the old side. There is no way back from this."""
        with self._alone(caller):
            if (move := self._move()).stage() != "cut-over":
                raise Conflict("the old side still answers: cut over first, or abort")
            self._end(caller, move, "retired", request.force)
        return self.status(caller)

    def abort(self, caller: Caller, request: wire.Force) -> wire.Migration:
        with self._alone(caller):
            if (move := self._move()).stage() == "cut-over":
                raise Conflict("the new side answers: roll back first, or retire")
            self._end(caller, move, "aborted", request.force)
        return self.status(caller)

    def close(self) -> None:
        self.takeover.close()
        with suppress(OSError):
            self.mirror.save()

    def _begin(self, caller: Caller, begin: Callable[[Claim], None]) -> wire.Migration:
        with self._alone(caller):
            if self._running_here():
                raise Conflict("a migration is already under way: retire or abort it first")
            claim = self._claims.reserve()
            self.mirror.clear()
            begin(claim)
            self._record(caller, "begun", self._move())
        return self.status(caller)

    def _refuse_in_a_set(self) -> None:
        if self._is_in_a_set:
            raise Conflict("a dual write needs every partition: run it on a node that has no DAICHO_REPLICA_SET")

    def _end(self, caller: Caller, move: Move, action: str, force: bool) -> None:
        """Forgets and erasures that another system has yet to get would otherwise never reach it."""
        if move is self.takeover and not force:
            with _unless_forced():
                self.takeover.flush()
        self._record(caller, action, move, forced=str(force).lower())
        move.end()
        self.mirror.clear()

    def _under_way(self) -> Move | None:
        moves: list[Move] = [self.takeover, self._regeneration]
        return next((move for move in moves if move.stage()), None)

    def _running_here(self) -> Move | None:
        move = self._under_way()
        return None if move is self.takeover and not self.takeover.runs_here else move

    def _move(self) -> Move:
        if move := self._under_way():
            return move
        if (claim := self._claims.known) and claim.generation and claim.node != self._node_id:
            raise Conflict(f"node {claim.node} runs the migration: send this to that node, or retire it if it is gone")
        raise Conflict("no migration is under way")

    @contextmanager
    def _alone(self, caller: Caller) -> Iterator[None]:
        caller.require("operator", ALL_DOMAINS)
        with self._acting:
            self._claims.read()
            try:
                yield
            finally:
                self._publish()

    def _follow(self) -> None:
        """Learn what other nodes have done, and take on a dual write whose node is gone."""
        with self._acting, suppress(Unavailable):  # other parts report an outage
            ran_here, claim = self.takeover.runs_here, self._claims.read()
            if claim and self._claims.is_abandoned(claim):
                if not claim.plan:
                    self._claims.release(claim.id)
                elif self._can_take_over:
                    self._take_over(ACTOR)
            self._publish()
            if ran_here != self.takeover.runs_here:
                self.takeover.worker.wake()

    def _publish(self) -> None:
        """Make this node's claim say what the node is doing, which may be nothing."""
        claim, stage = self._claims.known, self._regeneration.stage()
        if claim is None and stage:
            claim = self._claims.change(lambda claim: claim or Claim(id=new_id("mig"), node=self._node_id))
        if claim and claim.node == self._node_id and not claim.plan:
            if stage is None:
                self._claims.release(claim.id)
            elif stage != claim.generation:
                self._claims.update(claim.id, generation=stage)

    def _take_over(self, actor: str) -> None:
        if self.takeover.take_over():
            record_action(self._writer, actor, "migration.taken_over", node=self._node_id, kind=self.takeover.kind)

    def _members(self) -> frozenset[str]:
        return frozenset(self._read_models.summary(SYSTEM_SUBJECT).nodes)

    def _record(self, caller: Caller, action: str, move: Move, **details: str) -> None:
        record_action(self._writer, caller.actor, f"migration.{action}", node=self._node_id, kind=move.kind, **details)


@contextmanager
def _unless_forced() -> Iterator[None]:
    try:
        yield
    except DaichoError as obstacle:
        raise Conflict(f"{obstacle}; try again later, or force it") from None


def _catch_up(move: Move) -> None:
    with _unless_forced():
        move.catch_up()


def _check_diff(diff: wire.Summary, loss: float | None, limit: float, holds_anything: bool) -> None:
    """Probes decide only if the old side has answered no real recall."""
    if holds_anything and not (diff.compared or diff.probes.compared):
        raise Conflict("no recall has been compared yet: wait for some, run `daicho migrate probe`, or force it")
    if loss is not None and loss > limit:
        raise Conflict(
            f"the new side loses {loss:.1%} of the old side's hits, and the limit is {limit:.1%}: "
            "read the diff, then raise max_loss or force it"
        )
