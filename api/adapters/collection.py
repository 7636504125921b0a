"""One collection of documents, as the adapters use it."""

from collections.abc import Iterator

from daicho.api.client import Client
from daicho.schemas.wire.documents import Document


class Collection:
    def __init__(self, client: Client, collection: str, domain: str) -> None:
        self._client = client
        self._collection = collection
        self._domain = domain

    def named(self, name: str) -> Document | None:
        found = self._client.list_documents(self._collection, name=name, domain=self._domain).documents
        return found[0] if found else None

    def starting(self, prefix: str) -> Iterator[Document]:
        """The documents whose names start so, oldest first."""
        cursor = None
        while True:
            page = self._client.list_documents(self._collection, prefix=prefix, domain=self._domain, cursor=cursor)
            yield from page.documents
            if not (cursor := page.cursor):
                return
