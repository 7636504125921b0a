"""The commands and queries of a node. Every edge translates its input and calls these; none has rules of its own."""

from dataclasses import dataclass

from daicho.auth.api_keys import Authenticator
from daicho.processors.cluster.cluster import Cluster
from daicho.processors.cluster.member import Member
from daicho.processors.erasure.eraser import Eraser
from daicho.processors.integrity.operations import Operations
from daicho.processors.lifecycle.lifecycle import Lifecycle
from daicho.processors.migration.stages import Migrations
from daicho.processors.monitoring.metrics import Metrics
from daicho.processors.monitoring.status import StatusBoard
from daicho.producers.commands.audits import Audits
from daicho.producers.commands.consent import Consent
from daicho.producers.commands.continuity import Continuity
from daicho.producers.commands.documents import Documents
from daicho.producers.commands.erasures import Erasures
from daicho.producers.commands.feedback import Feedback
from daicho.producers.commands.keys import KeyAdmin
from daicho.producers.commands.memories import Memories
from daicho.producers.commands.messages import Messages
from daicho.producers.commands.recalls import Recalls
from daicho.producers.commands.refusals import Refusals
from daicho.producers.commands.sessions import Sessions
from daicho.producers.commands.tables import Tables
from daicho.producers.extraction.extractor import Extractor
from daicho.producers.importing.intake.lines import Imports
from daicho.producers.writer.writer import Writer
from daicho.projections.queries.audit.change_feed import ChangeFeed
from daicho.projections.queries.changes import PossibleChanges
from daicho.projections.queries.export import Exporter
from daicho.projections.queries.identities import Identities
from daicho.projections.queries.lists import Queries
from daicho.projections.queries.prompts.briefing import Briefings
from daicho.projections.queries.prompts.profile import Profiles
from daicho.projections.queries.sessions import Conversations
from daicho.projections.store.read_models import ReadModels
from daicho.settings.all import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    authenticator: Authenticator
    read_models: ReadModels
    writer: Writer
    memories: Memories
    messages: Messages
    sessions: Sessions
    conversations: Conversations
    extractor: Extractor
    documents: Documents
    recalls: Recalls
    queries: Queries
    possible_changes: PossibleChanges
    continuity: Continuity
    briefings: Briefings
    profiles: Profiles
    imports: Imports
    exporter: Exporter
    feedback: Feedback
    cluster: Cluster
    member: Member | None
    lifecycle: Lifecycle
    consent: Consent
    eraser: Eraser
    erasures: Erasures
    keys: KeyAdmin
    refusals: Refusals
    identities: Identities
    tables: Tables
    changes: ChangeFeed
    operations: Operations
    audits: Audits
    board: StatusBoard
    metrics: Metrics
    migrations: Migrations
