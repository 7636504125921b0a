"""Splits English and Japanese text into sentences, in linear time."""

import re
from collections.abc import Callable, Container, Iterable

from daicho.text.masks import GAP
from daicho.text.regex import regex

_MARK = regex(rf"[「『]|[」』]|[\r\n]+|[。｡！？]+[）)”]*|[.!?．]+[\"'”’)\]]*|{GAP.pattern}")
_WORD_BEFORE = regex(r"[\w.]+\Z")
_NEXT = regex(r"\s*(\S?)")
_JAPANESE = regex(r"[ぁ-ヿ一-鿿]")
_NEVER_LAST = frozenset({"mr", "mrs", "ms", "dr", "prof", "st", "mt", "vs", "e.g", "i.e", "cf", "approx"})
_BEFORE_A_NUMBER = frozenset(
    {"no", "fig", "vol", "p", "pp", "ver", "apt", "jan", "feb", "mar", "apr", "aug", "sep", "sept", "oct", "nov", "dec"}
)
_SELDOM_LAST = frozenset({"etc", "inc", "ltd", "co", "corp", "jr", "sr", "a.m", "p.m", "u.s", "u.k", "ph.d"})
_LONGEST_QUOTATION = 200


def sentences(text: str) -> list[str]:
    """The sentences as written, with their closing marks and without the white space round them.

    A line break or the gap of a withheld sentence ends one. A decimal point, an abbreviation or a stop inside 「」
    does not.
    """
    found = []
    start = 0
    quoted_until = 0
    for mark in _MARK.finditer(text):
        first = mark[0][0]
        if first in "「『":
            closing = text.find("」" if first == "「" else "』", mark.end(), mark.end() + _LONGEST_QUOTATION)
            quoted_until = max(quoted_until, closing)
        elif first in "\r\n" or (first not in "」』" and mark.start() >= quoted_until and _ends(text, mark, start)):
            found.append(text[start : mark.end()].strip())
            start = mark.end()
    found.append(text[start:].strip())
    return [sentence for sentence in found if sentence]


def each_sentence(text: str, change: Callable[[str], str]) -> str:
    """The text with each sentence changed, and the space between them as it was."""
    pieces, done = [], 0
    for sentence in sentences(text):
        start = text.index(sentence, done)
        pieces += [text[done:start], change(sentence)]
        done = start + len(sentence)
    return "".join(pieces) + text[done:]


def without_sentences(text: str, unwanted: Container[str]) -> str:
    marked = each_sentence(text, lambda sentence: "\ue001" if sentence in unwanted else sentence)
    return re.sub(r"\ue001\s*", "", marked).strip()


def closest(candidates: Iterable[str], text: str) -> str:
    """The candidate that has most in common with the text, or nothing if there is none."""
    wanted = trigrams(text)
    return max(candidates, key=lambda each: (len(wanted & trigrams(each)), -len(each)), default="")


def trigrams(text: str) -> set[str]:
    """Runs of three characters, which compare English and Japanese alike."""
    plain = text.casefold()
    return {plain[n : n + 3] for n in range(len(plain) - 2)}


def _ends(text: str, mark: re.Match[str], start: int) -> bool:
    """Whether this mark closes the sentence that began at `start`."""
    if mark[0][0] in "。｡！？[":
        return True
    at, end = mark.span()
    if at and _JAPANESE.match(text, at - 1):
        return not text[end : end + 1].isascii() or not text[end : end + 1].isalnum()
    if not text[end : end + 1].isspace():
        return False
    following = match[1] if (match := _NEXT.match(text, end)) else ""
    if mark[0] != ".":
        return not following.islower() or mark[0][-1] in "!?"
    before = _WORD_BEFORE.search(text, max(start, at - 8), at)
    if before is None:
        return True
    word = before[0].lower()
    if word.isdigit():
        is_list_number = len(word) <= 2 and at - start <= 8 and text[start:at].strip() == word
        return not is_list_number
    if word in _BEFORE_A_NUMBER:
        return not following.isdigit()
    if word in _SELDOM_LAST:
        return following.isupper()
    return word not in _NEVER_LAST
