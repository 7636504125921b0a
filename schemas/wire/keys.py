"""API keys and grants."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from daicho.schemas.wire.fields import Domain, IdentityName, Reply
from daicho.schemas.words import Role


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    holder: IdentityName = Field(description="The identity whose memory the key opens")
    role: Role = "agent"
    domains: Annotated[list[Domain], Field(min_length=1, max_length=100)] | None = None
    label: IdentityName | None = Field(None, description="Shown as the author of what the key writes")
    requires_identity: bool = Field(False, description="Refuse the key's requests that name no `identity`")

    @model_validator(mode="after")
    def _operators_need_no_identity(self) -> Self:
        if self.requires_identity and self.role == "operator":
            raise ValueError("requires_identity is not for an operator's key, which works on the node itself")
        return self


class Key(Reply):
    id: str
    identity: str
    role: str
    domains: list[str] | None
    label: str
    created_at: datetime
    revoked_at: datetime | None
    requires_identity: bool = False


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


class PrefixGrant(BaseModel):
    """Lets the keys of `holder` act as any identity whose name starts with `prefix`, with no more than `role`."""

    model_config = ConfigDict(extra="forbid")

    holder: IdentityName
    prefix: IdentityName = Field(description="Plain text, such as `user:`. No character in it is a wildcard")
    role: Literal["reader", "agent", "owner"] = "agent"


class PrefixGrants(Reply):
    grants: list[PrefixGrant]
