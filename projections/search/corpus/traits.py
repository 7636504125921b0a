"""What a passage is like, whatever it is about. Judged once, when it is filed, and kept as bits."""

import re
from collections.abc import Sequence

from daicho.projections.search.corpus.entry import Entry
from daicho.text.tokens import terms

ASKS = 1
TELLS_TIME = 2
NAMES = 4
INSTRUCTS = 16
SHORT_TURN = 32
PREFERS = 64

_SHORT_TURN_TERMS = 100
_TIME_WORDS = """yesterday today tonight tomorrow ago last next recently week weeks weekend month months year years
monday tuesday wednesday thursday friday saturday sunday january february march april June july august september
october november december 昨日 今日 明日 先週 今週 来週 先月 今月 来月 去年 昨年 今年 来年 曜日"""
_TIME_TERMS = frozenset({"May", *terms(_TIME_WORDS), *terms(_TIME_WORDS, stem=False)} - set("昨今明先来去"))
_NAME = re.compile(
    r'(?: [a-z]+ |")[A-Z][a-z]+|[\u3041-\u9fff] ?[A-Z][A-Za-z]|[\u30a1-\u9fff](?:さん|先生|様)|[\u30a1-\u30fc]{4}'
)
_CLAUSE = r"(?:^|[.!?:;,] +|\n|\b(?:and|but|so|also|please) )"
_INSTRUCTION = re.compile(
    _CLAUSE
    + r"(?:always|never|don['’]t|do not|stop|avoid|make sure|only use)\b(?! mind| worry| know| think| been| had)"
    r"|\b(?:from now on|going forward|in future|rule:|must(?! be| have))|\bwhen(?:ever)? (?:you|I ask)\b"
    r"|今後は|これからは|必ず|(?<![非日通異])常に|絶対に|ないで(?:[ねよ。]|くだ|ほし|$)|(?:[うくすつぬぶむる]|ない)こと(?:。|$)|ようにして(?:[ねく。]|$)",
    re.I,
)
_PREFERENCE = re.compile(
    r"\b(?:I|we|user)(?:['’]d|['’]m| would| am| is)? (?:\w+ )?"
    r"(?:prefers?|rather|hates?|dislikes?|avoids?|allergic|vegetarian|vegan|(?:can['’]?t|cannot) (?:stand|eat|have)"
    r"|(?:don['’]t|doesn['’]t|do not|does not|never) (?:like|eat|drink|want))\b|\bmy prefer"
    r"|方が好き|が好み|を好む|苦手|嫌い|アレルギー|[べめ](?:られ)?ない(?:。|$)|[がは](?:だめ|ダメ|無理)",
    re.I,
)
_STATED_PREFERENCE = re.compile(r"\bprefers?\b|\bwould rather\b", re.I)


def traits_of(entry: Entry, passage: str, found: Sequence[str], whole: bool) -> int:
    """The bits of a passage whose terms are `found`. `whole` says that its entry has no other passage."""
    traits = 0
    if "?" in passage or "？" in passage:
        traits |= ASKS
    if not _TIME_TERMS.isdisjoint(found):
        traits |= TELLS_TIME
    if _NAME.search(passage):
        traits |= NAMES
    if entry.kind != "message":
        if entry.kind == "memory" and (_STATED_PREFERENCE.search(passage) or _PREFERENCE.search(passage)):
            traits |= PREFERS
        return traits | (INSTRUCTS if entry.type == "instruction" else 0)
    if entry.role == "user" and _INSTRUCTION.search(passage):
        traits |= INSTRUCTS
    if entry.role == "user" and _PREFERENCE.search(passage):
        traits |= PREFERS
    if whole and len(found) <= _SHORT_TURN_TERMS:
        traits |= SHORT_TURN
    return traits
