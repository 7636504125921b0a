"""The other ways to word an English sentence without changing what it says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from daicho.text.regex import regex

Words = tuple[str, ...]


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _pairs(listed: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in listed.split())


# Inner punctuation stays in its token, so that 1.2, 02:00, a-b and src/app are compared whole.
_TOKEN = regex(r"\d[\d.:]{0,12}+(?=(?i:[kmgt]i?b|[ap]m|ms|k[gm])\b)|\w+(?:[-.:/@]\w+|,\d{3}\b)*|'s\b|\S")
_CONTRACTION = regex(r"\b(?:can't|cannot|won't|shan't)|n't\b|'(?:re|ve|ll|m)\b|(?<=\ws)'(?= \w)", re.IGNORECASE)
_EXPANDED = {
    "can't": "can not", "cannot": "can not", "won't": "will not", "shan't": "shall not", "n't": " not",
    "'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'": "'s",
}  # fmt: skip
_THOUSANDS = regex(r"[1-9]\d{0,2}(?:,\d{3})+")
_OPENER = regex(
    r"\A(?:(?:(?:please )?(?:note|remember|keep in mind)(?: that|[:,])|fyi[:,]?|btw[:,]?|by the way,?|for the record,?"
    r"|(?:just )?so you know,?|(?:as a )?reminder[:,]|(?:well|so|ok|okay|also|anyway|yes),|please) )+",
    re.IGNORECASE,
)
_PHRASE = regex(
    r"\b(?:in order(?= to )|(?<= on )port(?= \d)|right now|at the moment|at present|prior to|each day|every day"
    r"|each week|every week|each month|every month|each night|every night|(?:located|situated)(?= (?:in|at) )"
    r"|(?<=said )that(?= \w+ \w+ \w)|(?<=says )that(?= \w+ \w+ \w)|takes? place|took place)\b",
    re.IGNORECASE,
)
_PHRASE_MEANING = {
    "prior to": "before", "every day": "daily", "every week": "weekly", "every month": "monthly",
    "every night": "nightly", "take place": "happen", "takes place": "happens", "took place": "happened",
}  # fmt: skip
_FILLERS = _words("actually basically really currently presently now please indeed")
_SYNONYMS = _pairs(
    "two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 eleven:11 twelve:12 one:1 &:and percent:% "
    "each:every begin:start begins:starts began:started begun:started purchased:bought reside:live resides:lives "
    "utilize:use utilizes:uses utilise:use utilises:uses favourite:favorite colour:color e-mail:email "
    "occur:happen occurs:happens occurred:happened "
    "approximately:about roughly:about till:until secs:seconds mins:minutes hrs:hours upon:on"
)
_PAST_OF_PARTICIPLE = _pairs(
    "written:wrote run:ran taken:took given:gave chosen:chose driven:drove seen:saw known:knew broken:broke "
    "built:built made:made led:led held:held kept:kept sent:sent paid:paid bought:bought sold:sold found:found "
    "taught:taught left:left won:won lost:lost"
)
_BASE_OF_PAST = _pairs(
    "wrote:write ran:run took:take gave:give chose:choose drove:drive saw:see knew:know broke:break built:build "
    "made:make led:lead held:hold kept:keep sent:send paid:pay bought:buy sold:sell found:find taught:teach "
    "left:leave won:win lost:lose"
)
# For these verbs "is running" says what "runs" says. "Is smoking" and "smokes" differ.
_LASTING = _pairs("listening:listen running:run using:use living:live working:work hosting:host serving:serve")
_ARTICLES = _words("a an the")
_PREPOSITIONS = _words("at on in for from to with by during after before until since under over of")
_FRONTED = (_PREPOSITIONS - {"of"}) | _words("every if when unless daily weekly monthly nightly yesterday today")
_JOINERS = _words("and or but , ; because that which who while")
_SCOPED = _words("not no never only all some any every few most")
_POSSESSIVES = _words("'s my our your his her their its")
_AUXILIARIES = _words("is are am was were has have had do does did will can must should")
_GRAMMAR = _PREPOSITIONS | _JOINERS | _SCOPED | _POSSESSIVES | _AUXILIARIES
_SINGULAR_VERB = _pairs("are:is were:was have:has do:does")
_TIME = regex(r"\d[\d:]*(?:am|pm)?|am|pm|utc|noon|midnight|(?:mon|tues|wednes|thurs|fri|satur|sun)days?")
_LIKENESSES = _words("photo picture portrait image painting drawing video fear love opinion review")
_NOT_CONTENT = (
    _ARTICLES | _FILLERS | _AUXILIARIES | _PREPOSITIONS | _words(
        "'s , that note remember keep mind fyi btw way record just so you know as reminder well ok okay also anyway "
        "yes : . ! order port right moment present prior each every day daily week weekly month monthly night "
        "nightly located situated take takes took place happen happens happened"
    )
)  # fmt: skip
_LONGEST_REWORDED = 40
_MOST_READINGS = 200


def content(plain: str) -> set[str]:
    """The roots of a normalised text's words that no rewording adds, drops or changes."""
    if "'" in plain or "cannot" in plain:
        plain = _expand(plain)
    return set(map(_root, _TOKEN.findall(plain))) - {""}


