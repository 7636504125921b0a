"""Replaces the live generation unasked, and with no gap in service, when it is not the one that should serve.

That is so after a cut-over on another node, when the default embedder has changed, and when an embedder has changed
behind its name.
"""

import logging
from contextlib import suppress

from daicho.errors import DaichoError, Unavailable
from daicho.models.embedders.embedder import Embedder
from daicho.models.slots import Models, Slot
from daicho.processors.projector.choice import Choices
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.store.generation import ends_of
from daicho.projections.store.manifest import Shape, shape_of
from daicho.settings.all import Settings

logger = logging.getLogger(__name__)

_BUILDING = 0.2
_IDLE = 1.0


class Replacer:
    def __init__(self, generations: Generations, choices: Choices, models: Models, settings: Settings) -> None:
        self.worker = Worker("generations", self._step)
        self._generations = generations
        self._choices = choices
        self._models = models
        self._settings = settings
        self._slot: Slot[Embedder] | None = None
        self._through: dict[int, int] | None = None

    def doing(self) -> dict[str, str]:
        """What is still to be done before the right embedder serves, by its name. Nothing if that has failed."""
        standby, slot = self._generations.standby, self._slot
        if (wanted := self._due()) is None or self.worker.problem or (standby and standby.problems()):
            return {}
        progress = slot.progress if slot else None
        return {wanted.embedder: str(progress or f"making the vectors of {wanted.embedder}")}

    def _due(self) -> Shape | None:
        generations, wanted = self._generations, self._choices.wanted
        if generations.live is None or (generations.standby and generations.standby_role != "replacement"):
            return None
        live = generations.live.generation.manifest
        if self._settings.embedder == "none" and wanted.embedder != live.embedder:
            return None
        return None if shape_of(live) == wanted else wanted

    def _step(self) -> float:
        generations = self._generations
        if generations.live and generations.live.generation.models.outdated:
            generations.rebuild()
        if generations.standby and generations.standby.generation.models.outdated:
            generations.rebuild_standby()
        with suppress(Unavailable):  # other parts report an outage
            self._choices.refresh()
        if wanted := self._due():
            self._load(wanted)
        with generations.building:
            wanted, standby = self._due(), generations.standby
            if wanted is None:
                if standby and generations.standby_role == "replacement" and self._settings.embedder != "none":
                    generations.drop_standby()
                self._slot = None
                return _IDLE
            if standby is None or shape_of(standby.generation.manifest) != wanted:
                logger.info("building read models for %s beside those that serve", wanted.embedder)
                generations.add_standby(wanted, "replacement")
                self._through = None
        generations.feed_standby()
        self._promote_if_built()
        return _BUILDING

    def _load(self, wanted: Shape) -> None:
        if "none" not in (self._settings.embedder, wanted.embedder):
            self._slot = self._models.embedder(self._settings.model_copy(update=dict(wanted)))
            try:
                self._slot.load(self.worker.stopping)
            except DaichoError as failure:
                raise Unavailable(f"the former embedder serves until {wanted.embedder} loads: {failure}") from None

    def _promote_if_built(self) -> None:
        with self._generations.building:
            if self._due() is None or (standby := self._generations.standby) is None:
                return
            generation = standby.generation
            generation.models.want()
            self._through = self._through or ends_of(generation.sources.log)
            if problems := standby.problems():
                raise Unavailable(f"the new read models are not ready: {next(iter(problems.values()))}")
            if generation.has_vectors_before(self._through) and not generation.models.unready():
                self._generations.promote_standby()
