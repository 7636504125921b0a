"""Documents: text or JSON that its writer owns verbatim."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from daicho.schemas.wire.fields import AnyText, Domain, Domains, JsonObject, Name, PageSize, Reply, Request, Time
from daicho.schemas.words import DEFAULT_DOMAIN, Verdict

DocumentName = Annotated[str, StringConstraints(min_length=1, max_length=1024)]
DocumentState = Literal["current", "expired", "forgotten"]
"""A document that was deleted is `forgotten`, as a memory is."""


class PutDocumentRequest(Request):
    collection: Name
    name: DocumentName
    content: AnyText = ""
    attributes: JsonObject | None = Field(None, description="The JSON part of the document")
    domain: Domain = DEFAULT_DOMAIN
    expires_at: Time | None = None
    searchable: bool = Field(True, description="Whether recall may return it")
    if_version: int | None = Field(None, ge=0, description="Fail with 409 unless it is at this version; 0 if new")
    renames: Name | None = Field(None, description="The id of a document that takes this name, keeping its versions")
    dry_run: bool = False


class ListDocumentsRequest(Request):
    collection: Name | None = None
    name: DocumentName | None = None
    prefix: AnyText = Field("", description="The start of the names")
    except_collection: list[Name] = Field([], max_length=100, description="Collections to leave out")
    contains: Name | None = Field(None, description="Words that its name, content or attributes must hold")
    state: DocumentState = "current"
    newest_first: bool = False
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 100
    cursor: Name | None = None


class Document(Reply):
    id: str
    collection: str
    name: str
    content: str
    attributes: dict[str, Any]
    domain: str
    version: int
    author: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


class DocumentPut(Reply):
    """The gate's verdict. `reasons` also names what was masked or withheld in a document that was stored."""

    status: Verdict
    document: Document | None
    reasons: list[str]
    proposal_id: str | None = None
    screened: str | None = Field(None, description="After a dry run: the text as it would be kept")
    position: str | None


class DocumentPage(Reply):
    documents: list[Document]
    cursor: str | None


class DocumentHistory(Reply):
    versions: list[Document]
    state: DocumentState = "current"
