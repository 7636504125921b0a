"""Whether two statements say the same thing.

A false duplicate loses data, so there is no score and no threshold: two texts are duplicates only when rewrites
that keep the meaning turn them into the same words.
"""

import re
import unicodedata
from functools import lru_cache

from daicho.text import rewording_english as english
from daicho.text import rewording_japanese as japanese
from daicho.text.regex import regex
from daicho.text.sentences import sentences

_CJK = "、。々ぁ-ヿ一-鿿"
_SPACE_BY_CJK = regex(f" (?:(?=[{_CJK}])|(?<=[{_CJK}] ))")
_HIRAGANA = regex("[ぁ-ゖ]")
_EXPONENT = regex("(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑−–", "''\"\"----", "\u200b\u2060\ufeff\u00ad")
_PREFIXED_UNIT = regex(r"\d ?([kmgtp]i?(?:b|bps|w|wh|v|a|hz|l|m|s|g))\b", re.IGNORECASE)
_PATH_OR_CODE = regex(r"[A-Za-z0-9_/.~-]{3,}")
_ARGUMENT = regex(r"(?<!\S)-[A-Za-z]{1,4}\b|(?<=[a-z] )\.\.?(?!\S)")
_HUMP = regex("[a-z][A-Z]")
_LONGEST_CACHED = 2000
_KEY_SEPARATORS = regex(r"[\s._\-/\\:・、。,]+")


def normalise(text: str) -> str:
    """The text without differences of width, case, white space or closing punctuation. A question stays one."""
    return _tidy(text).casefold()


def normalise_key(key: str) -> str:
    """One spelling for a topic key: "CI Provider", "ci_provider" and "ＣＩ．provider" are all `ci.provider`."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", key.translate(_TYPOGRAPHY)).casefold())
    folded = folded.translate(_TYPOGRAPHY)
    return _KEY_SEPARATORS.sub(".", folded).strip(".") or "".join(folded.split())


def signature(text: str) -> str:
    """A bucket that all duplicates of this text share. It holds the text's words, so it is as private as the text."""
    return _signature(text) if len(text) <= _LONGEST_CACHED else _signature.__wrapped__(text)


@lru_cache(maxsize=2048)  # a write asks three times: to join its line, to be judged, and to be filed
def _signature(text: str) -> str:
    plain = normalise(text)
    return " ".join(sorted(japanese.content(plain) if _HIRAGANA.search(plain) else english.content(plain)))


def is_duplicate(a: str, b: str) -> bool:
    """Whether the texts are equal once normalised, or close rewordings of each other, sentence by sentence."""
    first, second = _tidy(a), _tidy(b)
    if _units_differ(first, second) or _identifiers_differ(first, second) or _arguments_differ(a, b):
        return False
    if first.casefold() == second.casefold():
        return True
    if signature(a) != signature(b):
        return False
    ours, theirs = sentences(first), sentences(second)
    return len(ours) == len(theirs) and all(map(_same_sentence, ours, theirs))


def _tidy(text: str) -> str:
    if text.isascii():
        return " ".join(text.split()).rstrip(".!;, ")
    # NFKC alone would turn 10² into 102.
    text = unicodedata.normalize("NFKC", _EXPONENT.sub("^", text)).translate(_TYPOGRAPHY)
    return _SPACE_BY_CJK.sub("", " ".join(text.split())).rstrip(".!;,。、 ")


def _units_differ(a: str, b: str) -> bool:
    """Mb is not MB, and mW is not MW. A unit that is all in one case on both sides is only a matter of typing."""
    return any(
        ours != theirs and ours.lower() == theirs.lower() and {ours, theirs} != {ours.lower(), ours.upper()}
        for ours, theirs in zip(_PREFIXED_UNIT.findall(a), _PREFIXED_UNIT.findall(b), strict=False)
        if ours[0].lower() != "k" or ours[1:] != theirs[1:]
    )


def _arguments_differ(a: str, b: str) -> bool:
    """`git branch -d` is not `git branch -D`, and the dot of `git add .` closes no sentence."""
    ours, theirs = (sorted(_ARGUMENT.findall(unicodedata.normalize("NFKC", text))) for text in (a, b))
    return ours != theirs


def _identifiers_differ(a: str, b: str) -> bool:
    """Case matters in a path, in a camel-case name, and in a code that mixes cases with digits."""
    tokens = set(_PATH_OR_CODE.findall(a))
    spelt = {token.lower(): token for token in sorted(tokens)}
    for theirs in set(_PATH_OR_CODE.findall(b)) - tokens:
        ours = spelt.get(theirs.lower(), theirs)
        if ours[1:] == theirs[1:] or ours.isupper() or theirs.isupper():
            continue
        if _HUMP.search(ours) and _HUMP.search(theirs):
            return True
        if "/" in ours or (any(map(str.isdigit, ours)) and not ours.islower() and not theirs.islower()):
            return True
    return False


def _same_sentence(a: str, b: str) -> bool:
    a, b = a.rstrip(".!。"), b.rstrip(".!。")
    if a.casefold() == b.casefold():
        return True
    if _HIRAGANA.search(a) or _HIRAGANA.search(b):
        return not japanese.readings(a.casefold()).isdisjoint(japanese.readings(b.casefold()))
    return not english.readings(a).isdisjoint(english.readings(b))
