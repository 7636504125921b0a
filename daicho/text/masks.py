"""What stands in stored text for that which the gate took out: masks, and the gaps of withheld sentences.

An item has one token for each mask of an e-mail address or a phone number, in the order of its content and then its
attributes, or none at all. A token is empty where the value is unknown.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from daicho.text.regex import regex

Attributes = Mapping[str, Any]

GAP = regex(r"\[WITHHELD(?: ([0-9]{1,6}))?\]")

ISSUER_LENGTH = 4
"""A token starts with this many characters that are the same throughout its identity."""

_MASK = regex(r"\[(EMAIL|PHONE)\]")
_ANY_MASK = regex(rf"{GAP.pattern}|\[(?:EMAIL|PHONE|CARD|MY_NUMBER|SSN|PRIVATE_KEY|API_TOKEN|SECRET|ID_NUMBER)\]")
_MASK_WITH_TOKEN = regex(r"\[(EMAIL|PHONE)(?:\ue000(\w+))?\]")


def gap(number: int) -> str:
    return "[WITHHELD]" if number == 1 else f"[WITHHELD {number}]"


def unmasked(text: str) -> str:
    """The text without its masks and gaps, which two texts can share without having anything in common."""
    return _ANY_MASK.sub(" ", text)


def count_masks(value: object) -> int:
    """In a text, or in all the names and texts of attributes."""
    if isinstance(value, str):
        return value.count("[EMAIL]") + value.count("[PHONE]")
    if isinstance(value, Mapping):
        return sum(map(count_masks, value)) + sum(map(count_masks, value.values()))
    return sum(map(count_masks, value)) if isinstance(value, list | tuple) else 0


def with_tokens(content: str, attributes: Attributes, tokens: Sequence[str]) -> tuple[str, Attributes]:
    """The texts with each token written into its mask, where it can be compared, cut and moved along with them."""
    if not tokens:
        return content, attributes
    remaining = iter(tokens)

    def write(text: str) -> str:
        return _MASK.sub(lambda mask: f"[{mask[1]}\ue000{token}]" if (token := next(remaining, "")) else mask[0], text)

    return write(content), map_texts(attributes, write, write)


def without_tokens(content: str, attributes: Attributes) -> tuple[str, Attributes, tuple[str, ...]]:
    """Undoes `with_tokens`."""
    tokens: list[str] = []

    def take(mask: re.Match[str]) -> str:
        tokens.append(mask[2] or "")
        return f"[{mask[1]}]"

    def strip(text: str) -> str:
        return _MASK_WITH_TOKEN.sub(take, text)

    return strip(content), map_texts(attributes, strip, strip), known(tokens)


def known(tokens: Iterable[str]) -> tuple[str, ...]:
    """The tokens as an item keeps them: none, if all are empty."""
    kept = tuple(tokens)
    return kept if any(kept) else ()


def comparable(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """Whether both have tokens from one identity. Those that came with an export were made under another key."""
    return not {each[:ISSUER_LENGTH] for each in ours if each}.isdisjoint(each[:ISSUER_LENGTH] for each in theirs)


def map_texts(value: Any, change: Callable[[str], str], rename: Callable[[str], str] = str) -> Any:
    """A copy of a JSON value, with each text changed, in order."""
    if isinstance(value, Mapping):
        return {rename(name): map_texts(inner, change, rename) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(inner, change, rename) for inner in value]
    return change(value) if isinstance(value, str) else value


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(inner)
