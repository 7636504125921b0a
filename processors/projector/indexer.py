"""Makes a generation's vectors match its outbox. When the embedder fails, the work waits and nothing else does."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.models.embedders.embedder import Embedder, Yielding
from daicho.processors.worker import Worker
from daicho.projections.fold.fact import Fact
from daicho.projections.store.entries import embedding_texts
from daicho.projections.store.generation import Generation
from daicho.projections.store.jobs import Job, is_searchable, is_stored
from daicho.projections.store.vectors import Vectors, VectorStore
from daicho.settings.recall import RecallSettings

LoadEmbedder = Callable[[RecallSettings], Embedder]

_BATCH = 512
_CHUNK = 64
_BATCH_SECONDS = 2.0
_COPY_BATCH = 8192
_LINGER = 0.02  # seconds for a burst of writes to gather into one batch
_IDLE = 5.0
_RETRY_ONE = 5.0
_FAILURES_IN_A_ROW = 3  # after this many, it is the embedder that is failing and not the texts
_FEW = 32
_WAIT_FOR_FEW = 0.5
_WAIT_FOR_MODEL = 10.0


class Indexer:
    """The model is loaded when it is first needed, so that a command which needs none starts quickly."""

    def __init__(self, generation: Generation, load_embedder: LoadEmbedder) -> None:
        self.worker = Worker("vectors", self._step)
        self._generation = generation
        self._load_embedder = load_embedder
        self._wanted_at: float | None = None
        self._tried_model = threading.Event()
        self._retry_at: dict[int, float] = {}
        self._newest: dict[str, str] = {}
        """The subjects of the last few revisions, which a recall may wait for."""
        self._loading: set[str] = set()
        """The subjects that are loading in bulk. Nothing waits for them until the outbox is empty."""
        self._embedded = threading.Condition()
        generation.listeners.append(self._notice)
        generation.await_vectors = self._await_vectors

    def warm_up(self) -> None:
        if self._wanted_at is None:
            self._wanted_at = time.monotonic()
            self.worker.wake()

    def adopt(self, source: VectorStore) -> None:
        """Take the intact vectors of another generation of the same model, in place of computing them again."""
        batch: dict[str, Vectors] = {}
        with suppress(Damaged):
            for vectors in source.of(None):
                batch[vectors.revision] = vectors
                if len(batch) == _COPY_BATCH:
                    self._adopt(batch)
                    batch = {}
        self._adopt(batch)

    def _adopt(self, batch: dict[str, Vectors]) -> None:
        jobs = self._generation.facts.jobs_named("embed", batch)
        self._store(jobs, [batch[job.name] for job in jobs])

    def _notice(self, facts: Sequence[Fact]) -> None:
        new = {f.key_id: f.subject for f in facts if f.key_id and is_searchable(f.payload) and is_stored(f)}
        if new:
            if isinstance(embedder := self._generation.embedder, Yielding):
                embedder.give_way()
            with self._embedded:
                self._newest |= {revision: subject for revision, subject in new.items() if subject not in self._loading}
                if len(self._newest) > _FEW:
                    self._loading |= {s for s, count in Counter(self._newest.values()).items() if count > _FEW // 4}
                    self._newest.clear()
                    self._embedded.notify_all()
            self.worker.wake()

    def _await_vectors(self, subject: str) -> None:
        """So that what was just remembered is found by meaning too. A bulk load or an outage is not awaited."""
        self.warm_up()
        if self._generation.embedder is None:  # a rebuild hands its model on, and then there is none to wait for
            self._tried_model.wait((self._wanted_at or 0) + _WAIT_FOR_MODEL - time.monotonic())
        if self._generation.embedder:
            with self._embedded:
                self._embedded.wait_for(
                    lambda: subject not in self._newest.values() or self.worker.problem, _WAIT_FOR_FEW
                )

    def _step(self) -> float:
        self.worker.stopping.wait(_LINGER if len(self._newest) else 0)
        now = time.monotonic()
        resting = [seq for seq, retry_at in self._retry_at.items() if retry_at > now]
        jobs = self._generation.facts.jobs("embed", _BATCH, skip=resting)
        if jobs or self._wanted_at:
            embedder = self._embedder()
            self._embed(embedder, jobs)
        self._retry_at = {seq: retry_at for seq, retry_at in self._retry_at.items() if retry_at > now}
        if not jobs:
            self._loading = set()
            self._generation.vectors.build_index()
        return 0 if jobs else _IDLE

    def _embedder(self) -> Embedder:
        if self._generation.embedder is None:
            try:
                embedder = self._load_embedder(self._generation.settings)
                self._generation.vectors.warm_up()
                self._generation.embedder = embedder
            except DaichoError as error:
                raise Unavailable(f"recall is by keyword only until the embedder loads: {error}") from None
            finally:
                self._tried_model.set()
        return self._generation.embedder

    def _embed(self, embedder: Embedder, jobs: list[Job]) -> None:
        facts = {fact.key_id: fact for fact in self._generation.facts.numbered([job.seq for job in jobs])}
        done: list[Job] = []
        vectors: list[Vectors] = []
        failed: dict[Job, list[str]] = {}
        deadline = time.monotonic() + _BATCH_SECONDS
        # Storing costs as much for few vectors as for many, so go on until a newer write is waiting.
        for start in range(0, len(jobs), _CHUNK):
            texts = {job: embedding_texts(facts[job.name].payload) for job in jobs[start : start + _CHUNK]}
            try:
                vectors += _vectors(embedder, texts)
            except DaichoError:
                failed = texts
                break
            done += texts
            if self._newest or self.worker.stopping.is_set() or time.monotonic() > deadline:
                break
        self._store(done, vectors)
        self._embed_singly(embedder, failed)

    def _embed_singly(self, embedder: Embedder, texts: dict[Job, list[str]]) -> None:
        """One text that the embedder can't take must not keep the others waiting."""
        failures = 0
        for job in texts:
            try:
                self._store([job], _vectors(embedder, {job: texts[job]}))
                failures = 0
            except DaichoError:
                self._retry_at[job.seq] = time.monotonic() + _RETRY_ONE
                self._settled([job])
                if (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    raise

    def _store(self, jobs: list[Job], vectors: list[Vectors]) -> None:
        self._generation.add_vectors(vectors)
        self._settled(jobs)
        self._generation.facts.finish(jobs)

    def _settled(self, jobs: list[Job]) -> None:
        with self._embedded:
            for job in jobs:
                self._newest.pop(job.name, None)
            self._embedded.notify_all()


def _vectors(embedder: Embedder, texts: dict[Job, list[str]]) -> list[Vectors]:
    texts = {job: passages for job, passages in texts.items() if passages}
    if not texts:
        return []
    matrix = embedder.embed([passage for passages in texts.values() for passage in passages])
    parts = np.split(matrix, np.cumsum([len(passages) for passages in texts.values()])[:-1])
    return [Vectors(job.subject, job.item_id or "", job.name, part) for job, part in zip(texts, parts, strict=True)]
