"""Exact look-up: the labels under which keys and attributes are filed, and those that a query spells out."""

import json
import unicodedata
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

from daicho.projections.search.corpus.entry import Entry
from daicho.text.masks import count_masks, with_tokens
from daicho.text.tokens import is_weak

_LONGEST_VALUE = 200
_PHRASE_WORDS = 3
_PUNCTUATION = "\"'`()[]{}<>,.;:!?「」、。"


def labels_of(entry: Entry) -> list[str]:
    """The entry's key, its attributes' text values, each attribute with its path, and the tokens of its masks."""
    labels = [_spelling(entry.key)] if entry.key else []
    if entry.attributes:
        labels += attribute_labels(entry.attributes)
        labels += [_spelling(value) for value in attribute_texts(entry.attributes)]
    if entry.tokens:
        labels += [_spelling(token) for token in set(entry.tokens) if token]
        of_attributes = entry.tokens[max(0, len(entry.tokens) - count_masks(entry.attributes)) :]
        labels += set(attribute_labels(with_tokens("", entry.attributes, of_attributes)[1])).difference(labels)
    return labels


def attribute_labels(attributes: Mapping[str, JsonValue]) -> list[str]:
    """A label for each leaf. A list's items share its path, so asking for one item finds the list."""
    return ["=" + json.dumps(leaf) for leaf in _leaves((), dict(attributes))]


def attribute_texts(attributes: Mapping[str, JsonValue]) -> list[str]:
    """The short text values, such as a rule's name or an address."""
    values = (value for _, value in _leaves((), dict(attributes)))
    return [value for value in values if isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE]


def labels_in(text: str) -> set[str]:
    """The keys and values that a query may be naming: itself, and each run of up to three of its words."""
    words = [word.strip(_PUNCTUATION) for word in _spelling(text)[1:].split()]
    phrases = {" ".join(words[i : i + n]) for n in range(1, _PHRASE_WORDS + 1) for i in range(len(words))}
    return {"~" + phrase for phrase in phrases if len(phrase) > 1 and not is_weak(phrase)} | {_spelling(text)}


def _spelling(text: str) -> str:
    return "~" + " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _leaves(path: tuple[str, ...], value: JsonValue) -> Iterator[tuple[tuple[str, ...], JsonValue]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves((*path, name), inner)
    elif isinstance(value, list) and value:
        for inner in value:
            yield from _leaves(path, inner)
    elif path:
        yield path, int(value) if isinstance(value, float) and value.is_integer() else value
