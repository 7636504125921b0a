"""Replay, repair, purge and migration are one mechanism: build a generation beside the live one, catch up, switch."""

import logging
import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from daicho.errors import Conflict, DaichoError, Damaged, Misconfigured, Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.models.embedders.embedder import Embedder
from daicho.processors.erasure.shredding import destroy_keys
from daicho.processors.projector.projection import Projection
from daicho.processors.projector.projector import Progress
from daicho.processors.projector.roster import Choice, Roster, StandbyRole
from daicho.projections.fold.fact import DamagedRow, Fact
from daicho.projections.store.fact_store import UnreadableStore
from daicho.projections.store.generation import Generation
from daicho.projections.store.manifest import LAYOUT, Manifest, Shape, shape_of
from daicho.projections.store.read_models import ReadModels

logger = logging.getLogger(__name__)

_CHOICE = "recall.json"
_QUARANTINE = "quarantine"
_ALL = 1_000_000
_RECORDS_PER_SECOND = 5000
_HANDOVER_SECONDS = 5.0


def _quiet(done: int, total: int) -> None:
    """Progress that nobody watches."""


def _other(role: StandbyRole) -> StandbyRole:
    return "previous" if role == "candidate" else "candidate"


class Generations:
    """Owns the `read-models` folder. `wanted` is the manifest that the node's settings call for.

    During a migration a standby follows the ledger too: the candidate or, after the cut-over, the previous one.
    """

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
        self.on_purge: list[Callable[[], None]] = []
        """Called at the end of each purge, for whatever else may hold erased text."""
        self.live: Projection | None = None
        self.standby: Projection | None = None
        self.standby_role: StandbyRole = "candidate"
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
        roster = Roster.load(self._folder)
        stored = self._manifest(roster.live) if roster else None
        beside = self._manifest(roster.standby) if roster and roster.standby else None
        shape = self._choose(stored, keep_settings)
        if roster and roster.standby and stored and beside and _suits_better(beside, stored, shape):
            roster, stored, beside = Roster(roster.standby, roster.live, _other(roster.role)), beside, stored
        if stored and not stored.stores_like(shape):
            logger.info("the read models were built with other settings; building a new generation")
        elif roster and stored:
            self.live = self._open(roster.live, stored, shape)
        self.live = self.live or self._new(shape)
        if roster and roster.standby and beside:
            self._resume_standby(roster.standby, beside, roster.role)
        try:
            self._serve(progress)
        except (UnreadableStore, DamagedRow) as damage:
            self.rebuild(progress, damage=str(damage))

    def _serve(self, progress: Progress | None) -> None:
        assert self.live is not None
        self.live.projector.catch_up(progress or _quiet)
        self.live.start_embedding()
        self._roster().save(self._folder)
        facts = self.live.generation.facts
        if facts.needs_purge():
            destroy_keys(self._keys, facts, facts.jobs("erase", _ALL))
            self._empty_quarantine()
            self.rebuild(progress)
        else:
            self._arrange(self.live, self.standby)

    def warm_up(self) -> None:
        """Load the embedder now, and not on the first request."""
        if self.live:
            self.live.warm_up()

    def rebuild(
        self, progress: Progress | None = None, *, damage: str | None = None, keep_vectors: bool = False
    ) -> None:
        """Replace the live generation with a fresh replay. Requests are served throughout.

        Given `damage`, the old one goes into quarantine, and the new one serves before it has its vectors, unless
        `keep_vectors` says to copy the intact ones first.
        """
        with self._building:
            assert self.live is not None
            replay = self._replay(self.live, progress or _quiet, keep_vectors or damage is None)
            self._arrange(replay, self.standby, damage)

    def rebuild_standby(self, *, damage: str | None = None) -> None:
        """As `rebuild`, for the generation beside the live one, if there is one."""
        with self._building:
            if self.live and self.standby:
                self._arrange(self.live, self._replay(self.standby, _quiet, damage is None), damage)

    def replace_outdated(self) -> None:
        """Build again, with none of its vectors, a generation whose embedder has changed under the same name."""
        if any(each and each.outdated for each in (self.live, self.standby)):
            with self._building:
                if self.live and self.live.outdated:
                    self._arrange(self._replay(self.live, _quiet, False), self.standby)
                if self.live and self.standby and self.standby.outdated:
                    self._arrange(self.live, self._replay(self.standby, _quiet, False))
            self.warm_up()

    def purge(self) -> None:
        """Leave no file that holds text whose keys have been destroyed."""
        with self._building:
            assert self.live is not None
            if self.live.generation.facts.needs_purge():
                self.rebuild()
            if self.standby and self._is_tainted(self.standby):
                self.rebuild_standby()
            self._empty_quarantine()
        for purge in self.on_purge:
            purge()

    def add_candidate(self, shape: Shape, embedder: Embedder | None = None) -> None:
        """Start to build a generation with other settings. `feed_standby` takes it on to its vectors."""
        with self._building:
            assert self.live is not None
            if self.standby:
                raise Conflict("a migration is already under way")
            self.standby_role = "candidate"
            candidate = self._new(shape)
            candidate.generation.embedder = embedder
            self._arrange(self.live, candidate)

    def feed_standby(self) -> None:
        """Once the standby has its facts, start on its vectors, taking the live one's where the model is the same."""
        with self._building:
            if self.live and self.standby and not self.standby.embedding:
                self.standby.projector.catch_up(self._interruptible(_quiet))
                self.standby.start_embedding(donor=self.live.generation)

    def swap(self) -> None:
        """Cut over, or roll back. The generation that was live goes on following the ledger."""
        with self._building:
            if not (self.live and self.standby):
                raise Conflict("there is no other generation")
            self.feed_standby()
            self.standby.projector.catch_up(self._interruptible(_quiet))
            # The choice goes first: after a crash between the two files, the next start finishes the swap.
            choice = Choice.load(self._choice_file)
            configured = choice.configured if choice else shape_of(self._wanted)
            Choice(configured=configured, chosen=shape_of(self.standby.generation.manifest)).save(self._choice_file)
            self.standby_role = _other(self.standby_role)
            self._arrange(self.standby, self.live)

    def drop_standby(self) -> None:
        with self._building:
            assert self.live is not None
            self._arrange(self.live, None)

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
            for projection in filter(None, [self.standby, self.live]):
                projection.close()

    @property
    def _choice_file(self) -> Path:
        return self._folder.with_name(_CHOICE)

    def _choose(self, stored: Manifest | None, keep_settings: bool) -> Shape:
        configured = shape_of(self._wanted)
        known = Choice.load(self._choice_file)
        last = shape_of(stored) if stored else configured
        choice = (known or Choice(configured=last, chosen=last)).following(configured, keep_settings=keep_settings)
        if choice != known and not (known and keep_settings):
            choice.save(self._choice_file)
        return choice.chosen

    def _manifest(self, name: str) -> Manifest | None:
        try:
            manifest = Manifest.load(self._folder / name)
        except Damaged as damage:
            self._quarantine(self._folder / name, str(damage))
            return None
        if manifest.ledger_id != self._wanted.ledger_id:
            raise Misconfigured(f"the read models belong to another ledger: delete {self._folder}, or check --data")
        return manifest

    def _open(self, name: str, manifest: Manifest, shape: Shape) -> Projection | None:
        """A stored generation, ranking as `shape` says; None if its files can't serve."""
        if (manifest.layout, manifest.log) != (self._wanted.layout, self._wanted.log):
            logger.info("the read models were built by another release or from another log; building them again")
            return None
        if manifest.reshaped(shape) != manifest:
            manifest.reshaped(shape).save(self._folder / name)
        try:
            return self._project(self._folder / name, self.on_open)
        except UnreadableStore as damage:
            self._quarantine(self._folder / name, str(damage))
            return None

    def _resume_standby(self, name: str, manifest: Manifest, role: StandbyRole) -> None:
        self.standby = self._open(name, manifest, manifest) or self._new(manifest)
        self.standby_role = role

    def _new(self, shape: Shape) -> Projection:
        now = self._read_models.clock()
        folder = self._folder / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        folder.mkdir()
        self._wanted.reshaped(shape).model_copy(update={"created_at": now, "layout": LAYOUT}).save(folder)
        try:
            return self._project(folder, self.on_open)
        except DaichoError:
            shutil.rmtree(folder)
            raise

    def _interruptible(self, progress: Progress) -> Progress:
        def report(done: int, total: int) -> None:
            if self._closing:
                raise Unavailable("the node is stopping")
            progress(done, total)

        return report

    def _replay(self, model: Projection, progress: Progress, keep_vectors: bool) -> Projection:
        """A new generation like `model`, caught up with the ledger."""
        report = self._interruptible(progress)
        report(0, 0)
        replay = self._new(model.generation.manifest)
        try:
            replay.projector.catch_up(report)
            replay.generation.embedder = model.generation.embedder
            replay.start_embedding(donor=model.generation if keep_vectors else None)
            replay.projector.catch_up(report)
        except BaseException:
            replay.close()
            shutil.rmtree(replay.generation.folder)
            raise
        return replay

    def _is_tainted(self, projection: Projection) -> bool:
        """It can tell only once it has folded the erasures, so one that can't fold is taken to hold their text."""
        try:
            projection.projector.catch_up(self._interruptible(_quiet))
            return projection.generation.facts.needs_purge()
        except Damaged:
            return True

    def _roster(self) -> Roster:
        assert self.live is not None
        standby = self.standby.generation.name if self.standby else None
        return Roster(self.live.generation.name, standby, self.standby_role)

    def _arrange(self, live: Projection, standby: Projection | None, damage: str | None = None) -> None:
        """Make these the node's generations, and delete any other."""
        was_live, leaving = self.live, {self.live, self.standby} - {live, standby}
        new = live.generation
        new.listeners = [*new.listeners, *(each for each in self.listeners if each not in new.listeners)]
        self.live, self.standby = live, standby
        self._roster().save(self._folder)
        self._read_models.switch(new, standby.generation if standby else None)
        if was_live and was_live is not live and was_live.generation.listeners:
            self._hand_over_listeners(was_live.generation, new)
        for projection in filter(None, leaving):
            self._read_models.await_unused(projection.generation)
            projection.close()
            if damage is not None:
                self._quarantine(projection.generation.folder, damage)
        kept = (new.name, standby and standby.generation.name, _QUARANTINE)
        for folder in self._folder.iterdir():
            if folder.is_dir() and folder.name not in kept:
                shutil.rmtree(folder)

    def _hand_over_listeners(self, old: Generation, new: Generation) -> None:
        """The old one first tells them of whatever the new one folded before they were listening to it."""
        with suppress(DaichoError):
            old.wait_for(new.offsets(), _HANDOVER_SECONDS)
        old.listeners = [each for each in old.listeners if each not in self.listeners]

    def _quarantine(self, folder: Path, reason: str) -> None:
        logger.warning("%s; setting it aside and rebuilding it from the ledger", reason)
        if folder.is_dir() and folder.parent == self._folder and folder.name not in (_QUARANTINE, ".."):
            (self._folder / _QUARANTINE).mkdir(exist_ok=True)
            folder.rename(self._folder / _QUARANTINE / folder.name)
        for tell in self.on_quarantine:
            tell(folder.name, reason)

    def _empty_quarantine(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder / _QUARANTINE)


def _suits_better(standby: Manifest, live: Manifest, shape: Shape) -> bool:
    exactly = shape_of(standby) == shape != shape_of(live)
    return exactly or (standby.stores_like(shape) and not live.stores_like(shape))
