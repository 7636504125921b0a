"""How MCP clients reach a node."""

from pydantic import BaseModel, Field


class McpSettings(BaseModel):
    public_url: str | None = Field(
        default=None,
        pattern=r"^https?://[!#-\[\]-~]+$",
        description="The node's URL as clients see it, if it is behind a proxy. It appears in the OAuth metadata.",
    )
    mcp_origins: str = Field(
        default="", description="The origins, besides loopback, whose pages may call `/mcp`, with commas between."
    )

    def allowed_mcp_origins(self) -> set[str]:
        return {origin.strip().rstrip("/").lower() for origin in self.mcp_origins.split(",") if origin.strip()}
