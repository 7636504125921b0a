"""A migration from another system. Only the node's settings say where that is, so no request can aim the node."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path

from daicho.auth.callers import Caller
from daicho.errors import Conflict, DaichoError, Damaged, Invalid, Misconfigured
from daicho.ledger.keys.store import KeyStore
from daicho.models.embedders.embedder import Embedder
from daicho.processors.migration.dual_write import DualWrite
from daicho.processors.migration.inbound import Writes
from daicho.processors.migration.links import Links, Plan
from daicho.processors.migration.move import Answer, ask
from daicho.processors.migration.old_answers import ask_old, in_old_order
from daicho.processors.migration.pairing import ACTOR, Pairing
from daicho.processors.migration.sources.source import Source
from daicho.processors.projector.indexer import LoadEmbedder
from daicho.processors.worker import Worker
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Fact
from daicho.schemas.events import OperatorActed
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire import migration as wire
from daicho.schemas.wire.recall import Recalled, RecallRequest

_IDLE = 60.0
_REST_AFTER_FAILURE = 5.0
_REFUSALS = 1000


class Takeover:
    def __init__(
        self, file: Path, node_id: str, writer: Writer, writes: Writes, keys: KeyStore, embedders: LoadEmbedder
    ) -> None:
        self.worker = Worker("dual-write", self._step)
        self._file = file
        self._node_id = node_id
        self._writer = writer
        self._writes = writes
        self._settings = writes.settings
        self._keys = keys
        self._embedders = embedders
        self._links = _stored(file)
        self._dual: DualWrite | None = None
        self._opening = threading.Lock()
        self._silent: tuple[float, str] | None = None
        """When the old side last failed to answer a recall, and why."""

    @property
    def kind(self) -> wire.Kind:
        return "mcp" if (links := self._links) and links.plan.mapping["kind"] == "mcp" else "pgvector"

    @property
    def label(self) -> str:
        return links.plan.started_at.isoformat() if (links := self._links) else ""

    def stage(self) -> wire.Stage | None:
        if (links := self._links) is None:
            return None
        return "cut-over" if links.plan.cut_over else "parallel-read" if links.plan.backfilled else "shadow-write"

    def begin(self, request: wire.SourceRequest) -> None:
        if others := self._dual_writers() - {self._node_id}:
            raise Conflict(
                f"node {min(others)} is migrating from another system, and a second would write each row twice: "
                "send this to that node, or retire the node if it is gone"
            )
        mapping = request.model_dump(exclude={"identity"}, exclude_unset=True)
        if request.kind == "pgvector":
            with self._writer.read_models.live() as generation:
                mapping["embedder"] = request.embedder or generation.manifest.embedder
            if mapping["embedder"] == "none":
                raise Invalid("embedder: name the model that made the table's vectors, since this node has none")
        with ExitStack() as undo:
            try:
                source = undo.enter_context(closing(self._source(wire.SourceRequest.model_validate(mapping))))
                source.check()
            except Misconfigured as fault:
                raise Invalid(str(fault)) from None
            plan = Plan(mapping=mapping, source=source.name, started_at=self._writer.read_models.clock())
            with self._opening:
                self._links = Links(self._file, plan)
                self._dual = self._pair(source, self._links)
            undo.pop_all()
        self.worker.wake()

    def notice(self, facts: Sequence[Fact]) -> None:
        if (dual := self._dual) and dual.notice(facts):
            self.worker.wake()

    def answer(self, caller: Caller, request: RecallRequest, own: Recalled) -> Recalled:
        """Until the cut-over, the old side chooses among its memories. While it is down, Daicho's answer stands."""
        dual, silent = self._dual, self._silent
        if (
            dual is None
            or self.stage() == "cut-over"
            or (silent and time.monotonic() < silent[0] + _REST_AFTER_FAILURE)
        ):
            return own
        try:
            old, self._silent = ask_old(dual, caller, request), None
            return own if old is None else in_old_order(dual, caller, request, own, old.ids)
        except DaichoError as failure:
            self._silent = (time.monotonic(), f"Daicho answers in place of the old system: {failure}")
            return own

    def compare(self, caller: Caller, request: RecallRequest) -> tuple[Answer, Answer] | None:
        if (old := ask_old(self._opened(), caller, request)) is None:
            return None
        with self._writer.read_models.current(caller.subject) as generation:
            of_memories = request.model_copy(update={"kind": "memory"})
            return old, ask(generation, caller, of_memories, self._writer.read_models.clock())

    def holders(self) -> set[str]:
        return links.subjects() if (links := self._links) else set()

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
        if links := self._links:
            links.replan(cut_over=not links.plan.cut_over)
            self._silent = None

    def end(self) -> None:
        if links := self._let_go():
            links.delete()

    def close(self) -> None:
        if links := self._let_go():
            links.close()

    def source(self) -> wire.Source | None:
        links, dual = self._links, self._dual
        if links is None:
            return None
        verdicts, reasons = links.counts()
        return wire.Source(
            **links.plan.model_dump(include={"backfilled", "unowned", "failed_writes"}),
            name=links.plan.source,
            rows_read=dual.rows_read if dual else links.plan.rows,
            rows_total=dual.rows_total if dual else links.plan.rows,
            verdicts=verdicts,
            reasons=reasons,
            behind=dual.behind if dual else len(links.subjects()),
        )

    def refusals(self) -> list[wire.Refusal]:
        refused = (
            links.standing("rejected", "needs_consent", "invalid", limit=_REFUSALS) if (links := self._links) else []
        )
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
        return {name: problem for name, problem in found.items() if problem and self._links}

    def _step(self) -> float:
        try:
            return self._opened().step() if self._links else _IDLE
        except DaichoError:
            if self._links:
                raise
            return _IDLE  # it ended meanwhile

    def _dual_writers(self) -> set[str]:
        """The cluster's nodes that, by the ledger, have begun a migration from another system and not ended it."""
        begun: set[str] = set()
        with self._writer.read_models.current(SYSTEM_SUBJECT) as generation:
            for event in (event for fact in generation.facts.applied(SYSTEM_SUBJECT) for event in fact.events):
                match event:
                    case OperatorActed(action="migration.begun", details={"node": node, "kind": "pgvector" | "mcp"}):
                        begun.add(node)
                    case OperatorActed(action="migration.retired" | "migration.aborted", details={"node": node}):
                        begun.discard(node)
            with generation.working_set(SYSTEM_SUBJECT).held() as system:
                return begun & system.state.nodes

    def _opened(self) -> DualWrite:
        with self._opening:
            if self._links is None:
                raise Conflict("no migration from another system is under way")
            if self._dual is None:
                source = self._source(self._links.plan.request)
                if source.name != self._links.plan.source:
                    source.close()
                    raise Misconfigured("DAICHO_MIGRATE_SOURCE names another system than the migration began with")
                self._dual = self._pair(source, self._links)
            return self._dual

    def _let_go(self) -> Links | None:
        with self._opening:
            links, dual, self._links, self._dual, self._silent = self._links, self._dual, None, None, None
        if dual:
            dual.stop()
        return links

    def _pair(self, source: Source, links: Links) -> DualWrite:
        return DualWrite(
            Pairing(self._writer, source, links), self._writes, self._keys, self._node_id, self.worker.stopping
        )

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
        return McpSource(session, mapping.into or "", mapping.domain, partial(self._writer.vault.command_id, ACTOR))

    def _embedder(self, name: str | None) -> Embedder:
        with self._writer.read_models.live() as generation:
            if generation.manifest.embedder == name and generation.embedder:
                return generation.embedder
        return self._embedders(self._settings.model_copy(update={"embedder": name}))


def _stored(file: Path) -> Links | None:
    try:
        return Links(file) if file.exists() else None
    except LookupError:
        return None
    except (Damaged, ValueError):
        raise Damaged(f"{file} is damaged: delete its folder, and begin the migration again") from None
