"""Finds the spans of a text that a privacy rule matches, however their characters are disguised."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from daicho.producers.gate.patterns.credentials import find_credentials
from daicho.producers.gate.patterns.emails import find_emails
from daicho.producers.gate.patterns.numbers import find_numbers
from daicho.producers.gate.patterns.prose import find_in_prose

_INVISIBLE = "\u200b"
# Everything outside ASCII but kana and kanji, which never stand in for an ASCII character.
_FOREIGN = re.compile(r"[^\x00-\x7f、。ぁ-ゖァ-ー一-鿿]")
_LONG_VOWEL_AS_DASH = re.compile(r"[ーｰ](?<=[0-9].)(?=[0-9])")


class Finding(NamedTuple):
    """A rule's match, as offsets into the text as written."""

    rule: str
    start: int
    end: int


def find(text: str, rules: Container[str], label: str = "") -> list[Finding]:
    """Every match of these rules, by position and longest first. `label` is what the text is called, if anything."""
    lead = f"{label[-40:].replace('_', ' ')}: " if label else ""
    plain, gaps = _fold(lead + text)
    spans = [*find_credentials(plain), *find_numbers(plain), *find_emails(plain)]
    if named := list(find_in_prose(plain)):
        shaped = {start for _, start, _ in spans}
        spans += [span for span in named if span[1] not in shaped]
    found = [
        Finding(rule, max(0, start + bisect_right(gaps, start) - len(lead)), stop)
        for rule, start, end in spans
        if rule in rules and (stop := end + bisect_right(gaps, end - 1) - len(lead)) > 0
    ]
    found.sort(key=lambda finding: (finding.start, -finding.end))
    return found


def _fold(text: str) -> tuple[str, list[int]]:
    """The text with look-alikes turned to ASCII, and the offsets in it at which invisible characters were dropped."""
    if text.isascii():
        return text, []
    text = _FOREIGN.sub(lambda found: _look_alike(found[0]), text)
    gaps = [found.start() - dropped for dropped, found in enumerate(re.finditer(_INVISIBLE, text))]
    return _LONG_VOWEL_AS_DASH.sub("-", text.replace(_INVISIBLE, "")), gaps


@lru_cache(maxsize=4096)
def _look_alike(character: str) -> str:
    """Always one character, so that offsets hold."""
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return _INVISIBLE
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Pd" or character in "−─⁃":
        return "-"
    plain = unicodedata.normalize("NFKC", character)
    # A circled or raised digit is a bullet or a footnote, not part of the number beside it.
    return plain if len(plain) == 1 and plain.isascii() and category != "No" else character
