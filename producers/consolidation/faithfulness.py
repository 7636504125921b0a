"""The check that a model's summary says what its sources say, and blends none of them. In doubt it refuses."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daicho.text.regex import regex

CJK = "々ぁ-ヿ一-鿿"
_JAPANESE = regex(f"[{CJK}]")
_WORD = regex(rf"[{CJK}]|[^\W{CJK}]+(?:[.,:]\d+)*|[^\w\s]")
_ARTICLES = frozenset(["a", "an", "the"])
_JOINERS = frozenset(["and", "also", *",.;!、。", *"はがもでありますしてだるいたっう"])
_AUXILIARY = regex(r"is|are|was|were|has|have|had|can|could|will|would|must|should")
_INFLECTED = regex(r"[a-z]{2,}(?:s|ed)")
_JAPANESE_CLAUSE = regex(r"(?:.*?[はが]、?)?(.*?)(です|ます|である|だ|る|)[。.!]*", re.DOTALL)


class _Word(NamedTuple):
    text: str
    may_begin_clause: bool


def covered(summary: str, statements: Sequence[str]) -> list[int]:
    """Which statements a summary consists of, by their places; none unless it says those and nothing else.

    It must give each whole and in its own words, leaving out at most the subject that it shares with the one before,
    and must part them by a comma or a conjunction.
    """
    sources = [list(_marked_words(statement)) for statement in statements]
    marked = list(_marked_words(summary))

    def read(rest: list[str], order: list[int]) -> list[int]:
        if not rest:
            return order
        if not marked[-len(rest)].may_begin_clause:
            return []
        for number, source in enumerate(sources):
            for part in () if number in order else _wordings(source, sources[order[-1]] if order else []):
                if rest[: len(part)] == part and (found := read(rest[len(part) :], [*order, number])):
                    return found
        return []

    found = sorted(read(words(summary), []))
    return found if all(_keeps_kana(summary, statements[number]) for number in found) else []


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def words(text: str) -> list[str]:
    """Words, numbers and symbols, less those that joining sentences adds or drops. Japanese goes by character."""
    return [word.text for word in _marked_words(text)]


def _marked_words(text: str) -> Iterator[_Word]:
    begins = True
    for word in _WORD.findall(fold(text)):
        if word in _JOINERS:
            begins = True
        elif not (begins and word in _ARTICLES):  # further on, "a" may be a name, as in "plan A"
            yield _Word(word, begins)
            begins = False


def _wordings(source: Sequence[_Word], before: Sequence[_Word]) -> Iterator[list[str]]:
    """How a statement may follow another: whole, or less an opening that is the whole subject of both."""
    texts = [word.text for word in source]
    if texts:
        yield texts
    for at in range(1, min(len(source), len(before))):
        if texts[at - 1] != before[at - 1].text:
            return
        if _subject_ends(source, at) and _subject_ends(before, at):
            yield texts[at:]


def _subject_ends(statement: Sequence[_Word], at: int) -> bool:
    """Whether a predicate seems to begin here. After "Aiko", "'s manager lives in Oslo" is none."""
    word, *after = (each.text for each in statement[at : at + 2])
    if any(_JAPANESE.match(each.text) for each in statement):
        return statement[at].may_begin_clause
    is_noun = any(map(_AUXILIARY.fullmatch, after))  # as in "the cache logs are kept"
    return bool(_AUXILIARY.fullmatch(word) or (_INFLECTED.fullmatch(word) and not is_noun))


def _keeps_kana(summary: str, statement: str) -> bool:
    """The kana that join clauses also spell tenses, wishes and names, so only a statement's ending may change."""
    clause = _JAPANESE_CLAUSE.fullmatch(fold(statement))
    if not (clause and _JAPANESE.search(statement)):
        return True
    return bool(re.search(rf"{re.escape(clause[1])}(?:{clause[2]}|で|であり|て|り)?(?:[、。,.!]|$)", fold(summary)))
