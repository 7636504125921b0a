"""Chooses and orders the memories that say what is currently true of a person or a project."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from daicho.projections.fold.state import Memory
from daicho.projections.queries.changes import changes_among
from daicho.projections.search.corpus.rows import Mask
from daicho.projections.store.working.working_set import WorkingSet
from daicho.text.regex import regex

Part = Literal["fact", "instruction", "task", "event"]

_MOST_READ = 1500
_OLDEST_READ = 100  # who someone is tends to be said first
_MOST_COMPARED = 300
# What one asks first about a person. These only set the order, so that a small budget holds one of each.
_SIDES = regex(
    r"(?P<name>\b[Mm]y name\b|\bname is\b|\bI(?:'m| am) [A-Z][a-z]+\b|と申します|私の名前|はじめまして)"
    r"|(?P<home>\b(?:lives?|living|based) in\b|\b(?:moved|moving|relocated) to\b|住んで|暮らし|引っ越)"
    r"|(?P<work>\bwork(?:s|ing)? (?:at|for|as|in)\b|\bjob\b|\bI(?:'m| am) an? |\b(?:joined|start\w*) (?:at|as)\b"
    r"|勤め|働[いき]|仕事|転職|入社)"
    r"|(?P<family>\b(?:wife|husband|partner|son|daughter|kids|children|sister|brother)\b|夫|妻|息子|娘|子ども|[兄姉弟妹])"
    r"|(?P<pets>\b(?:cat|dog|kitten|puppy|pet)s?\b|[猫犬]|飼[っい])"
    r"|(?P<food>\b(?:allerg\w+|vegetarian|vegan|eats?)\b|アレルギー|ベジタリアン|食べ(?:ない|られ|ません))"
    r"|(?P<tastes>\b(?:prefers?|favou?rite|loves?|likes?|hobby)\b|好き|苦手|趣味)"
)


@dataclass(slots=True)
class Line:
    """A memory, with the earlier ones that it appears to change, newest first."""

    memory: Memory
    part: Part
    changes: list[Memory] = field(default_factory=list)


def profile_lines(working_set: WorkingSet, visible: Mask) -> tuple[list[Line], int]:
    """The visible memories, most important first, and how many more there are."""
    memories, total = _read(working_set, visible)
    sides = {memory.id: _side(memory) for memory in memories}
    memories = _in_order(memories, sides)[:_MOST_COMPARED]
    changed = changes_among(working_set, memories)
    lines = {memory.id: Line(memory, memory.statement.type) for memory in memories if memory.id not in changed}
    place = {memory.id: at for at, memory in enumerate(memories)}
    for memory in sorted(memories, key=lambda memory: memory.since, reverse=True):
        latest = memory.id
        while latest in changed:  # always a later memory, so this ends
            latest = changed[latest]
        if latest != memory.id:
            lines[latest].changes.append(memory)
            place[latest] = min(place[latest], place[memory.id])
    for id, line in lines.items():
        if line.part == "event" and (line.changes or sides[id] in ("home", "work", "pets")):
            line.part = "fact"  # a move is where someone lives now
    return sorted(lines.values(), key=lambda line: place[line.memory.id]), total - len(memories)


def _read(working_set: WorkingSet, visible: Mask) -> tuple[list[Memory], int]:
    """Newest first. Of a great many, those with the best standing, the newest and the oldest."""
    rows = working_set.index.corpus.rows
    found = np.flatnonzero(visible & rows.labels.among(rows.kind[: len(rows)], ["memory"]))
    found = found[rows.first[found] == found]
    ranked = found[np.lexsort((-rows.at[found], -rows.weight[found]))]
    wanted = {*ranked[:_MOST_READ].tolist(), *found[np.argsort(rows.at[found])[:_OLDEST_READ]].tolist()}
    memories = working_set.memories.select([rows.ids[row] for row in sorted(wanted)])
    return sorted(memories, key=lambda memory: (memory.since, memory.arrival), reverse=True), len(found)


def _side(memory: Memory) -> str | None:
    match = _SIDES.search(memory.statement.content) if memory.statement.type in ("fact", "event") else None
    return match.lastgroup if match else None


def _in_order(memories: list[Memory], sides: dict[str, str | None]) -> list[Memory]:
    """Pinned memories, then in turns: the newest on each side of a life, and the newest of each other kind."""
    taken: Counter[object] = Counter()
    places = {}
    for memory in memories:
        statement, side = memory.statement, sides[memory.id]
        deliberate = bool(statement.key) or statement.origin != "extracted"
        group = side or (statement.type, deliberate)
        taken[group] += 1
        # What was written on purpose comes round more often than what was drawn from chat.
        turn = taken[group] * (1 if side else 0.5 if deliberate and statement.type == "fact" else 2)
        rank = _SIDES.groupindex[side] if side else len(_SIDES.groupindex) + 1
        places[memory.id] = (not memory.pinned, max(turn, 1), rank)
    return sorted(memories, key=lambda memory: places[memory.id])
