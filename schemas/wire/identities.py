"""The identities that a credential may act as."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from daicho.schemas.wire.fields import PageSize, Reply, Request, printable

NamePrefix = Annotated[str, StringConstraints(min_length=0, max_length=200), AfterValidator(printable)]


class ManyIdentitiesRequest(Request):
    prefix: NamePrefix | None = Field(
        None, description="Covers every identity whose name starts so, in place of one. It needs a prefix grant"
    )


class ListIdentitiesRequest(Request):
    prefix: NamePrefix = Field("", description="Only the names that start so")
    limit: PageSize = 100
    cursor: str | None = Field(None, max_length=2000)


class Identity(Reply):
    identity: str


class IdentityPage(Reply):
    identities: list[Identity] = Field(description="In order of name")
    cursor: str | None = Field(description="Null after the last page. An earlier page may be short")
