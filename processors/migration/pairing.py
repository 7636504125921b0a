"""The rules that both directions of a dual write share."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.ledger.keys.links import Link
from daicho.processors.migration.links import Links
from daicho.processors.migration.sources.source import Row, Source
from daicho.projections.fold.state import Memory, State

ACTOR = "migration"


@dataclass(frozen=True)
class Pairing:
    """The other system, and the links between its rows and the ledger's memories."""

    command_id: Callable[..., str]
    source: Source
    links: Links

    def digest(self, row: Row) -> str:
        said = (row.identity, row.domain, row.content, json.dumps(row.attributes, sort_keys=True), str(row.at))
        return self.command_id(ACTOR, "row", *said)

    def sending_key(self, row: Row) -> str:
        """What a link is called while its row is being written, and by which that row is known if the reply is lost."""
        return "sending:" + self.command_id(ACTOR, "sending", row.identity, row.domain, row.content)

    def must_clear(self, subject: str, state: State) -> bool:
        """Whether the identity has been erased since the migration began, and the other system has yet to follow."""
        wipes = [each for each in state.erasures.values() if each.scope == "identity"]
        if not wipes or wipes[-1].requested_at < self.links.plan.started_at:
            return False
        return self.links.cleared(subject) < state.epoch


def caller_for(identity: str, subject: str) -> Caller:
    return Caller(identity, subject, "owner", actor=ACTOR, author=ACTOR)


def is_withdrawn(memory: Memory, now: datetime) -> bool:
    """Whether a writer took it back. What merely faded or was merged is Daicho's own judgement, and deletes no row."""
    if memory.forgotten and memory.forgotten.cause == "asked":
        return True
    return memory.state(now) in ("superseded", "expired")


def is_reworded(memory: Memory, link: Link) -> bool:
    """Whether its text has changed here since it last agreed with its row."""
    return link.version < memory.version and memory.earlier_wordings[link.version - 1] != memory.statement.content
