"""How a node is doing."""

from pydantic import Field

from daicho.schemas.wire.cluster import HeldPartition
from daicho.schemas.wire.fields import Reply


class Status(Reply):
    """The pending counts are the caller's identity's; an operator sees those of all.

    In a replica set the figures cover every partition, whichever node holds it.
    """

    idle: bool = Field(
        description="The projections, vectors and extraction have caught up, and each model is ready or has failed"
    )
    identity: str
    role: str
    domains: list[str] | None = Field(None, description="Those to which the credential is limited, if it is")
    requires_identity: bool = Field(False, description="The credential must name an identity, and has not")
    node_id: str
    ledger: str = Field(description="`embedded` or `kafka`")
    generation: str
    embedder: str | None
    screening: str = Field("", description="`classifier and rules`, or `rules only` and why")
    loading: dict[str, str] = Field({}, description="How far each model has got that is not ready yet, by its name")
    lag: int = Field(description="Records in the ledger that have not been folded yet")
    pending_vectors: int
    pending_extractions: int
    pending_erasures: int
    problems: dict[str, str] = Field(description="What is failing now, by the part that it affects")
    replica_set: str | None = None
    partitions: list[HeldPartition] = Field([], description="On Kafka: each, with the node that answers for it")
