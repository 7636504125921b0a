"""The clients' verbs for documents."""

from collections.abc import Mapping, Sequence
from typing import Any

from daicho.api.client.calls import Call, When, given, segment, verb
from daicho.schemas.wire.documents import Document, DocumentHistory, DocumentPage, DocumentPut
from daicho.schemas.wire.fields import Written


class DocumentVerbs:
    @verb
    def put_document(
        self,
        collection: str,
        name: str,
        content: str = "",
        *,
        attributes: Mapping[str, Any] | None = None,
        domain: str | None = None,
        expires_at: When | None = None,
        searchable: bool | None = None,
        if_version: int | None = None,
        renames: str | None = None,
        dry_run: bool | None = None,
    ) -> Call[DocumentPut]:
        """Write a document, or a new version of the one that has its name."""
        return Call("POST", "/v1/documents", DocumentPut, given(locals()))

    @verb
    def list_documents(
        self,
        collection: str | None = None,
        *,
        name: str | None = None,
        prefix: str | None = None,
        domain: str | Sequence[str] | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        except_collection: Sequence[str] | None = None,
        contains: str | None = None,
        state: str | None = None,
        newest_first: bool | None = None,
    ) -> Call[DocumentPage]:
        return Call("GET", "/v1/documents", DocumentPage, given(locals()))

    @verb
    def get_document(self, id: str) -> Call[Document]:
        return Call("GET", f"/v1/documents/{segment(id)}", Document)

    @verb
    def document_history(self, id: str) -> Call[DocumentHistory]:
        return Call("GET", f"/v1/documents/{segment(id)}/history", DocumentHistory)

    @verb
    def delete_document(self, id: str) -> Call[Written]:
        """Hide a document. Its versions stay until it is erased."""
        return Call("DELETE", f"/v1/documents/{segment(id)}", Written)

    @verb
    def restore_document(self, id: str) -> Call[Written]:
        """Undo a deletion, unless another document has taken the name."""
        return Call("POST", f"/v1/documents/{segment(id)}/restore", Written)
