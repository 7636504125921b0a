"""The one way into the ledger: decide, seal, append, and wait for the fold's word on it."""

import secrets
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from weakref import WeakValueDictionary

from daicho.auth.callers import Caller
from daicho.errors import TooLarge, Unavailable
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import MAX_RECORD_BYTES, Log, Position
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.queue import Line, Ticket
from daicho.projections.fold.fact import Receipt
from daicho.projections.store.fact_store import Cursor
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.codec import encode_record
from daicho.schemas.events import Event
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Note
from daicho.schemas.record import Record
from daicho.settings.node import NodeSettings

_BATCH = 256
_MOST_ATTEMPTS = 100


@dataclass(slots=True)
class _Order:
    actor: str
    command: Command
    attempts: int = 0


_OrderTicket = Ticket[_Order, Receipt]
_Keyed = list[tuple[str, bytes]]


class Writer:
    """Each identity's commands queue in a line of their own, so on one node they never conflict."""

    def __init__(self, log: Log, vault: Vault, read_models: ReadModels, settings: NodeSettings) -> None:
        self.vault = vault
        self.read_models = read_models
        self._log = log
        self._timeout = settings.ledger_timeout
        self._lines: WeakValueDictionary[str, Line[_Order, Receipt]] = WeakValueDictionary()
        self._lines_lock = threading.Lock()
        self._appends: Line[_Keyed, list[Position]] = Line(self._append_together, _BATCH, self._timeout)

    def command_id(self, caller: Caller, *parts: object) -> str:
        """Random, unless the request has an idempotency key. An erased identity's keys start afresh."""
        if caller.idempotency_key is None:
            return secrets.token_hex(16)
        return self.vault.command_id(caller.subject, self.epoch(caller), caller.actor, caller.idempotency_key, *parts)

    def epoch(self, caller: Caller) -> int:
        with self.read_models.current(caller.subject) as generation:
            return generation.head(caller.subject).epoch

    def run(self, caller: Caller, command: Command) -> Receipt:
        """Carry out a command, or return the receipt of the time that it was carried out."""
        return self.run_all(caller, [command])[0]

    def run_all(self, caller: Caller, commands: Sequence[Command]) -> list[Receipt]:
        """Carry out commands in order. If one fails, those before it stand."""
        with self._lines_lock:
            line = self._lines.get(caller.subject)
            if line is None:
                line = self._lines[caller.subject] = Line(partial(self._commit, caller.subject), _BATCH, self._timeout)
        return line.run([_Order(caller.actor, command) for command in commands])

    def preview(self, caller: Caller, commands: Sequence[Command]) -> list[Decision | None]:
        """What each command would record now, on its own."""
        with self.read_models.reading(caller.subject) as working_set:
            now = self.read_models.now(working_set.state)
            return [command.decide(working_set, now) for command in commands]

    def carry_out(self, caller: Caller, command: Command, dry_run: bool) -> Receipt | Decision:
        """Run a command or, for a dry run, only decide it."""
        return (self.preview(caller, [command])[0] or Decision([])) if dry_run else self.run(caller, command)

    def record(self, caller: Caller, *events: Event, note: Note | None = None, id: str | None = None) -> Receipt:
        """Append events that depend on no state. With an `id`, it happens once however often it is asked for."""
        decision = Decision(events, new_id("note") if note else None, note)
        return self.run(caller, Command(id or secrets.token_hex(16), lambda *_: decision, "free", frozenset()))

    def _commit(self, subject: str, tickets: Sequence[_OrderTicket]) -> None:
        # 1. Decide, on a state that holds all that any node has written.
        with self.read_models.current(subject) as generation, generation.working_set(subject).held() as working_set:
            partition = self._log.partition_of(subject)
            here = Position(partition, max(0, generation.cursors.get(partition, Cursor()).next_offset - 1))
            epoch, version = working_set.state.epoch, working_set.state.version
            now = self.read_models.now(working_set.state)
            decided = _decide(working_set, now, tickets, here)
        if not decided:
            return
        # 2. Seal, and append.
        [positions] = self._appends.run([self._encode(subject, epoch, version, now, decided)])
        # 3. Wait for the fold. A command that lost to another node stays in the line, to be decided again.
        with self.read_models.live() as generation:
            generation.wait_for({partition: max(positions).offset + 1}, self._timeout)
            with generation.working_set(subject).held() as working_set:
                for ticket, _ in decided:
                    ticket.result = working_set.receipts.get(ticket.job.command.id)

    def _encode(
        self, subject: str, epoch: int, version: int, now: datetime, decided: Sequence[tuple[_OrderTicket, Decision]]
    ) -> _Keyed:
        """Each checked record expects the version that the one before it sets, so those after a loser lose too."""
        payloads = [(each.item_id, each.payload) for _, each in decided if each.item_id and each.payload]
        sealed = iter(self.vault.seal(subject, epoch, payloads))
        encoded = []
        for ticket, decision in decided:
            command = ticket.job.command
            record = Record(
                subject=subject,
                epoch=epoch,
                command_id=command.id,
                actor=ticket.job.actor,
                at=now,
                expected_version=version if command.mode == "checked" else None,
                version=None if command.mode == "free" else (version := secrets.randbits(62) + 1),
                events=tuple(decision.events),
                sealed=next(sealed) if decision.item_id and decision.payload else None,
            )
            if len(value := encode_record(record)) > MAX_RECORD_BYTES:
                ticket.error = TooLarge(f"the record would be over the log's limit of {MAX_RECORD_BYTES:,} bytes")
                raise Unavailable("a write in the same batch was too large; it is safe to retry")
            encoded.append((subject, value))
        return encoded

    def _append_together(self, tickets: Sequence[Ticket[_Keyed, list[Position]]]) -> None:
        """One sync serves every identity that is waiting."""
        positions = iter(self._log.append([record for ticket in tickets for record in ticket.job]))
        for ticket in tickets:
            ticket.result = [next(positions) for _ in ticket.job]


def _decide(
    working_set: WorkingSet, now: datetime, tickets: Sequence[_OrderTicket], here: Position
) -> list[tuple[_OrderTicket, Decision]]:
    """Decide the front of the line, up to the first command that an earlier one's decision could affect."""
    decided: list[tuple[_OrderTicket, Decision]] = []
    touched: set[Hashable] = set()
    for ticket in tickets:
        command = ticket.job.command
        if decided and (command.touches is None or command.id in touched or touched & command.touches):
            break
        if receipt := working_set.receipts.get(command.id):
            ticket.result = receipt
            continue
        ticket.job.attempts += 1
        try:
            if ticket.job.attempts > _MOST_ATTEMPTS:
                raise Unavailable("other nodes keep changing this identity; it is safe to retry")
            decision = command.decide(working_set, now)
        except Exception as error:
            ticket.error = error
            continue
        if decision is None:
            ticket.result = Receipt(here, None, None)
            continue
        decided.append((ticket, decision))
        if command.touches is None:
            break
        touched |= {command.id, *command.touches}
    return decided
