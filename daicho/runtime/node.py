"""The composition root. One process is one node: commands, queries and processors over a ledger."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from functools import partial
from typing import Self

from filelock import Timeout

from daicho.api.services import Services
from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import processor
from daicho.auth.oauth import OAuthTokens
from daicho.auth.subjects import Subjects
from daicho.errors import DaichoError
from daicho.ledger.backup.restore import refuse_unfinished_restore
from daicho.ledger.backup.snapshot import Backups
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.clock import Clock, system_clock
from daicho.ledger.genesis import bind_ledger
from daicho.ledger.keys.signing import Signer
from daicho.ledger.keys.vault import Vault
from daicho.models.llm.client import Llms
from daicho.models.llm.judge import SensitivityJudge
from daicho.models.slots import LoadEmbedder, Models
from daicho.processors.cluster.cluster import Cluster
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.nodes import Nodes
from daicho.processors.cluster.placement import Placement
from daicho.processors.cluster.registration import Registration, read_node_id
from daicho.processors.cluster.signatures import Signatures
from daicho.processors.erasure.eraser import Eraser
from daicho.processors.erasure.retention import Retention
from daicho.processors.extraction.loop import ExtractionLoop
from daicho.processors.extraction.share import ExtractionShare
from daicho.processors.integrity.checkpointer import Checkpointer
from daicho.processors.integrity.damage import KnownDamage
from daicho.processors.integrity.operations import Operations
from daicho.processors.integrity.repair import Repairer
from daicho.processors.integrity.replay import Replays
from daicho.processors.integrity.verifier import Verifier
from daicho.processors.lifecycle.lifecycle import Lifecycle
from daicho.processors.migration.inbound import Writes
from daicho.processors.migration.stages import Migrations
from daicho.processors.monitoring.metrics import Metrics
from daicho.processors.monitoring.status import MODELS, StatusBoard
from daicho.processors.projector.choice import Choices
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.projector import Progress
from daicho.processors.projector.replacer import Replacer
from daicho.processors.worker import Worker
from daicho.producers.commands.audits import Audits
from daicho.producers.commands.consent import Consent
from daicho.producers.commands.continuity import Continuity
from daicho.producers.commands.documents import Documents
from daicho.producers.commands.erasures import Erasures
from daicho.producers.commands.feedback import Feedback
from daicho.producers.commands.keys import KeyAdmin
from daicho.producers.commands.long_requests import LongRequests
from daicho.producers.commands.memories import Memories
from daicho.producers.commands.messages import Messages
from daicho.producers.commands.recalls import Recalls
from daicho.producers.commands.refusals import PERIOD_SECONDS, Refusals
from daicho.producers.commands.sessions import Sessions
from daicho.producers.commands.tables import Tables
from daicho.producers.extraction.comparing import Comparisons
from daicho.producers.extraction.extractor import Extractor
from daicho.producers.gate.classifier.classifier import Classifier
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.screen import Screen
from daicho.producers.importing.intake.lines import Imports
from daicho.producers.inbox import Inbox
from daicho.producers.writer.writer import Writer
from daicho.projections.changes.related import Relations
from daicho.projections.queries.audit import Pages
from daicho.projections.queries.briefing import Briefings
from daicho.projections.queries.change_feed import ChangeFeed
from daicho.projections.queries.changes import PossibleChanges
from daicho.projections.queries.export import Exporter
from daicho.projections.queries.identities import Identities
from daicho.projections.queries.lists import Queries
from daicho.projections.queries.profile import Profiles
from daicho.projections.queries.sessions import Conversations
from daicho.projections.store.checks.quarantine import Quarantine
from daicho.projections.store.generation import Sources
from daicho.projections.store.holders import Holders
from daicho.projections.store.manifest import Manifest, shape_of
from daicho.projections.store.read_models import ReadModels
from daicho.runtime.data_directory import DataDirectory, Occupied
from daicho.runtime.stores import log_name, open_key_store, open_log, read_master_key
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.status import Status
from daicho.settings.all import Settings


class Node:
    """Making one takes the data directory and opens the stores. `start` catches up, and then it serves."""

    def __init__(
        self,
        settings: Settings,
        *,
        clock: Clock = system_clock,
        embedders: LoadEmbedder | None = None,
        wait: float = 0,
    ) -> None:
        self.settings = settings
        self.directory = DataDirectory(settings.data)
        self.workers: list[Worker] = []
        with ExitStack() as opened:
            self.llms = opened.enter_context(closing(Llms(settings)))
            self._take_directory(opened, wait)
            self.log = opened.enter_context(closing(open_log(settings)))
            self.keys = opened.enter_context(closing(open_key_store(settings)))
            refuse_unfinished_restore(self.keys)
            self._master_key = read_master_key(settings, self.keys)
            self.vault = Vault(self.keys, self._master_key)
            self.ledger_id = bind_ledger(self.log, self.keys, clock, log_name(settings))
            self.read_models = ReadModels(self.log, settings, clock)
            self.member = opened.enter_context(closing(self._register())) if settings.kafka else None
            self.id = read_node_id(self.directory.node_id)
            self._sources = Sources(
                self.log, self.vault, settings, Quarantine(self.directory.read_models), Models(embedders)
            )
            self._choices = Choices(self.keys, settings, self.directory.path / "recall.json")
            self.generations = opened.enter_context(closing(self._generations()))
            self.services = self._wire()
            self._opened = opened.pop_all()

    def start(self, progress: Progress | None = None, *, keep_settings: bool = False, url: str | None = None) -> Self:
        """`keep_settings` serves the read models as they were built, even if the settings name another embedder.

        `url` is where the other nodes of a cluster reach this one.
        """
        cluster, share = self.services.cluster, self._share_at_start()
        self._checkpoints.check_length()
        if self.settings.kafka and not self.directory.read_models.exists():
            cluster.nodes.announce()
        self.generations.start(progress, keep_settings=keep_settings, share=share)
        self.repairer.repair_known_rows()
        if self.member:
            with suppress(DaichoError):  # its worker tries again, and says why
                self.eraser.purge_now()  # what was erased while this node was away
        cluster.start(url)
        for worker in self.workers:
            worker.start()
        cluster.await_readiness()
        return self

    def settle(self, timeout: float, watch: Callable[[Status], None] = lambda status: None) -> bool:
        """Wait until the node is idle, unless something is failing, and carry out its erasures."""
        deadline = time.monotonic() + timeout
        self.repairer.repair()
        while True:
            status = self.services.board.as_it_stands(processor("node", SYSTEM_SUBJECT))
            watch(status)
            if status.idle or status.problems.keys() - MODELS or time.monotonic() >= deadline:
                break
            time.sleep(0.02)
        if status.pending_erasures:
            self.eraser.purge_now()
        return status.idle

    def close(self) -> None:
        self.generations.interrupt()
        self.llms.close()
        for worker in self.workers:
            worker.stop()
        self.services.cluster.close()
        self.services.migrations.close()
        self.services.refusals.close()
        self.services.lifecycle.close()
        self.services.operations.checkpointer.close()
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _wire(self) -> Services:
        settings, read_models, generations, llm = self.settings, self.read_models, self.generations, self.llms.small
        feed, models, quarantine = self._sources.feed, self._sources.models, self._sources.quarantine
        holders = self.member.holders if self.member else Holders(self.log)
        placement = Placement(self.member, generations) if self.member else None

        # Who is calling, and the one way into the ledger.
        subjects = Subjects(self.keys, self.vault.command_id)
        oauth = OAuthTokens(settings, self.vault, subjects).authenticate if settings.oauth_issuer else None
        authenticator = Authenticator(self.keys, subjects, oauth)
        writer = Writer(self.log, self.vault, subjects, read_models, self._sources.own_writes, settings)
        classifier = Classifier(read_models.embedder)
        screen = Screen(settings, SensitivityJudge(llm) if llm else None, classifier)
        gate = Gate(screen, settings, self.vault, compares=bool(llm and settings.llm_compare))
        refusals = Refusals(writer, holders)
        keys = KeyAdmin(self.keys, authenticator, writer)

        # Writing and reading.
        memories = Memories(writer, read_models, gate, Relations(read_models), settings)
        messages = Messages(writer, gate, settings)
        documents = Documents(writer, gate, settings)
        queries = Queries(read_models)

        # Drawing memories from messages.
        extractor = Extractor(writer, holders, gate, llm, Comparisons(writer, read_models, llm), settings)
        share = ExtractionShare.of(settings) if settings.kafka else None
        extraction = ExtractionLoop(extractor, read_models, holders, feed, share, settings.llm_concurrency)

        # Erasing, on request or when something's time is up.
        erasures = Erasures(writer)
        self.eraser = Eraser(
            self.id, writer, read_models, erasures, self.keys, generations, feed, settings.purge_seconds
        )
        self.retention = Retention(read_models, holders, erasures, settings)

        # Learning from use.
        lifecycle = Lifecycle(writer, holders, feed, self.keys, gate, llm, settings)
        recall_log = lifecycle.recall_log
        feedback = Feedback(writer, recall_log, forget_below=settings.forget_below, clustered=bool(settings.kafka))

        # Moving to another generation, or from another system.
        writes = Writes(gate, memories, erasures, authenticator.subject_of, settings)
        migrations = Migrations(self.id, self.directory.migration, generations, writer, writes, self.keys, feed, models)
        replacer = Replacer(generations, self._choices, models, settings)
        observers = [recall_log.observe, migrations.mirror.observe]
        recalls = Recalls(
            read_models, holders, settings, self.llms, gate, authenticator, migrations.takeover.answer, observers
        )

        # Sharing work with other nodes.
        inbox = Inbox(self.keys, authenticator, writer, holders, refusals, memories, messages, feedback)
        nodes = Nodes(self.id, writer, read_models, self.keys, holders, placement)
        cluster = Cluster(self.member, nodes, generations, inbox, extraction, share, feed, settings)

        # Looking after the stores.
        backups = Backups(self.log, self.keys, self.ledger_id, self._master_key, not settings.master_key)
        checkpoints = self._checkpoints = Checkpoints(self.log, self.keys, Signer.of(self.vault), self.ledger_id)
        checkpointer = Checkpointer(read_models, generations, holders, checkpoints, feed, settings)
        self.repairer = Repairer(self.id, self.log, read_models.clock, generations, quarantine)
        damage, open_vault = KnownDamage(self.directory.damage), partial(Vault, self.keys, self._master_key)
        stamp, interval = self.directory.read_models / "scrubbed", timedelta(hours=settings.scrub_hours)
        verifier = Verifier(
            read_models, generations, holders, self.keys, open_vault, checkpoints, damage, stamp, interval
        )
        replays = Replays(read_models, generations, holders, self._sources, checkpoints, checkpointer, self.repairer)
        long_requests = LongRequests(self.repairer.worker.stopping)
        operations = Operations(
            read_models, self.keys, backups, quarantine, verifier, replays, checkpointer, long_requests
        )
        pages = Pages(read_models, holders, settings.ledger_timeout)
        audits = Audits(writer, self.keys, authenticator, recall_log, checkpoints, long_requests, pages)

        self.workers += [
            self.repairer.worker,
            extraction,
            self.eraser.worker,
            self.retention.worker,
            Worker.every(settings.sweep_seconds, "keys", keys.reconcile),
            Worker.every(PERIOD_SECONDS, "refusals", refusals.flush),
            *lifecycle.workers,
            *migrations.workers,
            *cluster.workers,
            replacer.worker,
            verifier.worker,
            *checkpointer.workers,
        ]

        # Saying how the node is doing.
        board = StatusBoard(
            self.id,
            read_models,
            generations,
            holders,
            placement,
            replacer,
            self.llms,
            classifier,
            [*self.workers, damage],
        )
        metrics = Metrics(read_models, feed, board, placement, lifecycle, self.llms, migrations)
        self.workers.append(metrics.worker)
        return Services(
            settings=settings,
            authenticator=authenticator,
            read_models=read_models,
            writer=writer,
            memories=memories,
            messages=messages,
            sessions=Sessions(writer, read_models),
            conversations=Conversations(read_models),
            extractor=extractor,
            documents=documents,
            recalls=recalls,
            queries=queries,
            possible_changes=PossibleChanges(read_models),
            continuity=Continuity(documents, queries),
            briefings=Briefings(read_models),
            profiles=Profiles(read_models),
            imports=Imports(writer, gate, settings),
            exporter=Exporter(read_models),
            feedback=feedback,
            cluster=cluster,
            member=self.member,
            lifecycle=lifecycle,
            consent=Consent(writer, gate),
            eraser=self.eraser,
            erasures=erasures,
            keys=keys,
            refusals=refusals,
            identities=Identities(self.keys, read_models, holders),
            tables=Tables(read_models, holders, self.keys, authenticator, recall_log),
            changes=ChangeFeed(read_models, holders, self.keys, self.vault, authenticator),
            operations=operations,
            audits=audits,
            board=board,
            metrics=metrics,
            migrations=migrations,
        )

    def _register(self) -> Member:
        registration = Registration(self.keys, self.directory.node_id, self.settings.replica_set)
        signatures = Signatures(self._master_key, self.ledger_id, registration.node_id)
        return Member.of(registration, self.read_models, self.keys, signatures, self.settings)

    def _share_at_start(self) -> list[int] | None:
        """In a replica set, read models that must be built again get the partitions that the old ones had."""
        if not (self.member and self.settings.replica_set):
            return None
        had = filter(self.member.registration.entry.has_files_of, range(self.log.partitions))
        return list(had) if self.directory.read_models.exists() else []

    def _generations(self) -> Generations:
        settings = self.settings
        wanted = Manifest(
            ledger_id=self.ledger_id,
            log=log_name(settings),
            created_at=self.read_models.clock(),
            **dict(shape_of(settings)),
        )
        return Generations(self.directory.read_models, self.read_models, self._sources, self._choices, wanted)

    def _take_directory(self, opened: ExitStack, wait: float) -> None:
        self.directory.create()
        try:
            opened.enter_context(self.directory.lock("node").acquire(timeout=wait))
        except Timeout:
            which = f", in process {process.pid}" if (process := self.directory.process()) else ""
            raise Occupied(f"another node is running on {self.directory.path}{which}") from None
        self.directory.address_file.unlink(missing_ok=True)
