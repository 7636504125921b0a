"""API keys and grants."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.wire.fields import Domain, IdentityName, Reply
from daicho.schemas.words import Role


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    holder: IdentityName = Field(description="The identity whose memory the key opens")
    role: Role = "agent"
    domains: Annotated[list[Domain], Field(min_length=1, max_length=100)] | None = None
    label: IdentityName | None = Field(None, description="Shown as the author of what the key writes")


class Key(Reply):
    id: str
    identity: str
    role: str
    domains: list[str] | None
    label: str
    created_at: datetime
    revoked_at: datetime | None


class IssuedKey(Key):
    key: str = Field(description="The secret, which is shown only this once")


class Keys(Reply):
    keys: list[Key]


class Grant(BaseModel):
    """Lets the keys of `holder` act as `shares` by naming it, with no more than `role`."""

    model_config = ConfigDict(extra="forbid")

    holder: IdentityName
    shares: IdentityName
    role: Literal["reader", "agent", "owner"] = "agent"


class Grants(Reply):
    grants: list[Grant]
