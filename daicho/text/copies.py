"""Whether a sentence is a copy of a statement: a quotation, a close rewording, or a reply's echo of it.

Correcting, superseding, forgetting and erasing all ask this. It is looser than `is_duplicate`: a copy may say more.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from daicho.text.english import FUNCTION_WORDS
from daicho.text.masks import GAP
from daicho.text.regex import regex
from daicho.text.sentences import sentences
from daicho.text.similarity import is_duplicate, normalise
from daicho.text.tokens import terms

_SHORTEST_QUOTATION = 12  # letters, or half as many kana and kanji; a shorter text turns up in unrelated messages
_ECHOED_SHARE = 0.5
_LONGEST_SENTENCE = 2000
_WITHIN_A_WORD = r"(?<=[a-z0-9])(?=[a-z0-9])|(?<=[0-9])(?=[.,:][0-9])|(?<=[0-9][.,:])(?=[0-9])"
_RESOLVED_DATE = regex(r" ?[\[(（][^\[\]()（）]{0,20}[0-9]{4}(?:-[0-9]{2}|年)[^\[\]()（）]{0,30}[\])）]")
_CLAUSE_BREAK = regex(r"[:;,](?![0-9])|[、—「\"]| - |\b(?:that|and|but|so|because|since|remember|noted?)\b")
_WORD = regex(r"[一-鿿々]+|[ァ-ヺー]+|[^\W_ぁ-ヿ一-鿿々]+(?:['.][^\W_ぁ-ヿ一-鿿々]+)*")
# The speaker, however a memory or a reply names them.
_SPEAKER = frozenset({"user", "ユーザー", "ユーザ", "私", "僕", "俺", "you'll", "now"})
_JOINT = regex(r";|\b(?:and|but)\b|(?<=[でてしが])、|けど")
_NAME = regex(r"(?<=[\w,] )[A-Z][\w-]{2,}|[ァ-ヺー]{3,}|[A-Za-z][A-Za-z0-9-]{2,}(?=[ぁ-ゖ])")
_PLACING = regex(r"(?:in|with|for|on|at|to|from|the)\b")
_LONGEST_REACTION = 5  # words
_PERSONAL = regex(r"\b(?:i|my|you|your|we|our|user)\b")
# Small words that turn a statement into another.
_NEGATION = regex(r"\b(?:not?|never|cannot|used to)\b|n't\b|な[いく]|なかっ|ません")
_TURNS = regex(r"\b(?:off|before|after|from|over|under|up|down|if|unless|he|she|they|his|her|their)\b")
_ANOTHER_TOPIC = regex(r"(?<![私僕俺])(?<!ユーザー)(?<=[^\Wぁ-ゖ])(?:さん|くん|ちゃん)?[はがもの]\Z")


class _Word(NamedTuple):
    stem: str
    clause: int


class _Reading(NamedTuple):
    plain: str
    clauses: tuple[str, ...]
    words: tuple[_Word, ...]
    stems: frozenset[str]


def statements_in(wordings: Iterable[str]) -> list[str]:
    """The sentences of a memory's wordings, without gaps, or the dates that extraction added in brackets.

    A "Thanks." beside other sentences is left out, since it is said everywhere.
    """
    found: list[str] = []
    for wording in wordings:
        said = [_RESOLVED_DATE.sub("", each) for each in sentences(GAP.sub("\n", wording))]
        telling = [each for each in said if not says_little(each) or _PERSONAL.search(each.casefold())]
        found += telling or [each for each in said if any(map(str.isalnum, each))]
    return list(dict.fromkeys(found))


def anchors(statement: str) -> set[str]:
    """Up to three search terms, of which a copy has two. A statement with only one has the empty term as another."""
    words = [word.stem for word in _read(statement).words] or [statement]
    chosen = (words[0], words[-1], max(words[1:-1] or words, key=len))
    found = {max(terms(word) if not word.isascii() else [word], key=len, default="") for word in chosen}
    return found if len(found) > 1 else found | {""}


def is_copy(sentence: str, statement: str, *, echo: bool = False) -> bool:
    """`echo` is for a reply to a turn that made the statement, where much less is enough."""
    said, stated = _read(sentence), _read(statement)
    if stated.plain in said.plain and _quotes(said.plain, stated.plain):
        return True
    if echo and (_echoes(said, stated) or _echoes_a_part(said, stated) or _reacts(said, statement)):
        return True
    if len(stated.stems - said.stems) > 1:
        return False
    return _rewords(said, stated) or is_duplicate(sentence, statement)


def mentions(sentence: str, statement: str) -> bool:
    """Whether the sentence has half of the statement's words, and so may give it away without being a copy."""
    return _echoes(_read(sentence), _read(statement)) and len(_read(statement).stems) > 1


