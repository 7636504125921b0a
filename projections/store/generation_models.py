"""The models of one generation, and the short waits for them that let a recall find what was just written."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from daicho.errors import DaichoError, Unavailable
from daicho.models.embedders.embedder import Embedder, Remote, Yielding
from daicho.models.reranker import Reranker
from daicho.models.slots import Slot
from daicho.projections.store.manifest import write_whole

FINGERPRINT = "embedder.json"

_SAMPLE = "Every write is kept in a ledger, and recall finds it again."
_SAME = 0.95  # one model's vectors differ a little among processors
_WAIT_FOR_MODEL = 10.0
_WAIT_FOR_FEW = 0.5
_FEW = 8
_LOOK_AGAIN = 0.05


class GenerationModels:
    """They are loaded when they are first wanted, so that a command which needs none starts quickly."""

    def __init__(self, folder: Path, embedder: Slot[Embedder] | None, reranker: Slot[Reranker] | None) -> None:
        self.embedder_slot = embedder
        self.reranker_slot = reranker
        self.embedder: Embedder | None = None
        """Set once the model has loaded, and has shown that it is the one that made the vectors."""
        self.outdated = False
        """Whether it turned out to be another."""
        self.wanted_at: float | None = None
        self.work = threading.Event()
        """Wakes the indexer."""
        self.awaited = threading.Event()
        """Tells the indexer not to wait for more work, since a request needs its vectors."""
        self.wanted = threading.Event()
        """Wakes whoever loads the reranker."""
        self.slow: frozenset[str] | None = frozenset()
        """The subjects whose vectors are not worth waiting for. None stands for all, while the embedder fails."""
        self._folder = folder
        self._failed = False
        self._give_way: Callable[[], None] = lambda: None
        self._changed = threading.Condition()

    @property
    def reranker(self) -> Reranker | None:
        return self.reranker_slot.model if self.reranker_slot else None

    @property
    def problem(self) -> str | None:
        """Why the last call to the embedder's endpoint failed, if it did. Recalls go on by keyword meanwhile."""
        return self.embedder.problem if isinstance(self.embedder, Remote) else None

    def problem_now(self) -> str | None:
        """The same, after giving an embedder that has failed a chance to answer."""
        if self.embedder and self.problem:
            with suppress(DaichoError):
                self.embedder.embed_query(_SAMPLE)
        return self.problem

    def unready(self) -> dict[str, str]:
        """What each wanted model is doing, by name, unless it is ready or has failed."""
        embedder = None if self.embedder or self._failed else self.embedder_slot
        reranker = (
            self.reranker_slot if self.reranker_slot and not (self.reranker or self.reranker_slot.failed) else None
        )
        slots = filter(None, [embedder, reranker]) if self.wanted_at else ()
        return {slot.name: str(slot.progress or f"loading {slot.name}") for slot in slots}

    def note_new_text(self) -> None:
        """Wake the indexer. Its model leaves a core free for now, since whoever wrote may be about to write more."""
        self._give_way()
        self.work.set()

    def want(self) -> None:
        if self.wanted_at is None:
            self.wanted_at = time.monotonic()
            self.work.set()
            self.wanted.set()

    def load_embedder(self, cancelled: threading.Event) -> Embedder:
        assert self.embedder_slot is not None
        if self.embedder is None:
            try:
                embedder = self.embedder_slot.load(cancelled)
                if not self._made_the_vectors(embedder):
                    self.outdated = True
                    raise Unavailable("the model behind its name has changed, so a new generation is being built")
                self.embedder = embedder
                if isinstance(embedder, Yielding):
                    self._give_way = embedder.give_way
            except DaichoError as error:
                self._failed = True
                raise Unavailable(f"recall is by keyword only until the embedder loads: {error}") from None
            finally:
                self.announce()
        return self.embedder

    def announce(self) -> None:
        """Wake those who wait, since a model has loaded or some vectors are done."""
        with self._changed:
            self._changed.notify_all()

    def await_models(self) -> None:
        """Wait for models that only have to be read from the disk, and not for one that is being fetched."""
        self.want()
        slots = [slot for slot in (self.embedder_slot, self.reranker_slot) if slot]
        deadline = (self.wanted_at or 0) + _WAIT_FOR_MODEL
        while self.unready() and not any(slot.progress for slot in slots) and time.monotonic() < deadline:
            with self._changed:
                self._changed.wait(_LOOK_AGAIN)

    def await_vectors(self, subject: str, pending: Callable[[], int]) -> None:
        """Give a subject's last few writes a moment to get their vectors. A bulk load or an outage is not awaited."""
        self.await_models()
        if self.embedder and pending():
            self.awaited.set()
            with self._changed:
                self._changed.wait_for(
                    lambda: self.slow is None or subject in self.slow or not 0 < pending() <= _FEW, _WAIT_FOR_FEW
                )

    def _made_the_vectors(self, embedder: Embedder) -> bool:
        """A folder or an endpoint can keep its name and change its model, so models are told apart by what they do.

        The first to be asked about is taken to have made the vectors.
        """
        vector, path = embedder.embed_query(_SAMPLE), self._folder / FINGERPRINT
        try:
            known = np.array(json.loads(path.read_bytes()), np.float32)
        except (FileNotFoundError, ValueError, TypeError):
            write_whole(path, json.dumps(vector.tolist()))
            return True
        return known.shape == vector.shape and float(known @ vector) >= _SAME
