"""How memories age."""

from pydantic import BaseModel, Field


class LifecycleSettings(BaseModel):
    forget_below: float = Field(
        0.15, ge=0, lt=0.5, description="The score below which a memory is forgotten. 0 turns fading off."
    )
    unused_alert_share: float = Field(
        0.4, gt=0, le=1, description="The share of memories unused for 30 days above which an alert is raised."
    )
    auto_consolidate: bool = Field(True, description="Consolidate each identity on each day that it is used.")
