"""Pairs of current memories of which the newer appears to replace the older, for someone to settle."""

from pydantic import Field

from daicho.schemas.wire.fields import Domains, Name, PageSize, Reason, Reply, Request
from daicho.schemas.wire.memories import Memory
from daicho.schemas.words import DEFAULT_DOMAIN


class ListPossibleChangesRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 100
    cursor: Name | None = None
    after: Name | None = Field(None, description="A position that the read must include")


class PossibleChange(Reply):
    older: Memory
    newer: Memory


class PossibleChangePage(Reply):
    changes: list[PossibleChange]
    cursor: str | None = Field(description="A page covers up to 500 memories, so even an empty one may have a next")


class PairRequest(Request):
    older: Name = Field(description="The id of the memory that may be out of date")
    newer: Name = Field(description="The id of the memory that may replace it")
    reason: Reason | None = Field(None, description="Why, for the history")
