"""All the verbs of the clients."""

from daicho.api.client.cluster_verbs import ClusterVerbs
from daicho.api.client.continuity_verbs import ContinuityVerbs
from daicho.api.client.document_verbs import DocumentVerbs
from daicho.api.client.extraction_verbs import ExtractionVerbs
from daicho.api.client.import_verbs import ImportVerbs
from daicho.api.client.key_verbs import KeyVerbs
from daicho.api.client.lifecycle_verbs import LifecycleVerbs
from daicho.api.client.memory_verbs import MemoryVerbs
from daicho.api.client.migration_verbs import MigrationVerbs
from daicho.api.client.operations_verbs import OperationsVerbs
from daicho.api.client.privacy_verbs import PrivacyVerbs
from daicho.api.client.recall_verbs import RecallVerbs


class Verbs(
    MemoryVerbs,
    RecallVerbs,
    DocumentVerbs,
    ContinuityVerbs,
    ExtractionVerbs,
    LifecycleVerbs,
    PrivacyVerbs,
    ImportVerbs,
    KeyVerbs,
    OperationsVerbs,
    ClusterVerbs,
    MigrationVerbs,
):
    """Each takes the fields of its route, and returns the route's reply."""
