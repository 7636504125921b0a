"""The signed documents that are kept away from the node: checkpoints, journal entries and audit manifests."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.words import ErasureScope


class Signed(BaseModel):
    """The signature is Ed25519, over all the other fields as compact JSON in ASCII with sorted keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    ledger_id: str
    at: datetime
    public_key: str = ""
    signature: str = ""


class ChainEnd(BaseModel):
    """How far a partition had got."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    records: int = Field(ge=0)
    next_offset: int = Field(ge=0)
    link: str = Field(description="The hash chain after these records, in hex")
    marks: str = Field("", description="In the key store's copy, 4 bytes of each new record's hash, in base64")


class Checkpoint(Signed):
    """Vouches for every record so far. Those numbered below `series` were given up when a loss was accepted."""

    kind: Literal["checkpoint"] = "checkpoint"
    number: int
    series: int
    partitions: list[ChainEnd]


class ErasureEntry(Signed):
    kind: Literal["erasure"] = "erasure"
    id: str
    subject: str
    epoch: int
    scope: ErasureScope
    item_ids: tuple[str, ...]
    restored_ids: tuple[str, ...] = Field(description="Memories for which only an erased summary stood")


class RevocationEntry(Signed):
    kind: Literal["revocation"] = "revocation"
    id: str = Field(description="The API key's id")


class WithdrawalEntry(Signed):
    """A grant was withdrawn. `holder` is an identity's opaque id, and `subject` another's or a prefix grant's."""

    kind: Literal["withdrawal"] = "withdrawal"
    id: str
    holder: str
    subject: str


JournalEntry = ErasureEntry | RevocationEntry | WithdrawalEntry


class AuditManifest(Signed):
    """Vouches for one export: what was asked for, how far the ledger had got, and the file's bytes."""

    kind: Literal["audit"] = "audit"
    format: str
    filters: dict[str, list[str]]
    ends: list[int] = Field(description="Each partition's end when the export began")
    events: int
    bytes: int
    sha256: str
