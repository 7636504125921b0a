"""All the verbs of the clients."""

from daicho.api.client.verbs.changes import ChangeVerbs
from daicho.api.client.verbs.cluster import ClusterVerbs
from daicho.api.client.verbs.continuity import ContinuityVerbs
from daicho.api.client.verbs.documents import DocumentVerbs
from daicho.api.client.verbs.extraction import ExtractionVerbs
from daicho.api.client.verbs.importing import ImportVerbs
from daicho.api.client.verbs.keys import KeyVerbs
from daicho.api.client.verbs.lifecycle import LifecycleVerbs
from daicho.api.client.verbs.memories import MemoryVerbs
from daicho.api.client.verbs.migration import MigrationVerbs
from daicho.api.client.verbs.operations import OperationsVerbs
from daicho.api.client.verbs.privacy import PrivacyVerbs
from daicho.api.client.verbs.recall import RecallVerbs
from daicho.api.client.verbs.sessions import SessionVerbs


class Verbs(
    MemoryVerbs,
    RecallVerbs,
    SessionVerbs,
    DocumentVerbs,
    ContinuityVerbs,
    ExtractionVerbs,
    LifecycleVerbs,
    PrivacyVerbs,
    ImportVerbs,
    ChangeVerbs,
    KeyVerbs,
    OperationsVerbs,
    ClusterVerbs,
    MigrationVerbs,
):
    """Each takes the fields of its route, and returns the route's reply."""
