"""What an operator asks of a node's stores, and the workers that watch over them."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.ledger.actions import append_action
from daicho.ledger.backup.snapshot import Backups
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.keys.signing import Signer
from daicho.ledger.keys.vault import Vault
from daicho.processors.integrity.checkpointer import Checkpointer
from daicho.processors.integrity.repair import Repairer
from daicho.processors.integrity.replay import Replays
from daicho.processors.integrity.verifier import Verifier
from daicho.processors.projector.generations import Generations
from daicho.producers.commands.long_requests import LongRequests
from daicho.projections.store.quarantine import WHOLE_STORE, Quarantine
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import RowQuarantined
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire import operations as wire
from daicho.schemas.wire.signed import Checkpoint
from daicho.schemas.words import ALL_DOMAINS
from daicho.settings.all import Settings

_QUARANTINED = """seq IN (
    SELECT seq FROM facts WHERE types = 'RowQuarantined' AND outcome = 'applied' ORDER BY seq DESC LIMIT 100)"""


class Operations:
    """`folder` is the node's `read-models`."""

    def __init__(
        self,
        node_id: str,
        folder: Path,
        read_models: ReadModels,
        generations: Generations,
        vault: Vault,
        backups: Backups,
        settings: Settings,
    ) -> None:
        self._read_models = read_models
        self._backups = backups
        keys = backups.keys
        self.checkpoints = Checkpoints(read_models.log, keys, Signer.of(vault), backups.ledger_id)
        self.repairer = Repairer(node_id, read_models, generations, vault, Quarantine(folder))
        self._verifier = Verifier(
            read_models,
            generations,
            keys,
            partial(Vault, keys, backups.master_key),
            self.checkpoints,
            self.repairer,
            folder / "scrubbed",
            timedelta(hours=settings.scrub_hours),
        )
        self.checkpointer = Checkpointer(read_models, generations, self.checkpoints, settings)
        self._replays = Replays(
            read_models, generations, vault, self.checkpoints, self.checkpointer, self.repairer, settings
        )
        self.workers = [self.repairer.worker, self._verifier.worker, *self.checkpointer.workers]
        self.long_requests = LongRequests(self.repairer.worker.stopping)

    def before_start(self) -> None:
        """Refuse a ledger that has lost records, and set aside read models that are known to be unfit to open."""
        self.checkpoints.check_length()
        self.repairer.quarantine.keep_condemned()

    def verify(self, caller: Caller, request: wire.VerifyRequest) -> wire.Verified:
        """It appends nothing, since the ledger may be what is damaged."""
        caller.require("operator")
        with self.long_requests.tracked(caller, "verify") as progress:
            return self._verifier.verify(request.checkpoints, progress)

    def replay(self, caller: Caller, request: wire.ReplayRequest) -> wire.Replayed:
        caller.require("operator")
        subject = request.only and self._backups.keys.subject(request.only)
        if request.only and not subject:
            raise NotFound("only: there is no such identity")
        with self.long_requests.tracked(caller, "replay") as progress:
            replayed = self._replays.replay(subject, progress)
        self._record(caller, "ledger.replayed", digest=replayed.digest, **({"subject": subject} if subject else {}))
        return replayed

    def backup(self, caller: Caller, request: wire.BackupRequest) -> Iterator[bytes]:
        caller.require("operator", ALL_DOMAINS)
        job = self.long_requests.tracked(caller, "backup")
        chunks = self._backups.stream(request, self._read_models.clock(), job.report)
        self._record(caller, "backup.taken")
        return job.during(chunks)

    def checkpoint(self, caller: Caller) -> Checkpoint:
        caller.require("operator")
        return self.checkpointer.checkpoint()

    def journal(self, caller: Caller) -> wire.Journal:
        caller.require("operator")
        return wire.Journal(entries=self.checkpointer.journal())

    def quarantined(self, caller: Caller) -> wire.QuarantineReport:
        caller.require("operator")
        quarantine = self.repairer.quarantine
        repairing = bool(quarantine.notices())
        with self._read_models.current(SYSTEM_SUBJECT) as generation:
            facts = list(generation.facts.facts(_QUARANTINED))
        entries = [
            wire.Quarantined(
                at=fact.at,
                node_id=event.node_id,
                store=event.store,
                position=None if event.position == WHOLE_STORE else event.position,
            )
            for fact in reversed(facts)
            for event in fact.events
            if isinstance(event, RowQuarantined)
        ]
        kept = [path.name for path in quarantine.kept()]
        return wire.QuarantineReport(
            entries=entries, kept=kept, repairing=repairing, scrubbed_at=self._verifier.scrubbed_at()
        )

    def _record(self, caller: Caller, action: str, **details: str) -> None:
        append_action(self._read_models.log, self._read_models.clock(), caller.actor, action, **details)
