"""A migration from another system. Only the node's settings say where that is, so no request can aim the node."""

import threading
import time
from contextlib import ExitStack, closing
from functools import cache, partial

from daicho.auth.callers import Caller
from daicho.errors import Conflict, DaichoError, Invalid, Misconfigured
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.models.embedders.embedder import Embedder
from daicho.models.slots import Models
from daicho.processors.migration.claim import Claim, Claims, Plan
from daicho.processors.migration.dual_write import CHANGES, DualWrite
from daicho.processors.migration.inbound import Writes
from daicho.processors.migration.links import Links
from daicho.processors.migration.move import Answer, ask
from daicho.processors.migration.old_answers import ask_old, in_old_order
from daicho.processors.migration.pairing import ACTOR, Pairing
from daicho.processors.migration.sources.source import Source
from daicho.processors.worker import Worker
from daicho.projections.store.feed import Feed
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire import migration as wire
from daicho.schemas.wire.recall import Recalled, RecallRequest
from daicho.settings.all import Settings

_IDLE = 60.0
_REST_AFTER_FAILURE = 5.0
_REFUSALS = 1000


class Takeover:
    """Every node knows the plan. The one that the claim names runs the dual write."""

    def __init__(
        self,
        claims: Claims,
        writes: Writes,
        read_models: ReadModels,
        keys: KeyStore,
        vault: Vault,
        feed: Feed,
        models: Models,
        settings: Settings,
    ) -> None:
        self._woken = threading.Event()
        self.worker = Worker("dual-write", self._step, self._woken)
        self._claims = claims
        self._read_models = read_models
        self._vault = vault
        self._writes = writes
        self._settings = settings
        self._keys = keys
        self._feed = feed
        self._models = models
        self._dual: DualWrite | None = None
        self._opening = threading.Lock()
        self._silent: tuple[float, str] | None = None
        """When the old side last failed to answer a recall, and why."""

    @property
    def kind(self) -> wire.Kind:
        return "mcp" if (plan := self._plan) and plan.mapping["kind"] == "mcp" else "pgvector"

    @property
    def label(self) -> str:
        return plan.started_at.isoformat() if (plan := self._plan) else ""

    @property
    def runs_here(self) -> bool:
        return bool((claim := self._claims.known) and claim.plan and claim.node == self._claims.node_id)

    def stage(self) -> wire.Stage | None:
        return claim.stage if (claim := self._claims.known) and claim.plan else None

    def begin(self, claim: Claim, request: wire.SourceRequest) -> None:
        mapping = request.model_dump(exclude={"identity"}, exclude_unset=True)
        if request.kind == "pgvector":
            with self._read_models.live() as generation:
                mapping["embedder"] = request.embedder or generation.manifest.embedder
            if mapping["embedder"] == "none":
                raise Invalid("embedder: name the model that made the table's vectors, since this node has none")
        self._let_go()
        with ExitStack() as undo:
            try:
                source = undo.enter_context(closing(self._source(wire.SourceRequest.model_validate(mapping))))
                source.check()
            except Misconfigured as fault:
                raise Invalid(str(fault)) from None
            plan = Plan(mapping=mapping, source=source.name, started_at=self._read_models.clock())
            with self._opening:
                self._claims.update(claim.id, plan=plan)
                self._dual = self._pair(source, claim.id, plan)
            undo.pop_all()
        self.worker.wake()

    def take_over(self) -> bool:
        """Become the node that runs the dual write, and say whether another was. That one stops at its next change."""
        if not (claim := self._claims.read()) or not claim.plan or self.runs_here:
            return False
        try:
            self._planned_source(claim.plan).close()
        except Misconfigured as fault:
            raise Conflict(f"this node can't take the migration over: {fault}") from None
        self._let_go()
        self._claims.update(claim.id, node=self._claims.node_id)
        self.worker.wake()
        return True

    def answer(self, caller: Caller, request: RecallRequest, own: Recalled) -> Recalled:
        """Until the cut-over, the old side chooses among its memories. While it is down, Daicho's answer stands."""
        dual, silent = self._dual, self._silent
        if (
            dual is None
            or not self.runs_here
            or self.stage() == "cut-over"
            or (silent and time.monotonic() < silent[0] + _REST_AFTER_FAILURE)
        ):
            return own
        try:
            old, self._silent = ask_old(dual, self._read_models, caller, request), None
            return own if old is None else in_old_order(dual, self._read_models, caller, request, own, old.ids)
        except DaichoError as failure:
            self._silent = (time.monotonic(), f"Daicho answers in place of the old system: {failure}")
            return own

    def compare(self, caller: Caller, request: RecallRequest) -> tuple[Answer, Answer] | None:
        if (old := ask_old(self._opened(), self._read_models, caller, request)) is None:
            return None
        with self._read_models.current(caller.subject) as generation:
            of_memories = request.model_copy(update={"kind": "memory"})
            return old, ask(generation, caller, of_memories, self._read_models.clock())

    def holders(self) -> set[str]:
        return self._keys.links.subjects()

    def sync(self, *, force: bool = False) -> None:
        self._opened().sync(force=force)
        self.worker.wake()

    def catch_up(self) -> None:
        if self.stage() == "shadow-write":
            raise Conflict("the backfill has not finished")
        self.flush()

    def flush(self) -> None:
        """Raise unless the old side has all that it should. A backfill that is under way is not waited for."""
        dual = self._opened()
        if backfilling := self.stage() == "shadow-write":
            dual.push_now()
        else:
            self.sync()
        if refusal := dual.refusal:
            raise Conflict(f"the old system lacks some writes: {refusal}")
        if backfilling and dual.awaits_pass:
            raise Conflict("the old system lacks some writes, which it gets once the backfill has finished")

    def turn(self) -> None:
        if (known := self._claims.known) and known.plan:
            turned = {"cut_over": not known.plan.cut_over}
            self._claims.change(
                lambda claim: (
                    claim.model_copy(update={"plan": claim.plan.model_copy(update=turned)})
                    if claim and claim.plan and claim.id == known.id
                    else claim
                )
            )
            self._silent = None

    def end(self) -> None:
        if (claim := self._claims.known) and claim.plan:
            self._claims.update(claim.id, node=self._claims.node_id, plan=None)
            self._let_go()
            self._claims.release(claim.id)

    def close(self) -> None:
        self._let_go()

    def source(self) -> wire.Source | None:
        claim, dual = self._claims.known, self._dual if self.runs_here else None
        if claim is None or (plan := claim.plan) is None:
            return None
        verdicts, reasons = self._keys.links.counts()
        return wire.Source(
            **plan.model_dump(include={"backfilled", "unowned", "failed_writes"}),
            name=plan.source,
            rows_read=dual.rows_read if dual else plan.rows,
            rows_total=dual.rows_total if dual else plan.rows,
            verdicts=verdicts,
            reasons=reasons,
            behind=dual.behind if dual else len(self.holders()) if self.runs_here else 0,
        )

    def refusals(self) -> list[wire.Refusal]:
        refused = self._keys.links.standing("rejected", "needs_consent", "invalid", limit=_REFUSALS)
        names = {subject: name for name, subject in self._keys.subjects().items()} if refused else {}
        return [
            wire.Refusal(
                identity=names[one.subject], row=one.key, verdict=one.verdict, reasons=one.reasons.splitlines()
            )
            for one in refused
            if one.subject in names
        ]

    def problems(self) -> dict[str, str]:
        dual, silent = self._dual, self._silent
        found = {"dual-write": self.worker.problem or (dual and dual.refusal), "old-system": silent and silent[1]}
        return {name: problem for name, problem in found.items() if problem and self.runs_here}

    @property
    def _plan(self) -> Plan | None:
        return claim.plan if (claim := self._claims.known) else None

    def _step(self) -> float:
        try:
            if self.runs_here:
                return self._opened().step()
        except DaichoError:
            if self.runs_here:  # and did not end or move meanwhile
                raise
        self._let_go(unless_running=True)
        return _IDLE

    def _opened(self) -> DualWrite:
        with self._opening:
            if (claim := self._claims.known) is None or claim.plan is None:
                raise Conflict("no migration from another system is under way")
            if claim.node != self._claims.node_id:
                raise Conflict(
                    f"node {claim.node} runs the dual write: send this to that node, "
                    "or move it here with `daicho migrate sync --take-over`"
                )
            if self._dual is None:
                self._dual = self._pair(self._planned_source(claim.plan), claim.id, claim.plan)
            return self._dual

    def _let_go(self, *, unless_running: bool = False) -> None:
        with self._opening:
            if unless_running and self.runs_here:
                return
            dual, self._dual, self._silent = self._dual, None, None
        if dual:
            dual.stop()

    def _pair(self, source: Source, id: str, plan: Plan) -> DualWrite:
        pairing = Pairing(self._vault.command_id, source, Links(self._keys, self._claims, id, plan))
        changes = self._feed.subscribe(*CHANGES, signal=self._woken)
        return DualWrite(
            pairing,
            self._writes,
            self._read_models,
            self._settings,
            self._keys,
            changes,
            self._claims.node_id,
            self.worker.stopping,
        )

    def _planned_source(self, plan: Plan) -> Source:
        source = self._source(plan.request)
        if source.name != plan.source:
            source.close()
            raise Misconfigured("DAICHO_MIGRATE_SOURCE names another system than the migration began with")
        return source

    def _source(self, mapping: wire.SourceRequest) -> Source:
        address, token = self._settings.migrate_source, self._settings.migrate_token
        if address is None:
            raise Misconfigured(
                "the node must be started with DAICHO_MIGRATE_SOURCE, which says where the old system is"
            )
        if mapping.kind == "pgvector":
            from daicho.processors.migration.sources.pgvector import PgvectorSource

            return PgvectorSource(address.get_secret_value(), mapping, cache(partial(self._embedder, mapping.embedder)))
        from daicho.processors.migration.sources.mcp_graph import McpSource
        from daicho.processors.migration.sources.mcp_session import McpSession

        session = McpSession(address.get_secret_value(), token.get_secret_value() if token else None)
        return McpSource(session, mapping.into or "", mapping.domain, partial(self._vault.command_id, ACTOR))

    def _embedder(self, name: str | None) -> Embedder:
        return self._models.embedder(self._settings.model_copy(update={"embedder": name})).load()
