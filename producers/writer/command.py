"""A command is a pure decision on one identity's working set, and the terms on which it is recorded."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import Event
from daicho.schemas.payloads import Payload


@dataclass(frozen=True, slots=True)
class Decision:
    """One record's worth of events. The payload belongs to `item_id`, and is erased with it."""

    events: Sequence[Event]
    item_id: str | None = None
    payload: Payload | None = None


Decide = Callable[[WorkingSet, datetime], Decision | None]
"""Returns None if there is nothing to record. It may run more than once, and must not wait for anything."""

Mode = Literal["checked", "forced", "free"]
"""How a record meets those of other nodes.

checked: applies only if the identity is as `decide` saw it, and is otherwise decided again.
forced: always applies, and makes others' checked decisions start over (forgets and erasures).
free: always applies, and disturbs nobody (messages, feedback, records of recalls).
"""


@dataclass(frozen=True, slots=True)
class Command:
    """Commands whose `touches` are disjoint are decided on the same state, in one batch. None touches everything."""

    id: str
    decide: Decide
    mode: Mode = "checked"
    touches: frozenset[Hashable] | None = None
