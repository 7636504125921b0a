"""Which memories appear to be changed by later ones. The briefing and the profile follow the same rule as recall."""

from collections.abc import Sequence

import numpy as np

from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.projections.changes.comparer import Comparer
from daicho.projections.fold.state import Memory
from daicho.projections.queries import views
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.cursors import from_cursor, to_cursor
from daicho.schemas.wire.possible_changes import ListPossibleChangesRequest, PossibleChange, PossibleChangePage

_ROUTE = "possible-changes"
_MEMORIES_A_PAGE = 500


def changes_among(working_set: WorkingSet, memories: Sequence[Memory]) -> dict[str, str]:
    """For each of these memories that a later one of them appears to change, the id of that later one.

    The caller holds the working set, and passes a few hundred memories at most. It is a guess, so the caller hides
    nothing: it shows the later memory first, and says of the earlier that it may be outdated.
    """
    if len(memories) < 2:
        return {}
    comparer = Comparer(working_set)
    ids = {comparer.corpus.spans[memory.id].start: memory.id for memory in memories}
    rows = comparer.statements(np.array(sorted(ids), np.intp))
    return {ids[older]: ids[newer] for older in rows.tolist() if (newer := comparer.changed_by(older, rows))}


class PossibleChanges:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def page(self, caller: Caller, request: ListPossibleChangesRequest) -> PossibleChangePage:
        domains, before = caller.readable(request.domain), _arrival_in(request.cursor)
        with self._read_models.current(caller.subject, request.after) as generation:
            generation.await_vectors(caller.subject)
            with generation.working_set(caller.subject).held() as working_set:
                state, comparer = working_set.state, Comparer(working_set)
                now, corpus = self._read_models.now(state), comparer.corpus
                current = comparer.current_memories(now, domains)
                changes: list[PossibleChange] = []
                arrivals = corpus.rows.arrival[current]
                left = current[np.argsort(-arrivals)][np.count_nonzero(arrivals >= before) :]
                for count, row in enumerate(left.tolist()):
                    if count == _MEMORIES_A_PAGE or len(changes) == request.limit:
                        return PossibleChangePage(changes=changes, cursor=to_cursor(_ROUTE, str(before)))
                    before = corpus.arrival(row)
                    if later := comparer.changed_by(row, current):
                        older, newer = (state.memories[corpus.rows.ids[each]] for each in (row, later))
                        changes.append(
                            PossibleChange(older=views.memory_view(older, now), newer=views.memory_view(newer, now))
                        )
        return PossibleChangePage(changes=changes, cursor=None)


def _arrival_in(cursor: str | None) -> int:
    if cursor is None:
        return np.iinfo(np.int64).max
    if not (state := from_cursor(_ROUTE, cursor)).isdecimal():
        raise Invalid(f"cursor: not one that an earlier reply of /v1/{_ROUTE} gave")
    return int(state)
