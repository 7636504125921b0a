"""Which memories may be summed up together."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from daicho.producers.consolidation.effort import Effort
from daicho.producers.consolidation.faithfulness import CJK, fold, words
from daicho.producers.consolidation.merges import may_replace
from daicho.projections.fold.state import Memory
from daicho.projections.fold.usage import day_of
from daicho.text.regex import regex
from daicho.text.sentences import sentences

_LARGEST_GROUP = 6
_LONGEST_SOURCE = 300
_SHARED_BY_RIVALS = 0.6
_SUBJECT = regex(rf"(?:(?:the|an?) )?([々ァ-ヿ一-鿿]+|[^\W{CJK}]+)")
# A negation or a reason changes its reach when its sentence is joined to another.
_DELICATE = regex(
    r"\b(?:no|not|never|none|neither|nor|cannot|without|unless|except|only|if|or|but"
    r"|because|since|due to|so that|decided|decision|chose|chosen|reason)\b|n['’]t\b"
    r"|ない|なかっ|ません|ず[、に]|ため|ので|から|なら|場合|理由|決め|決定"
)


def may_sum_up(memory: Memory, now: datetime, effort: Effort) -> bool:
    """A plain, unused sentence. Keys, expiries, decisions and disputed memories each need an item of their own."""
    said = memory.statement
    return (
        now - max(memory.used_at, memory.since) >= effort.unused_for
        and may_replace(memory, now)
        and said.type in ("fact", "event")
        and not (said.key or said.expires_at or said.reason or memory.harmed > memory.helped)
        and len(said.content) <= _LONGEST_SOURCE
        and len(sentences(said.content)) == 1
        and not _DELICATE.search(fold(said.content))
    )


def find_groups(memories: Sequence[Memory], now: datetime, effort: Effort) -> Iterator[list[Memory]]:
    """Small groups about one subject, alike in all but their words. Those that may contradict each other stay out."""
    related: defaultdict[Hashable, list[tuple[list[str], Memory]]] = defaultdict(list)
    for memory in memories:
        said = memory.statement
        if may_sum_up(memory, now, effort) and (subject := _SUBJECT.match(fold(said.content))):
            day = day_of(memory.since) if said.type == "event" else None
            attributes = json.dumps(said.attributes, sort_keys=True)
            related[said.domain, said.type, day, attributes, subject[1]].append((words(said.content), memory))
    for members in related.values():
        shapes = Counter(_without_numbers(wording) for wording, _ in members)
        members.sort(key=lambda member: member[0])
        rivals = {each.id for (a, one), (b, two) in pairwise(members) if _are_rivals(a, b) for each in (one, two)}
        distinct = [
            each for wording, each in members if shapes[_without_numbers(wording)] == 1 and each.id not in rivals
        ]
        for start in range(0, len(distinct), _LARGEST_GROUP):
            if len(group := distinct[start : start + _LARGEST_GROUP]) >= effort.smallest_group:
                yield group


def _are_rivals(a: Sequence[str], b: Sequence[str]) -> bool:
    """Whether they fill one slot differently, as "is in Paris" and "is in Lyon" do. Only dates say which holds."""
    shared = _common_start(a, b) + _common_start(a[::-1], b[::-1])
    return shared >= _SHARED_BY_RIVALS * min(len(a), len(b))


def _common_start(a: Sequence[str], b: Sequence[str]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _without_numbers(wording: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in wording if not any(map(str.isdigit, word)))
