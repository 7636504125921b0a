"""Which decisions appear to be replaced by later ones that gave no key and no `supersedes`."""

import re
from collections.abc import Sequence

from daicho.projections.changes.judge import WORDS_ALONE, Said, judge
from daicho.projections.changes.wording import read
from daicho.schemas.wire.continuity import Decision
from daicho.text.regex import regex

# In log-odds. A project's decisions share many words, so these are higher than for other statements.
_SAME_SUBJECT_IF_GIVEN_UP = 1.0
_SAME_SUBJECT = 2.0
_LONGEST = 300
_GIVEN_UP = regex(
    r"\b(?:instead of|rather than|in place of|replac\w+|away from|no longer|not|from(?= [^,;]+ to ))"
    r" (.+?)(?= (?:to|with|by|for|in|as)\b|[,;:]|\.?$)"
    r"|([^、。はをにが]{1,40})(?:をやめ|を廃止|の代わりに|ではなく|から(?=.+[にへ]))",
    re.IGNORECASE,
)
_REASON = regex(r"[:：,、;(（]| - | because ")


def replaced_among(decisions: Sequence[Decision]) -> dict[str, str]:
    """For each of these, given newest first, the id of the latest that appears to replace it. It is a guess."""
    found: dict[str, str] = {}
    given_up = {each.id: _given_up(each) for each in decisions}
    for at, older in enumerate(decisions):
        replacing = (each for each in decisions[:at] if _replaces(each, older, given_up[each.id] - given_up[older.id]))
        if newer := next(replacing, None):
            found[older.id] = newer.id
    return found


def _replaces(newer: Decision, older: Decision, given_up: set[frozenset[str]]) -> bool:
    before, after = read(older.what[:_LONGEST]), read(newer.what[:_LONGEST])
    if older.domain != newer.domain or (older.key and newer.key) or before.terms.isdisjoint(after.terms):
        return False
    odds = judge(Said(before, None), Said(after, None), WORDS_ALONE)
    if any(terms <= before.terms for terms in given_up):
        return odds.same_subject >= _SAME_SUBJECT_IF_GIVEN_UP
    return odds.is_change and odds.same_subject >= _SAME_SUBJECT


def _given_up(decision: Decision) -> set[frozenset[str]]:
    """The terms of each alternative that it rejects, in its list or in its own words."""
    names = [_REASON.split(each[:_LONGEST])[0] for each in decision.rejected[:10]]
    names += map("".join, _GIVEN_UP.findall(decision.what[:_LONGEST]))
    return {terms for name in names if (terms := read(name).terms)}
