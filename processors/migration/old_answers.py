"""Asks the other system, and turns its rows into memories. What the gate refused, or a user forgot, is never served."""

import time
from collections.abc import Iterator
from contextlib import suppress

from daicho.auth.callers import Caller
from daicho.errors import DaichoError
from daicho.processors.migration.dual_write import DualWrite
from daicho.processors.migration.move import Answer
from daicho.processors.migration.pairing import is_withdrawn
from daicho.projections.fold.state import Memory, State
from daicho.projections.queries.recall.single import match_of
from daicho.projections.queries.withheld import notice
from daicho.projections.search.context import build_context, count_tokens
from daicho.projections.search.query import Match
from daicho.projections.store.entries import entry_in
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.recall import Hit, Recalled, RecallRequest

CHANNEL = "old-system"


def ask_old(dual: DualWrite, read_models: ReadModels, caller: Caller, request: RecallRequest) -> Answer | None:
    """The memories of the rows that it finds, and `row:KEY` for a row that has none. None if it can't be asked this."""
    pairing = dual.pairing
    filters = (request.as_of, request.attributes, request.type, request.session_id, request.since, request.until)
    if any(filters) or request.kind not in (None, "memory") or not pairing.source.holds(caller.identity):
        return None
    started = time.perf_counter()
    rows = pairing.source.search(caller.identity, caller.readable(request.domain), request.query, request.limit)
    seconds = time.perf_counter() - started
    links = pairing.links.table.of_keys([row.key for row in rows])
    if new := [row.key for row in rows if row.key not in links or links[row.key].digest != pairing.digest(row)]:
        with suppress(DaichoError):  # the next pass takes them
            dual.refresh(new)
        links = pairing.links.table.of_keys([row.key for row in rows])
    ids = []
    with read_models.reading(caller.subject) as working_set:
        state, now = working_set.state, read_models.now(working_set.state)
        for row in rows:
            id = links[row.key].item_id if row.key in links else None
            memory = state.memories.get(id or "")
            if id not in state.erased and not (memory and is_withdrawn(memory, now)):
                ids.append(memory.id if memory else f"row:{row.key}")
    return Answer(list(dict.fromkeys(ids)), seconds)


def in_old_order(
    dual: DualWrite, read_models: ReadModels, caller: Caller, request: RecallRequest, own: Recalled, old: list[str]
) -> Recalled:
    """The old side's hits take the places of the memories that it has too. Hits that it can't know keep theirs."""
    domains = caller.readable(request.domain)
    links = dual.pairing.links.table.of_items(caller.subject, [hit.id for hit in own.hits])
    shared = {link.item_id for link in links if link.has_row}
    with read_models.reading(caller.subject) as working_set:
        state, now = working_set.state, read_models.now(working_set.state)
        known = (state.memories[id] for id in old if id in state.memories)
        theirs = (m for m in known if m.state(now) == "current" and (domains is None or m.statement.domain in domains))
        hits = list(_merged(own.hits, shared | set(old), theirs))[: request.limit]
        matches = [match for hit in hits if (match := _match(state, hit))]
    context = build_context(matches, request.max_tokens, request.form, notice(own.withheld), cited=request.answer)
    return own.model_copy(update={"hits": hits, "context": context, "tokens": count_tokens(context)})


def _merged(own: list[Hit], shared: set[str | None], theirs: Iterator[Memory]) -> Iterator[Hit]:
    """Each takes the score of its place, so that scores still fall."""
    for hit in own:
        if hit.id not in shared:
            yield hit
        elif memory := next(theirs, None):
            yield _hit(memory, hit.score)
    yield from (_hit(memory, min([0.0, *(hit.score for hit in own)])) for memory in theirs)


def _match(state: State, hit: Hit) -> Match | None:
    entry = entry_in(state, hit.id)
    return match_of(entry, hit) if entry else None


def _hit(memory: Memory, score: float) -> Hit:
    said = memory.statement
    return Hit(
        **said.model_dump(include={"content", "session_id", "turn_ids", "domain", "type", "key", "attributes"}),
        id=memory.id,
        kind="memory",
        score=score,
        channels=[CHANNEL],
        occurred_at=memory.since,
    )
