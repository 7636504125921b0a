"""The parts of a node. Each gives a few commands and processors what they need, through their constructors."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from daicho.api.services import Services
from daicho.auth.api_keys import Authenticator
from daicho.auth.oauth import OAuthTokens
from daicho.auth.subjects import Subjects
from daicho.ledger.backup.snapshot import Backups
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.keys.signing import Signer
from daicho.ledger.keys.vault import Vault
from daicho.models.llm.client import Llms
from daicho.models.llm.judge import SensitivityJudge
from daicho.processors.cluster.cluster import Cluster
from daicho.processors.cluster.nodes import Nodes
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
from daicho.processors.monitoring.status import Part, StatusBoard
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
from daicho.producers.commands.recall_log import RecallLog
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
from daicho.projections.queries.audit.change_feed import ChangeFeed
from daicho.projections.queries.audit.trail import Pages
from daicho.projections.queries.changes import PossibleChanges
from daicho.projections.queries.export import Exporter
from daicho.projections.queries.identities import Identities
from daicho.projections.queries.lists import Queries
from daicho.projections.queries.prompts.briefing import Briefings
from daicho.projections.queries.prompts.profile import Profiles
from daicho.projections.queries.sessions import Conversations
from daicho.runtime.storage import Storage
from daicho.settings.all import Settings


class Writing:
    """Who is calling, the gate, and the one way into the ledger."""

    def __init__(self, settings: Settings, storage: Storage, llms: Llms) -> None:
        keys, vault, read_models, llm = storage.keys, storage.vault, storage.read_models, llms.small
        subjects = Subjects(keys, vault.command_id)
        oauth = OAuthTokens(settings, vault, subjects).authenticate if settings.oauth_issuer else None
        self.authenticator = Authenticator(keys, subjects, oauth)
        self.writer = writer = Writer(storage.log, vault, subjects, read_models, storage.sources.own_writes, settings)
        self.classifier = Classifier(read_models.embedder)
        screen = Screen(settings, SensitivityJudge(llm) if llm else None, self.classifier)
        self.gate = Gate(screen, settings, vault, compares=bool(llm and settings.llm_compare))
        self.refusals = Refusals(writer, storage.holders)
        self.key_admin = KeyAdmin(keys, self.authenticator, writer, read_models)
        self.memories = Memories(writer, vault, read_models, self.gate, Relations(read_models), settings)
        self.messages = Messages(writer, vault, self.gate, settings)
        self.documents = Documents(writer, read_models, vault, self.gate, settings)
        self.workers = [
            Worker.every(settings.sweep_seconds, "keys", self.key_admin.reconcile),
            Worker.every(PERIOD_SECONDS, "refusals", self.refusals.flush),
        ]


class Learning:
    """Draws memories from messages, and learns from how they are used."""

    def __init__(self, settings: Settings, storage: Storage, llms: Llms, writing: Writing) -> None:
        read_models, holders, feed = storage.read_models, storage.holders, storage.feed
        writer, gate, llm = writing.writer, writing.gate, llms.small
        comparisons = Comparisons(writer, read_models, llm)
        self.extractor = Extractor(writer, read_models, storage.vault, holders, gate, llm, comparisons, settings)
        self.share = ExtractionShare.of(settings) if settings.kafka else None
        self.extraction = ExtractionLoop(
            self.extractor, read_models, holders, feed, self.share, settings.llm_concurrency
        )
        self.recall_log = RecallLog(writer, holders)
        self.lifecycle = Lifecycle(
            writer, read_models, self.recall_log, holders, feed, storage.keys, gate, llm, settings
        )
        self.feedback = Feedback(
            writer, read_models, self.recall_log, forget_below=settings.forget_below, clustered=bool(settings.kafka)
        )
        self.workers = [self.extraction, *self.lifecycle.workers]


class Erasing:
    """Erases on request, and when something's time is up."""

    def __init__(self, settings: Settings, storage: Storage, writing: Writing) -> None:
        read_models = storage.read_models
        self.erasures = Erasures(writing.writer, read_models, storage.vault)
        self.eraser = Eraser(
            storage.node_id,
            writing.writer,
            read_models,
            self.erasures,
            storage.keys,
            storage.generations,
            storage.feed,
            settings.purge_seconds,
        )
        self.retention = Retention(read_models, storage.holders, self.erasures, settings)
        self.workers = [self.eraser.worker, self.retention.worker]


class Migrating:
    """Moves to another generation of read models, or from another system."""

    def __init__(self, settings: Settings, storage: Storage, writing: Writing, erasing: Erasing) -> None:
        writes = Writes(
            writing.writer, writing.gate, writing.memories, erasing.erasures, writing.authenticator.subject_of
        )
        self.migrations = Migrations(
            storage.node_id,
            storage.directory.migration,
            storage.generations,
            storage.read_models,
            writes,
            storage.keys,
            storage.vault,
            storage.feed,
            storage.models,
            settings,
        )
        self.replacer = Replacer(storage.generations, storage.choices, storage.models, settings)
        self.workers = [*self.migrations.workers, self.replacer.worker]


