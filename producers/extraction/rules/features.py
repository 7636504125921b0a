"""What the classifier sees of a sentence: mostly its grammar, so that it carries over to words it has never met."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from daicho.producers.extraction.grammar import JAPANESE, is_past
from daicho.text.dates_english import MONTHS, WEEKDAYS
from daicho.text.english import FUNCTION_WORDS
from daicho.text.regex import regex

_ENGLISH_TOKEN = regex(r"`[^`]*`|[\"“][^\"”]*[\"”]|[\w$.~/@-]*[\w/](?:'[a-z]+)?|[,:;!]", re.IGNORECASE)
_CODE = regex(r"[`/_@]|\.[a-z]|[a-z][A-Z0-9]")
_SPELLED_OUT = regex(r"\b(?:(?:do|does|did|can) ?not|dont|i am|im|ive|we are|(?:i|we) will)\b", re.IGNORECASE)
_CONTRACTED = {
    **{"do not": "don't", "dont": "don't", "does not": "doesn't", "did not": "didn't", "cannot": "can't"},
    **{"i am": "i'm", "im": "i'm", "ive": "i've", "we are": "we're", "i will": "i'll", "we will": "we'll"},
}
_KEPT = FUNCTION_WORDS | {"always", "never", "only", "now", "still", "last", "next", "need", "got", *",:;!"}
_CALENDAR = frozenset({*MONTHS, *WEEKDAYS, "yesterday", "today", "tomorrow", "week", "weekend", "month", "year"})
_JAPANESE_TOKEN = regex(
    r"(?P<DATE>(?:\d+[年月日])+|[先今来去昨明][週月年日]|[月火水木金土日]曜日?)|(?P<NUM>\d+)|(?P<KANJI>[一-鿿々]+)"
    r"|(?P<KANA>[ァ-ヺ][ァ-ー]*)|(?P<LATIN>[a-z][a-z0-9_./ -]*)|[ぁ-ゖ、:「]"
)
# Constructions that count as one feature however they are worded, so that few examples teach them.
_ENGLISH_MARKS = {
    "orders": regex(r"^(?:please )?(?:always|never|from now on|going forward)(?: ,)? \w+(?<!ing)(?<!ed) \S"),
    "likes": regex(r"^(?:i|we) (?:\S+ )?(?:like|love|enjoy|prefer|hate|dislike) (?!it|th[aei]|how|you)"),
    "bans": regex(r"(?:^|[,:;] (?:so |and |but )?)(?:please )?(?:don't|never) \S+ \S| off.limits| not allowed"),
    "stands": regex(
        r"\b(?:always|n?ever|from (?:now|here) on|going forward|in (?:the )?future|next time|by default|every|each"
        r"|whenever|any ?time|any(?:thing|one)|unless|must|rules?|policy|convention|(?:when|if|before) (?:i|you)"
        r"|this (?:repo|repository|project|codebase))\b"
    ),
}
_JAPANESE_MARKS = {
    "ja orders": regex(r"(?:今後|これからは|次回?から|常に|必ず|いつも|毎回).*(?:[てで](?:ください|ほしい)?|こと)$"),
    "ja likes": regex(r"(?<!ほう)(?<!方)[がはも](?:大?好き|大?嫌い|苦手|得意|趣味)"),
    "ja bans": regex(r"[をはにで][^をはに]*(?:ないで|ないこと|ないように|禁止|厳禁|やめて|[はゃ](?:だめ|ダメ|いけ))"),
    "ja stands": regex(
        r"今後|これから|以後|以降|次[回か]|常に|必ず|いつも|毎回|絶対|決して|原則|基本|必須|統一|ルール|決まり"
        r"|(?:とき|時|場合|際|前に?)は|ように(?:して|お願い)|こと$|^(?:回答|返答|返事|返信)は|この(?:リポジトリ|プロジェクト)"
    ),
}
STANDING_ORDER = frozenset({"orders", "ja orders"})
"""The features of a sentence that has the form "Always do this"."""
RULE_MARKS = frozenset({"bans", "stands", "ja bans", "ja stands"})
"""The features of a ban with an object, and of the words by which an order holds beyond the next reply."""


def features(sentence: str) -> set[str]:
    """Each language has features of its own, so one table of weights serves both."""
    return _japanese(sentence) if JAPANESE.search(sentence) else _english(sentence)


def _english(sentence: str) -> set[str]:
    tokens = _ENGLISH_TOKEN.findall(_SPELLED_OUT.sub(lambda word: _CONTRACTED.get(word[0].lower(), word[0]), sentence))
    words = [token.lower() for token in tokens]
    shapes = [_shape(token, not at) for at, token in enumerate(tokens)]
    found = {f"english {min(len(words) // 2, 5)}", *shapes, *_runs(["^", *shapes, "$"], 2)}
    found.update(["=" + word for word in words])
    for length in range(1, 4):
        found.update(("^=" + " ".join(words[:length]), "^ " + " ".join(shapes[: length + 1])))
    # What a word means for the sentence depends on how that begins: "I ... NAME", "don't ... CODE".
    found.update([f"{shapes[0]}~{shape}" for shape in shapes[1:]])
    line = " ".join(words)
    found.update(name for name, marks in _ENGLISH_MARKS.items() if marks.search(line))
    return found


@lru_cache(maxsize=8192)
def _shape(token: str, first: bool) -> str:
    """A function word stands for itself, and any other for its form."""
    word = token.lower()
    if word in _KEPT:
        return word
    if word in _CALENDAR:
        return "DATE"
    if word.lstrip("$")[:1].isdigit():
        return "NUM"
    if _CODE.search(token):
        return "CODE"
    if token[0] in '"“' or (not first and token[0].isupper()):
        return "NAME"
    if is_past(word):
        return "-ED"
    return "-ING" if word.endswith("ing") else "-LY" if word.endswith("ly") else "-S" if word.endswith("s") else "WORD"


def _japanese(sentence: str) -> set[str]:
    """Particles and endings are in hiragana and stand for themselves. The end of a sentence says most about it."""
    text = unicodedata.normalize("NFKC", sentence).lower().rstrip("。.!…〜~w ").rstrip("よねな")
    found, shapes = {f"japanese {min(len(text) // 5, 6)}", f"^={text[:2]}"}, []
    for token in _JAPANESE_TOKEN.finditer(text):
        script, word, end = token.lastgroup, token[0], token.end()
        shapes.append(script or word)
        if script:
            found.update((f"ja {script}", f"={word}", f"={text[end - 1 : end + 1]}", f"{script}~{text[-2:]}"))
            found.update(word if script == "KANJI" else ())
    found.update(_runs(["^", *shapes], 2), _runs(shapes, 3))
    found.update([" ".join(shapes[-length:]) + " $" for length in range(1, 6)])
    found.update(name for name, marks in _JAPANESE_MARKS.items() if marks.search(text))
    return found


def _runs(items: Sequence[str], length: int) -> Iterator[str]:
    return map(" ".join, zip(*[items[at:] for at in range(length)], strict=False))
