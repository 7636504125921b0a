"""How a node watches over its stores."""

from pathlib import Path

from pydantic import BaseModel, Field


class IntegritySettings(BaseModel):
    scrub_hours: float = Field(24, gt=0, description="Hours between checks of every row and vector against the ledger.")
    checkpoint_seconds: float = Field(
        600, gt=0, description="Seconds between signed checkpoints. An embedded node also signs when it stops."
    )
    journal: Path | None = Field(
        None, description="A file, best on another disk, to which erasures and revocations are added as they happen."
    )