def readings(sentence: str) -> set[Words]:
    """The sentence's words in each order and form that means the same."""
    words = _plain_words(sentence)
    found = {words}
    if len(words) <= _LONGEST_REWORDED:
        for rewrite in (_is_for_apostrophe, _unfronted, _simple_tense, _active, _singular, _of, _swapped, _times):
            if len(found) < _MOST_READINGS:
                found |= {rewritten for reading in found for rewritten in rewrite(reading)}
    return found


@lru_cache(maxsize=20_000)
def _root(word: str) -> str:
    """Cruder than a stemmer, which is harmless: a root only picks the bucket."""
    if word in _NOT_CONTENT:
        return ""
    word = _SYNONYMS.get(word, word)
    if not word.isalpha():
        return word.replace(",", "")
    word = _PAST_OF_PARTICIPLE.get(word, word)
    word = _LASTING.get(word) or _BASE_OF_PAST.get(word, word)
    if word in _NOT_CONTENT:
        return ""
    root = word[0] + word[1:].rstrip("sediy")
    return root.rstrip(root[-1]) + root[-1]


def _expand(text: str) -> str:
    return _CONTRACTION.sub(lambda found: _EXPANDED.get(found[0].lower(), found[0]), text)


def _plain_words(sentence: str) -> Words:
    sentence = _OPENER.sub("", _expand(sentence))
    sentence = _PHRASE.sub(lambda found: _PHRASE_MEANING.get(found[0].lower().replace("each", "every"), ""), sentence)
    tokens = _TOKEN.findall(sentence)
    words: list[str] = []
    for at, token in enumerate(tokens):
        word = token.casefold()
        following = tokens[at + 1].lower() if at + 1 < len(tokens) else ""
        is_name = at > 0 and token != word and word != "the" and not (sentence.isupper() and word != "a")
        if is_name:
            words.append(word)
        elif word in _ARTICLES:
            if not following or following in _GRAMMAR or following == "little":
                words.append(word)
        elif word in _FILLERS and not _gives_weight(words, word, following):
            continue
        elif word != "," or (words and words[-1] != "," and following not in ("and", "or", "but", "please")):
            words.append(word.replace(",", "") if _THOUSANDS.fullmatch(word) else _SYNONYMS.get(word, word))
    return tuple(words)


def _gives_weight(before: list[str], filler: str, following: str) -> bool:
    """A filler counts in "not really", "for now" and "do it now"."""
    if filler == "now" and not following and "is" not in before:
        return True
    return bool(before) and (before[-1] == "not" or before[-1] in _PREPOSITIONS)


def _is_for_apostrophe(words: Words) -> Iterator[Words]:
    if "'s" in words and _AUXILIARIES.isdisjoint(words):
        at = words.index("'s")
        yield (*words[:at], "is", *words[at + 1 :])


def _unfronted(words: Words) -> Iterator[Words]:
    """At 02:00, backups run: backups run at 02:00."""
    if not words or words[0] not in _FRONTED:
        return
    if "," in words:
        at = words.index(",")
        splits = [(words[:at], words[at + 1 :])]
    else:
        splits = [(words[:at], words[at:]) for at in range(1, min(5, len(words) - 1)) if words[at - 1] not in _GRAMMAR]
    yield from (rest + phrase for phrase, rest in splits if _JOINERS.isdisjoint(rest))


