"""Scores how surely a text tells of a person's health, home address or finances, or uses a listed term.

A topic word alone scores low. It scores high when the words round it tie it to a person, so that "I have asthma"
is held and "asthma affects the airways" is not.
"""

import re
import string
import unicodedata
from collections.abc import Iterable

from daicho.producers.gate.sensitivity.english import ENGLISH
from daicho.producers.gate.sensitivity.japanese import JAPANESE
from daicho.producers.gate.sensitivity.topic import Topic
from daicho.text.regex import regex

MENTIONED = 0.3
PERSONAL = 0.9

_TO_WORDS = bytes(byte if chr(byte) in string.ascii_lowercase else 32 for byte in range(256))
_TOPICS_OF_WORD: dict[bytes, list[tuple[Topic, re.Pattern[str]]]] = {}
for _topic in ENGLISH:
    for _word in _topic.words:
        _TOPICS_OF_WORD.setdefault(_word.encode(), []).append((_topic, regex(rf"{_word}(?![a-z])(?<![a-z]{_word})")))
_ENGLISH_WORDS = frozenset(_TOPICS_OF_WORD)
_JAPANESE_TOPICS = [(topic, regex("|".join(topic.words))) for topic in JAPANESE]
_HAS_JAPANESE = regex("[ぁ-ヿ一-鿿]")


class Sensitivity:
    """The scorer that needs no model. `terms` are the operator's, matched whole in any case or width."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        listed = [_term_pattern(term) for term in map(_plain, terms) if term.strip()]
        self._listed = re.compile("|".join(listed)) if listed else None

    def scores(self, text: str) -> dict[str, float]:
        """The score, from 0 to 1, of each category that the text touches."""
        text = _plain(text)
        # Splitting bytes and intersecting sets is many times quicker than one pattern of all the words.
        present = _ENGLISH_WORDS.intersection(text.encode("ascii", "replace").translate(_TO_WORDS).split())
        searches = [search for word in present for search in _TOPICS_OF_WORD[word]]
        if not text.isascii() and _HAS_JAPANESE.search(text):
            searches += _JAPANESE_TOPICS
        scores: dict[str, float] = {}
        for topic, word in searches:
            for found in word.finditer(text):
                if scores.get(topic.category) == PERSONAL:
                    break
                if topic.is_personal(text, *found.span()):
                    scores[topic.category] = PERSONAL
                elif topic.telling:
                    scores[topic.category] = MENTIONED
        if self._listed and self._listed.search(text):
            scores["listed"] = 1.0
        return scores


def _plain(text: str) -> str:
    if not text.isascii():
        text = re.sub("[\u200b-\u200d\u2060\ufeff\u00ad]", "", unicodedata.normalize("NFKC", text)).replace("’", "'")
    return text.casefold()


def _term_pattern(term: str) -> str:
    """Japanese has no spaces, so only an end that is a Latin letter or a digit must fall at a word's edge."""
    term = term.strip()
    before = "(?<![a-z0-9])" if re.match("[a-z0-9]", term[0]) else ""
    after = "(?![a-z0-9])" if re.match("[a-z0-9]", term[-1]) else ""
    return before + r"[\s_-]{0,3}".join(map(re.escape, term.split())) + after
