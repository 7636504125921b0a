"""What an erasure would take and leave, as its caller is shown it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from daicho.auth.callers import Caller
from daicho.producers.commands.erasure_scope import Scope, staying
from daicho.projections.fold.state import State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.privacy import Erased, ErasedItem, ErasedKind, StayingItem

_EXCERPT = 80
_LONGEST_SENTENCE = 500


def preview(working_set: WorkingSet, caller: Caller, taken: Scope, *, is_everything: bool) -> Erased:
    state = working_set.state
    left, complete = ({}, True) if is_everything else staying(working_set, caller, taken)
    items = [
        ErasedItem(**fields, why=how.why, sentence=how.sentence and how.sentence[:_LONGEST_SENTENCE])
        for id, how in taken.items()
        if (fields := _described(state, id))
    ]
    return Erased(
        erasure_id=None,
        counts=counts_of(state, taken),
        items=sorted(items, key=lambda item: list(_holdings(state)).index(item.kind)),
        staying=[
            StayingItem(**_described(state, id), why=how.why, sentence=how.sentence[:_LONGEST_SENTENCE])
            for id, how in left.items()
        ],
        staying_is_complete=complete,
        preview=fingerprint(state, taken),
        position=None,
    )


def counts_of(state: State, ids: Iterable[str]) -> dict[str, int]:
    found = Counter(_kind_of(state, id) for id in ids)
    return {kind: found[kind] for kind in _holdings(state) if found[kind]}


def fingerprint(state: State, ids: Iterable[str]) -> str:
    """Stands for these items. It is made of their ids, and so says nothing of their text."""
    return "pvw_" + sha256(" ".join(sorted(id for id in ids if _kind_of(state, id))).encode()).hexdigest()[:24]


def _holdings(state: State) -> dict[ErasedKind, Mapping[str, object]]:
    return {
        "memory": state.memories,
        "message": state.messages,
        "document": state.documents,
        "proposal": state.proposals,
    }


def _kind_of(state: State, id: str) -> ErasedKind | None:
    return next((kind for kind, holding in _holdings(state).items() if id in holding), None)


def _described(state: State, id: str) -> dict[str, Any]:
    if (item := state.item(id)) is None:
        return {}
    return {"id": id, "kind": _kind_of(state, id), "domain": item.domain, "excerpt": item.content[:_EXCERPT]}