class Sharing:
    """Shares the work with other nodes, and takes commands from Kafka inboxes."""

    def __init__(self, settings: Settings, storage: Storage, writing: Writing, learning: Learning) -> None:
        keys, read_models, holders, writer = storage.keys, storage.read_models, storage.holders, writing.writer
        inbox = Inbox(
            keys,
            writing.authenticator,
            writer,
            read_models,
            storage.vault,
            holders,
            writing.refusals,
            writing.memories,
            writing.messages,
            learning.feedback,
        )
        nodes = Nodes(storage.node_id, storage.log, writer, read_models, keys, holders, storage.placement)
        self.cluster = Cluster(
            storage.member,
            nodes,
            storage.generations,
            read_models,
            keys,
            writer,
            inbox,
            learning.extraction,
            learning.share,
            storage.feed,
            settings,
        )
        self.workers = self.cluster.workers


class Integrity:
    """Checks, repairs and backs up the stores, and answers auditors."""

    def __init__(self, settings: Settings, storage: Storage, writing: Writing, learning: Learning) -> None:
        log, keys, directory = storage.log, storage.keys, storage.directory
        read_models, generations, holders = storage.read_models, storage.generations, storage.holders
        self.checkpoints = checkpoints = Checkpoints(log, keys, Signer.of(storage.vault), storage.ledger_id)
        self.checkpointer = Checkpointer(read_models, generations, holders, checkpoints, storage.feed, settings)
        self.repairer = Repairer(storage.node_id, log, read_models.clock, generations, storage.quarantine)
        self.damage = KnownDamage(directory.damage)
        open_vault = partial(Vault, keys, storage.master_key)
        stamp, interval = directory.read_models / "scrubbed", timedelta(hours=settings.scrub_hours)
        verifier = Verifier(
            log, read_models, generations, holders, keys, open_vault, checkpoints, self.damage, stamp, interval
        )
        replays = Replays(
            read_models, generations, holders, storage.sources, checkpoints, self.checkpointer, self.repairer
        )
        backups = Backups(log, keys, storage.ledger_id, storage.master_key, not settings.master_key)
        long_requests = LongRequests(self.repairer.worker.stopping)
        self.operations = Operations(
            log, read_models, keys, backups, storage.quarantine, verifier, replays, self.checkpointer, long_requests
        )
        pages = Pages(read_models, holders, settings.ledger_timeout)
        self.audits = Audits(
            writing.writer,
            read_models,
            keys,
            writing.authenticator,
            learning.recall_log,
            checkpoints,
            long_requests,
            pages,
        )
        self.workers = [self.repairer.worker, verifier.worker, *self.checkpointer.workers]


class Monitoring:
    """Says how the node is doing. `watched` are the workers, and whatever else can have a problem."""

    def __init__(
        self,
        storage: Storage,
        llms: Llms,
        writing: Writing,
        learning: Learning,
        migrating: Migrating,
        watched: Sequence[Part],
    ) -> None:
        read_models, placement = storage.read_models, storage.placement
        self.board = StatusBoard(
            storage.node_id,
            read_models,
            storage.generations,
            storage.holders,
            placement,
            migrating.replacer,
            llms,
            writing.classifier,
            watched,
        )
        self.metrics = Metrics(
            read_models, storage.feed, self.board, placement, learning.lifecycle, llms, migrating.migrations
        )
        self.workers = [self.metrics.worker]


def services_of(
    settings: Settings,
    storage: Storage,
    llms: Llms,
    writing: Writing,
    learning: Learning,
    erasing: Erasing,
    migrating: Migrating,
    sharing: Sharing,
    integrity: Integrity,
    monitoring: Monitoring,
) -> Services:
    """What the edges call: the parts' commands, and the queries."""
    keys, vault, read_models, holders = storage.keys, storage.vault, storage.read_models, storage.holders
    authenticator, writer, gate, migrations = writing.authenticator, writing.writer, writing.gate, migrating.migrations
    observers = [learning.recall_log.observe, migrations.mirror.observe]
    queries = Queries(read_models)
    return Services(
        settings=settings,
        authenticator=authenticator,
        read_models=read_models,
        writer=writer,
        memories=writing.memories,
        messages=writing.messages,
        sessions=Sessions(writer, read_models),
        conversations=Conversations(read_models),
        extractor=learning.extractor,
        documents=writing.documents,
        recalls=Recalls(
            read_models, holders, settings, llms, gate, authenticator, migrations.takeover.answer, observers
        ),
        queries=queries,
        possible_changes=PossibleChanges(read_models),
        continuity=Continuity(writing.documents, queries),
        briefings=Briefings(read_models),
        profiles=Profiles(read_models),
        imports=Imports(writer, vault, gate, settings),
        exporter=Exporter(read_models),
        feedback=learning.feedback,
        cluster=sharing.cluster,
        member=storage.member,
        lifecycle=learning.lifecycle,
        consent=Consent(writer, read_models, vault, gate),
        eraser=erasing.eraser,
        erasures=erasing.erasures,
        keys=writing.key_admin,
        refusals=writing.refusals,
        identities=Identities(keys, read_models, holders),
        tables=Tables(read_models, holders, keys, authenticator, learning.recall_log),
        changes=ChangeFeed(read_models, holders, keys, vault, authenticator),
        operations=integrity.operations,
        audits=integrity.audits,
        board=monitoring.board,
        metrics=monitoring.metrics,
        migrations=migrations,
    )
