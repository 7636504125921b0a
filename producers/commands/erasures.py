"""The commands that erase. They hide at once; the eraser then destroys the keys and purges the files."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.errors import NotFound
from daicho.producers.commands import erasure_scope
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import State
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import ErasureRequested, MemoryRestored
from daicho.schemas.ids import new_id
from daicho.schemas.wire.privacy import Erased, ErasedItem, EraseRequest
from daicho.schemas.words import ALL_DOMAINS, ErasureScope

_IDS_PER_RECORD = 10_000
_LISTED = 1000
_EXCERPT = 80


def erasure(state: State, scope: ErasureScope, ids: set[str], erasure_id: str | None = None) -> Decision:
    """Erase these items. A memory that only an erased summary stood in for comes back."""
    ids = ids | erasure_scope.unstored_turns(state, ids)
    request = ErasureRequested(erasure_id=erasure_id or new_id("era"), scope=scope, item_ids=tuple(sorted(ids)))
    uncovered = [
        MemoryRestored(item_id=memory.id)
        for memory in state.memories.values()
        if memory.forgotten and memory.forgotten.merged_into in ids and memory.id not in ids
    ]
    return Decision([request, *uncovered])


class Erasures:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def erase(self, caller: Caller, request: EraseRequest) -> Erased:
        """Hide at once. The eraser, which calls this, sees to `request.now`."""
        caller.require("owner", ALL_DOMAINS if request.everything else request.domain)
        # The id is the same in every epoch, or a retry would erase what was written since.
        parts = (caller.subject, caller.actor, caller.idempotency_key or new_id("req"), request.model_dump_json())
        command_id = self._writer.vault.command_id("erase", *parts)
        erasure_id = f"era_{command_id[:24]}"
        with self._writer.read_models.reading(caller.subject) as working_set:
            receipt = working_set.receipt(command_id)
            ids = set() if receipt else _named(caller, working_set.state, request)
            items, known = _described(working_set.state, ids), working_set.state.next_offset
        counts = dict(Counter(item.kind for item in items))
        if request.dry_run:
            return Erased(erasure_id=None, counts=counts, items=items[:_LISTED], position=None)
        if receipt is None:
            scope: ErasureScope = "item" if request.id else "session" if request.session_id else "domain"
            taken = set() if request.everything else ids
            receipt = self.take(
                caller, "identity" if request.everything else scope, taken, command_id, erasure_id, known
            )
            self._take_latecomers(caller, taken, known)
        return Erased(erasure_id=erasure_id, counts=counts, items=[], position=str(receipt.position))

    def take(
        self,
        caller: Caller,
        scope: ErasureScope,
        ids: set[str],
        command_id: str | None = None,
        erasure_id: str | None = None,
        known: int | None = None,
    ) -> Receipt:
        """Erase these ids, and what has been drawn from them since the offset `known`.

        A long list is split among several erasures, of which the last has the id given.
        """
        ordered = sorted(ids)
        *earlier, last = [set(ordered[n : n + _IDS_PER_RECORD]) for n in range(0, max(len(ids), 1), _IDS_PER_RECORD)]

        def command(id: str, part: set[str], name: str | None) -> Command:
            def decide(working_set: WorkingSet, now: datetime) -> Decision:
                late = set() if known is None else erasure_scope.latecomers(working_set.state, part, known)
                return erasure(working_set.state, scope, part | late, name)

            return Command(id, decide, "forced")

        commands = [command(new_id("cmd"), part, None) for part in earlier]
        return self._writer.run_all(caller, [*commands, command(command_id or new_id("cmd"), last, erasure_id)])[-1]

    def take_stragglers(self, caller: Caller) -> bool:
        """Erase what others added to an item between the look at it and its erasure, and say if there was any."""
        with self._writer.read_models.reading(caller.subject) as working_set:
            state = working_set.state
            ids = state.stragglers | erasure_scope.dependants(state, set(state.erased))
        if ids:
            self.take(caller, "item", ids)
        return bool(ids)

    def _take_latecomers(self, caller: Caller, gone: set[str], known: int) -> None:
        """Another node may have drawn on a message up to the moment of its erasure, but not since."""
        with self._writer.read_models.reading(caller.subject) as working_set:
            ids = erasure_scope.latecomers(working_set.state, gone, known)
        if ids:
            self.take(caller, "item", ids)


def _named(caller: Caller, state: State, request: EraseRequest) -> set[str]:
    if request.id is None:
        domains = frozenset([request.domain]) if request.domain else caller.domains
        return erasure_scope.of_place(state, domains, request.session_id)
    item = state.item(request.id)
    if item is None or not caller.sees(item.domain):
        raise NotFound("there is no such memory, message, document or proposal")
    return erasure_scope.of_item(state, request.id)


def _described(state: State, ids: set[str]) -> list[ErasedItem]:
    holdings: dict[str, Iterable[str]] = {
        "memory": state.memories,
        "message": state.messages,
        "document": state.documents,
        "proposal": state.proposals,
    }
    return [
        ErasedItem.model_validate({"id": id, "kind": kind, "excerpt": item.content[:_EXCERPT]})
        for kind, holding in holdings.items()
        for id in holding
        if id in ids and (item := state.item(id))
    ]
