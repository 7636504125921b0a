"""Puts a speaker's name where they said "I", so that a memory stands alone."""

import re

from daicho.producers.extraction.grammar import ADVERB, JAPANESE, is_past
from daicho.text.regex import regex

_IRREGULAR = {"am": "is", "have": "has", "don't": "doesn't", "haven't": "hasn't"}
_CONTRACTED = {"'m": "is", "'ve": "has", "'ll": "will", "'d": "would"}
_UNINFLECTED = regex(r"can|cannot|could|will|would|shall|should|may|might|must|gotta|put|set|hit|cut|let|\w+n't")
_ENGLISH_SELF = regex(
    r'(?P<quoted>"[^"]*"|“[^“”]*”|`[^`]*`)'
    rf"|(?<![\w/.-])(?:[Ii](?P<short>'m|'ve|'ll|'d)|[Ii] (?P<adverbs>(?:(?:{ADVERB}|no longer) )*)(?P<verb>[a-z']+)"
    r"|(?P<owner>[Mm]y)|(?P<reflexive>myself)|me)(?![\w/-])"
)
_PAIRED = regex(r"(?:^|, )(?:(?:[Mm]y|[Tt]he) )?(?:\w+ )?\w+ and $")
_ENGLISH_GROUP = regex(r"\b(?:[Ww]e|[Oo]ur|us|[Ll]et's)\b")
_JAPANESE_SELF = regex(r"(?<![\u4e00-\u9fff])(?:私|わたし|僕|ぼく|俺)(?=[はがのもにをと])")


def about(name: str | None, text: str) -> str:
    """The text as said of `name`. The words of a speaker with no name stay as they are."""
    if not name:
        return text
    return _japanese(name, text) if JAPANESE.search(text) else _english(name, text)


def _english(name: str, text: str) -> str:
    def rename(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match[0]
        if match["short"]:
            return f"{name} {_CONTRACTED[match['short']]}"
        if match["verb"]:
            plural = _PAIRED.search(text, 0, match.start())
            return f"{name} {match['adverbs']}{match['verb'] if plural else _singular(match['verb'])}"
        return f"{name}'s" if match["owner"] else "themself" if match["reflexive"] else name

    renamed = _ENGLISH_SELF.sub(rename, text)
    # Who else "we" takes in is unknown, so such a sentence stays the speaker's own.
    return f"{name}: {text}" if renamed == text and _ENGLISH_GROUP.search(text) else renamed


def _japanese(name: str, text: str) -> str:
    """Japanese mostly leaves "I" unsaid, and then the name goes in front."""
    renamed = _JAPANESE_SELF.sub(lambda _: name, text)
    return renamed if renamed != text else f"{name}：{text}"


def _singular(verb: str) -> str:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if _UNINFLECTED.fullmatch(verb) or is_past(verb):
        return verb
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")
