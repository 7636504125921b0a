"""Reads an English sentence. Grammar finds what is asked for, and what cannot stand alone; the classifier the rest."""

import re
from dataclasses import replace
from itertools import islice

from daicho.producers.extraction.rules.orders import may_be_order
from daicho.producers.extraction.rules.reading import Reading, classified
from daicho.text.regex import regex


def _pattern(source: str) -> re.Pattern[str]:
    return regex(source, re.IGNORECASE)


BARE_REQUEST = _pattern(r"(?:please )?(?:remember|don't forget) (?:this|that|the following)(?:,? please)?[.!:]?")

_NAME = r"(?-i:[A-Z])[\w-]*"
_LEAD_IN = _pattern(
    r"(?:[-*•] |(?:oh|ok|okay|yes|yeah|yep|well|so|and|but|also|plus|anyways?|actually|btw|by the way|fyi|hey|hi"
    r"|hello|thanks|personally|honestly|guess what|one more thing|heads[ -]up|(?:nice|good) to meet you|lol|haha|ugh"
    r"|just so you know|you should know(?: that)?)"
    r"[,:!]? (?:[-–—] )?){0,3}"
)
_REQUEST = _pattern(
    r"(?P<asks>(?:can|could|will|would) you )?(?:please |I (?:want|need) you to )?"
    r"(?:(?:remember|memori[sz]e|keep in mind|bear in mind|(?:don't|do not) forget|make a note|(?<=please )note)"
    r"(?: this| the following)?(?: that(?! (?:time|day|night|one)\b)|:| -"
    r"|,?(?= (?:I|we|(?:my|our|the) [\w '-]{1,40} (?:is|are))\b))|for future reference[,:]|for the record[,:]) "
)
_TASK = _pattern(
    r"(?:(?:can|could|will|would) you )?(?:please )?"
    r"(?:remind me (?:(?P<when>[\w :]{1,30}?) )??to|(?:remember|don't forget) to(?! .*\byour?(?:self)?\b)"
    r"|to-?do:|action item:) (?!always |never )(?P<what>.+)"
)
_CALL_ME = _pattern(
    rf"(?:from now on,? )?(?:please |you can |just )?call me (?!\w+day\b|ASAP){_NAME}(?: from now on)?\W*$"
)
_TOPIC = _pattern(
    rf"(?P<name>my name(?: is|'s) {_NAME})|(?P<home>I (?:now |currently )?live in (?:the )?{_NAME})"
    rf"|(?P<employer>I (?:now |currently )?work (?:at|for) {_NAME})|(?P<time_zone>my time ?zone is )"
    r"|(?P<birthday>my birthday is (?=.*\d))"
    r"|my (?:(?:all-time )?favou?rite|preferred) (?!part|thing|one)(?P<favorite>[a-z]+(?: [a-z]+)?) is "
)
_SAYS_MORE = _pattern(r"\b(?:also|too|as well|another|not|no longer|and|but|with)\b|, (?-i:[a-z])|;")
_ASIDE = _pattern(
    r",? (?:so |and |but |[-–—] )?(?:(?:can|could|would|will|do) you|I(?: was|'m| am) wondering)\b.*"
    r"|(?:[,;:]| ?[-–—]| (?=so |and |but )) ?(?:so |and |but )?"
    r"\b(?:how|what|what's|which|where|when|why|who|any|is|are|do|does|can|could|should|would)\b.*\?$"
)
_QUESTION = _pattern(
    r"(?:(?:do|does|did|am|is|are|was|were|have|has|can|could|should|would|will) (?:I|we|you|there)"
    r"|(?:what|where|when|why|how|who|which)(?:'s| is| are| was| do| does| did| can| should)|how \w+)\b"
)
_BECAUSE = _pattern(r"(?:since|as|because|given that|seeing as) (?=(?:I|we|my|our)\b[^,]*$)")
_TELLS_BY_ASKING = _pattern(r"(?:did|have) I (?:ever )?(?:mention(?:ed)?|tell you|told you)(?: that)? (?=(?:I|we)\b)")
_UNSURE = _pattern(
    r"\b(?:maybe|perhaps|probably|might|suppose|imagine|pretend|hypothetically|wish|kidding|not sure|I (?:think|guess)"
    r"|apparently|wondering|for example|let's say|(?:thinking|thought) (?:of|about) \w+ing|considering)\b"
)
_UNREAL = _pattern(r"\b(?:if|unless|could|would(?! rather| prefer))\b|'d (?:love|like)\b")
_FOR_ONE_REPLY = _pattern(
    r"\b(?:for now|right now|this time|this one|yet|today|tonight|for the moment|this once)\b(?!'s)"
)
_CLAUSE_END = _pattern(r"\s?[-–—] |[;:,] | (?:and|but|so|because|since|when|where|which|who|that|after|before|until) ")
# Out of its conversation, a clause with one of these no longer says what it is about.
_OPENS_WITH_PRONOUN = _pattern(r"(?:it|its|he|his|she|her|they|their|we (?:named|call|called) (?:him|her|it|them))\b")
_POINTS_ELSEWHERE = _pattern(
    r"\b(?:(?-i:[Ii]t)|them|him|he|she|they|those|these(?! days)|that\W*$|option \w|the (?:former|latter)"
    r"|(?:first|second|third|last|other|that) one|this(?! (?:past|coming|week|month|year|quarter|morning|afternoon"
    r"|evening|summer|winter|spring|fall|autumn|weekend|\w+day|project|repo|repository|codebase|team|app|service)))\b"
    r"|^(?:that|here|the user|user)\b|\b(?:like|love|hate|prefer|enjoy) (?:that|how|what)\b"
)
_RULE_IN_PASSING = _pattern(r"(?:,? but|, and|;) (?=(?:please )?(?:don't|do not|never|always) \S+ \S)")
_HAS_A_SUBJECT = _pattern(r"\b(?:I|we|my|our|is|are|was|were|has|have)\b")
_SECOND_CLAUSE = _pattern(r"(?:,|,? (?:and|but|so)) (?=(?:I|we|it|he|she|they|the|my|that|which|\w+ly|now|still)\b)")
_OWN_CLAUSE = _pattern(r"(?:,| ?[–—]| -|,? (?:and|but|so|because)) (?=(?:I|we|my|our)\b)")
_MOST_CLAUSES = 3
_SETS_A_SCENE = _pattern(
    r"\b(?:if|unless|when|would|could|maybe|perhaps|might|suppose|imagine|pretend|hypothetically|wish|dream\w*|example"
    r"|say|says|said|like|wr[io]te|story|game|play|act|translate|you're|you are)\b|[:\"“]"
)
_SPEAKER = _pattern(r"\b(?:I|we|my|our|me|us)\b")
_DOUBT_IF_IMPERSONAL = 0.25
_LONGEST_FRAGMENT = 6  # words
_THE_LISTENER = _pattern(r"\b(?:you|your|yours)\b")


