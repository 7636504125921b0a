"""Replay and migration are one mechanism: build a generation beside the live one, catch up, and switch."""

import logging
import secrets
import shutil
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from daicho.errors import Conflict, DaichoError, Damaged, Misconfigured, Unavailable
from daicho.ledger.log.scan import Progress, quiet
from daicho.processors.projector.choice import Choices
from daicho.processors.projector.projection import Projection
from daicho.processors.projector.roster import Roster, StandbyRole
from daicho.projections.store.catalogue import Catalogue
from daicho.projections.store.checks.quarantine import Notice
from daicho.projections.store.generation import Sources
from daicho.projections.store.manifest import LAYOUT, Manifest, Shape, shape_of
from daicho.projections.store.read_models import ReadModels

logger = logging.getLogger(__name__)

_PATIENCE_WITH_READERS = 30.0


def _other(role: StandbyRole) -> StandbyRole:
    return "previous" if role == "candidate" else "candidate"


class Generations:
    """Owns the `read-models` folder. `template` is the manifest that the node's settings call for.

    During a migration a standby follows the ledger too: the candidate or, after the cut-over, the previous one.
    """

    def __init__(
        self, folder: Path, read_models: ReadModels, sources: Sources, choices: Choices, template: Manifest
    ) -> None:
        self.live: Projection | None = None
        self.standby: Projection | None = None
        self.standby_role: StandbyRole = "candidate"
        self.building = threading.RLock()
        """Held by whoever builds, switches or purges a generation."""
        self._folder = folder
        self._read_models = read_models
        self._sources = sources
        self._quarantine = sources.quarantine
        self._choices = choices
        self._template = template
        self._leaving: dict[Projection, bool] = {}
        """The generations whose files are still to go, and whether to the quarantine."""
        self._closing = False
        self._at_first: Collection[int] | None = None

    @property
    def both(self) -> list[Projection]:
        return [each for each in (self.live, self.standby) if each]

    @property
    def held(self) -> frozenset[int]:
        """The partitions that every generation has."""
        return frozenset.intersection(*(each.generation.catalogue.held for each in self.both))

    @property
    def stored(self) -> frozenset[int]:
        """Those that any has."""
        return frozenset().union(*(each.generation.catalogue.held for each in self.both))

    @property
    def failure(self) -> DaichoError | None:
        return self.live.generation.failure if self.live else None

    def start(
        self, progress: Progress | None = None, *, keep_settings: bool = False, share: Collection[int] | None = None
    ) -> None:
        """Serve from the stored generation, or from a new one if that is missing or unfit.

        A node of a replica set keeps the partitions that are stored, and a new generation gets its `share`.
        """
        self._at_first = share
        self._folder.mkdir(exist_ok=True, mode=0o700)
        roster = Roster.load(self._folder) or Roster("")
        stored, beside = self._manifest(roster.live), self._manifest(roster.standby)
        self._choices.start(shape_of(stored) if stored else None, keep_settings=keep_settings)
        shape = self._choices.wanted
        if (
            roster.standby
            and roster.role != "replacement"
            and stored
            and beside
            and _suits_better(beside, stored, shape)
        ):
            roster, stored, beside = Roster(roster.standby, roster.live, _other(roster.role)), beside, stored
        self.live = self._resume(roster.live, stored, self._first_to_serve(stored, shape), progress or quiet)
        self.live.projector.catch_up(progress or quiet)
        self.live.start_embedding()
        if roster.standby and beside:
            self.standby, self.standby_role = (
                self._resume(roster.standby, beside, beside, progress or quiet),
                roster.role,
            )
        for partition in range(self._sources.log.partitions) if share is None else ():  # It may have left a set.
            if partition not in self.held:
                self.take(partition, progress or quiet)
        self._sources.feed.start(self.live.generation.offsets())
        self._arrange(self.live, self.standby)

    def warm_up(self) -> None:
        """Load the models now, and not on the first request."""
        if self.live:
            self.live.generation.models.want()

    def take(self, partition: int, progress: Progress) -> None:
        """Read a partition into every generation. This holds up no purge."""
        while True:
            with self.building:
                lacking = [each for each in self.both if partition not in each.generation.catalogue.held]
            if not lacking:
                break
            lacking[-1].mover.take(partition, self._interruptible(progress))
        self._sources.feed.note_gap()
        self._quarantine.noticed.set()  # for any shard that was condemned on the way

    def give_up(self, partition: int) -> None:
        """Leave no file that holds a partition's text."""
        with self.building:
            for projection in self.both:
                projection.mover.give_up(partition)
            self._remove_copies()

    def folded(self, partition: int) -> int:
        assert self.live is not None
        return (self.live.generation.offsets() | self.live.mover.loaded).get(partition, 0)

    def lag(self, partition: int) -> int:
        """Of a partition that is held, or is being taken."""
        assert self.live is not None
        is_begun = partition in self.live.generation.catalogue.held or partition in self.live.mover.loaded
        return max(0, self._sources.log.end(partition) - (self.folded(partition) if is_begun else 0))

    def has_vectors(self, partition: int, through: int) -> bool:
        with self._read_models.live() as generation:
            return not generation.owes_vectors({partition: through})

    def rebuild(self, progress: Progress | None = None, *, damaged: bool = False) -> None:
        """Replace the live generation with a fresh replay, while it serves. A damaged one goes into quarantine."""
        with self.building:
            assert self.live is not None
            self._arrange(self._replay(self.live, progress or quiet), self.standby, damaged)

    def rebuild_standby(self, *, damaged: bool = False) -> None:
        """As `rebuild`, for the generation beside the live one, if there is one."""
        with self.building:
            if self.live and self.standby:
                self._arrange(self.live, self._replay(self.standby, quiet), damaged)

    def purge(self) -> None:
        """Leave no file that holds the text of the erasures that the live generation has folded."""
        with self.building:
            assert self.live is not None
            self._read_models.await_seen(self.live.generation)
            self.live.rewriter.purge()
            if self.standby:
                try:
                    self.standby.projector.catch_up(self._interruptible(quiet))
                except Damaged:  # one that can't fold the erasures is taken to hold their text
                    self.rebuild_standby()
                self.standby.rewriter.purge()
                if self.standby.generation.catalogue.loading in self.live.generation.catalogue.held:
                    raise Unavailable("the other generation is still reading a partition, and is purged after that")
            self._remove_copies()

    def add_standby(self, shape: Shape, role: StandbyRole) -> None:
        """Start to build a generation with other settings. `feed_standby` takes it on to its vectors."""
        with self.building:
            assert self.live is not None
            if self.standby and self.standby_role != "replacement":
                raise Conflict("a migration is already under way")
            standby, self.standby_role = self._new(shape), role
            self._arrange(self.live, standby)

    def feed_standby(self) -> None:
        """Once the standby has its records, start on its vectors, taking the live one's where the model is the same."""
        if (standby := self.standby) and not standby.embedding:
            with suppress(Unavailable):  # without the lock at first, so that a long replay holds up no purge
                standby.projector.catch_up(self._interruptible(quiet))
        with self.building:
            if self.live and self.standby and not self.standby.embedding:
                self.standby.projector.catch_up(self._interruptible(quiet))
                self.standby.start_embedding(donor=self.live)

    def swap(self) -> None:
        """Cut over, or roll back. The generation that was live goes on following the ledger."""
        with self.building:
            standby = self._caught_up_standby()
            # The choice goes first: after a crash between the two, the next start finishes the swap.
            self._choices.choose(shape_of(standby.generation.manifest))
            self.standby_role = _other(self.standby_role)
            self._arrange(standby, self.live)

    def promote_standby(self) -> None:
        """Let the standby serve, and delete the generation that did."""
        with self.building:
            self._arrange(self._caught_up_standby(), None)

    def drop_standby(self) -> None:
        with self.building:
            assert self.live is not None
            self._arrange(self.live, None)

    def interrupt(self) -> None:
        """Abandon any rebuild, because the node is stopping."""
        self._closing = True
        for projection in self.both:
            projection.rewriter.interrupt()

    def close(self) -> None:
        self.interrupt()
        with self.building:
            for projection in (*self._leaving, *self.both):
                projection.close()

    def _remove_copies(self) -> None:
        """Delete the generations and shards that are no longer in use."""
        self._remove_leavers()
        if self._leaving or not self._quarantine.empty():
            raise Unavailable("files that may hold erased text are still being read, so they stay for now")

    def _first_to_serve(self, stored: Manifest | None, wanted: Shape) -> Shape:
        """An embedder that this node's settings do not name takes over later, once its vectors are made."""
        is_named = self._choices.named and self._choices.configured.embedder == wanted.embedder
        if (
            stored is None
            or is_named
            or "none" in (stored.embedder, wanted.embedder)
            or stored.embedder == wanted.embedder
        ):
            return wanted
        kept = ("embedder", "embedder_languages", "min_similarity")
        return wanted.model_copy(update={name: getattr(stored, name) for name in kept})

    def _manifest(self, name: str | None) -> Manifest | None:
        if not name:
            return None
        try:
            manifest = Manifest.load(self._folder / name)
        except Damaged as damage:
            self._set_aside(self._folder / name, str(damage))
            return None
        if manifest.ledger_id != self._template.ledger_id:
            raise Misconfigured(f"the read models belong to another ledger: delete {self._folder}, or check --data")
        return manifest

    def _resume(self, name: str, stored: Manifest | None, shape: Shape, progress: Progress) -> Projection:
        """A stored generation, ranking as `shape` says. If its files can't serve, a new one with its vectors."""
        folder = self._folder / name
        if stored is None:
            return self._new(shape)
        if (stored.layout, stored.log) == (LAYOUT, self._template.log) and stored.stores_like(shape):
            if stored.reshaped(shape) != stored:
                stored.reshaped(shape).save(folder)
            try:
                if any(notice[:2] == (name, "") for notice in self._quarantine.notices()):
                    raise Damaged(f"generation {name} was found damaged")
                Catalogue.check(folder)
            except Damaged as damage:
                self._set_aside(folder, str(damage))
                return self._new(shape)
            return Projection(folder, self._sources)
        logger.info("the read models were built with other settings or by another release; building them again")
        return self._built(shape, progress, folder if stored.layout == 1 else None)

    def _new(self, shape: Shape) -> Projection:
        now = self._read_models.clock()
        folder = self._folder / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        folder.mkdir()
        try:
            self._template.reshaped(shape).model_copy(update={"created_at": now}).save(folder)
            Catalogue.create(folder, self.live.generation.catalogue.held if self.live else self._at_first)
            return Projection(folder, self._sources)
        except (DaichoError, OSError):
            shutil.rmtree(folder)
            raise

    def _built(self, shape: Shape, progress: Progress, donor: Projection | Path | None) -> Projection:
        """A new generation, caught up with the ledger, with the donor's vectors."""
        report = self._interruptible(progress)
        report(0, 0)
        built = self._new(shape)
        try:
            built.projector.catch_up(report)
            built.start_embedding(donor)
            built.projector.catch_up(report)
            built.generation.commit()
        except BaseException:
            built.close()
            shutil.rmtree(built.generation.folder)
            raise
        return built

    def _replay(self, model: Projection, progress: Progress) -> Projection:
        """One whose embedder has changed under the same name gives none of its vectors."""
        models = model.generation.models
        replay = self._built(model.generation.manifest, progress, None if models.outdated else model)
        if models.wanted_at:
            replay.generation.models.want()
        return replay

    def _caught_up_standby(self) -> Projection:
        if not self.standby:
            raise Conflict("there is no other generation")
        self.feed_standby()
        self.standby.projector.catch_up(self._interruptible(quiet))
        return self.standby

    def _interruptible(self, progress: Progress) -> Progress:
        def report(done: int, total: int) -> None:
            if self._closing:
                raise Unavailable("the node is stopping")
            progress(done, total)

        return report

    def _arrange(self, live: Projection, standby: Projection | None, damaged: bool = False) -> None:
        """Make these the node's generations, and delete any other."""
        Roster(live.generation.name, standby.generation.name if standby else None, self.standby_role).save(self._folder)
        self._leaving |= {each: damaged for each in self.both if each not in (live, standby)}
        self.live, self.standby = live, standby
        self._read_models.switch(live.generation, standby.generation if standby else None)
        self._remove_leavers()

    def _remove_leavers(self) -> None:
        """Files that a request is still reading stay, until a later switch or purge."""
        for projection, is_damaged in list(self._leaving.items()):
            if self._read_models.await_unused(projection.generation, _PATIENCE_WITH_READERS):
                projection.close()
                del self._leaving[projection]
                if is_damaged:
                    self._quarantine.keep(projection.generation.folder)
        kept = {self._quarantine.folder, *(each.generation.folder for each in (*self.both, *self._leaving))}
        for folder in set(self._folder.iterdir()) - kept:
            if folder.is_dir():
                shutil.rmtree(folder)

    def _set_aside(self, folder: Path, reason: str) -> None:
        logger.warning("%s; setting it aside and rebuilding it from the ledger", reason)
        if (
            folder.is_dir()
            and folder.parent == self._folder
            and folder.name not in (self._quarantine.folder.name, "..")
        ):
            self._quarantine.keep(folder)
        self._quarantine.give(Notice(folder.name, "", "facts"))


def _suits_better(standby: Manifest, live: Manifest, shape: Shape) -> bool:
    exactly = shape_of(standby) == shape != shape_of(live)
    return exactly or (standby.stores_like(shape) and not live.stores_like(shape))
