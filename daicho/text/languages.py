"""Judges by script whether a model can read a text. An English model's vectors of Japanese are noise."""

import re

from daicho.text.regex import regex

Languages = frozenset[str]

ENGLISH: Languages = frozenset({"en"})
EVERY_LANGUAGE: Languages = frozenset({"*"})

_LETTER = regex(r"[^\W\d_]")
_LATIN = "A-Za-z\u00c0-\u024f\u1e00-\u1eff\uff21-\uff5a"
_HAN = "\u3005\u3400-\u9fff"
_CYRILLIC = "\u0400-\u04ff"
_SCRIPTS = {
    "ar": "\u0600-\u06ff",
    "bg": _CYRILLIC,
    "el": "\u0370-\u03ff",
    "fa": "\u0600-\u06ff",
    "he": "\u0590-\u05ff",
    "hi": "\u0900-\u097f",
    "ja": _HAN + "\u3040-\u30ff\uff66-\uff9f",
    "ko": "\uac00-\ud7af",
    "ru": _CYRILLIC,
    "th": "\u0e00-\u0e7f",
    "uk": _CYRILLIC,
    "zh": _HAN,
}


def can_read(languages: Languages, text: str) -> bool:
    """Whether at least four in five of the text's letters are in the scripts of these languages."""
    if "*" in languages or text.isascii():
        return True
    scripts = _LATIN + "".join(_SCRIPTS.get(language, "") for language in sorted(languages))
    return len(re.findall(f"[{scripts}]", text)) >= 0.8 * len(_LETTER.findall(text))
