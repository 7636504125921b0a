"""The memories that have earned a place in a static prompt."""

import heapq
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from daicho.auth.callers import Caller
from daicho.projections.fold.score import rating, score
from daicho.projections.fold.state import Memory
from daicho.projections.queries import views
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.lifecycle import PromotionRequest, Promotions

_STABLE_FOR = timedelta(days=14)
_LEAST_RATING = 0.75  # two good reports and no bad one
_LEAST_SCORE = 0.5
_SECTIONS = {"instruction": "Instructions", "fact": "Facts"}
_MARKUP = re.compile(r"[\\<\[]|^[#>*+`~-]")


def promotions(read_models: ReadModels, caller: Caller, request: PromotionRequest) -> Promotions:
    domains = caller.readable(request.domain)
    with read_models.reading(caller.subject) as working_set:
        now = read_models.now(working_set.state)
        earned = (
            memory
            for memory in working_set.state.memories.values()
            if (domains is None or memory.statement.domain in domains) and _has_earned_it(memory, now)
        )
        best = heapq.nlargest(request.limit, earned, key=lambda memory: score(memory, now))
        return Promotions(memories=[views.memory_view(memory, now) for memory in best], markdown=_markdown(best))


def _has_earned_it(memory: Memory, now: datetime) -> bool:
    """A prompt is not corrected as memory is, so nothing with a known end goes into one."""
    return (
        rating(memory) >= _LEAST_RATING
        and memory.statement.type in _SECTIONS
        and memory.state(now) == "current"
        and not (memory.statement.expires_at or memory.succession)
        and now - max(memory.updated_at, memory.since) >= _STABLE_FOR
        and score(memory, now) >= _LEAST_SCORE
    )


def _markdown(memories: Sequence[Memory]) -> str:
    sections = []
    for domain in sorted({memory.statement.domain for memory in memories}):
        for kind, title in _SECTIONS.items():
            said = [
                each.statement for each in memories if (each.statement.domain, each.statement.type) == (domain, kind)
            ]
            if said:
                lines = "".join(f"- {_as_text(statement.content)}\n" for statement in said)
                sections.append(f"## {title} ({_as_text(domain)})\n\n{lines}")
    return "\n".join(sections)


def _as_text(text: str) -> str:
    """One line that starts no heading, list, link or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
