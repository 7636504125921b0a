"""Brings memory in line with an edited file: a changed line supersedes, and a removed one is forgotten.

A memory knows the files that have it as a line. One that no file stored, such as one written by hand, has none, and is
left alone.
"""

from datetime import datetime
from functools import partial

from daicho.errors import Invalid
from daicho.producers.consolidation.undoing import dissolving
from daicho.producers.importing.intake.pairing import moves, rewordings
from daicho.producers.importing.intake.steps import Context, Outcome, Step
from daicho.producers.writer.command import Decision
from daicho.projections.fold.state import Memory
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import is_id
from daicho.schemas.payloads import Note
from daicho.schemas.wire.transfer import FileLine, LineVerdict


def returning(memory: Memory, file: str) -> list[events.Event]:
    """What a file's having this line changes. If an import retired the memory, it comes back."""
    if file in memory.files or not (memory.files or memory.left_files):
        return []
    changes: list[events.Event] = [events.FileLineChanged(item_id=memory.id, file=file, present=True)]
    if memory.left_files and memory.succession and not memory.forgotten:
        changes.append(events.SupersessionUndone(item_id=memory.id))
    elif memory.left_files and memory.forgotten and memory.forgotten.cause == "asked" and not memory.succession:
        changes.append(events.MemoryRestored(item_id=memory.id))
    return changes


def steps(context: Context, line: FileLine) -> list[Step]:
    """One record for each line that has gone, since a file may lose more lines than a record holds."""
    if not all(is_id(each.id) for each in line.added):
        raise Invalid("added: an id is not that of a memory")
    edit = _Edit(context, line)
    context.preview([Step(edit.plan, None).command])
    retiring = [Step(partial(edit.retire, id), frozenset([id, *by])) for id, by in edit.touched.items()]
    overruling = [Step(partial(edit.overrule, id), frozenset([id])) for id in edit.overruled]
    return [*retiring, *overruling, Step(edit.verdict, frozenset())]


class _Edit:
    def __init__(self, context: Context, line: FileLine) -> None:
        self._line = line
        self._file = context.file_token(line.domain, line.file)
        self._author = context.caller.author
        self._is_dry_run = context.dry_run
        self._added = {each.id for each in line.added}
        self._successors: dict[str, str] = {}
        self._fates: dict[str, str] = {}
        self.overruled: list[str] = []
        self.touched: dict[str, list[str]] = {}

    def plan(self, working_set: WorkingSet, now: datetime) -> Outcome:
        kept = set(self._line.ids)
        gone = [memory for memory in working_set.lookup.in_file(self._file) if memory.id not in kept]
        added = [each for each in self._line.added if each.id in kept]
        moved = moves(gone, added)
        # What the user did to a line goes with it when it moves, so the file's wording does not come back.
        self.overruled = [moved[each.id] for each in gone if each.id in moved and self._is_overruled(each)]
        gone = [
            each for each in gone if self._stands(working_set, each, now) and moved.get(each.id) not in self.overruled
        ]
        taken = set(moved.values())
        rest = [each for each in gone if each.id not in moved], [each for each in added if each.id not in taken]
        self._successors = moved | rewordings(*rest)
        self.touched = {m.id: [m.forgotten.merged_into or ""] if m.forgotten else [] for m in gone}
        return None, None

    def overrule(self, id: str, working_set: WorkingSet, now: datetime) -> Outcome:
        memory = working_set.state.memories.get(id)
        if not (self._file in memory.files and not memory.forgotten if memory else self._is_dry_run):
            return None, None
        self._fates[id] = "forgotten"
        note = Note(content="Its line was corrected or forgotten before it moved in the file", author=self._author)
        return None, Decision([events.MemoryForgotten(item_id=id)], id, note)

    def retire(self, id: str, working_set: WorkingSet, now: datetime) -> Outcome:
        state = working_set.state
        memory = state.memories.get(id)
        self._fates.pop(id, None)
        if not (memory and self._file in memory.files and self._stands(working_set, memory, now)):
            return None, None
        left = events.FileLineChanged(item_id=id, file=self._file, present=False)
        if len(memory.files) > 1:  # another file still says it
            return None, Decision([left])
        changes: list[events.Event] = [*dissolving(state, [id]), left]
        by = self._successors.get(id)
        successor = state.memories.get(by or "")
        if memory.succession and memory.succession.by in self._added:  # the gate saw the change for itself
            self._fates[id] = "superseded"
        elif by and (successor.statement.domain == self._line.domain if successor else self._is_dry_run):
            self._fates[id] = "superseded"
            changes.append(events.MemorySuperseded(item_id=id, by=by, until=now, explicit=True))
        elif _was_corrected(memory):
            self._fates[id] = "spared"
            return None, Decision([left])
        else:
            self._fates[id] = "forgotten"
            changes.append(events.MemoryForgotten(item_id=id))
        what = "removed from" if self._fates[id] == "forgotten" else "changed in"
        return None, Decision(changes, id, Note(content=f"Its line was {what} the file", author=self._author))

    def verdict(self, working_set: WorkingSet, now: datetime) -> Outcome:
        verdict = LineVerdict(status="stored" if self._fates else "duplicate")
        for id, fate in self._fates.items():
            getattr(verdict, fate).append(id)
        return verdict, None

    def _is_overruled(self, memory: Memory) -> bool:
        if memory.forgotten:
            return memory.forgotten.cause == "asked"
        return _was_corrected(memory) or bool(memory.succession and memory.succession.by not in self._added)

    def _stands(self, working_set: WorkingSet, memory: Memory, now: datetime) -> bool:
        """Whether it was current before this import, on its own or in a summary. Else someone else has retired it."""
        if memory.forgotten:
            return bool(dissolving(working_set.state, [memory.id]))
        return memory.state(now) == "current" or bool(memory.succession and memory.succession.by in self._added)


def _was_corrected(memory: Memory) -> bool:
    """Its words are then the user's, and no longer the file's."""
    return any(wording != memory.statement.content for wording in memory.earlier_wordings)
