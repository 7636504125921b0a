"""The English sentences that are worth remembering as they stand."""

import re
from dataclasses import replace

from daicho.producers.extraction.english_verbs import ADVERB, DIRECTIVE, ERRAND, PAST, STANDING_DIRECTIVE
from daicho.producers.extraction.reading import Reading


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


BARE_REQUEST = _pattern(r"(?:please )?(?:remember|don't forget) (?:this|that|the following)(?:,? please)?[.!:]?")
FIRST_PERSON = _pattern(r"\b(?:I|we|my|our)\b")

_ADVERBS = rf"(?:{ADVERB} ){{0,2}}"
_NAME = r"(?-i:[A-Z])[\w-]*"
_LEAD_IN = _pattern(
    r"(?:[-*•] |(?:oh|ok|okay|yes|yeah|yep|well|so|and|but|also|plus|anyways?|actually|btw|by the way|fyi|hey|hi|thanks"
    r"|personally|guess what|one more thing)[,:!]? (?:- )?){0,3}"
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
    r"|to-?do:|action item:) (?P<what>.+)"
)
_NEED = _pattern(
    rf"(?:I|we)(?: {_ADVERBS}(?:need to|have to|must)|'ve got to) (?P<errand>{ERRAND} )?|I(?:'ll| will) (?=.* by )"
)
_INSTRUCTION = _pattern(
    r"(?:(?:in|for|before|after) [\w ./-]{1,40}, )?"
    r"(?:please |you (?:should|must) |I (?:want|need) you to |(?:make sure|be sure|remember) (?:to|you) )?"
    rf"(?:always|never|(?:don't|do not) ever) {STANDING_DIRECTIVE}\b"
    rf"|(?:before|after|for|on) (?:every|each) [\w ./-]{{1,40}}, (?:please )?{DIRECTIVE}\b"
    rf"|(?:please )?{DIRECTIVE} .* (?:before|after) (?:every|each) (?:commit|push|merge|release|deploy|change|edit)"
    r"|(?:please )?(?:only |don't |do not )?use .* (?:in|for) this (?:repo|repository|project|codebase)\W*$"
    r"|(?:from now on|going forward|in (?:the )?future|from here on),? "
    rf"(?:please |you (?:should|must) |I want you to )?(?:always |never |only |don't |do not )?{DIRECTIVE}\b"
    r"|(?:from now on|going forward),? (?:all |your )*(?:answers|replies|responses) (?:should|must) "
    rf"|(?:please )?(?:don't |do not )?{DIRECTIVE} .* in (?:all )?your (?:answers|replies|responses)\W*$"
    rf"|(?:please )?(?:only |don't |do not )?{DIRECTIVE} .* (?:from now on|going forward)\W*$"
    rf"|(?:whenever|every time|any ?time|when(?= I ask| .*, (?:always|never) )) [^,]{{3,120}}, "
    rf"(?:please )?(?:always |never )?{DIRECTIVE}\b"
)
_CALL_ME = _pattern(
    rf"(?:from now on,? )?(?:please |you can |just )?call me (?!\w+day\b|ASAP){_NAME}(?: from now on)?\W*$"
)
_TOPICS = {
    "name": _pattern(rf"my name is {_NAME}"),
    "home": _pattern(rf"I (?:now |currently )?live in (?:the )?{_NAME}"),
    "employer": _pattern(rf"I (?:now |currently )?work (?:at|for) {_NAME}"),
    "time_zone": _pattern(r"my time ?zone is "),
    "birthday": _pattern(r"my birthday is (?=.*\d)"),
}
_FAVOURITE = _pattern(
    r"my (?:(?:all-time )?favou?rite|preferred) (?P<thing>[a-z]+(?: [a-z]+)?) is (?:now )?(?P<object>.+)"
)
_ADDS = _pattern(r"\b(?:also|too|as well|another|not|no longer)\b")
_PREFERENCE = _pattern(
    rf"(?:I|we) {_ADVERBS}(?:(?:don't|do not|no longer) {_ADVERBS})?"
    r"(?:prefer|(?:like|love)(?! the )|enjoy|hate|dislike|can't stand) (?P<object>.+)"
    r"|I(?:'m| am) (?:allergic to |(?:a )?(?:vegetarian|vegan)\b|a (?:big |huge )?fan of (?!that|this|it|you))"
    rf"|(?:I|we) (?:(?:always|never) (?:use|eat|drink)|(?:don't|do not) (?:eat|drink)) (?!it|that|this|them)"
    r"|we (?:always|never) (?:deploy|release|ship|merge|rebase|squash|commit|push) "
)
_DECISION = _pattern(
    rf"(?:I|we|(?:the|my|our) team)(?:'ve| have| has)? {_ADVERBS}"
    r"(?:decided|agreed (?:to|on|that)|chose|chosen|settled on|opted|(?:switched|migrated) (?:to|from)) (?P<object>.+)"
    r"|(?:(?:we|I)(?:'re|'m| are| am) going|(?:we|I)(?:'ll| will) go|let's go) with (?P<choice>.+)|decision: "
    rf"|(?:we|I) picked {_NAME} (?:for|as|over) "
    rf"|(?:let's|we(?:'ll| will|'re going to| are going to)) use {_NAME} (?:for|as) "
)
_WHEN = (
    r"(?:(?:yesterday|today|tomorrow|tonight|(?:last|this|next) \w+"
    r"|(?:on|in) \w+(?: \d+\w*)?(?:,? \d{4})?|[\w ]{1,20} ago),? )?"
)
_SUBJECT = rf"(?:I|we|(?:(?:my|our|the) (?:[\w.'-]+ ){{0,2}}?[\w.'-]+|{_NAME}(?: {_NAME})?)(?: and I)?)"
_HAPPENED = _pattern(rf"{_WHEN}{_SUBJECT} {_ADVERBS}(?:was |were )?(?!wanted|wished|hoped|used to){PAST}\b")
_PLANNED = _pattern(
    rf"{_WHEN}(?:(?:I|we)(?:'m|'re| am| are) {_ADVERBS}"
    r"(?:going to|flying|travell?ing|moving|leaving|meeting|starting|launching|visiting|attending|presenting|getting)"
    r"|(?:I|we)(?:'ll| will) (?:release|launch|ship|deploy|move|start|fly|meet|present) "
    r"|(?:I|we)(?: have|'ve got) (?:an?|my|our) (?:[\w-]+ ){0,2}"
    r"(?:meeting|appointment|interview|exam|flight|deadline|call|demo|presentation|trip|review|tournament)"
    r"|(?:my|our|the) (?:[\w.'-]+ ){1,4}?(?:(?:is|are) (?:due|scheduled|planned|set for|(?:on|in|next|this|tomorrow)\b"
    r"|(?=\w+ \d))|starts|ends|expires|launches))"
)
_UNSURE = _pattern(
    r"\b(?:if|unless|maybe|perhaps|probably|might|would|could|suppose|imagine|pretend|hypothetically|wish|kidding"
    r"|not sure|I (?:think|guess)|wondering|for example)\b"
)
# Out of its conversation, a sentence with one of these no longer says what it is about.
_POINTS_ELSEWHERE = _pattern(
    r"(?:it|that|this|these|those|them|him|her|his|their|there|how|what|when|where|both|one|to\W*$|so\W*$"
    r"|the (?:idea|way|sound|look|first|second|third|last|other|former|latter)|option \w\b)(?!\w)"
)
_LOOSE_WORD = _pattern(
    r"\b(?:you|your|yours|these|those|this(?! (?:past|coming|week|month|year|morning|afternoon|evening|summer|winter"
    r"|spring|fall|autumn|weekend|\w+day|project|repo|team)))\b"
)
_CLAUSE_END = _pattern(
    r"\s?[-–—] |(?<=\w{3}), (?!I\b|we\b|my\b)| (?:and|but|so|because|since|when|where|which|who|after) "
)
_LOOSE_PRONOUN = _pattern(
    r"\b(?:(?-i:[Ii]t)|them|him|he|she|they|here|a few more)\b|^that\b|\b(?:to|from|in|on|at|of|took|made|got) that\b"
)
_LOOSE_SUBJECT = _pattern(r"(?:it|he|she|they|you|that)\b|I(?:'m| am) (?:always )?here\b")
_ASIDE = _pattern(r",? (?:so |and |but |- )?(?:can|could|would|will|do) you\b.*|,? (?:so |and |but )(?:how|what) .*\?$")