def says_little(text: str) -> bool:
    """Whether it is no more than "Got it" or "Thanks"."""
    return len(_read(text).words) < 2


def _read(sentence: str) -> _Reading:
    return _cached(sentence) if len(sentence) <= _LONGEST_SENTENCE else _cached.__wrapped__(sentence)


@lru_cache(maxsize=2048)
def _cached(sentence: str) -> _Reading:
    plain = normalise(sentence)
    clauses = tuple(_CLAUSE_BREAK.split(plain))
    words = tuple(
        _Word(stem, number)
        for number, clause in enumerate(clauses)
        for word in _WORD.findall(clause)
        for stem in ([word] if word >= "\u3000" else terms(word))
        if stem not in FUNCTION_WORDS and stem not in _SPEAKER
    )
    return _Reading(plain, clauses, words, frozenset(word.stem for word in words))


def _quotes(said: str, stated: str) -> bool:
    """Finds a text whole, so that "the quota is 8" is not found in "the quota is 80"."""
    if sum(1 if character < "\u3000" else 2 for character in stated) < _SHORTEST_QUOTATION:
        return said == stated
    found = re.finditer(rf"(?!{_WITHIN_A_WORD}){re.escape(stated)}(?!{_WITHIN_A_WORD})", said)
    # Japanese leaves the speaker out, so 妹は in front of a statement makes it one about someone else.
    return any(not _ANOTHER_TOPIC.search(said, max(0, each.start() - 10), each.start()) for each in found)


def _echoes(said: _Reading, stated: _Reading) -> bool:
    """A reply that gives another number says something new."""
    numbers = {stem for stem in stated.stems if any(map(str.isdigit, stem))}
    shared = stated.stems & said.stems
    if not shared or not numbers <= shared:
        return False
    enough = max(_ECHOED_SHARE * len(stated.stems), min(2, len(stated.stems)))
    return len(shared) >= enough or sum(map(len, numbers)) >= 3


def _echoes_a_part(said: _Reading, stated: _Reading) -> bool:
    """Of two things joined by "and". A part of one word counts only as said of the speaker: "you're vegetarian"."""
    parts = map(_read, _JOINT.split(stated.plain))
    is_personal = _PERSONAL.search(said.plain)
    return any(
        _echoes(said, part) for part in parts if len(part.stems) > 1 or (is_personal and _PERSONAL.search(part.plain))
    )


def _reacts(said: _Reading, statement: str) -> bool:
    """A short remark on what the statement names, such as "Helix is a great choice!", which gives the name away."""
    if len(said.words) > _LONGEST_REACTION or any(map(str.isdigit, said.plain)):
        return False
    names = {word.stem for name in _NAME.findall(statement) for word in _read(name).words}
    if _PERSONAL.search(said.plain):
        return not names.isdisjoint(said.stems)
    return any(word.stem in names for word in said.words[:1]) and not _PLACING.match(said.plain)


def _rewords(said: _Reading, stated: _Reading) -> bool:
    """The same words in order from the start of a clause, with one added or, in a longer statement, one left out."""
    wanted = [word.stem for word in stated.words]
    if not wanted or said.plain.endswith("?"):
        return False
    for at, word in enumerate(said.words):
        if word.stem != wanted[0] or (at and said.words[at - 1].clause == word.clause):
            continue
        for length in (len(wanted), len(wanted) + 1, len(wanted) - 1):
            run = said.words[at : at + length]
            if run and _align([each.stem for each in run], wanted):
                span = " ".join(said.clauses[word.clause : run[-1].clause + 1])
                is_bare = len(wanted) == 1 and not (_PERSONAL.search(span) and len(_read(span).words) == 1)
                if not is_bare and _sense(span) == _sense(stated.plain):
                    return True
    return False


def _align(run: list[str], wanted: list[str]) -> bool:
    shorter, longer = sorted((run, wanted), key=len)
    if len(run) < len(wanted) < 4:
        return False
    return run == wanted or any(
        longer[:at] + longer[at + 1 :] == shorter and not any(map(str.isdigit, longer[at]))
        for at in range(1, len(longer) - 1)
    )


def _sense(plain: str) -> tuple[bool, set[str]]:
    return _NEGATION.search(plain) is not None, set(_TURNS.findall(plain))
