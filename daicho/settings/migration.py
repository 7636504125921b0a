"""Migration."""

from pydantic import BaseModel, Field, SecretStr


class MigrationSettings(BaseModel):
    migrate_source: SecretStr | None = Field(
        None, description="The system to migrate from: a PostgreSQL URL, or an MCP server's URL or command line."
    )
    migrate_token: SecretStr | None = Field(None, description="The bearer token for that MCP server's URL.")
    migrate_max_loss: float = Field(
        0.2, ge=0, le=1, description="The highest loss in the diff at which a cut-over is allowed."
    )
    migrate_sync_seconds: float = Field(
        60,
        gt=0,
        description="Seconds between full scans of the other system, which find what others have written there.",
    )
