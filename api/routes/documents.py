"""Documents."""

from typing import Annotated

from fastapi import APIRouter, Query

from daicho.api.dependencies import Node, Who, WhoByQuery
from daicho.schemas.wire.documents import (
    Document,
    DocumentHistory,
    DocumentPage,
    DocumentPut,
    ListDocumentsRequest,
    PutDocumentRequest,
)
from daicho.schemas.wire.fields import Name, Written

router = APIRouter(prefix="/v1/documents", tags=["documents"])


@router.post("")
def put_document(request: PutDocumentRequest, caller: Who, node: Node) -> DocumentPut:
    """Write a document, or a new version of the one that has its name."""
    return node.documents.put(caller, request)


@router.get("")
def list_documents(request: Annotated[ListDocumentsRequest, Query()], caller: Who, node: Node) -> DocumentPage:
    return node.queries.documents(caller, request)


@router.get("/{id}")
def get_document(id: Name, caller: WhoByQuery, node: Node) -> Document:
    return node.queries.document(caller, id)


@router.get("/{id}/history")
def get_document_history(id: Name, caller: WhoByQuery, node: Node) -> DocumentHistory:
    return node.queries.document_history(caller, id)


@router.delete("/{id}")
def delete_document(id: Name, caller: WhoByQuery, node: Node) -> Written:
    """Hide a document. Its versions stay until it is erased."""
    return node.documents.delete(caller, id)


@router.post("/{id}/restore")
def restore_document(id: Name, caller: WhoByQuery, node: Node) -> Written:
    """Undo a deletion by writing the last version again, unless another document has taken the name."""
    return node.documents.restore(caller, id)
