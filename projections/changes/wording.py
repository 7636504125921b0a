"""What can be read off one statement, in English or Japanese, without knowing what its words mean."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from daicho.text.english import FUNCTION_WORDS
from daicho.text.masks import unmasked
from daicho.text.regex import regex
from daicho.text.sentences import sentences
from daicho.text.tokens import telling_terms, terms

_UNIT = regex(r"\d+(?:[.,:]\d+)*|[^\W\d_ぁ-ヿ一-鿿々]+(?:'[a-z]+)?|[ァ-ヺー]+|[一-鿿々]+|[ぁ-ゖ]+")
_KANA = regex("[ぁ-ゖ]+")
_JAPANESE_TOPIC = regex(r"(.{1,24}?)(?:は|が|も|:)")
_ENGLISH_SUBJECT = regex(
    r"(.{1,60}?)(?::| ?=|'s? (?=a |an |the )|'(?:m|ve|re)\b"
    r"| (?:is|are|was|were|has|have|had|will|can|must|may|now|\w+ed)\b)"
)
_RESOLVED_DATE = regex(r" ?[\[(]\d{4}-\d\d[^\])]{0,24}[\])]")
_NUMBER = regex(
    r"\d.*|(two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty|third|fourth|fifth)"
    r"|[一二三四五六七八九十百千]+[人回日月年時度階匹段台件]?"
)
_TIME_NAME = regex(r"\w{3,6}days?|Jan\w+y|Feb\w+|March|April|May|Ju[nl][ey]|August|\w{4,6}ber|.*[月火水木金土日]曜日?")
_IDENTIFIER = regex(r"(?<![a-z0-9])(?:[a-z]+[-_]?\d|#\d|\d+[a-z]+\d)[a-z0-9]*(?:[-_.][a-z0-9]+)*")
# What stands before these is the value, and the subject follows: "db-2 is the primary".
_NAMES_A_HOLDER = regex(r"が|:| (?:is|are) (?:the|our|my)\b")
_FIRST_PERSON = frozenset({"i", "we", "my", "our", "user", "私", "僕", "ユー", "ーザ", "ザー"})

# Closed classes of grammar. What each is worth, and what any other word is worth, is fitted.
_CLASSES = {
    "present": r"\b(now|these days|nowadays|currently|from (now|today|here|this)|going forward|as of|starting|since)\b"
    r"|今[はでの、]|いま[はの]|現在|最近|今後|これから|次回から|[日月週春]から|以降",
    "ceasing": r"\b(no longer|any ?more|no more|stop\w*|quit|g[ai]ve\w* up|ended|cancel\w*|dropp?\w*|left|gone|off)\b"
    r"|もう|やめ|辞め|廃止|中止|終了|終え|解約|なくな",
    "turning": r"\b(switch|mov|chang|replac|migrat|swap|renam|upgrad|shift|relocat|rais|extend)\w*|\b(new|over|back)\b"
    r"|[変替換代]え|変わ|変更|移|引っ?越|交代|転[職勤居部]|改[め定]|[上下]げ|延[期び]|新し|新た",
    "becoming": r"\b(bec[ao]me|got|finally|at last|again|up to|down to)\b"
    r"|[にく]な[っり]|に(し[たてま]|いたし)|ついに|やっと",
    "contrast": r"\b(instead|rather than|actually|correction|wrong|after all|turns out)\b|, not\b"
    r"|(では|じゃ)なく|代わり|やっぱり|やはり|訂正|勘違い|間違|実は",
    "adding": r"\b(also|too|as well|another|either|second|add(ed|ing)?|extra|both|in addition|besides)\b"
    r"|(?<![とてつどかし])も(?![うのらっしち])|追加|加[えわ]|また|さらに|新設|対応",
    "keeping": r"\b(still|remains?|continues?|as (before|ever|usual))\b|引き続き|変わらず|まま|まだ",
    "condition": r"^(for|on|in|at|when|if|during)\b|\b(when|if|unless|except\w*|exempt|only for|whenever)\b"
    r"|場合|とき|時は|際は|ただし|限[りっ]|だけは|日は|[末間中]は|以外|例外|なら",
    "only": r"\b(only|all|every\w*|entirely|nothing)\b|のみ|だけ|全[部て]|すべて|統一|限定",
    "negation": r"\b(not|no|never|cannot)\b|n't|ない|ません|禁止|不要|不可|未",
    "ability": r"\b(can|may|supports?|offers?|accept\w*|available|allow\w*)\b|でき|られる|[えせけ]る|可能",
    "wish": r"\b(would|want\w*|hop\w+|thinking|might|some ?day|one day)\b|たい|いつか|かも|検討",
    "liking": r"\b(likes?|loves?|enjoys?|hates?|dislikes?)\b|好き|嫌い|苦手|趣味",
    "past": r"\b(\w{2,}ed|was|were|had|went|did|took|got|ran|met)\b|[ただ](よ|ね|んだ)?([。!]|$)",
    "date": r"\b(january|february|march|april|june|july|august|september|october|november|december|(19|20)\d\d)\b|\d月",
    "weekday": r"\b\w{3,6}days?\b|曜|週末",
    "indefinite": r"\b(a|an|some)\b|が(ある|いる|あり)",
    "copula": r"\b(is|are|am)\b|'m\b|:|は.*(です|だ|[^ぁ-ゖ])。?$",
    "order": r"^(always|never|please|use|don't|do not)\b|\b(must|should)\b|(ください|こと|[てで])。?$|必ず",
    # Where one lives and works change most often, and in words that the old statement does not have.
    "home": r"\b(liv(e|es|ing)|based|(moved|moving|relocat\w+) (\w+ )?(to|into)|home|apartment|flat"
    r"|new (place|house))\b|住|引っ?越|転居|暮ら|新居|自宅",
    "work": r"\b(work(s|ing)? (at|for|as)|job|employer|joined|hired|started (at|as))\b|勤|働|転職|入社|就職|退職|職場",
    "question": r"\?|(か|かな|っけ|教えて)。?$",
}
_OF_CHANGE = frozenset({"present", "ceasing", "turning", "becoming", "contrast"})
_PATTERNS = {name: regex(pattern) for name, pattern in _CLASSES.items()}


@dataclass(frozen=True, slots=True)
class Wording:
    """`units` are its words in order; in Japanese, the runs of one script. `topic` has the terms of its subject."""

    units: tuple[str, ...]
    content: tuple[str, ...]
    terms: frozenset[str]
    topic: frozenset[str]
    numbers: frozenset[str]
    measures: frozenset[str]  # what stands beside a number
    names: frozenset[str]
    identifiers: frozenset[str]  # those in its subject
    times: frozenset[str]  # the names of days and months
    grams: frozenset[str]  # what the fitted model may have a weight for
    classes: frozenset[str]
    sentences: int
    personal: bool  # whether it is about its speaker

    def turns_from(self, older: "Wording") -> frozenset[str]:
        """The classes of its words of change that the older statement does not have too."""
        return (self.classes - older.classes) & _OF_CHANGE


@lru_cache(maxsize=2048)
def read(text: str) -> Wording:
    text = _RESOLVED_DATE.sub("", unicodedata.normalize("NFKC", unmasked(text)).replace("’", "'")).strip()
    lower = text.lower()
    written = _UNIT.findall(text)
    units = tuple(map(_stem, written))
    told = telling_terms(terms(text)) - _FIRST_PERSON
    subject = _subject(text)
    numbered = [at for at in range(len(units)) if _NUMBER.fullmatch(written[at].lower())]
    return Wording(
        units=units,
        content=tuple(unit for unit in units if not _is_grammar(unit) and unit not in ("user", "ユーザー")),
        terms=told,
        topic=told.intersection(terms(subject)),
        numbers=frozenset(units[at] for at in numbered),
        measures=frozenset(unit for at in numbered for unit in units[max(0, at - 1) : at + 2] if not unit[0].isdigit()),
        names=frozenset(unit for at, unit in enumerate(units) if _is_name(written[at], at)) - {"ユーザー"},
        identifiers=frozenset(
            () if _NAMES_A_HOLDER.match(text, len(subject)) else _IDENTIFIER.findall(subject.lower())
        ),
        times=frozenset(unit for at, unit in enumerate(units) if _TIME_NAME.fullmatch(written[at])),
        grams=frozenset(gram for unit in units for gram in _grams(unit)),
        classes=frozenset(name for name, pattern in _PATTERNS.items() if pattern.search(lower)),
        sentences=len(sentences(text)),
        personal=not _FIRST_PERSON.isdisjoint(unit.partition("'")[0] for unit in units),
    )


def _stem(word: str) -> str:
    return next(iter(terms(word)), word) if word.isascii() and word.isalpha() else word.lower().removesuffix("'s")


def _is_grammar(unit: str) -> bool:
    return unit in FUNCTION_WORDS or _KANA.fullmatch(unit) is not None


def _is_name(word: str, at: int) -> bool:
    return "ァ" <= word[0] <= "ヺ" or (at > 0 and word[0].isupper() and word.lower() not in FUNCTION_WORDS)


def _subject(text: str) -> str:
    if found := (_JAPANESE_TOPIC if _KANA.search(text) else _ENGLISH_SUBJECT).match(text):
        return found[1]
    # A note with no verb may be all subject and value: "Age 34".
    written = text.split()
    return " ".join(written[: min(2, len(written) - 1) or 1]) if text.isascii() else ""


def _grams(unit: str) -> list[str]:
    if unit[0].isdigit():
        return []
    if unit[0] < "々":
        return [unit]
    pairs = [unit[at : at + 2] for at in range(len(unit) - 1)]
    return [unit, *pairs] if _KANA.match(unit) else [*unit, *pairs] if unit[0] >= "一" or unit[0] == "々" else [unit]
