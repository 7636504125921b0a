"""The one way into the ledger: decide, seal, append, and wait for the fold's word on it."""

import secrets
import threading
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

from daicho.auth.callers import Caller
from daicho.auth.subjects import Subjects
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Log, Position
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.decide import Order, OrderTicket, decide
from daicho.producers.writer.queue import Line, Ticket
from daicho.producers.writer.seal import Basis, seal
from daicho.projections.fold.fact import Receipt
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.own_writes import OwnWrites
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import Event
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Note
from daicho.settings.node import NodeSettings

_BATCH = 256

_Keyed = list[tuple[str, bytes]]


class Writer:
    """Each identity's commands queue in a line of their own, so on one node they never conflict."""

    def __init__(
        self,
        log: Log,
        vault: Vault,
        subjects: Subjects,
        read_models: ReadModels,
        own_writes: OwnWrites,
        settings: NodeSettings,
    ) -> None:
        self._vault = vault
        self._read_models = read_models
        self._log = log
        self._subjects = subjects
        self._own_writes = own_writes
        self._timeout = settings.ledger_timeout
        self._lines: WeakValueDictionary[str, Line[Order, Receipt]] = WeakValueDictionary()
        self._lines_lock = threading.Lock()
        self._appends: Line[_Keyed, list[Position]] = Line(self._append_together, _BATCH, self._timeout)

    def command_id(self, caller: Caller, *parts: object) -> str:
        """Random, unless the request has an idempotency key. An erased identity's keys start afresh."""
        if caller.idempotency_key is None:
            return secrets.token_hex(16)
        return self._vault.command_id(caller.subject, self.epoch(caller), caller.actor, caller.idempotency_key, *parts)

    def epoch(self, caller: Caller) -> int:
        return self._read_models.summary(caller.subject).epoch

    def run(self, caller: Caller, command: Command) -> Receipt:
        """Carry out a command, or return the receipt of the time that it was carried out."""
        return self.run_all(caller, [command])[0]

    def run_all(self, caller: Caller, commands: Sequence[Command]) -> list[Receipt]:
        """Carry out commands in order. If one fails, those before it stand."""
        with self._lines_lock:
            line = self._lines.get(caller.subject)
            if line is None:
                commit = partial(self._commit, caller.subject, caller.identity if caller.is_new else None)
                line = self._lines[caller.subject] = Line(commit, _BATCH, self._timeout)
        return line.run([Order(caller.actor, command) for command in commands])

    def preview(self, caller: Caller, commands: Sequence[Command]) -> list[Decision | None]:
        """What each command would record now, on its own."""
        with self._read_models.reading(caller.subject) as working_set:
            now = self._read_models.now(working_set.state)
            return [command.decide(working_set, now) for command in commands]

    def carry_out(self, caller: Caller, command: Command, dry_run: bool) -> Receipt | Decision:
        """Run a command or, for a dry run, only decide it."""
        return (self.preview(caller, [command])[0] or Decision([])) if dry_run else self.run(caller, command)

    def record(self, caller: Caller, *events: Event, note: Note | None = None, id: str | None = None) -> Receipt:
        """Append events that depend on no state. With an `id`, it happens once however often it is asked for."""
        decision = Decision(events, new_id("note") if note else None, note)
        return self.run(caller, Command(id or secrets.token_hex(16), lambda *_: decision, "free", frozenset()))

    def _commit(self, subject: str, new_name: str | None, tickets: Sequence[OrderTicket]) -> None:
        # 1. Decide, on a state that holds all that any node has written.
        with self._read_models.current(subject) as generation, generation.working_set(subject).held() as working_set:
            partition, state = self._log.partition_of(subject), working_set.state
            here = Position(partition, max(0, generation.cursors.get(partition, Cursor()).next_offset - 1))
            basis = Basis(subject, state.epoch, state.version, self._read_models.now(state))
            decided = decide(working_set, basis.now, tickets, here)
        # 2. Seal. A new identity's name is stored now: before its first record, and only if it is to have one.
        if decided and new_name:
            self._subjects.register(new_name, subject)
        if not (decided and (writes := seal(self._vault, basis, decided))):
            return
        with self._own_writes.offering(writes):
            # 3. Append.
            [positions] = self._appends.run([[(subject, write.value) for write in writes]])
            # 4. Wait for the fold.
            with self._read_models.live() as generation:
                generation.wait_for({partition: max(positions).offset + 1}, self._timeout)
                receipts = generation.receipts(subject, [write.record.command_id for write in writes])
        # 5. Answer. A command that lost to another node stays in the line, to be decided again.
        for ticket, _ in decided:
            ticket.result = receipts.get(ticket.job.command.id)

    def _append_together(self, tickets: Sequence[Ticket[_Keyed, list[Position]]]) -> None:
        """One sync serves every identity that is waiting."""
        positions = iter(self._log.append([record for ticket in tickets for record in ticket.job]))
        for ticket in tickets:
            ticket.result = [next(positions) for _ in ticket.job]
