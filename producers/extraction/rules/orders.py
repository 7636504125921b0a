"""Whether an English sentence has the grammar of a lasting order. Its words alone are common in any talk of work."""

import re

from daicho.producers.extraction.grammar import is_past
from daicho.text.english import FUNCTION_WORDS
from daicho.text.regex import regex

_OF_THE_SPEAKER = regex(r"(?:I|we|my|our)\b(?!.*\b(?:you|your|never want)\b)", re.IGNORECASE)
_BINDS = regex(
    r"\b(?:always|n?ever|must|shall|should(?:n't)?|from (?:now|here) on|going forward|off.limits|frozen|forbidden"
    r"|banned|(?:not|n't|nobody is) allowed|the rule (?:here )?is|(?:like|need|want|expect) you to|I mean"
    r"|(?<!\bI )(?<!\byou )ha(?:ve|s) to|(?:I'd|I would) (?:prefer|rather))\b"
    r"|^(?:all|every\w*|each|any\w*|nothing|only|no(?!,))\b|\b(?:rules?|policy|convention):",
    re.IGNORECASE,
)
_FOR_ONE_REPLY = regex(
    r"\b(?:not sure|wondering|let me know|let's|don't hesitate)\b"
    r"|^(?:please )?(?:give|write|provide|suggest|tell|show) me (?:the|an?|some|\d+)\b"
    r"(?!.*\b(?:every|when\w*|first)\b)",
    re.IGNORECASE,
)
_LEADS_IN = regex(
    r"(?:when\w*|if|unless|before|after|once|while|for|in|on|at|by|as|with|during|next|standing)\b", re.IGNORECASE
)
_CLAUSE_START = regex(r"(?:[,;:]| [-–—]) (?:so |and |but |then )?")
_OPENING = regex(r"(?:please |just )?([a-z']+)(,| (?:is|are|was|were|has|have|can|will|that|of)\b)?", re.IGNORECASE)
_OPENS_AN_ORDER = frozenset({"do", "don't", "dont", "be", "no", "only", "have", "hands"})
_INFLECTED = regex(r"\w{3,}ing|\w+[^su]s|\w{3,}[^p]ly")


def may_be_order(sentence: str) -> bool:
    if _OF_THE_SPEAKER.match(sentence):
        return False
    if _BINDS.search(sentence):
        return True
    if _FOR_ONE_REPLY.search(sentence):
        return False
    later = [
        each.end() for each in _CLAUSE_START.finditer(sentence) if _LEADS_IN.match(sentence) or " " in each[0][:-1]
    ]
    return any(_is_imperative(sentence, start) for start in (0, *later))


def _is_imperative(sentence: str, start: int) -> bool:
    """Whether a clause opens with what can be the plain form of a verb."""
    if not (opening := _OPENING.match(sentence, start)):
        return False
    word = opening[1].lower()
    is_other = word.partition("'")[0] in FUNCTION_WORDS or is_past(word) or _INFLECTED.fullmatch(word)
    return word in _OPENS_AN_ORDER or not (is_other or opening[2] or _LEADS_IN.fullmatch(word))
