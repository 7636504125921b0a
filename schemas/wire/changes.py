"""The change feed."""

from datetime import datetime

from pydantic import Field

from daicho.schemas.wire.fields import PageSize, Reply
from daicho.schemas.wire.identities import ManyIdentitiesRequest

NOW = "now"
LONGEST_WAIT = 60


class ChangesRequest(ManyIdentitiesRequest):
    cursor: str | None = Field(
        None,
        max_length=30_000,
        description="From an earlier reply, or `now`. Without one, the feed starts at the beginning",
    )
    wait: float = Field(0, ge=0, le=LONGEST_WAIT, description="For how many seconds to wait if there is no change yet")
    limit: PageSize = 100


class Change(Reply):
    type: str = Field(description="Such as `MemoryStored`. Later releases may add types")
    id: str = Field(description="The item that changed. For `IdentityErased`, the erasure")
    position: str = Field(description="The record in the ledger. One record can make several changes")
    identity: str
    at: datetime
    cursor: str = Field(description="Resumes just after this change")


class ChangePage(Reply):
    changes: list[Change]
    cursor: str = Field(description="Resumes after this page, even if the page is empty")
    more: bool = Field(description="False once the feed has reached the present. An earlier page may be short")
