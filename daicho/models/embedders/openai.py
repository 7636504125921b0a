"""Embeddings from any endpoint that speaks OpenAI's `/embeddings`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import httpx
import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import unit_rows
from daicho.models.providers import endpoint_url, error_in
from daicho.text.languages import EVERY_LANGUAGE

_LARGEST_BATCH = 64
_BULK_SECONDS = 60.0
_QUERY_SECONDS = 5.0  # a recall goes on by keyword rather than wait longer
_QUERY_CHARACTERS = 2000
_LONGEST_WAIT = 3.0  # for a Retry-After, within one call


class _Rejected(Unavailable):
    """The endpoint blames the request, which may have held too many texts."""


class OpenAIEmbedder:
    """Asks the endpoint once when it is made, to learn the size of its vectors. `problem` is the last call's."""

    def __init__(self, model: str, url: str, key: SecretStr | None) -> None:
        self.name = f"openai:{model}"
        self.languages = EVERY_LANGUAGE
        self.dimensions = 0
        self.problem: str | None = None
        self._model = model
        self._url = endpoint_url(url, "/embeddings")
        self._batch_size = _LARGEST_BATCH
        self._paused_until = 0.0
        self._client = httpx.Client(headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})
        self.dimensions = self.embed(["size"]).shape[1]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._noting_problem():
            return self._in_batches(texts)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with self._noting_problem():
            return self._request([text[:_QUERY_CHARACTERS]], _QUERY_SECONDS).reshape(-1)

    @contextmanager
    def _noting_problem(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as failure:
            self.problem = str(failure)
            raise
        self.problem = None

    def _in_batches(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batches = [np.zeros((0, self.dimensions), dtype=np.float32)] if not texts else []
        while texts:
            size = self._batch_size
            batches.append(self._batch(texts[:size]))
            texts = texts[size:]
        return np.concatenate(batches)

    def _batch(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A rejected batch is halved. If both halves pass, its size was the cause, and later batches are smaller."""
        retrying = Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, Unavailable) and 0 < self._pause() <= _LONGEST_WAIT
            ),
            wait=lambda _: self._pause(),
            stop=stop_after_attempt(3),
            reraise=True,
        )
        try:
            return retrying(self._request, texts, _BULK_SECONDS)
        except _Rejected:
            if len(texts) == 1:
                raise
        half = (len(texts) + 1) // 2
        matrix = np.concatenate([self._in_batches(texts[:half]), self._in_batches(texts[half:])])
        self._batch_size = min(self._batch_size, half)
        return matrix

    def _pause(self) -> float:
        return max(0.0, self._paused_until - time.monotonic())

    def _request(self, texts: Sequence[str], seconds: float) -> NDArray[np.float32]:
        if pause := self._pause():
            raise Unavailable(f"The embedder {self.name} has asked for a pause (Retry-After).", pause)
        body = {"model": self._model, "input": [text or " " for text in texts], "encoding_format": "float"}
        try:
            reply = self._client.post(self._url, json=body, timeout=seconds)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"The embedder at DAICHO_EMBEDDER_URL did not answer ({type(error).__name__}).") from None
        if problem := error_in(reply, reply.content):
            if problem.is_transient and problem.retry_after:
                self._paused_until = time.monotonic() + problem.retry_after
            kind = _Rejected if problem.blames_request else Unavailable
            advice = ": check DAICHO_EMBEDDER_KEY" if problem.status in (401, 403) else ""
            raise kind(f"The embedder {self.name} {problem.summary}{advice}.", max(1.0, self._pause()))
        try:
            rows = sorted(reply.json()["data"], key=lambda row: row.get("index", 0))
            matrix = np.array([row["embedding"] for row in rows], dtype=np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unavailable(f"The reply of the embedder {self.name} holds no embeddings.") from None
        if matrix.ndim != 2 or not matrix.size or matrix.shape != (len(texts), self.dimensions or matrix.shape[1]):
            raise Unavailable(f"The embedder {self.name} returned the wrong number or size of vectors.")
        return unit_rows(matrix)
