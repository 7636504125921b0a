"""Records damage to the read models and mends it: the generation goes into quarantine, and a replay replaces it."""

import threading
from contextlib import suppress
from functools import partial

from daicho.errors import DaichoError
from daicho.ledger.actions import system_record
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Position
from daicho.ledger.log.scan import scan
from daicho.processors.projector.generations import Generations
from daicho.processors.worker import Worker
from daicho.projections.fold.fact import DamagedRow, Fact, Row, to_row
from daicho.projections.store.generation import Generation
from daicho.projections.store.quarantine import Notice, Quarantine
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.codec import decode_record
from daicho.schemas.events import RowQuarantined

_ACTOR = "scrub"
_IDLE = 60.0


class Repairer:
    def __init__(
        self, node_id: str, read_models: ReadModels, generations: Generations, vault: Vault, quarantine: Quarantine
    ) -> None:
        self.worker = Worker.every(_IDLE, "repair", self.repair)
        self.quarantine = quarantine
        self._node_id = node_id
        self._log = read_models.log
        self._clock = read_models.clock
        self._generations = generations
        self._vault = vault
        self._recorded: set[Notice] = set()
        self._working = threading.Lock()
        generations.on_open.append(self._watch)
        generations.on_quarantine.append(self._set_aside)

    def report(self, notice: Notice) -> None:
        """This is quick, and safe on any thread."""
        with suppress(OSError):  # with no room even for an empty file, the next read that fails reports it again
            self.quarantine.give(notice)
        self.worker.wake()

    def repair(self) -> None:
        """Mend all that has been reported. The notices go last, so after a crash it starts again."""
        with self._working:
            if not (notices := self.quarantine.notices()):
                return
            self._record([notice for notice in notices if notice not in self._recorded])
            live, standby = self._generations.live, self._generations.standby
            if found := [each for each in notices if live and each.generation == live.generation.name]:
                # With the whole file gone nothing is served, so keyword recall must not wait for the vectors.
                serving = not any(each.condemns for each in found)
                self._generations.rebuild(damage=_described(found), keep_vectors=serving)
            if found := [each for each in notices if standby and each.generation == standby.generation.name]:
                self._generations.rebuild_standby(damage=_described(found))
            for notice in notices:
                self.quarantine.dismiss(notice)

    def repair_known_rows(self) -> None:
        """At a start. If it fails, the node serves what it can, and the worker tries again and says why."""
        if any(notice.store == "facts" for notice in self.quarantine.notices()):
            with suppress(DaichoError):
                self.repair()

    def _record(self, notices: list[Notice]) -> None:
        """Not through the writer, which needs the read models."""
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

    def _watch(self, generation: Generation) -> None:
        generation.facts.on_damage = lambda damage: self.report(Notice(generation.name, "facts"))
        generation.facts.stand_in = partial(self._stand_in, generation.name)
        generation.vectors.on_damage = lambda damage: self.report(Notice(generation.name, "vectors"))

    def _set_aside(self, generation: str, reason: str) -> None:
        self.quarantine.prune()
        if not any(notice.generation == generation for notice in self.quarantine.notices()):
            self.report(Notice(generation, "facts"))

    def _stand_in(self, generation: str, seq: int, row: Row) -> Row:
        """The ledger's version of a damaged row, so that the read which met it need not wait for the repair."""
        position = Position(row.partition_id, row.log_offset)
        self.report(Notice(generation, "facts", str(position)))
        with suppress(DaichoError):
            if (fresh := self._reread(position, row)) and _selected_alike(fresh, row):
                return fresh
        raise DamagedRow(seq)

    def _reread(self, position: Position, row: Row) -> Row | None:
        if not 0 <= position.offset < self._log.end(position.partition):
            return None
        for [entry] in scan(self._log, position.partition, position.offset, position.offset + 1):
            record = decode_record(entry.value)
            blanked = row.payload is None and row.payload_type is None
            payload = self._vault.open([record])[0] if row.outcome == "applied" and not blanked else None
            return to_row(Fact.of(position, record, row.outcome, payload, row.link))
        return None


def _selected_alike(fresh: Row, damaged: Row) -> bool:
    """A query chose the damaged row. If the damage is why, the true one may be another identity's."""
    columns = ("checksum", "subject", "command_id", "actor", "at_micros", "epoch", "types", "mentions", "item_id")
    return all(getattr(fresh, name) == getattr(damaged, name) for name in columns)


def _described(notices: list[Notice]) -> str:
    stores = " and ".join(sorted({notice.store for notice in notices}))
    return f"the {stores} of generation {notices[0].generation} are damaged"
