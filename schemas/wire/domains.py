"""The domains that an identity uses, and the times that their items span."""

from datetime import datetime

from pydantic import Field

from daicho.schemas.wire.fields import Domains, PageSize, Reply, Request
from daicho.schemas.words import DEFAULT_DOMAIN


class DomainSummary(Reply):
    name: str
    memories: int = Field(description="The current ones")
    messages: int = Field(0, description="Those that are not forgotten")
    documents: int = Field(0, description="Those that are not deleted or expired")
    since: datetime = Field(description="The time of its earliest memory, message or document")


class DomainSummaries(Reply):
    domains: list[DomainSummary] = Field(description="In the order of their names")


class MomentsRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 200


class Moments(Reply):
    moments: list[datetime] = Field(description="Oldest first. They lie closest where the items do")
