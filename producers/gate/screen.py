"""The privacy screen: masks what the patterns match, then judges what is left, sentence by sentence."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import JsonValue

from daicho.errors import DaichoError
from daicho.producers.gate.classifier.classifier import Classifier
from daicho.producers.gate.classifier.weighing import Scrutiny, Weighing
from daicho.producers.gate.guesses import is_guess
from daicho.producers.gate.masking import Field, Masking
from daicho.producers.gate.prompts import Prompt
from daicho.producers.gate.sensitivity.rules import Sensitivity
from daicho.producers.gate.submission import Contacts
from daicho.producers.gate.withholding import forms
from daicho.schemas.words import CATEGORIES
from daicho.settings.privacy import DEFAULT_RULES, PrivacySettings
from daicho.text.masks import GAP
from daicho.text.sentences import sentences

__all__ = ["CATEGORIES", "Screen", "Screened"]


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
    is_guess: bool = False
    as_prompt: Prompt | None = field(default=None, compare=False)
    """What to look for in the reply, if it is a raw message and anything was found."""


class Screen:
    """The one entry point to the privacy stages. It keeps no state between calls, so threads may share it.

    The `classifier` is local, and may overrule the rules. `judge` comes last, since it may be remote: it scores what
    would be stored by category from 0 to 1, and can only add to what is held.
    """

    def __init__(
        self,
        settings: PrivacySettings,
        judge: Callable[[str], Mapping[str, float]] | None = None,
        classifier: Classifier | None = None,
    ) -> None:
        actions = DEFAULT_RULES | settings.privacy_rules
        self._rules = frozenset(rule for rule, action in actions.items() if action != "allow")
        self._refusing = frozenset(rule for rule, action in actions.items() if action == "refuse")
        self._refusing_raw = self._refusing.intersection(settings.privacy_rules)
        self._sensitivity = Sensitivity(settings.sensitive_terms)
        self._allows_sensitive = settings.sensitive == "allow"
        self._categories = [name for name in CATEGORIES if name != "secret" or name in self._rules]
        self._classifier = classifier
        self._threshold = settings.sensitive_threshold
        self._judge = judge

    def check(
        self,
        text: str,
        attributes: Mapping[str, JsonValue] | None = None,
        *,
        raw: bool = False,
        guesses: bool = False,
        scrutiny: Scrutiny = "bulk",
        prompt: Prompt | None = None,
    ) -> Screened:
        """Screens one item, for `guesses` too if asked.

        In a `raw` message, only the rules that the operator set to refuse do so; the rest mask. If it answers a
        `prompt`, what it repeats of that one's secrets and sensitive sentences is treated as they were.
        """
        masking = Masking(self._rules, prompt)
        text, cleaned, contacts = masking.item(text, attributes)
        weighing = Weighing(scrutiny, guesses, not self._allows_sensitive)
        found = self._meaning(text, masking.fields, weighing, raw, prompt if prompt and prompt.sentences else None)
        taken = Prompt(masking.secrets, found.sentences) if raw and (masking.secrets or found.sentences) else None
        verdict = masking.verdict(self._refusing_raw if raw else self._refusing)
        return Screened(text, cleaned, *verdict, found.categories, found.sentences, contacts, found.is_guess, taken)

    def mask(self, text: str, attributes: Mapping[str, JsonValue] | None = None) -> Screened:
        """Applies the patterns alone, for queries and for short labels such as keys, names and reasons."""
        masking = Masking(self._rules)
        text, cleaned, contacts = masking.item(text, attributes)
        return Screened(text, cleaned, *masking.verdict(self._refusing), (), {}, contacts)

    def _meaning(
        self, text: str, fields: list[Field], weighing: Weighing, raw: bool, prompt: Prompt | None
    ) -> "_Meaning":
        whole = "\n".join([text, *(f"{each.label}{each.value}" for each in fields)])
        touched = self._sensitivity.scores(whole) if weighing.sensitive else {}
        is_hedged = weighing.guesses and is_guess(text)
        has_cause = self._classifier and (is_hedged or touched or weighing.cause(whole) >= 0)
        if not (touched or has_cause or prompt or (weighing.sensitive and self._judge and not raw)):
            return _Meaning(is_hedged)
        parts = _parts(text, fields)
        by_rules = {
            part.read: self._sensitivity.scores(part.read) if touched and part.read != whole else touched
            for part in parts
        }
        said = sentences(text) if weighing.guesses else []
        hedged = {each for each in said if is_guess(each)} if is_hedged else set()
        readings = {}
        if self._classifier and has_cause:
            readable = [*said, *(part.read for part in parts if part.sentence)]
            readings = self._classifier.read(weighing.worth_reading(readable, hedged, by_rules))
        if readings:
            is_hedged = any(
                weighing.is_guess(each in hedged, readings.get(each), alone=len(said) == 1) for each in said
            )
        if not weighing.sensitive:
            return _Meaning(is_hedged)
        alone = sum(bool(part.sentence) for part in parts) == 1
        scores = {read: weighing.scores(read, by_rules[read], readings.get(read), alone=alone) for read in by_rules}
        found = [(part, self._over_threshold(scores[part.read])) for part in parts]
        if prompt:
            found = [(part, categories or _ordered(prompt.echoed_in(part.read))) for part, categories in found]
        return _Meaning(is_hedged, *self._placed(found, asks_judge=bool(touched) or not raw))

    def _placed(
        self, found: list[tuple["_Part", tuple[str, ...]]], *, asks_judge: bool
    ) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
        """The item's categories, and its sensitive sentences if nothing else is sensitive."""
        held: dict[str, tuple[str, ...]] = {}
        for part, categories in found:
            if categories and part.sentence:
                held[part.sentence] = _ordered({*categories, *held.get(part.sentence, ())})
        unplaced = {category for part, categories in found if not part.sentence for category in categories}
        if asks_judge:
            unplaced.update(self._judged("\n".join(part.read for part, categories in found if not categories)))
        return _ordered(unplaced.union(*held.values())), {} if unplaced else held

    def _judged(self, text: str) -> tuple[str, ...]:
        """The LLM reads only what would be stored, and can't say which sentence it means."""
        if self._judge and text.strip():
            with suppress(DaichoError):
                return self._over_threshold(self._judge(text))
        return ()

    def _over_threshold(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        return tuple(name for name in self._categories if scores.get(name, 0.0) >= self._threshold) if scores else ()


class _Meaning(NamedTuple):
    is_guess: bool
    categories: tuple[str, ...] = ()
    sentences: Mapping[str, tuple[str, ...]] = {}


@dataclass(frozen=True, slots=True)
class _Part:
    """What is `read` to judge a sentence, which includes its label. `sentence` is empty if it can't be taken out."""

    read: str
    sentence: str


def _parts(text: str, fields: list[Field]) -> list[_Part]:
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
