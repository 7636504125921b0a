"""Tells a line that was changed from one that was removed while another was added."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice, pairwise

from daicho.projections.fold.state import Memory
from daicho.schemas.wire.transfer import NewWording
from daicho.text.similarity import normalise

# The share of their pairs of letters that two wordings must have in common. Unrelated sentences reach about 0.3.
_ALIKE = 0.5
_ALIKE_IN_PLACE = 0.35
_NEIGHBOURS = 20
_MOST_COMPARED = 2000


def moves(gone: Sequence[Memory], added: Sequence[NewWording]) -> dict[str, str]:
    """For each memory whose words are now under another heading or lead-in, the id of that line."""
    by_words = defaultdict[str, list[str]](list)
    for new in added:
        by_words[new.content.removeprefix(new.context)].append(new.id)
    found = {}
    for memory in gone:
        old = _as_imported(memory)
        endings = [old, *(old[joint.end() :] for joint in islice(re.finditer(r":\s", old), 10))]
        if ids := next(filter(None, map(by_words.get, endings)), None):
            found[memory.id] = ids.pop(0)
    return found


def rewordings(gone: Sequence[Memory], added: Sequence[NewWording]) -> dict[str, str]:
    """For each memory that a new line rewords, that line's id. The most alike are paired first."""
    added = sorted(added, key=lambda new: new.line)
    places = [new.line for new in added]
    pairs_of = cache(_letter_pairs)
    candidates = []
    for memory in gone[:_MOST_COMPARED]:
        old, line = _as_imported(memory), _line_of(memory)
        near = bisect(places, line)
        for new in added[max(0, near - _NEIGHBOURS) : near + _NEIGHBOURS]:
            words = new.content.removeprefix(new.context)
            # Headings that both have say nothing of whether the lines are alike.
            texts = (old.removeprefix(new.context), words) if old.startswith(new.context) else (old, new.content)
            ours, theirs = pairs_of(texts[0]), pairs_of(texts[1])
            likeness = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
            if likeness >= (_ALIKE_IN_PLACE if new.line == line else _ALIKE):
                candidates.append((-likeness, abs(new.line - line), memory.id, new.id))
    found: dict[str, str] = {}
    taken: set[str] = set()
    for *_, old_id, new_id in sorted(candidates):
        if old_id not in found and new_id not in taken:
            found[old_id] = new_id
            taken.add(new_id)
    return found


def _letter_pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(normalise(text)))


def _as_imported(memory: Memory) -> str:
    return (*memory.earlier_wordings, memory.statement.content)[0]


def _line_of(memory: Memory) -> int:
    turn = "".join(memory.statement.turn_ids[:1])
    return int(turn) if turn.isdecimal() else 0
