"""Finds the secrets and document numbers that have no shape of their own, by what the sentence calls them."""

import re
from collections.abc import Iterator

from daicho.producers.gate.patterns.credentials import is_sample
from daicho.text.regex import regex

_LOCKED = r"(?:door|gate|alarm|safe|lock|padlock|lockbox|garage|keypad|vault)"
_CODE = (
    rf"\b(?:pin(?: number| code)?|pass ?code|cv[vc]2?|{_LOCKED}(?:'s)? (?:code|combination|combo)"
    r"|(?:security|entry|access|unlock|verification|recovery|backup|one-time|2fa|otp) code"
    rf"|(?:code|combination|combo) (?:for|to|on|of) (?:[\w']+ ){{0,3}}{_LOCKED})\b"
)
_PASSWORD = r"\bpass(?:word|phrase)\b"
_ANSWER = r"\b(?:mother's maiden name|(?:security|secret) answer|answer to (?:\w+ ){1,2}security question)\b"
_DOCUMENT = r"\b(?:passport|driv(?:er'?s?|ing) licen[cs]e|national (?:insurance|id)|green card|medicare|nhs number)\b"
_WHOSE = r"(?: (?:for|to|on|of|at) (?:[\w'.-]+ ){0,4}?[\w'.-]+)?"
_IS = r"(?:(?: is| was|'s| has been)(?: now| still)?(?: (?:changed|set|reset) to)?:?| to)\s{1,3}"
_DIGITS = r"(?P<value>[*#]?[0-9](?:[ -]?[0-9]){2,11}#?)(?![A-Za-z0-9]|[.,-][0-9]| ?(?:digits|char|bits|bytes|桁|文字))"
_QUOTED = r"[\"'“‘`「『](?P<value>[^\"'”’`」』\n]{3,80})[\"'”’`」』]"
_CODE_JA = (
    r"(?:暗証(?:番号|コード)?|(?<![A-Za-z])PIN(?:コード|番号)?|パスコード|パスワード|(?:セキュリティー?|認証|解錠|解除)(?:コード|番号)"
    r"|(?:金庫|オートロック|キーボックス|[鍵錠])の?(?:ダイヤル|番号|コード))"
)
_IS_JA = r"(?:は|が|を|って|なら|:)?[、 「]{0,2}(?:(?<=[は:])\r?\n)?"

# Each form, under the lower-case words of which one must be present for it to be worth a search.
_FORMS: list[tuple[str, tuple[str, ...], tuple[str, ...]]] = [
    (
        "secret",
        ("pin", "code", "cvv", "cvc", "comb"),
        (
            rf"{_CODE}(?:{_WHOSE}(?:{_IS}| ?[:=]\s{{0,3}})|,? )[\"'“(]?{_DIGITS}",
            rf"(?<![\w.-]){_DIGITS} (?:is|as) (?:my|our|his|her|the|your) (?:[\w']+ ){{0,2}}{_CODE}",
        ),
    ),
    (
        "secret",
        ("password", "passphrase"),
        (
            rf"{_PASSWORD}{_WHOSE}{_IS}{_QUOTED}",
            rf"{_PASSWORD}{_WHOSE}{_IS}(?P<word>[^\s\"'`(),;]{{3,60}}[^\s\"'`(),;.?])",
        ),
    ),
    ("secret", ("maiden", "answer"), (rf"{_ANSWER}{_WHOSE}(?: is|:) [\"'“]?(?P<value>(?-i:[A-Z])[\w-]+)",)),
    (
        "secret",
        ("phrase", "mnemonic"),
        (r"\b(?:(?:seed|recovery) phrase|mnemonic)(?: is:?|:) \"?(?P<value>(?:[a-z]{3,8},? ){11,23}[a-z]{3,8})\b",),
    ),
    (
        "secret",
        ("暗証", "pin", "パス", "コード", "番号", "ダイヤル"),
        (rf"{_CODE_JA}{_IS_JA}{_DIGITS}", rf"(?:パスワード|パスフレーズ|秘密の質問の答え)[はを]、?{_QUOTED}"),
    ),
    (
        "id_number",
        (
            "passport",
            "licen",
            "national i",
            "green card",
            "medicare",
            "nhs",
            "パスポート",
            "旅券",
            "免許",
            "在留",
            "保険証",
        ),
        (
            rf"(?:{_DOCUMENT}|パスポート|旅券|免許証?|在留カード|保険証)[^.!?。\n0-9]{{0,30}}?(?<![A-Za-z$¥€£])"
            r"(?P<value>(?-i:[A-Z]{0,5} ?)(?![0-9]{4}-[01][0-9]-)[0-9](?:[ -]?[0-9]){5,14}(?-i:[A-Z0-9]{0,5}))"
            r"(?![a-z円]|[.,][0-9])",
        ),
    ),
]
_SEARCHES = [(rule, hints, [regex(form, re.IGNORECASE | re.ASCII) for form in forms]) for rule, hints, forms in _FORMS]
_DIGIT = regex("[0-9]")
_UNLIKE_A_WORD = regex(r"[0-9]|[a-z][A-Z]|\w[!@#$%^&*]+\w|\w+-\w+-\w+")
_MEASURE = regex(r"[0-9]{1,3}(?:-[0-9a-z]+|\+)?|1password|(?:sha|md|aes|base|argon)-?[0-9].*", re.IGNORECASE)
_THREE_DIGITS = regex(r"cv[vc]|security|セキュリティ|comb|ダイヤル", re.IGNORECASE)


def find_in_prose(text: str) -> Iterator[tuple[str, int, int]]:
    """The rule id and span of each PIN, password, security answer, seed phrase, and passport or licence number."""
    lower = text.lower()
    has_digit = _DIGIT.search(text) is not None
    for rule, hints, forms in _SEARCHES:
        if (has_digit or hints[0] not in ("pin", "passport")) and any(map(lower.__contains__, hints)):
            for found in (found for form in forms for found in form.finditer(text)):
                group = found.lastgroup or "value"
                if _is_secret(found, group):
                    yield rule, found.end(group) - len(found[group].lstrip()), found.end(group)


def _is_secret(found: re.Match[str], group: str) -> bool:
    """A password that is a plain word is left to the classifier, since "the password is weak" has the same form."""
    value = found[group]
    if value.isdigit() and len(value) == 3:
        return _THREE_DIGITS.search(found[0]) is not None
    if is_sample(value):
        return False
    return group != "word" or bool(_UNLIKE_A_WORD.search(value) and not _MEASURE.fullmatch(value))
