"""Replay, repair and purge are one mechanism: build a generation beside the live one, catch up, switch a pointer."""

import logging
import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.keystore import KeyStore
from daicho.processors.projection import Projection
from daicho.processors.projector import Progress
from daicho.processors.shredding import destroy_keys
from daicho.projections.fact_store import UnreadableStore
from daicho.projections.facts import Fact
from daicho.projections.generation import Generation
from daicho.projections.manifest import LAYOUT, Manifest, write_whole
from daicho.projections.read_models import ReadModels

logger = logging.getLogger(__name__)

_POINTER = "live"
_QUARANTINE = "quarantine"
_ALL = 1_000_000
_RECORDS_PER_SECOND = 5000


def _quiet(done: int, total: int) -> None:
    """Progress that nobody watches."""


class Generations:
    """Owns the `read-models` folder. `wanted` is the manifest that the node's settings call for."""

    def __init__(
        self,
        folder: Path,
        read_models: ReadModels,
        keys: KeyStore,
        wanted: Manifest,
        project: Callable[[Path, Sequence[Callable[[Generation], None]]], Projection],
    ) -> None:
        self.listeners: list[Callable[[Sequence[Fact]], None]] = []
        """Told of the facts that the live generation folds. Those of a switch may be told twice."""
        self.on_open: list[Callable[[Generation], None]] = []
        """Called with every generation that is opened, before it folds anything."""
        self.on_quarantine: list[Callable[[str, str], None]] = []
        """Told the name of a generation that was set aside, and why. At a start, nothing is live yet."""
        self.live: Projection | None = None
        self._folder = folder
        self._read_models = read_models
        self._keys = keys
        self._wanted = wanted
        self._project = project
        self._building = threading.RLock()
        self._closing = False

    def start(self, progress: Progress | None = None, *, keep_settings: bool = False) -> None:
        """Serve from the stored generation, or from a new one if that is missing, unfit, or holds erased text."""
        self._folder.mkdir(exist_ok=True, mode=0o700)
        self.live = self._open_stored(keep_settings)
        fresh = self.live is None
        self.live = self.live or self._new(self._wanted)
        self.live.projector.catch_up(progress or _quiet)
        self.live.start_embedding()
        if fresh:
            write_whole(self._folder / _POINTER, self.live.generation.name)
        facts = self.live.generation.facts
        if facts.needs_purge():
            destroy_keys(self._keys, facts, facts.jobs("erase", _ALL))
            shutil.rmtree(self._folder / _QUARANTINE, ignore_errors=True)
            self.rebuild(progress)
        else:
            self._go_live(self.live)

    def warm_up(self) -> None:
        """Load the embedder now, and not on the first request."""
        if self.live and self.live.indexer:
            self.live.indexer.warm_up()

    def rebuild(self, progress: Progress | None = None, *, damage: str | None = None) -> None:
        """Replace the live generation with a fresh replay. Requests are served throughout.

        Given `damage`, the old one goes into quarantine, and the new one serves before it has its vectors.
        """

        def report(done: int, total: int) -> None:
            if self._closing:
                raise Unavailable("the node is stopping")
            (progress or _quiet)(done, total)

        with self._building:
            report(0, 0)
            assert self.live is not None
            candidate = self._new(self.live.generation.manifest)
            try:
                candidate.projector.catch_up(report)
                if damage is None:
                    candidate.start_embedding(donor=self.live.generation)
                candidate.projector.catch_up(report)
            except BaseException:
                candidate.close()
                shutil.rmtree(candidate.generation.folder)
                raise
            if damage is not None:
                candidate.generation.embedder = self.live.generation.embedder
                candidate.start_embedding()
            self._go_live(candidate, damage)

    def purge(self) -> None:
        """Leave no file that holds text whose keys have been destroyed."""
        with self._building, self._read_models.live() as generation:
            tainted = generation.facts.needs_purge()
            shutil.rmtree(self._folder / _QUARANTINE, ignore_errors=True)
        if tainted:
            self.rebuild()

    def rebuild_estimate(self) -> float:
        """Roughly how many seconds a rebuild would take."""
        with self._read_models.live() as generation:
            return generation.facts.last_seq / _RECORDS_PER_SECOND

    def interrupt(self) -> None:
        """Abandon any rebuild, because the node is stopping."""
        self._closing = True

    def close(self) -> None:
        self.interrupt()
        with self._building:
            if self.live:
                self.live.close()

    def _open_stored(self, keep_settings: bool) -> Projection | None:
        pointer = self._folder / _POINTER
        if not pointer.exists():
            return None
        folder = self._folder / Path(pointer.read_text(errors="replace").strip().replace("\0", "")).name
        try:
            manifest = Manifest.load(folder)
        except Damaged as damage:
            self._quarantine(folder, str(damage))
            return None
        if manifest.ledger_id != self._wanted.ledger_id:
            raise Misconfigured(f"the read models belong to another ledger: delete {self._folder}, or check --data")
        shape = {"layout", "log"} if keep_settings else {"layout", "log", "embedder", "tokenizer"}
        if self._wanted.embedder == "none":
            shape.discard("embedder")
        if manifest.model_dump(include=shape) != self._wanted.model_dump(include=shape):
            logger.info("the read models were built with other settings; building a new generation")
            return None
        try:
            return self._project(folder, self.on_open)
        except UnreadableStore as damage:
            self._quarantine(folder, str(damage))
            return None

    def _new(self, manifest: Manifest) -> Projection:
        now = self._read_models.clock()
        folder = self._folder / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        folder.mkdir()
        manifest.model_copy(update={"created_at": now, "layout": LAYOUT}).save(folder)
        return self._project(folder, self.on_open)

    def _quarantine(self, folder: Path, reason: str) -> None:
        logger.warning("%s; setting it aside and rebuilding it from the ledger", reason)
        if folder.is_dir() and folder.parent == self._folder and folder.name != _QUARANTINE:
            (self._folder / _QUARANTINE).mkdir(exist_ok=True)
            folder.rename(self._folder / _QUARANTINE / folder.name)
        for tell in self.on_quarantine:
            tell(folder.name, reason)

    def _go_live(self, projection: Projection, damage: str | None = None) -> None:
        previous, self.live = self.live, projection
        projection.generation.listeners += self.listeners
        write_whole(self._folder / _POINTER, projection.generation.name)
        self._read_models.switch(projection.generation)
        if previous and previous is not projection:
            previous.close()
            if damage is not None:
                self._quarantine(previous.generation.folder, damage)
        for folder in self._folder.iterdir():
            if folder.is_dir() and folder.name not in (projection.generation.name, _QUARANTINE):
                shutil.rmtree(folder)
