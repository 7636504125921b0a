"""Reading stored messages again, with another model."""

from pydantic import Field

from daicho.schemas.wire.fields import Reply, Request


class ReextractRequest(Request):
    all_identities: bool = Field(False, description="Every identity's messages, and not only the caller's")
    dry_run: bool = Field(False, description="Give the count and queue nothing")


class Reextracting(Reply):
    messages: int = Field(description="Messages queued. The status counts them in `pending_extractions`")
    extractor: str = Field(description="What will read them")