def _simple_tense(words: Words) -> Iterator[Words]:
    """Is listening: listens. Has moved: moved, unless a duration makes the perfect mean "and still does"."""
    for at, (auxiliary, verb) in enumerate(pairwise(words)):
        if auxiliary in ("is", "are", "am") and verb in _LASTING:
            yield (*words[:at], _LASTING[verb] + "s" * (auxiliary == "is"), *words[at + 2 :])
        elif at and auxiliary in ("does", "do") and verb in ("like", "prefer", "use", "need", "own", "want"):
            yield (*words[:at], verb + "s" * (auxiliary == "does"), *words[at + 2 :])
        elif auxiliary in ("has", "have") and (past := _past(verb)) and {"for", "since"}.isdisjoint(words):
            yield (*words[:at], past, *words[at + 2 :])


def _past(participle: str) -> str | None:
    return participle if participle.endswith("ed") else _PAST_OF_PARTICIPLE.get(participle)


def _with_s(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def _active(words: Words) -> Iterator[Words]:
    """Billing is owned by Kite: Kite owns billing."""
    if "by" not in words or not (_JOINERS | _SCOPED).isdisjoint(words):
        return
    by = words.index("by")
    if by < 3 or not (past := _past(words[by - 1])):
        return
    end = next((at for at in range(by + 1, len(words)) if words[at] in _FRONTED), len(words))
    verbs: set[str] = set()
    if words[by - 2] in ("was", "were"):
        verbs = {past}
    elif words[by - 2] in ("is", "are"):
        bases = {_BASE_OF_PAST[past]} if past in _BASE_OF_PAST else _regular_bases(past)
        verbs = bases | set(map(_with_s, bases))
    yield from ((*words[by + 1 : end], verb, *words[: by - 2], *words[end:]) for verb in verbs)


def _regular_bases(past: str) -> set[str]:
    if past.endswith("ied"):
        return {past[:-3] + "y"}
    return {past[:-1], past[:-2], past[:-3] if past[-3:-2] == past[-4:-3] else past[:-2]}


def _singular(words: Words) -> Iterator[Words]:
    """Backups run: the backup runs. The verb must change too, so Roberts stays apart from Robert."""
    for at, (noun, verb) in enumerate(pairwise(words[:4])):
        if noun in _GRAMMAR or not noun.isalpha():
            return
        is_plural_verb = verb in _SINGULAR_VERB or not (verb in _GRAMMAR or verb.endswith(("s", "ed")))
        if noun.endswith("s") and is_plural_verb and verb.isalpha():
            for one in (noun[:-1], noun[:-2], noun[:-3] + "y"):
                if _with_s(one) == noun:
                    yield (*words[:at], one, _SINGULAR_VERB.get(verb) or _with_s(verb), *words[at + 2 :])


def _of(words: Words) -> Iterator[Words]:
    """Kite's lead: the lead of Kite. With no parser, each short span on either side is tried."""
    if words.count("'s") != 1 or "of" in words or not _LIKENESSES.isdisjoint(words):
        return
    at = words.index("'s")
    yield words[:at] + words[at + 1 :]
    for start in range(max(0, at - 3), at):
        for end in range(at + 2, min(len(words), at + 4) + 1):
            owner, owned = words[start:at], words[at + 1 : end]
            if (_GRAMMAR - _POSSESSIVES).isdisjoint(owner + owned):
                yield (*words[:start], *owned, "of", *owner, *words[end:])


def _swapped(words: Words) -> Iterator[Words]:
    """Ana is the lead of Kite: the lead of Kite is Ana. Just one side may be a description, or the roles could swap."""
    verbs = [at for at, word in enumerate(words) if word in _AUXILIARIES]
    if len(verbs) == 1 and words[verbs[0]] in ("is", "was") and (_JOINERS | _SCOPED).isdisjoint(words):
        left, right = words[: verbs[0]], words[verbs[0] + 1 :]
        described = _POSSESSIVES | {"of"}
        if described.isdisjoint(left) != described.isdisjoint(right):
            yield (*right, words[verbs[0]], *left)


def _times(words: Words) -> Iterator[Words]:
    """On Mondays at 9: at 9 on Mondays."""
    marks = [at for at, word in enumerate(words) if word in ("at", "on", "every", "daily")][-2:]
    if len(marks) == 2 and words[marks[0]] != words[marks[1]] and _JOINERS.isdisjoint(words):
        first, second = words[marks[0] : marks[1]], words[marks[1] :]
        if all(map(_TIME.fullmatch, first[1:] + second[1:])):
            yield words[: marks[0]] + second + first
