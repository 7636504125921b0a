"""Where a node keeps its data, where it listens, and how it paces its own work."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, SecretStr


class NodeSettings(BaseModel):
    data: Path = Field(Path("daicho-data"), description="The data directory.")
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8420, ge=0, le=65535, description="The port to listen on.")
    keystore: SecretStr | None = Field(None, description="A PostgreSQL URL for the key store; SQLite if unset.")
    master_key: SecretStr | None = Field(
        None,
        description="The key that opens the key store: 32 bytes in base64. If unset, SQLite's is in `keys/master.key`.",
    )
    ledger_timeout: float = Field(
        10, gt=0, description="Seconds for which a request waits for its turn, or for the node to catch up."
    )
    stale_reads: bool = Field(False, description="While Kafka is down, answer reads from what the node already has.")
    cache_mb: int = Field(
        700, ge=0, description="Roughly how many megabytes the identities that are loaded for search may take in all."
    )
    require_source: bool = Field(False, description="Refuse a memory that names no source turn.")
    purge_seconds: float = Field(
        60, ge=0, description="The most seconds before the node starts to purge an erasure from its files."
    )
    message_days: float | None = Field(None, gt=0, description="Erase raw messages after this many days.")
    sweep_seconds: float = Field(
        60, gt=0, description="Seconds between checks for expired memories, messages and requests for consent."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The lowest level that is logged."
    )
