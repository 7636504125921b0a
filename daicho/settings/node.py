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
        None, description="32 bytes in base64. If unset, an SQLite key store keeps one in `keys/master.key`."
    )
    ledger_timeout: float = Field(
        10, gt=0, description="Seconds for which a request waits for its turn, or for the node to catch up."
    )
    stale_reads: bool = Field(False, description="Serve reads from what the node has when the broker is down.")
    cache_mb: int = Field(700, ge=0, description="Roughly how much memory the cached working sets may take in all.")
    require_source: bool = Field(False, description="Refuse a memory that names no source turn.")
    purge_seconds: float = Field(60, ge=0, description="The longest that an erasure waits for its purge to start.")
    message_days: float | None = Field(None, gt=0, description="Erase raw messages after this many days.")
    sweep_seconds: float = Field(60, gt=0, description="Seconds between looks for expired holds and messages.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least level that is logged."
    )