def read(sentence: str, requested: bool = False) -> Reading | None:
    """`requested` is true when the sentence beside this one asks for it to be remembered."""
    lead_in = _LEAD_IN.match(sentence)
    text = sentence[lead_in.end() :] if lead_in else sentence
    if task := _TASK.match(text):
        what = " ".join(filter(None, (task["what"].rstrip(".!?"), task["when"])))
        asks_only = text.endswith("?") and "remind me" not in text.lower()
        return None if asks_only or not what else Reading(_tidy(what), "task")
    if request := _REQUEST.match(text):
        requested, text = True, text[request.end() :].rstrip("?" if request["asks"] else "")
    elif news := _TELLS_BY_ASKING.match(text):
        text = text[news.end() :].rstrip("?!")
    elif ("?" in text or "you" in text or "wondering" in text) and (aside := _ASIDE.search(text)):
        reason = _BECAUSE.match(text, 0, aside.start())
        text = text[reason.end() if reason else 0 : aside.start()]
    if " " not in text or text.rstrip("!").endswith(("?", ":")) or _QUESTION.match(text):
        return None
    reading = _kind(_tidy(text), requested)
    if reading and reading.type == "instruction" and (rule := _RULE_IN_PASSING.search(text)):
        # "Fix the bug, but don't touch legacy/": the first half is for one reply, unless it says something lasting.
        return reading if _kind(text[: rule.start()], requested) else _kind(_tidy(text[rule.end() :]), requested)
    return reading or _by_a_later_clause(_tidy(text))


def _by_a_later_clause(text: str) -> Reading | None:
    """Small talk that runs on into a plain fact: "I think I told you, but I'm a dentist." It is kept whole."""
    for start in islice(_OWN_CLAUSE.finditer(text), _MOST_CLAUSES):
        if _SETS_A_SCENE.search(text, 0, start.start()):
            break
        reading = _kind(text[start.end() :], requested=False)
        if reading and reading.is_plain_statement:
            return replace(reading, text=text, topic=None)
    return None


def _kind(text: str, requested: bool) -> Reading | None:
    if _CALL_ME.match(text):
        return Reading(text, "instruction", "called")
    if topic := _TOPIC.match(text):
        reading: Reading | None = Reading(text, "fact", _topic(topic))
    else:
        second = _SECOND_CLAUSE.search(text, 12)
        reading = classified(text, requested, may_be_order(text), second and text[: second.start()])
    if reading is None:
        return None
    if _OPENS_WITH_PRONOUN.match(text):
        return None if _UNSURE.search(text) else replace(reading, continues=True, stands_alone=False)
    if requested:
        return None if text.lower().startswith(("you ", "that ")) and reading.type != "instruction" else reading
    clause = _CLAUSE_END.split(text, 1)[0]
    if reading.type == "instruction":
        return (
            None if _FOR_ONE_REPLY.search(text) or _POINTS_ELSEWHERE.search(" ".join(clause.split()[:4])) else reading
        )
    if (
        _POINTS_ELSEWHERE.search(clause)
        or _THE_LISTENER.search(clause)
        or _UNREAL.search(clause)
        or _UNSURE.search(text)
    ):
        return None
    if reading.doubt > _DOUBT_IF_IMPERSONAL and not _SPEAKER.search(text):
        return None
    is_fragment = text.count(" ") < _LONGEST_FRAGMENT and not _HAS_A_SUBJECT.search(text)
    return replace(reading, continues=True, stands_alone=text.count(" ") > 1) if is_fragment else reading


def _topic(match: re.Match[str]) -> str | None:
    """None for a sentence that says more than one thing, since replacing it would hide the rest."""
    if _SAYS_MORE.search(match.string):
        return None
    return f"favorite.{match['favorite']}" if match["favorite"] else match.lastgroup


def _tidy(text: str) -> str:
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.replace("'", "").isalpha() and first.islower() else text
