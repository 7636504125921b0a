"""Records what time and feedback have done to memories: expiry, fading, and changes in how much they are used."""

import secrets
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial

from daicho.auth.callers import processor
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.score import assess_use, fewest_idle_days, score
from daicho.projections.fold.state import Memory
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import Event, MemoryForgotten, UseAssessed
from daicho.settings.lifecycle import LifecycleSettings

_EVENTS_PER_RECORD = 200
_LOOKED_AT_ONCE = 1000  # recalls wait while the working set is held
_POSSIBLY_DUE = """NOT contains(standing, '"forgotten"') AND (expires_at <= ? OR valid_until > ? AND (
    regexp_matches(standing, '"(use|days_used|harmed)"')
    OR (standing ->> 'used_at')::TIMESTAMPTZ < ?::VARCHAR::TIMESTAMPTZ))"""


def change(memory: Memory, now: datetime, forget_below: float) -> Event | None:
    """The event that a memory is due for, if any. Superseded and closed ones are history, and stay as they are."""
    state = memory.state(now)
    if state == "expired" and not memory.forgotten:
        return MemoryForgotten(item_id=memory.id, cause="expired")
    if state != "current":
        return None
    if score(memory, now) < forget_below:
        return MemoryForgotten(item_id=memory.id, cause="faded")
    use = assess_use(memory, now)
    return UseAssessed(item_id=memory.id, use=use) if use != memory.use else None


class Ageing:
    """Its commands are checked and look again before they record, so any number of nodes may review one identity."""

    def __init__(self, writer: Writer, read_models: ReadModels, settings: LifecycleSettings) -> None:
        self._writer = writer
        self._read_models = read_models
        self._forget_below = settings.forget_below

    def review(self, subject: str, only: Collection[str] | None = None) -> None:
        """Bring an identity's memories, or some of them, up to date."""
        read_models = self._read_models
        due: list[str] = []
        with read_models.current(subject) as generation:
            working_set = generation.working_set(subject, keep=False)
            with working_set.held():
                ids = (
                    self._possibly_due(working_set, read_models.now(working_set.state)) if only is None else list(only)
                )
            for start in range(0, len(ids), _LOOKED_AT_ONCE):
                with working_set.held():
                    now = read_models.now(working_set.state)
                    changes = self._changes(ids[start : start + _LOOKED_AT_ONCE], working_set, now)
                due += changes
        for start in range(0, len(due), _EVENTS_PER_RECORD):
            decide = partial(self._decide, due[start : start + _EVENTS_PER_RECORD])
            self._writer.run(processor("lifecycle", subject), Command(secrets.token_hex(16), decide))

    def _possibly_due(self, working_set: WorkingSet, now: datetime) -> list[str]:
        """Leaves out, unread, the memories that nobody has used or rated and that have not been idle for long."""
        if not working_set.memories:
            return []
        days, idle = working_set.state.activity.days, fewest_idle_days(self._forget_below)
        since = str(days[-idle] + timedelta(days=1)) if len(days) >= idle else None
        [ids] = working_set.memory_columns(
            "id", Where(_POSSIBLY_DUE, (now.timestamp(), now.timestamp(), since and f"{since} 00:00:00Z"))
        )
        return list(ids)

    def _decide(self, ids: Sequence[str], working_set: WorkingSet, now: datetime) -> Decision | None:
        changes = self._changes(ids, working_set, now)
        return Decision(list(changes.values())) if changes else None

    def _changes(self, ids: Sequence[str], working_set: WorkingSet, now: datetime) -> dict[str, Event]:
        memories = working_set.memories.select(ids)
        return {memory.id: event for memory in memories if (event := change(memory, now, self._forget_below))}
