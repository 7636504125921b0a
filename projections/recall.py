"""Recall: one request, from its query to its hits and their context."""

from contextlib import suppress
from datetime import datetime

from daicho.errors import DaichoError
from daicho.ledger.access import Caller
from daicho.projections.generation import Generation
from daicho.projections.outdated import is_outdated
from daicho.projections.read_models import ReadModels
from daicho.projections.search.context import build_context, count_tokens
from daicho.projections.search.query import Match, Query
from daicho.projections.state import State
from daicho.schemas.ids import new_id
from daicho.schemas.wire.recall import Hit, Recalled, RecallRequest
from daicho.text.languages import ENGLISH


class Recaller:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def recall(self, caller: Caller, request: RecallRequest) -> Recalled:
        with self._read_models.current(caller.subject, request.after) as generation:
            return recall_from(generation, caller, request, self._read_models.clock())


def recall_from(generation: Generation, caller: Caller, request: RecallRequest, clock: datetime) -> Recalled:
    """Recall from one generation, which need not be the live one."""
    domains = caller.readable(request.domain)
    vector = None
    generation.await_vectors(caller.subject)
    if (embedder := generation.embedder) and request.query.strip():
        with suppress(DaichoError):  # keywords still work
            vector = embedder.embed_query(request.query)
    with generation.working_set(caller.subject).held() as working_set:
        now = working_set.state.now(clock)
        query = Query(
            request.query,
            now,
            limit=request.limit,
            domains=domains,
            as_of=request.as_of,
            attributes=request.attributes,
            types=None
            if request.type is None
            else frozenset([request.type] if isinstance(request.type, str) else request.type),
            kinds=frozenset([request.kind]) if request.kind else None,
            session_id=request.session_id,
            since=request.since,
            until=request.until,
            vector=vector,
            languages=embedder.languages if embedder else ENGLISH,
        )
        matches = working_set.index.search(
            query, lambda match: not is_outdated(working_set, match, request.as_of or now)
        )
        hits = [_hit(working_set.state, match, request.explain) for match in matches]
    context = build_context(matches, request.max_tokens, request.form)
    return Recalled(recall_id=new_id("rec"), hits=hits, context=context, tokens=count_tokens(context))


def _hit(state: State, match: Match, explain: bool) -> Hit:
    entry = match.entry
    turn_ids: list[str] = []
    if memory := state.memories.get(entry.id):
        turn_ids = list(memory.statement.turn_ids)
    elif (message := state.messages.get(entry.id)) and message.utterance.turn_id:
        turn_ids = [message.utterance.turn_id]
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
        explanation=match.parts if explain else None,
    )
