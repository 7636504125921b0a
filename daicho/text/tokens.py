"""Search terms: English stems, whole numbers and words of other languages, and character pairs for CJK."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, repeat

import Stemmer

from daicho.text.english import BASE_FORMS, FUNCTION_WORDS, NAMES_TOO
from daicho.text.regex import regex

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = _HAN + "\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7af\u0e01-\u0e4e"  # with kana, Hangul and Thai
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out combining accents and Indic vowel signs
_ASCII_WORD = regex(r"[A-Za-z0-9]+(?:'[A-Za-z]+|(?:\.[0-9]+)+)?")
_WORD = regex(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+(?:'[A-Za-z]+|(?:\.[0-9]+)+)?")
_UNSPACED_START = regex(f"[{_UNSPACED}]")
_HAN_CHARACTER = regex(f"[{_HAN}]")
_JAPANESE_GRAMMAR = regex(
    "[\u3041-\u3096何]|何.|.何|[のはがをにでとへも].|.[のはがをにでとへも]|"
    "す[かる]|ま[すせし]|せん|し[たてま]|[いあれ]る|[いっ][てた]|ない|から|され|てい|つい|いつ|ど[これん]|[こそ]れ|など|んな|くだ|ださ|さい|"
    "[いきぎしちびみり]ま|[あな]り|[いえきけし]て|[きし]な|[やな]っ|うや|でき|たい|いう|こと|さん"
)
_CAMEL_PART = regex(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_OKURIGANA = regex(f"([{_HAN}])[いきぎしちびみりえけせねべめれっ](?=([{_HAN}]))")
_HASH = regex(r"(?=.*\d)(?:[0-9a-f]{7}|(?=.*[a-f])[0-9a-f]{8,64})")
SHORT_HASH = 7
_LONGEST_WORD = 80
_stemmers = threading.local()  # a stemmer holds state, so threads cannot share one


def words(text: str) -> list[str]:
    """The words of a text as written, full-width forms folded. A run of an unspaced script counts as one."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    return _WORD.findall(text)


def terms(text: str, stem: bool = True) -> list[str]:
    """Every term of a text, with repeats. No word is left out: see `is_weak`."""
    written = words(text)
    if text.isascii() and max(map(len, written), default=0) <= _LONGEST_WORD:  # the usual case, with no loop in Python
        return list(chain.from_iterable(map(_word_terms, written, repeat(stem))))
    found: list[str] = []
    for word in written:
        if word.isascii() or not _UNSPACED_START.match(word):
            found += _word_terms(word[:_LONGEST_WORD], stem)
        else:
            found += _run_terms(word)
    return found


def is_weak(term: str) -> bool:
    """Whether a term is mere grammar, so that sharing it with a query does not make a text a match."""
    return term in FUNCTION_WORDS or (not term.isascii() and _JAPANESE_GRAMMAR.fullmatch(term) is not None)


def telling_terms(found: Iterable[str]) -> frozenset[str]:
    """The terms that say what a text is about: not grammar, nor a character that is only part of a compound."""
    strong = set(found) - FUNCTION_WORDS
    if "".join(strong).isascii():
        return frozenset(strong)
    strong = {term for term in strong if not is_weak(term)}
    compounds = (term for term in strong if not term.isascii() and len(_HAN_CHARACTER.findall(term)) == 2)
    return frozenset(strong - set("".join(compounds)))


def _run_terms(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    # A single Han character is often a word, such as 猫, so it is a term beside the pairs.
    pairs = [run[i : i + 2] for i in range(len(run) - 1)]
    # The kana inside a compound may be written or not, so 打ち合わせ also gives 打合, as 打合せ does.
    return pairs + _HAN_CHARACTER.findall(run) + ["".join(compound) for compound in _OKURIGANA.findall(run)]


@lru_cache(maxsize=100_000)
def _word_terms(word: str, stem: bool) -> tuple[str, ...]:
    lower = word.casefold()
    if lower in FUNCTION_WORDS:
        # "IT", "US", "May" and "Will" get a second term, which keeps its capitals and so is not weak.
        named = word in NAMES_TOO or (len(word) > 1 and word.isupper())
        return (lower, word) if named else (lower,)
    if word.endswith("'s"):
        return _word_terms(word[:-2], stem)
    if _HASH.fullmatch(lower):  # a commit is known by any start of its hash, of seven digits or more
        return tuple(dict.fromkeys((lower, lower[:SHORT_HASH])))
    forms = [lower]
    if not word[1:].islower() and word.isalpha() and len(parts := _CAMEL_PART.findall(word)) > 1:
        forms += [part.lower() for part in parts]
    return tuple(_stem(form) if stem else form for form in forms)


def _stem(word: str) -> str:
    if not word.isascii():
        word = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    stem: str = _stemmers.english.stemWord(BASE_FORMS.get(word, word))
    return word if stem in FUNCTION_WORDS else stem  # "cans" and "mines" are not grammar
