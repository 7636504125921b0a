"""The checks that code can make on what a model wrote. They hold however weak or misled the model is."""

import re
import unicodedata
from collections.abc import Sequence

from daicho.producers.extraction.chunks import Line
from daicho.text.languages import ENGLISH, can_read
from daicho.text.regex import regex
from daicho.text.sentences import sentences
from daicho.text.tokens import is_weak, terms

_ACKNOWLEDGEMENT = regex(
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|no|sure|thanks|thank you|got it|great|cool|good|sounds good|hi|hello|continue|go on"
    r"|はい|うん|いいえ|了解(?:です|しました)?|わかりました|ありがとう(?:ございます)?|お願いします|こんにちは)\W{0,4}){1,4}",
    re.IGNORECASE,
)
_NUMBER = regex(r"\d(?:[\d.]*\d)")
_LATIN_WORD = regex(r"[a-z]{3,}")
_ENGLISH_GRAMMAR = regex(r"\b(?:the|i|we|my|is|are|was|to|and|of)\b")
_BEYOND_LATIN = regex(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")


def is_evidence(line: Line) -> bool:
    """Whether a memory can rest on this line: new words of a user, and more than "ok"."""
    return line.turn.role == "user" and not line.earlier and not _ACKNOWLEDGEMENT.fullmatch(line.text)


def holds(text: str, part: str) -> bool:
    return bool(part.strip()) and fold(part) in fold(text)


def evidence(quote: str, content: str, cited: Sequence[Line]) -> tuple[Line, str] | None:
    """The line and the whole sentences in which a user said it, or None if the cited lines show no such thing."""
    lines = [line for line in cited if is_evidence(line)]
    said = [(line, sentence) for line in lines for sentence in sentences(line.text)]
    for line, sentence in said:
        if holds(sentence, quote):
            return line, sentence
    for line in lines:
        if holds(line.text, quote):
            return line, quote.strip()
    claimed = _content_terms(f"{quote} {content}")
    best = max(said, key=lambda pair: len(claimed & _content_terms(pair[1])), default=None)
    if best is None:
        return None
    # A translation shares no words with its source, but where only one sentence is cited there is no doubt.
    translated = len(said) == 1 and changes_language(content, best[1], best[1])
    return best if translated or len(claimed & _content_terms(best[1])) >= 2 else None


def changes_language(text: str, quote: str, source: str) -> bool:
    """Whether `text` is in another script than the quoted words, or spells a name in letters that `source` lacks."""
    text, quote = fold(text), fold(quote)
    if can_read(ENGLISH, quote) and not _BEYOND_LATIN.search(source):
        return _BEYOND_LATIN.search(text) is not None
    if not _BEYOND_LATIN.search(quote) or _ENGLISH_GRAMMAR.search(quote):
        return False
    return not set(_LATIN_WORD.findall(text)) <= set(_LATIN_WORD.findall(fold(source)))


def invents_a_number(text: str, source: str) -> bool:
    """Whether `text` has a number, version or date of two digits or more that `source` lacks."""
    return not set(_NUMBER.findall(fold(text).replace(",", ""))) <= set(_NUMBER.findall(fold(source).replace(",", "")))


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").casefold().split()).rstrip(".。!")


def _content_terms(text: str) -> set[str]:
    return {term for term in terms(text) if not is_weak(term)}
