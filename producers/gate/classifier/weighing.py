"""Which sentences the classifier reads, and how its reading is weighed against the rules."""

from collections.abc import Iterable, Mapping, Set
from typing import Literal, NamedTuple

from daicho.producers.gate.classifier.cause import Cause, cause_in
from daicho.producers.gate.classifier.classifier import Reading
from daicho.producers.gate.sensitivity.rules import MENTIONED, PERSONAL
from daicho.text.regex import regex

Scrutiny = Literal["close", "bulk", "again"]
"""close: a statement, handoff or decision that its writer wants remembered, which is read on the slightest cause.
bulk: messages, files and what is imported or extracted, where time and false alarms add up.
again: what has passed a gate before. The classifier may clear what the rules find, and adds nothing.
"""


class _Bar(NamedTuple):
    cause: Cause
    margin: float
    """How much more than for a lone statement the classifier must score, where the rules find nothing."""


_BARS: dict[Scrutiny, _Bar] = {
    "close": _Bar(Cause(0.2, 0.2), 0.0),
    "bulk": _Bar(Cause(0.6, 0.6), 0.15),
    "again": _Bar(Cause(float("inf"), float("inf")), float("inf")),
}
_MARGIN_AMONG_OTHERS = 0.08  # each sentence of a longer text is another chance of a false alarm
_MOST_READ = 8
_LONGEST_READ = 400
_GUESS = 0.5
_TO_THRESHOLD = 0.08  # puts the fitted bar at the default of DAICHO_SENSITIVE_THRESHOLD
_GUESS_CLEARED_BELOW, _SENSITIVE_CLEARED_BELOW = 0.45, 0.3
_MASKED_SECRET = regex(r"\[(?!EMAIL|PHONE|WITHHELD)[A-Z_]{3,}\]")


class Weighing(NamedTuple):
    """How one item is judged. `guesses` and `sensitive` say what is looked for."""

    scrutiny: Scrutiny
    guesses: bool
    sensitive: bool

    @property
    def clears(self) -> bool:
        """Whether it may clear what the rules call sensitive. In chat, the rules are the better judge."""
        return self.scrutiny != "bulk"

    def cause(self, text: str, *, on_topic: bool = False) -> float:
        """0 or more if the text is worth reading. `on_topic` says that the rules found a sensitive topic's word."""
        needs_pronoun = self.scrutiny == "bulk" and not (self.guesses or on_topic)
        found, bar = cause_in(text, personal=needs_pronoun), _BARS[self.scrutiny].cause
        guess = found.guess - bar.guess if self.guesses else -1
        return max(guess, found.sensitive - bar.sensitive) if self.sensitive else guess

    def worth_reading(
        self, sentences: Iterable[str], hedged: Set[str], by_rules: Mapping[str, Mapping[str, float]]
    ) -> list[str]:
        """Those with the most cause, and then those that the rules find, whose verdict stands if they go unread."""
        personal = {each for each, scores in by_rules.items() if PERSONAL in scores.values()}
        ruled, disputed = hedged | personal, hedged | personal if self.clears else hedged
        short = [each for each in dict.fromkeys(sentences) if len(each) <= _LONGEST_READ]
        causes = {each: self.cause(each, on_topic=bool(by_rules.get(each))) for each in short if each not in ruled}
        suspects = sorted((each for each in causes if causes[each] >= 0), key=lambda each: -causes[each])
        return [*suspects, *filter(disputed.__contains__, short)][:_MOST_READ]

    def is_guess(self, by_rules: bool, reading: Reading | None, *, alone: bool) -> bool:
        if reading is None:
            return by_rules
        return reading.guess >= (_GUESS_CLEARED_BELOW if by_rules else _GUESS + self._margin(alone))

    def scores(
        self, sentence: str, by_rules: Mapping[str, float], reading: Reading | None, *, alone: bool
    ) -> Mapping[str, float]:
        """The classifier has no say over an operator's listed terms, nor over a secret that is already masked."""
        if reading is None or not self.sensitive:
            return by_rules
        if PERSONAL in by_rules.values():
            is_cleared = self.clears and reading.sensitive < _SENSITIVE_CLEARED_BELOW
            return {name: MENTIONED if is_cleared and score == PERSONAL else score for name, score in by_rules.items()}
        if reading.category == "secret" and _MASKED_SECRET.search(sentence):
            return by_rules
        score = min(reading.sensitive + _TO_THRESHOLD - self._margin(alone), PERSONAL)
        return {**by_rules, reading.category: max(score, by_rules.get(reading.category, 0))}

    def _margin(self, alone: bool) -> float:
        return max(_BARS[self.scrutiny].margin, 0 if alone else _MARGIN_AMONG_OTHERS)
