"""Records damage to the read models and mends it: a shard goes into quarantine, and is folded again from the ledger."""

import logging
import threading
from contextlib import suppress

from daicho.errors import DaichoError
from daicho.ledger.actions import system_record
from daicho.ledger.clock import Clock
from daicho.ledger.log import Log
from daicho.processors.projector.generations import Generations
from daicho.processors.projector.projection import Projection
from daicho.processors.worker import Worker
from daicho.projections.store.checks.quarantine import Notice, Quarantine
from daicho.schemas.events import RowQuarantined

logger = logging.getLogger(__name__)

_ACTOR = "scrub"
_IDLE = 60.0


class Repairer:
    def __init__(self, node_id: str, log: Log, clock: Clock, generations: Generations, quarantine: Quarantine) -> None:
        self.worker = Worker.every(_IDLE, "repair", self.repair, quarantine.noticed)
        self._quarantine = quarantine
        self._node_id = node_id
        self._log = log
        self._clock = clock
        self._generations = generations
        self._recorded: set[Notice] = set()
        self._working = threading.Lock()

    def repair(self) -> None:
        """Mend all that has been reported. A notice goes last, so after a crash its repair starts again."""
        with self._working:
            for projection in self._generations.both:
                for shard in projection.generation.catalogue.condemned():
                    if not any(notice.shard == shard for notice in self._quarantine.notices()):
                        self._quarantine.give(Notice(projection.generation.name, shard, "facts"))
            notices, failure = self._quarantine.notices(), None
            self._record([notice for notice in notices if notice not in self._recorded])
            for place in dict.fromkeys(notice[:2] for notice in notices):
                try:
                    self._mend(*place)
                except Exception as error:  # one shard that can't be mended holds up no other
                    failure = error
                    continue
                for notice in notices:
                    if notice[:2] == place:
                        self._quarantine.dismiss(notice)
            if failure:
                raise failure

    def repair_known_rows(self) -> None:
        """At a start. If it fails, the node serves what it can, and the worker tries again and says why."""
        if any(notice.store == "facts" for notice in self._quarantine.notices()):
            with suppress(DaichoError):
                self.repair()

    def _mend(self, generation: str, shard: str) -> None:
        generations = self._generations
        with generations.building:
            projection: Projection | None = next(
                (each for each in generations.both if each.generation.name == generation), None
            )
            if projection and not shard:
                logger.warning("generation %s is damaged; building it again from the ledger", generation)
                (generations.rebuild if projection is generations.live else generations.rebuild_standby)(damaged=True)
            elif projection and (key := projection.generation.catalogue.key_in(shard)):
                logger.warning("shard %s is damaged; setting it aside and building it again from the ledger", shard)
                projection.rewriter.repair(key)

    def _record(self, notices: list[Notice]) -> None:
        """Not through the writer, which needs the read models."""
        if notices:
            self._log.append(
                [
                    system_record(
                        f"quarantined:{self._node_id}:{notice.name}",
                        self._clock(),
                        RowQuarantined(node_id=self._node_id, store=notice.store, position=notice.position),
                        actor=_ACTOR,
                    )
                    for notice in notices
                ]
            )
            self._recorded.update(notices)
