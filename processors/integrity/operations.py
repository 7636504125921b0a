"""What an operator asks of a node's stores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.ledger.actions import append_action
from daicho.ledger.backup.snapshot import Backups
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Log
from daicho.processors.integrity.checkpointer import Checkpointer
from daicho.processors.integrity.replay import Replays
from daicho.processors.integrity.verifier import Verifier
from daicho.producers.commands.long_requests import LongRequests
from daicho.projections.store.checks.quarantine import WHOLE_STORE, Quarantine
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import RowQuarantined
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire import operations as wire
from daicho.schemas.wire.signed import Checkpoint
from daicho.schemas.words import ALL_DOMAINS

_LISTED = 100


@dataclass(frozen=True)
class Operations:
    log: Log
    read_models: ReadModels
    keys: KeyStore
    backups: Backups
    quarantine: Quarantine
    verifier: Verifier
    replays: Replays
    checkpointer: Checkpointer
    long_requests: LongRequests

    def verify(self, caller: Caller, request: wire.VerifyRequest) -> wire.Verified:
        """It appends nothing, since the ledger may be what is damaged."""
        caller.require("operator")
        with self.long_requests.tracked(caller, "verify") as progress:
            return self.verifier.verify(request.checkpoints, progress)

    def replay(self, caller: Caller, request: wire.ReplayRequest) -> wire.Replayed:
        caller.require("operator")
        subject = request.only and self.keys.subject(request.only)
        if request.only and not subject:
            raise NotFound("only: there is no such identity")
        with self.long_requests.tracked(caller, "replay") as progress:
            replayed = self.replays.replay(subject, progress)
        self._record(caller, "ledger.replayed", digest=replayed.digest, **({"subject": subject} if subject else {}))
        return replayed

    def backup(self, caller: Caller, request: wire.BackupRequest) -> Iterator[bytes]:
        caller.require("operator", ALL_DOMAINS)
        job = self.long_requests.tracked(caller, "backup")
        chunks = self.backups.stream(request, self.read_models.clock(), job.report)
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
        quarantine = self.quarantine
        repairing = bool(quarantine.notices())
        with self.read_models.current(SYSTEM_SUBJECT) as generation:
            newest = generation.history.of(SYSTEM_SUBJECT, Selection(["RowQuarantined"], newest_first=True))
            facts = list(islice(newest, _LISTED))
        entries = [
            wire.Quarantined(
                at=fact.at,
                node_id=event.node_id,
                store=event.store,
                position=None if event.position == WHOLE_STORE else event.position,
            )
            for fact in facts
            for event in fact.events
            if isinstance(event, RowQuarantined)
        ]
        kept = [path.name for path in quarantine.kept()]
        return wire.QuarantineReport(
            entries=entries, kept=kept, repairing=repairing, scrubbed_at=self.verifier.scrubbed_at()
        )

    def _record(self, caller: Caller, action: str, **details: str) -> None:
        append_action(self.log, self.read_models.clock(), caller.actor, action, **details)