def read(sentence: str, requested: bool = False) -> Reading | None:
    """`requested` is true when the sentence beside this one asks for it to be remembered."""
    lead_in = _LEAD_IN.match(sentence)
    text = sentence[lead_in.end() :] if lead_in else sentence
    if (task := _TASK.match(text)) and not _INSTRUCTION.match(text):
        what = " ".join(filter(None, (task["what"].rstrip(".!?"), task["when"])))
        asks_only = text.endswith("?") and "remind me" not in text.lower()
        return None if asks_only else Reading(_tidy(what), "task", lean="future")
    if request := _REQUEST.match(text):
        requested, text = True, text[request.end() :].rstrip("?" if request["asks"] else "")
    reading = _kind(text, requested)
    if reading is None or reading.text.endswith(("?", ":")) or len(text.split()) < (2 if requested else 3):
        return None
    return replace(reading, text=_tidy(reading.text))


def _kind(text: str, requested: bool) -> Reading | None:
    if _CALL_ME.match(text):
        return Reading(text, "instruction", "called")
    if _INSTRUCTION.match(text):
        return Reading(text, "instruction")
    reading = _statement(text)
    if requested:
        return None if _LOOSE_SUBJECT.match(text) else replace(reading or Reading(text, "fact"), requested=True)
    if reading is None:
        return None
    text = _ASIDE.sub("", text)
    if _UNSURE.search(text) or _LOOSE_WORD.search(text) or _LOOSE_PRONOUN.search(_CLAUSE_END.split(text, 1)[0]):
        return None
    return replace(reading, text=text)


def _statement(text: str) -> Reading | None:
    for topic, pattern in _TOPICS.items():
        if pattern.match(text):
            return Reading(text, "fact", None if _ADDS.search(text) else topic)
    if match := _FAVOURITE.match(text):
        if _POINTS_ELSEWHERE.match(match["object"]) or match["thing"].split()[0] in ("part", "thing", "one"):
            return None
        return Reading(text, "fact", None if _ADDS.search(text) else f"favorite.{match['thing']}")
    if match := _PREFERENCE.match(text):
        return None if _POINTS_ELSEWHERE.match(match["object"] or "") else Reading(text, "fact")
    if match := _DECISION.match(text):
        chosen = (match["object"] or match["choice"] or "").removeprefix("on ").removeprefix("that ")
        return None if _POINTS_ELSEWHERE.match(chosen) else Reading(text, "fact")
    if match := _NEED.match(text):
        return Reading(text, "task", lean="future", needs_date=not match["errand"])
    if _PLANNED.match(text):
        return Reading(text, "event", lean="future", needs_date=True)
    if _HAPPENED.match(text):
        return Reading(text, "event", lean="past", needs_date=True)
    return None


def _tidy(text: str) -> str:
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.replace("'", "").isalpha() and first.islower() else text
