"""The little grammar that extraction needs in more than one place."""

from daicho.text.english import BASE_FORMS
from daicho.text.regex import regex

JAPANESE = regex("[\u3041-\u30ff]|[\u4e00-\u9fff]{2}[:：]")
ADVERB = (
    r"(?:(?!(?:app|rep|supp|re|f)ly\b)[a-z]+ly|also|just|already|still|now|always|never|even|much|both|all|first|often)"
)

_PAST = frozenset({"was", "were", "had", "did", "been", "quit", "agreed", *BASE_FORMS}) - {
    "goes",
    "people",
    "children",
    "feet",
    "men",
    "mice",
    "teeth",
    "women",
}


def is_past(word: str) -> bool:
    """Whether an English word in lower case has the form of a past tense or participle."""
    return word in _PAST or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))
