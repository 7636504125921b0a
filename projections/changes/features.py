"""How a later statement stands to an earlier one, as numbers that say nothing of any one subject."""

import math
from collections.abc import Sequence, Set
from itertools import takewhile

from daicho.projections.changes.wording import Wording


def features(older: Wording, newer: Wording) -> dict[str, float]:
    found = _overlap(older, newer) | _frame(older, newer)
    for name in older.classes | newer.classes:
        side = "both" if name in older.classes and name in newer.classes else "old" if name in older.classes else "new"
        found[f"{side} {name}"] = 1.0
    # A word of change counts only as far as the two are about one thing, and one person.
    is_same_person = older.personal == newer.personal and not newer.topic - older.terms
    is_same_side = is_same_person and bool(older.classes & newer.classes & {"home", "work"})
    found["same side of life"] = is_same_side
    for name in newer.turns_from(older):
        found[f"{name}, words kept"] = found["kept"]
        found[f"{name}, same side of life"] = is_same_side
    return found


def words(older: Wording, newer: Wording) -> list[str]:
    """The words that are kept, dropped and brought in."""
    sides = {"=": older.grams & newer.grams, "-": older.grams - newer.grams, "+": newer.grams - older.grams}
    return [side + gram for side, grams in sides.items() for gram in sorted(grams)]


def _overlap(older: Wording, newer: Wording) -> dict[str, float]:
    shared = older.terms & newer.terms
    lost_number, new_number = bool(older.numbers - newer.numbers), bool(newer.numbers - older.numbers)
    lost_name, new_name = bool(older.names - set(newer.units)), bool(newer.names - set(older.units))
    same_topic = _share(older.topic, newer.terms)
    in_topic = bool((older.numbers - newer.numbers) & older.topic)
    value_differs = lost_number and new_number and not in_topic
    both_have_topics = bool(older.topic and newer.topic)
    return {
        "kept": _share(older.terms, newer.terms),
        "known": _share(newer.terms, older.terms),
        "shares a term": bool(shared),
        "shared terms": math.log1p(len(shared)),
        "nothing lost": older.terms <= newer.terms,
        "nothing new": newer.terms <= older.terms,
        "topic kept": same_topic,
        "topic wholly kept": same_topic == 1,
        "topic known": _share(newer.topic, older.terms),
        "same topic": both_have_topics and older.topic == newer.topic,
        "other topic": both_have_topics and not older.topic & newer.terms and not newer.topic & older.terms,
        "sibling topic": bool(older.topic - newer.terms and newer.topic - older.terms and shared),
        "narrower topic": bool(older.topic) and older.topic < newer.topic,
        "no topics": not (older.topic or newer.topic),
        "one topic": bool(older.topic) != bool(newer.topic),
        "rest kept": _share(older.terms - older.topic, newer.terms),
        "number differs": value_differs,
        "number of the topic differs": in_topic,
        "number differs, topic kept": value_differs * same_topic,
        "number differs, measure kept": value_differs and bool(older.measures & newer.measures),
        "number lost": lost_number and not newer.numbers,
        "number added": new_number and not lost_number,
        "name differs": lost_name and new_name,
        "name differs, topic kept": (lost_name and new_name) * same_topic,
        "day or month differs": bool(older.times - newer.times and newer.times - older.times),
        "name lost": lost_name and not new_name,
        "name added": new_name and not lost_name,
        "name kept": bool(older.names & set(newer.units)),
        "denied": (("negation" in older.classes) != ("negation" in newer.classes)) * _share(older.terms, newer.terms),
        "grew": min(2, max(0, math.log((len(newer.content) + 1) / (len(older.content) + 1)))),
        "older length": math.log1p(len(older.content)) / 2,
        "newer length": math.log1p(len(newer.content)) / 2,
        "older sentences": math.log(older.sentences or 1),
        "newer sentences": math.log(newer.sentences or 1),
    }


def _frame(older: Wording, newer: Wording) -> dict[str, float]:
    """Where two statements of one shape differ: at the start they are of two things, and further on of two values."""
    shorter = min(len(older.units), len(newer.units)) or 1
    start, end = _alike(older.units, newer.units), _alike(older.units[::-1], newer.units[::-1])
    lost = [unit for unit in older.content if unit not in newer.content]
    added = [unit for unit in newer.content if unit not in older.content]
    swapped = len(lost) == len(added) == 1
    first_kept = bool(older.content) and older.content[0] not in lost
    return {
        "same start": start / shorter,
        "same end": end / shorter,
        "one word swapped": swapped,
        "one word swapped, not the first": swapped and first_kept,
        "one figure swapped": swapped and first_kept and lost[0] in older.numbers - older.topic,
        "one name swapped": swapped and lost[0] in older.names and added[0] in newer.names,
        "one word swapped for another kind": swapped and (lost[0] in older.names) != (added[0] in newer.names),
        "one word lost": len(lost) == 1,
        "first word kept": first_kept,
        "last word kept": bool(older.content) and older.content[-1] not in lost,
        "first word known": bool(newer.content) and newer.content[0] not in added,
    }


def _share(part: Set[str], whole: Set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def _alike(ours: Sequence[str], theirs: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
