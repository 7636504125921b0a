"""Recall: one request, from its query to its hits and their context."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
from numpy.typing import NDArray

from daicho.auth.callers import Caller
from daicho.errors import DaichoError
from daicho.models.embedders.embedder import Calibrated
from daicho.projections.changes.following import corrections_first, follow_forward
from daicho.projections.changes.history import asks_about_the_past, search_with_history
from daicho.projections.fold.state import State
from daicho.projections.overview.answers import overview
from daicho.projections.queries.recall.outdated import Outdated
from daicho.projections.queries.recall.replies import with_turns_answered
from daicho.projections.queries.withheld import notice, withheld_in
from daicho.projections.search.context import build_context, count_tokens
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.query import Match, Query
from daicho.projections.search.reranking import RERANKED, reranked, text_to_rerank
from daicho.projections.store.generation import Generation
from daicho.schemas.ids import new_id
from daicho.schemas.wire.recall import Hit, Recalled, RecallRequest
from daicho.text.languages import ENGLISH, can_read


def recall_from(
    generation: Generation,
    caller: Caller,
    request: RecallRequest,
    clock: datetime,
    hyde: str | None = None,
    masked: str | None = None,
) -> Recalled:
    """Recall from one generation, which need not be the live one. No model runs while the working set is held.

    `hyde` is an imagined answer to the query, whose vector is searched for too. `masked` is the query as the embedder,
    which may be remote, is to see it.
    """
    reranker = generation.reranker
    if reranker and not (request.query.strip() and can_read(reranker.languages, request.query)):
        reranker = None
    query = _query(generation, caller, request, clock, hyde, masked or request.query)
    with generation.working_set(caller.subject).held() as working_set:
        now = working_set.state.now(clock)
        query = replace(query, now=now, limit=max(request.limit, RERANKED) if reranker else request.limit)
        outdated = Outdated(working_set, request.as_of or now, request.query)
        matches = overview(working_set, replace(query, limit=request.limit), outdated.accepts)
        if matches is None:
            is_past = not request.as_of and asks_about_the_past(query.text)
            search = partial(search_with_history, working_set) if is_past else working_set.search
            matches = follow_forward(working_set, query, search(query, outdated.accepts), outdated.accepts)
        else:
            reranker = None
        matches = list(map(outdated.trimmed, matches))
        matches = with_turns_answered(working_set.index.corpus, matches, outdated, request.as_of or now)
        withheld = withheld_in(working_set, query.domains)
        turn_ids = {match.entry.id: _turn_ids(working_set.state, match.entry.id) for match in matches}
        revised = {id: _revised_at(working_set.state, id) for id in turn_ids}
    if reranker:
        with suppress(DaichoError):  # the fused order still stands
            matches = reranked(matches, reranker.score(request.query, [text_to_rerank(m) for m in matches[:RERANKED]]))
    matches = corrections_first(matches)[: request.limit]
    hits = [_hit(match, turn_ids[match.entry.id], revised[match.entry.id], request.explain) for match in matches]
    context = build_context(matches, request.max_tokens, request.form, notice(withheld), cited=request.answer)
    return Recalled(
        recall_id=new_id("rec"), hits=hits, context=context, tokens=count_tokens(context), withheld=withheld
    )


def _query(
    generation: Generation, caller: Caller, request: RecallRequest, now: datetime, hyde: str | None, masked: str
) -> Query:
    domains = caller.readable(request.domain)
    types = [request.type] if isinstance(request.type, str) else request.type
    generation.await_vectors(caller.subject)
    with generation.working_set(caller.subject).held() as working_set:
        worded = working_set.index.text_to_embed(masked, request.as_of or now)
    embedder, vector = generation.embedder, _vector(generation, worded)
    return Query(
        request.query,
        now,
        min_relevance=request.min_relevance,
        domains=domains,
        as_of=request.as_of,
        attributes=request.attributes,
        types=frozenset(types) if types else None,
        kinds=frozenset([request.kind]) if request.kind else None,
        session_id=request.session_id,
        since=request.since,
        until=request.until,
        vector=vector,
        any_question=embedder.any_question(worded) if vector is not None and isinstance(embedder, Calibrated) else None,
        hyde=_vector(generation, hyde or ""),
        languages=embedder.languages if embedder else ENGLISH,
    )


def _vector(generation: Generation, text: str) -> NDArray[np.float32] | None:
    embedder = generation.embedder
    if embedder and text.strip() and can_read(embedder.languages, text):
        with suppress(DaichoError):  # keywords still work
            return embedder.embed_query(text)
    return None


def _turn_ids(state: State, id: str) -> list[str]:
    if memory := state.memories.get(id):
        return list(memory.statement.turn_ids)
    message = state.messages.get(id)
    return [turn_id] if message and (turn_id := message.payload.turn_id) else []


def match_of(entry: Entry, hit: Hit, label: str = "") -> Match:
    """What a context needs of a hit, for writing one anew. `label` goes before its text."""
    entry, passage = replace(entry, text=label + entry.text), label + hit.content
    return Match(
        entry,
        passage,
        hit.score,
        tuple(hit.channels),
        {},
        weak=hit.weak,
        outdated_by=hit.outdated_by,
        replies_to=hit.replies_to,
    )


def _revised_at(state: State, id: str) -> datetime | None:
    if item := state.memories.get(id) or state.documents.get(id):
        return item.updated_at if item.version > 1 else None
    return message.revised_at if (message := state.messages.get(id)) else None


def _hit(match: Match, turn_ids: list[str], revised_at: datetime | None, explain: bool) -> Hit:
    entry = match.entry
    return Hit(
        id=entry.id,
        kind=entry.kind,
        content=entry.text if entry.kind == "memory" else match.passage,
        score=match.score,
        session_id=entry.session_id,
        turn_ids=turn_ids,
        channels=list(match.channels),
        domain=entry.domain,
        type=entry.type,
        key=entry.key,
        attributes=dict(entry.attributes),
        occurred_at=entry.at,
        revised_at=revised_at,
        relevance=match.relevance,
        weak=match.weak,
        outdated=match.outdated_by is not None,
        outdated_by=match.outdated_by,
        replies_to=match.replies_to,
        explanation={name: round(part, 6) for name, part in match.parts.items()} if explain else None,
    )
