"""The domains that an identity uses."""

from datetime import datetime

from pydantic import Field

from daicho.schemas.wire.fields import Reply


class DomainSummary(Reply):
    name: str
    memories: int = Field(description="The current ones")
    since: datetime = Field(description="The time of its earliest memory, message or document")


class DomainSummaries(Reply):
    domains: list[DomainSummary] = Field(description="In the order of their names")
