"""Finds the repeats that the gate could not refuse: those made by corrections, imports and fuller restatements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from daicho.producers.consolidation.effort import Effort
from daicho.producers.gate.repeats import says_no_more
from daicho.projections.fold.score import rating, score
from daicho.projections.fold.state import Memory
from daicho.text.masks import GAP
from daicho.text.sentences import sentences
from daicho.text.similarity import signature

_MOST_KEEPERS = 20  # compared with each memory; thousands can share a wording and differ in date or attributes


def may_replace(memory: Memory, now: datetime) -> bool:
    """Whether consolidation may hide it. What someone pinned or brought back stays, and so does what stands in."""
    kept_on_purpose = memory.pinned or memory.restored or memory.derived_from
    has_gap = GAP.search(memory.statement.content)  # consent may yet fill it
    return memory.state(now) == "current" and not kept_on_purpose and not memory.succession and not has_gap


def can_merge(source: Memory, keeper: Memory, now: datetime, effort: Effort) -> bool:
    """Whether `keeper` says all that `source` does, gives its reason, and will last as long."""
    said, kept = source.statement, keeper.statement
    if not may_replace(source, now) or keeper.state(now) != "current" or keeper.succession or keeper.since > now:
        return False
    if said.domain != kept.domain or said.reason not in (None, kept.reason):
        return False
    if said.type == "event" and source.since != keeper.since:
        return False
    if says_no_more(said, kept):
        return keeper.pinned or score(keeper, now) >= score(source, now)
    if not effort.merges_openings or now - source.used_at < effort.unused_for or rating(keeper) < rating(source):
        return False
    opening = " ".join(sentences(kept.content)[: len(sentences(said.content))])
    return says_no_more(said, kept.model_copy(update={"content": opening}))


def find_merges(
    memories: Sequence[Memory], standing_in: set[str], now: datetime, effort: Effort
) -> Iterator[tuple[Memory, list[Memory]]]:
    """Each memory that is to be kept, with its repeats. Those in `standing_in` have repeats already, and are kept."""
    alike: defaultdict[tuple[str, str], list[Memory]] = defaultdict(list)
    for memory in memories:
        content = memory.statement.content
        wording = (sentences(content) or [content])[0] if effort.merges_openings else content
        alike[memory.statement.domain, signature(wording)].append(memory)
    for group in alike.values():
        if len(group) == 1:
            continue
        keepers: list[tuple[Memory, list[Memory]]] = []
        for memory in sorted(group, key=lambda each: _precedence(each, each.id in standing_in, now)):
            rivals = [] if memory.id in standing_in else keepers[:_MOST_KEEPERS]
            repeats = next((found for keeper, found in rivals if can_merge(memory, keeper, now, effort)), None)
            if repeats is None:
                keepers.append((memory, []))
            else:
                repeats.append(memory)
        yield from ((keeper, repeats) for keeper, repeats in keepers if repeats)


def _precedence(memory: Memory, stands_in: bool, now: datetime) -> tuple[object, ...]:
    """The fullest first, then the best, then the oldest."""
    statement = memory.statement
    fullness = len(statement.attributes) + bool(statement.key) + bool(statement.reason) + (not statement.expires_at)
    length = len(sentences(statement.content))
    return (not memory.pinned, -length, -fullness, not stands_in, -score(memory, now), memory.since)
