"""Tells statements of one form about two things, such as two tickets, from two values of one thing."""

from difflib import SequenceMatcher
from typing import NamedTuple

from daicho.projections.changes.wording import Wording
from daicho.text.regex import regex

_LONGEST = 30  # in words; a longer statement follows no form
_KEPT = 0.5
_WIDEST_BLANK = 3
_VERSION = regex(r"v\d[\d.]*")


class Blank(NamedTuple):
    """A place in a form, and what each of two statements has there."""

    older: tuple[str, ...]
    newer: tuple[str, ...]


def name_two_things(older: Wording, newer: Wording) -> bool:
    """Whether the subject of each has an identifier, such as `OPS-12`, that the other statement lacks."""
    ours, theirs = ({each for each in one.identifiers if not _VERSION.fullmatch(each)} for one in (older, newer))
    return bool(ours - theirs and theirs - ours) and not newer.turns_from(older)


def asked_apart(question: Wording, older: Wording, newer: Wording) -> int:
    """How many blanks two statements of one form fill differently, if the question names the older's filling of one.

    With one, the newer may still be a new value: "Is staging on 14?". With more, it is about something else.
    """
    blanks = [] if newer.turns_from(older) else _blanks(older.units, newer.units)
    named = set(question.content) - set(newer.units)
    return len(blanks) if any(named.intersection(blank.older) for blank in blanks) else 0


def _blanks(ours: tuple[str, ...], theirs: tuple[str, ...]) -> list[Blank]:
    if max(len(ours), len(theirs)) > _LONGEST or abs(len(ours) - len(theirs)) >= _WIDEST_BLANK:
        return []
    matcher = SequenceMatcher(None, ours, theirs)
    blanks = [Blank(ours[a:b], theirs[c:d]) for how, a, b, c, d in matcher.get_opcodes() if how != "equal"]
    is_form = matcher.ratio() >= _KEPT and all(0 < len(each) <= _WIDEST_BLANK for blank in blanks for each in blank)
    return blanks if is_form else []
