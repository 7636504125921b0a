"""Migration: to another generation of the read models, or from another system."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from daicho.schemas.wire.fields import Domain, IdentityName, Name, Reply, Request
from daicho.schemas.words import DEFAULT_DOMAIN

Kind = Literal["generation", "pgvector", "mcp"]
Stage = Literal["shadow-write", "parallel-read", "cut-over"]
Role = Literal["live", "candidate", "previous"]
ModelName = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]+$")]
SqlName = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class CandidateRequest(Request):
    """A setting that is left out stays as the live generation has it."""

    embedder: ModelName | None = None
    embedder_languages: Name | None = None
    tokenizer: Literal["stemmed", "plain"] | None = None
    fusion: Literal["score", "rank"] | None = None
    reranker: ModelName | None = Field(None, description="A cross-encoder, or `none`")
    min_similarity: float | None = Field(None, ge=-1, le=1)


class SourceRequest(Request):
    """How another system's data maps to memories. Where that system is, only the node's own settings can say.

    A column is a name, or `name.key` for a key of a JSON column.
    """

    kind: Literal["pgvector", "mcp"]
    into: IdentityName | None = Field(None, description="The identity that gets everything, if no column names one")
    domain: Domain = Field(DEFAULT_DOMAIN, description="The domain of whatever names none")
    table: SqlName | None = Field(None, description="`name` or `schema.name`")
    id_column: SqlName = "id"
    content_column: SqlName = "content"
    vector_column: SqlName = "embedding"
    identity_column: SqlName | None = None
    domain_column: SqlName | None = None
    time_column: SqlName | None = None
    attributes_column: SqlName | None = None
    embedder: ModelName | None = Field(None, description="The model that made the table's vectors; else the node's")
    distance: Literal["cosine", "l2", "inner"] = Field("cosine", description="How the table is searched today")

    @model_validator(mode="after")
    def _says_whose(self) -> Self:
        if self.kind == "mcp" and (unused := self.model_fields_set - {"kind", "into", "domain", "identity"}):
            raise ValueError(f"{min(unused)} is for pgvector")
        if self.kind == "mcp" and not self.into:
            raise ValueError("into must name the identity that gets the server's memories")
        if self.kind == "pgvector" and not self.table:
            raise ValueError("table must be given")
        if bool(self.into) == bool(self.identity_column):
            raise ValueError("give either into or identity_column")
        return self


class CutOverRequest(Request):
    max_loss: float | None = Field(None, ge=0, le=1, description="In place of DAICHO_MIGRATE_MAX_LOSS")
    force: bool = Field(False, description="Cut over whatever the diff says")


class Force(Request):
    force: bool = Field(False, description="Go on though the other side has not caught up")


class SyncRequest(Request):
    force: bool = Field(False, description="Forget what the other system has lost, even if that is most of it")
    take_over: bool = Field(False, description="Make this node the one that runs the dual write")


class Generation(Reply):
    name: str
    role: Role
    created_at: datetime
    embedder: str
    embedder_languages: str | None
    tokenizer: str
    fusion: str
    reranker: str | None
    min_similarity: float
    lag: int = Field(description="Records that it has yet to fold")
    pending_vectors: int


class Source(Reply):
    """The other system, and what has been carried between it and the ledger."""

    name: str
    backfilled: bool
    rows_read: int = Field(description="In the pass that is under way, or else the last")
    rows_total: int
    verdicts: dict[str, int] = Field(description="Its rows, by the gate's verdict; `invalid` ones never reached it")
    reasons: dict[str, int] = Field(description="Why rows were refused, held or masked")
    unowned: int = Field(description="Rows with no usable identity, which are left where they are")
    failed_writes: int = Field(description="Attempts to carry writes over, either way, that failed")
    behind: int = Field(description="Identities that have writes still to be carried over")


class Figures(Reply):
    """Sums over the recalls that were run on both sides. `old` is always the side that is being left."""

    compared: int = 0
    shared: int = 0
    old_only: int = 0
    new_only: int = 0
    overlap: float | None = Field(None, description="Mean overlap@k, where k is each recall's limit")
    loss: float | None = Field(
        None, description="The mean share of the old side's hits that the new lacks; a hit counts half the one above"
    )
    gain: float | None = Field(None, description="The same, of the new side's hits that the old side lacks")
    only_old_answered: int = 0
    only_new_answered: int = 0


class Latency(Reply):
    p50_ms: float
    p95_ms: float


class Summary(Figures):
    """The figures are those of real recalls."""

    probes: Figures = Field(default_factory=Figures, description="Those of recalls made up from stored text")
    queued: int = Field(0, description="Recalls that wait to be compared")
    skipped: int = Field(0, description="Recalls that found the queue full, or that the old side can't take")
    failed: int = 0
    old_latency: Latency | None = None
    new_latency: Latency | None = None


class ExampleHit(Reply):
    id: str
    excerpt: str | None = Field(description="Null for what the ledger does not hold, or the caller may not read")


class Example(Reply):
    identity: str
    query: str | None = Field(description="Held in memory only, so null after a restart. Null too without a grant")
    overlap: float
    loss: float
    old_only: list[ExampleHit]
    new_only: list[ExampleHit]


class Refusal(Reply):
    """A row of the other system that is not a memory here."""

    identity: str
    row: str
    verdict: str
    reasons: list[str]


class Diff(Summary):
    by_script: dict[str, Figures] = Field(description="By the query's writing system: `latin`, `japanese` or `other`")
    worst: list[Example] = Field(description="The recalls that lose most")
    gains: list[Example] = Field(description="The recalls that find most that is new")
    not_compared: list[str] = Field(description="Identities that hold something, and that no recall has compared")
    refusals: list[Refusal] = Field(description="The first 1,000")


class Probed(Reply):
    identities: int = Field(description="How many were compared for the first time")
    remaining: int


class Migration(Reply):
    """`kind`, `stage` and `diff` are null when no migration is under way."""

    kind: Kind | None
    stage: Stage | None
    node: str | None = Field(None, description="The node that runs it, and that keeps its diff")
    generations: list[Generation]
    source: Source | None
    diff: Summary | None
    max_loss: float = Field(description="Cut-over refuses above this")
    problems: dict[str, str]
