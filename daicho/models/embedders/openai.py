"""Embeddings from any endpoint that speaks OpenAI's `/embeddings`."""

from collections.abc import Sequence

import httpx
import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import unit_rows
from daicho.text.languages import EVERY_LANGUAGE

_BATCH = 64
_BULK_SECONDS = 60.0
_QUERY_SECONDS = 5.0  # a recall goes on by keyword rather than wait longer
_QUERY_CHARACTERS = 2000


class OpenAIEmbedder:
    """Asks the endpoint once when it is made, to learn the size of its vectors."""

    def __init__(self, model: str, url: str, key: SecretStr | None) -> None:
        self.name = f"openai:{model}"
        self.languages = EVERY_LANGUAGE
        self.dimensions = 0
        self._model = model
        self._url = url.rstrip("/") + "/embeddings"
        self._client = httpx.Client(headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})
        self.dimensions = self._request(["size"], _BULK_SECONDS).shape[1]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batches = [self._request(texts[i : i + _BATCH], _BULK_SECONDS) for i in range(0, len(texts), _BATCH)]
        return np.concatenate(batches) if batches else np.zeros((0, self.dimensions), dtype=np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._request([text[:_QUERY_CHARACTERS]], _QUERY_SECONDS).reshape(-1)

    def _request(self, texts: Sequence[str], seconds: float) -> NDArray[np.float32]:
        # An error's body may quote the input, so no part of a reply goes into a message.
        body = {"model": self._model, "input": [text or " " for text in texts], "encoding_format": "float"}
        try:
            reply = self._client.post(self._url, json=body, timeout=seconds)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"The embedder at DAICHO_EMBEDDER_URL did not answer ({type(error).__name__}).") from None
        if reply.status_code != 200:
            raise Unavailable(f"The embedder {self.name} answered with HTTP {reply.status_code}.")
        try:
            rows = sorted(reply.json()["data"], key=lambda row: row.get("index", 0))
            matrix = np.array([row["embedding"] for row in rows], dtype=np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable(f"The reply of the embedder {self.name} holds no embeddings.") from None
        if matrix.ndim != 2 or not matrix.size or matrix.shape != (len(texts), self.dimensions or matrix.shape[1]):
            raise Unavailable(f"The embedder {self.name} returned the wrong number or size of vectors.")
        return unit_rows(matrix)
