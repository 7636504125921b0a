"""Keeps stored text from opening or closing the tags that mark it as data in a prompt."""

import re
import unicodedata
from itertools import islice

from daicho.text.regex import regex

_BRACKET = regex("[<＜﹤](?=([^<＜﹤]*))")


def defuse(text: str, *tags: str) -> str:
    """Escapes each bracket that a reader would take for one of these tags', however it is spaced or spelled."""
    longest = max(map(len, tags))

    def escaped(bracket: re.Match[str]) -> str:
        letters = (c for c in unicodedata.normalize("NFKC", bracket[1]).casefold() if c.isalnum())
        return "&lt;" if "".join(islice(letters, longest)).startswith(tags) else bracket[0]

    return _BRACKET.sub(escaped, text)
