"""Decides the commands at the front of an identity's line, all on one state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime

from daicho.errors import Unavailable
from daicho.ledger.log import Position
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.queue import Ticket
from daicho.projections.fold.fact import Receipt
from daicho.projections.store.working.working_set import WorkingSet

_MOST_ATTEMPTS = 100
_MOST_CHARACTERS = 256_000  # in one batch, for which other identities' records wait in the fold


@dataclass(slots=True)
class Order:
    actor: str
    command: Command
    attempts: int = 0


OrderTicket = Ticket[Order, Receipt]
Decided = list[tuple[OrderTicket, Decision]]


def decide(working_set: WorkingSet, now: datetime, tickets: Sequence[OrderTicket], here: Position) -> Decided:
    """It stops at the first command that an earlier one's decision could affect.

    A command that has been carried out before, that fails, or that has nothing to record is finished here.
    """
    decided: Decided = []
    touched: set[Hashable] = set()
    room = _MOST_CHARACTERS
    receipts = working_set.receipts(ticket.job.command.id for ticket in tickets)
    for ticket in tickets:
        command = ticket.job.command
        if decided and (command.touches is None or command.id in touched or touched & command.touches):
            break
        if receipt := receipts.get(command.id):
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
        room -= len(decision.payload.content) if decision.payload else 0
        if command.touches is None or room <= 0:
            break
        touched |= {command.id, *command.touches}
    return decided
