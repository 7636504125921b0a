"""A sensitive topic: its words, and the wording round them that makes a mention personal."""

import re
from dataclasses import dataclass

from daicho.text.regex import regex

_REACH = 70


@dataclass(frozen=True)
class Topic:
    """In `personal` and `unless`, § stands for the word that was found. They see only the text near it.

    A word that is `telling` earns a low score even when nothing ties it to a person.
    """

    category: str
    words: tuple[str, ...]
    personal: re.Pattern[str]
    unless: re.Pattern[str] | None
    telling: bool

    def is_personal(self, text: str, start: int, end: int) -> bool:
        """Whether the word at this span of the lower-case text is said of a person."""
        before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
        near = f"{before.replace('§', ' ')}§{text[end : end + _REACH].partition(chr(10))[0].replace('§', ' ')}"
        return self.personal.search(near) is not None and not (self.unless and self.unless.search(near))


def topic(category: str, words: str, *personal: str, unless: str = "", telling: bool = True) -> Topic:
    """A topic from its space-separated words and the patterns, any one of which makes it personal."""
    exception = regex(unless) if unless else None
    return Topic(category, tuple(words.split()), regex("|".join(personal)), exception, telling)
