"""The privacy screen: masks what the patterns match, then judges what is left, sentence by sentence."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue

from daicho.errors import DaichoError
from daicho.producers.gate.contacts import spelling
from daicho.producers.gate.patterns.credentials import is_placeholder, names_a_secret
from daicho.producers.gate.patterns.finding import find
from daicho.producers.gate.sensitivity.rules import Sensitivity
from daicho.producers.gate.submission import Contacts
from daicho.producers.gate.withholding import forms
from daicho.schemas.words import CATEGORIES
from daicho.settings.privacy import DEFAULT_RULES, PrivacySettings
from daicho.text.masks import GAP, count_masks
from daicho.text.sentences import sentences

__all__ = ["CATEGORIES", "Screen", "Screened"]

_WITH_TOKENS = ("email", "phone")


@dataclass(frozen=True)
class Screened:
    """Text and attributes with every match replaced, the ids of the rules that matched, and what is sensitive."""

    text: str
    attributes: dict[str, JsonValue]
    masked: tuple[str, ...]
    refused: tuple[str, ...]
    categories: tuple[str, ...]
    sentences: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """The sensitive sentences, unless something else is sensitive too, such as a number or an attribute's name."""
    contacts: Contacts | None = field(default=None, compare=False)


class Screen:
    """The one entry point to the privacy stages. It keeps no state between calls, so threads may share it.

    `judge` scores masked text by category from 0 to 1. It can raise the rules' score, and never lowers it.
    """

    def __init__(self, settings: PrivacySettings, judge: Callable[[str], Mapping[str, float]] | None = None) -> None:
        actions = DEFAULT_RULES | settings.privacy_rules
        self._rules = frozenset(rule for rule, action in actions.items() if action != "allow")
        self._refusing = frozenset(rule for rule, action in actions.items() if action == "refuse")
        self._refusing_raw = self._refusing.intersection(settings.privacy_rules)
        self._sensitivity = None if settings.sensitive == "allow" else Sensitivity(settings.sensitive_terms)
        self._threshold = settings.sensitive_threshold
        self._judge = judge

    def check(self, text: str, attributes: Mapping[str, JsonValue] | None = None, *, raw: bool = False) -> Screened:
        """Screens one item. In a `raw` message, only the rules that the operator set to refuse do so; the rest mask."""
        masking = _Masking(self._rules)
        text, cleaned, contacts = masking.item(text, attributes)
        categories, found = self._sensitive(text, masking.fields, raw)
        verdict = masking.verdict(self._refusing_raw if raw else self._refusing)
        return Screened(text, cleaned, *verdict, categories, found, contacts)

    def mask(self, text: str, attributes: Mapping[str, JsonValue] | None = None) -> Screened:
        """Applies the patterns alone, for queries and for short labels such as keys, names and reasons."""
        masking = _Masking(self._rules)
        text, cleaned, contacts = masking.item(text, attributes)
        return Screened(text, cleaned, *masking.verdict(self._refusing), (), {}, contacts)

    def _sensitive(
        self, text: str, fields: list["_Field"], raw: bool
    ) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
        if self._sensitivity is None:
            return (), {}
        whole = "\n".join([text, *(f"{each.label}{each.value}" for each in fields)])
        touched = self._sensitivity.scores(whole)
        if not touched and (raw or not self._judge):
            return (), {}
        parts = _parts(text, fields)
        scores = [self._sensitivity.scores(part.read) if touched else {} for part in parts]
        found = [(part, self._over_threshold(each)) for part, each in zip(parts, scores, strict=True)]
        held: dict[str, tuple[str, ...]] = {}
        for part, categories in found:
            if categories and part.sentence:
                held[part.sentence] = _ordered({*categories, *held.get(part.sentence, ())})
        unplaced = {category for part, categories in found if not part.sentence for category in categories}
        unplaced.update(self._judged("\n".join(part.read for part, categories in found if not categories)))
        return _ordered(unplaced.union(*held.values())), {} if unplaced else held

    def _judged(self, text: str) -> tuple[str, ...]:
        """The LLM reads only what would be stored, and can't say which sentence it means."""
        if self._judge and text.strip():
            with suppress(DaichoError):
                return self._over_threshold(self._judge(text))
        return ()

    def _over_threshold(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        return tuple(name for name in CATEGORIES if scores.get(name, 0.0) >= self._threshold) if scores else ()


@dataclass(frozen=True, slots=True)
class _Field:
    """An attribute's value under its name, or the name alone. Only a text can have a sentence taken out of it."""

    label: str
    value: str = ""
    is_text: bool = False


@dataclass(frozen=True, slots=True)
class _Part:
    """What is `read` to judge a sentence, which includes its label. `sentence` is empty if it can't be taken out."""

    read: str
    sentence: str


def _parts(text: str, fields: list[_Field]) -> list[_Part]:
    """A line of the content that repeats an attribute, as in a handoff, is the same sentence as that."""
    in_attributes = []
    for each in fields:
        if each.is_text:
            in_attributes += [_Part(each.label + said, forms(said)[1]) for said in sentences(each.value)]
        else:
            in_attributes.append(_Part(each.label + each.value, ""))
    known = {part.sentence for part in in_attributes}
    in_content = [
        _Part(bare, unlabelled if unlabelled in known else bare) for unlabelled, bare, _ in map(forms, sentences(text))
    ]
    return [part for part in dict.fromkeys(in_content + in_attributes) if not GAP.fullmatch(part.sentence)]


def _ordered(categories: set[str]) -> tuple[str, ...]:
    return tuple(name for name in CATEGORIES if name in categories)


@dataclass
class _Masking:
    """One item's pass through the patterns. `fields` are its masked attributes, and `contacts` what each mask hides."""

    rules: frozenset[str]
    matched: set[str] = field(default_factory=set)
    fields: list[_Field] = field(default_factory=list)
    contacts: list[str] = field(default_factory=list)

    def item(
        self, text: str, attributes: Mapping[str, JsonValue] | None
    ) -> tuple[str, dict[str, JsonValue], Contacts | None]:
        text = self.text(text)
        count = len(self.contacts)
        cleaned = self.mapping(attributes) if attributes else {}
        if not any(self.contacts):
            return text, cleaned, None
        return text, cleaned, Contacts(tuple(self.contacts[:count]), tuple(self.contacts[count:]))

    def verdict(self, refusing: frozenset[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The rules that masked, and those that refuse."""
        if not self.matched:
            return (), ()
        ordered = [rule for rule in DEFAULT_RULES if rule in self.matched]
        return tuple(r for r in ordered if r not in refusing), tuple(r for r in ordered if r in refusing)

    def text(self, text: str, label: str = "") -> str:
        pieces = []
        done = 0
        for rule, start, end in find(text, self.rules, label):
            self.matched.add(rule)
            if start >= done:
                pieces += [text[done:start], f"[{rule.upper()}]"]
                self.contacts += [""] * count_masks(text[done:start])
                self.contacts += [spelling(rule, text[start:end])] if rule in _WITH_TOKENS else []
            done = max(done, end)
        self.contacts += [""] * count_masks(text[done:])
        return "".join(pieces) + text[done:]

    def mapping(self, attributes: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
        cleaned: dict[str, JsonValue] = {}
        copies = 1
        for name, value in attributes.items():
            unique = masked = self.text(name)
            # Two names can mask to the same text, and neither value may be lost.
            while masked != name and (unique in cleaned or unique in attributes):
                copies += 1
                unique = f"{masked} {copies}"
            self.fields.append(_Field(masked))
            cleaned[unique] = self._value(value, masked)
        return cleaned

    def _value(self, value: JsonValue, name: str) -> JsonValue:
        if isinstance(value, Mapping):
            return self.mapping(value)
        if isinstance(value, list | tuple):
            return [self._value(item, name) for item in value]
        if value is None or isinstance(value, bool):
            return value
        written = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        rule = "private_key" if "private" in name[-12:].lower() else "api_token"
        if rule in self.rules and names_a_secret(name) and not is_placeholder(written):
            self.matched.add(rule)
            masked = f"[{rule.upper()}]"
        else:
            masked = self.text(written, name)
        self.fields.append(_Field(f"{name[-40:].replace('_', ' ')}: ", masked, isinstance(value, str)))
        return value if masked == written else masked
