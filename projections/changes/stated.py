"""Statements that say what they replace, such as "We moved CI from Jenkins to Buildkite".

A wrong supersession hides a true fact. So every word of both statements must be accounted for, and anything less
plain is left to the layers that hide nothing.
"""

import re
import unicodedata
from typing import NamedTuple

from daicho.projections.changes.wording import read
from daicho.text.regex import regex

_LONGEST = 200
_WHEN = regex(
    r" ?[\[(]\d{4}-\d\d[^\])]{0,24}[\])]"
    r"|,? ?\b(?:from now on|now|recently|finally|just|today|yesterday|(?:last|this) (?:week|month|year))\b,?"
    r"|(?:先週|先月|今週|今月|昨日|今日|最近)(?!の)(?:から)?、?",
    re.IGNORECASE,
)
_VALUE = r"(?:(?!\b(?:for|in|on|at|to|and|or|but|if|when|with|until|only|too|as)\b)[^,;:]|:\d|,\d){1,40}?"
_JAPANESE_VALUE = r"[^ぁ-ゖ、]{1,30}"
_SUBJECT = r"(?P<frame>[^,;]{0,80}?)"
_TOPIC = r"(?P<frame>(?:.{1,40}[はをが]、?)?)"
_CHANGED = "switched|changed|migrated|upgraded|downgraded|raised|lowered|increased|reduced|moved"
_DONE = r"(?:し|され)?(?:まし)?た"
_LIVING = frozenset({"live", "住", "在住"})
_USING = frozenset({"use", "run", "使", "利用", "使用"})

# Each form, with the verbs that the older statement may have in place of its own.
_FORMS = [
    (regex(form, re.IGNORECASE), verbs)
    for form, verbs in (
        (rf"{_SUBJECT}\b(?:moved|relocated) from (?P<old>{_VALUE}) to {_VALUE}", _LIVING),
        (rf"{_SUBJECT}\b(?:{_CHANGED})(?P<object>[^,;]{{0,60}}?) from (?P<old>{_VALUE}) to {_VALUE}", _USING),
        (rf"{_SUBJECT}\breplaced (?P<old>{_VALUE}) with {_VALUE}", _USING),
        (rf"{_SUBJECT} \S+ instead of (?P<old>{_VALUE})", frozenset[str]()),
        (rf"{_SUBJECT}\bno longer (?P<old>[^,;]+)", frozenset[str]()),
        (rf"{_TOPIC}(?P<old>{_JAPANESE_VALUE})から{_JAPANESE_VALUE}[にへ](?:引っ?越|転居){_DONE}", _LIVING),
        (
            rf"{_TOPIC}(?P<old>{_JAPANESE_VALUE})(?:から|をやめて){_JAPANESE_VALUE}[にへ]"
            rf"(?:変更|移行|更新|切り替え|乗り換え|変え|変わ[っり]|引き[上下]げ){_DONE}",
            _USING,
        ),
    )
]
_CUE = regex(r" from | instead of |replaced |no longer |から|やめて", re.IGNORECASE)
# Words that carry no content of their own, and yet would change whose fact it is, or whether it is one.
_UNPLAIN = regex(
    r"\b(?:he|she|they|his|her|their|you|your|it|some|one|other|not|never|if|when|will|would|could|should|can|may|might"
    r"|was|were|had|did|used|lived|once|also|too|from|before|after|until|and|or|but)\b|n't|\?|[.!。]\s*\S\D"
    r"|[ぁ-ゖ]{2,}[はがの]|[もか]|ない|ません|たい|た$",
    re.IGNORECASE,
)
_PASSIVE = regex(r"\b(?:was|were) ?$", re.IGNORECASE)


class Replacement(NamedTuple):
    """The words of what is replaced, and those that say what it was the value of."""

    old: frozenset[str]
    frame: frozenset[str]
    verbs: frozenset[str]

    def ends(self, older: str) -> bool:
        """Whether an older statement says just what this one replaces."""
        older = _plain(older)
        words = frozenset(read(older).content)
        has_subject = self.frame or not self.verbs or not words.isdisjoint(self.verbs)
        return words - self.verbs == (self.old | self.frame) - self.verbs and bool(has_subject) and _is_plain(older)


def replacements_in(text: str) -> list[Replacement]:
    """The ways in which a statement can be read as naming what it replaces. Nearly all have none."""
    if len(text) > _LONGEST or not _CUE.search(text) or "?" in (text := _plain(text)):
        return []
    found = []
    for form, verbs in _FORMS:
        if match := form.fullmatch(text):
            frame = f"{_PASSIVE.sub('', match['frame'])} {match.groupdict().get('object', '')}"
            if (old := frozenset(read(match["old"]).content)) and _is_plain(f"{frame} {match['old']}"):
                found.append(Replacement(old, frozenset(read(frame).content), verbs))
    return found


def _plain(text: str) -> str:
    return _WHEN.sub("", unicodedata.normalize("NFKC", text).replace("’", "'")).strip().rstrip(".!。")


def _is_plain(text: str) -> bool:
    return _UNPLAIN.search(text) is None
