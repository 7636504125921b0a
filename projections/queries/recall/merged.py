"""Merges the recalls of several identities into one, with one order, one limit and one budget."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from daicho.auth.callers import Caller
from daicho.projections.queries.recall.single import match_of
from daicho.projections.queries.withheld import notice
from daicho.projections.search.context import build_context, count_tokens
from daicho.projections.search.query import Match
from daicho.projections.store.entries import entry_in
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.recall import Recalled, RecallRequest


@dataclass(frozen=True)
class Part:
    """One identity's own recall, and by id what the context needs of each hit."""

    recalled: Recalled
    matches: Mapping[str, Match]


def part_of(read_models: ReadModels, caller: Caller, recalled: Recalled) -> Part:
    """Each passage starts with its identity's name, so that the model can tell a user's facts from a team's."""
    with read_models.as_folded(caller.subject) as working_set:
        matches = {
            hit.id: match_of(entry, hit, f"[{caller.identity}] ")
            for hit in recalled.hits
            if (entry := entry_in(working_set.state, hit.id))
        }
    return Part(recalled, matches)


def merged(parts: Sequence[Part], request: RecallRequest) -> Recalled:
    """The best hits of all the parts. Those of one identity keep the order that its own recall gave them."""
    streams = [[(hit, part.matches[hit.id]) for hit in part.recalled.hits if hit.id in part.matches] for part in parts]
    best = list(islice(heapq.merge(*streams, key=lambda pair: -pair[0].score), request.limit))
    withheld = dict(sum((Counter(part.recalled.withheld) for part in parts), Counter[str]()))
    context = build_context(
        [match for _, match in best], request.max_tokens, request.form, notice(withheld), cited=request.answer
    )
    whole = {
        "hits": [hit for hit, _ in best],
        "context": context,
        "tokens": count_tokens(context),
        "withheld": withheld,
    }
    return parts[0].recalled.model_copy(update=whole)


def share_of(identity: str, recalled: Recalled) -> Recalled:
    """What one identity gave to a recall: its hits, and as much of the tokens."""
    hits = [hit for hit in recalled.hits if hit.identity == identity]
    if len(hits) == len(recalled.hits):
        return recalled
    return recalled.model_copy(update={"hits": hits, "tokens": recalled.tokens * len(hits) // len(recalled.hits)})
