"""Replaces what the patterns match in an item's text and attributes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from daicho.producers.gate.contacts import spelling
from daicho.producers.gate.patterns.credentials import is_placeholder, names_a_secret
from daicho.producers.gate.patterns.finding import find
from daicho.producers.gate.prompts import Prompt
from daicho.producers.gate.submission import Contacts
from daicho.settings.privacy import DEFAULT_RULES
from daicho.text.masks import count_masks

_WITH_TOKENS = ("email", "phone")


@dataclass(frozen=True, slots=True)
class Field:
    """An attribute's value under its name, or the name alone. Only a text can have a sentence taken out of it."""

    label: str
    value: str = ""
    is_text: bool = False


@dataclass
class Masking:
    """One item's pass through the patterns. `fields` are its masked attributes.

    `contacts` are what each mask of an address or number hides, and `secrets` give the rule of all else that matched.
    """

    rules: frozenset[str]
    prompt: Prompt | None = None
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    matched: set[str] = field(default_factory=set)
    fields: list[Field] = field(default_factory=list)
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
        found = find(text, self.rules, label)
        if self.prompt:
            found = sorted([*found, *self.prompt.secrets_in(text)], key=lambda each: (each.start, -each.end))
        for rule, start, end in found:
            self.matched.add(rule)
            if rule not in _WITH_TOKENS:
                self.secrets[text[start:end]] = rule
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
            self.fields.append(Field(masked))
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
        self.fields.append(Field(f"{name[-40:].replace('_', ' ')}: ", masked, isinstance(value, str)))
        return value if masked == written else masked
