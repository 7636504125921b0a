"""The commands and queries of a node. Every edge translates its input and calls these; none has rules of its own."""

from dataclasses import dataclass

from daicho.ledger.credentials import Authenticator
from daicho.processors.cluster import Cluster
from daicho.processors.lifecycle import Lifecycle
from daicho.processors.metrics import Metrics
from daicho.processors.migration.stages import Migrations
from daicho.processors.operations import Operations
from daicho.processors.status import StatusBoard
from daicho.producers.audits import Audits
from daicho.producers.consent import Consent
from daicho.producers.continuity import Continuity
from daicho.producers.documents import Documents
from daicho.producers.erasures import Erasures
from daicho.producers.extraction.extractor import Extractor
from daicho.producers.feedback import Feedback
from daicho.producers.imports.intake import Imports
from daicho.producers.keys import KeyAdmin
from daicho.producers.memories import Memories
from daicho.producers.messages import Messages
from daicho.producers.recalls import Recalls
from daicho.producers.writer import Writer
from daicho.projections.briefing import Briefings
from daicho.projections.export import Exporter
from daicho.projections.queries import Queries
from daicho.projections.read_models import ReadModels
from daicho.settings.all import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    authenticator: Authenticator
    read_models: ReadModels
    writer: Writer
    memories: Memories
    messages: Messages
    extractor: Extractor
    documents: Documents
    recalls: Recalls
    queries: Queries
    continuity: Continuity
    briefings: Briefings
    imports: Imports
    exporter: Exporter
    feedback: Feedback
    cluster: Cluster
    lifecycle: Lifecycle
    consent: Consent
    erasures: Erasures
    keys: KeyAdmin
    operations: Operations
    audits: Audits
    board: StatusBoard
    metrics: Metrics
    migrations: Migrations
