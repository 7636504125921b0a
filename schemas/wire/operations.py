"""What an operator asks of a node's stores, and the reports."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.wire.fields import IdentityName, Reply, Time
from daicho.schemas.wire.signed import Checkpoint, JournalEntry

Store = Literal["ledger", "keys", "checkpoints", "facts", "vectors"]


class VerifyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    checkpoints: list[Checkpoint] = Field([], description="Checkpoints that were kept elsewhere")


class Finding(Reply):
    store: Store = Field(description="`facts` and `vectors` are read models, which are repaired from the ledger")
    position: str | None = Field(None, description="The record concerned, if one can be named")
    problem: str


class Verified(Reply):
    ok: bool
    records: int = Field(description="Records that were read and found intact")
    checkpoints: int
    damaged: int = Field(description="How many findings there are in all")
    findings: list[Finding] = Field(description="The first hundred for each store")
    notes: list[str] = Field(description="What was not checked, and what happens next")


class Quarantined(Reply):
    at: datetime
    node_id: str
    store: str = Field(description="`facts` or `vectors`")
    position: str | None = Field(description="The record whose copy was damaged; null for a whole file")


class QuarantineReport(Reply):
    entries: list[Quarantined] = Field(description="The newest hundred, of all nodes, newest first")
    kept: list[str] = Field(description="The damaged generations in this node's `read-models/quarantine`")
    repairing: bool = Field(description="This node has found damage, and has yet to finish repairing it")
    scrubbed_at: datetime | None = Field(description="When this node last checked every row and vector")


class ReplayRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    only: IdentityName | None = Field(None, description="Replay this identity alone")


class Replayed(Reply):
    records: int = Field(description="The identities' records; the node's own are left out, here and in the digests")
    identities: int
    digest: str = Field(description="SHA-256 of the facts that the ledger gives")
    live_digest: str | None = Field(description="The same of the facts that were being served; null if unreadable")
    matches: bool = Field(description="If not, the read models were damaged, and the replay has replaced them")


class ReplayedInto(Reply):
    folder: str
    until: datetime | None
    records: int
    identities: int
    digest: str


class Operation(Reply):
    """`done` and `total` count records."""

    name: str
    done: int
    total: int


class RunningOperations(Reply):
    operations: list[Operation]


class Journal(Reply):
    entries: list[JournalEntry]


class Journalled(Reply):
    entries: int
    added: int = Field(description="Those that the file lacked")


class BackupRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    master_key: bool = Field(True, description="Include the master key, if the node keeps it in a file")
    only: IdentityName | None = Field(None, description="This identity alone")
    until: Time | None = Field(None, description="Leave out what came after this time, except erasures")


class BackupSummary(Reply):
    ledger_id: str
    taken_at: datetime
    records: int
    keys: int
    holds_master_key: bool


class Restored(Reply):
    backup: BackupSummary
    erasures: int = Field(description="Those that came after the backup and were applied to it")
    revocations: int = Field(description="Likewise, for keys and grants")
    master_key_file: str | None = Field(description="Where the master key was put; null if it is in DAICHO_MASTER_KEY")
