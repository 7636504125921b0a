"""The privacy screen: masks what the patterns match, then scores what is left for sensitivity."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue

from daicho.errors import DaichoError
from daicho.producers.gate.credentials import is_placeholder, names_a_secret
from daicho.producers.gate.patterns import find
from daicho.producers.gate.sensitivity import CATEGORIES, Sensitivity
from daicho.settings.privacy import DEFAULT_RULES, PrivacySettings

__all__ = ["CATEGORIES", "Screen", "Screened"]


@dataclass(frozen=True)
class Screened:
    """Text and attributes with every match replaced, the ids of the rules that matched, and what is sensitive."""

    text: str
    attributes: dict[str, JsonValue]
    masked: tuple[str, ...]
    refused: tuple[str, ...]
    categories: tuple[str, ...]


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
        text = masking.text(text)
        cleaned = masking.mapping(attributes) if attributes else {}
        categories = self._categories("\n".join([text, *masking.statements]), raw)
        return Screened(text, cleaned, *masking.verdict(self._refusing_raw if raw else self._refusing), categories)

    def mask(self, text: str) -> Screened:
        """Applies the patterns alone, for short labels such as keys, names and reasons."""
        masking = _Masking(self._rules)
        text = masking.text(text)
        return Screened(text, {}, *masking.verdict(self._refusing), ())

    def _categories(self, text: str, raw: bool) -> tuple[str, ...]:
        if self._sensitivity is None:
            return ()
        scores = self._sensitivity.scores(text)
        if self._judge and (scores or not raw) and text.strip():
            with suppress(DaichoError):
                judged = self._judge(text)
                scores = {name: max(scores.get(name, 0.0), judged.get(name, 0.0)) for name in CATEGORIES}
        return tuple(name for name in CATEGORIES if scores.get(name, 0.0) >= self._threshold) if scores else ()


@dataclass
class _Masking:
    """One item's pass through the patterns. `statements` are its masked attributes, as lines to be scored."""

    rules: frozenset[str]
    matched: set[str] = field(default_factory=set)
    statements: list[str] = field(default_factory=list)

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
            done = max(done, end)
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
            self.statements.append(masked)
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
        self.statements.append(f"{name[-40:].replace('_', ' ')}: {masked}")
        return value if masked == written else masked
