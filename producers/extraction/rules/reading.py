"""What one language's rules make of one sentence."""

from dataclasses import dataclass

from daicho.producers.extraction.candidates import CandidateType
from daicho.producers.extraction.rules.classifier import Kinds, fitted
from daicho.producers.extraction.rules.features import RULE_MARKS, STANDING_ORDER, features

_DOUBT = 0.4
"""The most that a sentence which is kept may look like small talk."""
_DOUBT_OF_A_CLAUSE = 0.1
_STANDING_ORDER = 0.15
_MARKED_INSTRUCTION = 0.3
_BARE_INSTRUCTION = 0.8
"""A wrong instruction is put before every later session, so one with no ban or "always" in it must be near certain."""
_TASK = 0.5
_EVENT_ODDS = 4
"""An event must also turn out to have a date, so it needs only this fraction of the probability of a fact."""


@dataclass(frozen=True, slots=True)
class Reading:
    """`topic` is set only where a newer statement replaces an older one by the same speaker."""

    text: str
    type: CandidateType
    topic: str | None = None
    doubt: float = 0.0
    continues: bool = False  # it goes with the sentence before it, if that was kept
    stands_alone: bool = True

    @property
    def is_plain_statement(self) -> bool:
        """Whether it is sure enough to be kept on the strength of one clause."""
        return self.type in ("fact", "event") and self.stands_alone and self.doubt < _DOUBT_OF_A_CLAUSE


def classified(text: str, requested: bool, may_order: bool, opening: str | None) -> Reading | None:
    """The classifier's reading. What the speaker asked to have remembered is at least a fact.

    `may_order` is false if the grammar is not that of an order. `opening` is the first of several clauses, which can
    tell a fact that the small talk after it would drown.
    """
    found = features(text)
    kinds = fitted().kinds(found)
    doubt = 0.0 if requested else kinds.none
    told = kinds.fact + kinds.event
    if may_order and kinds.instruction > max(told, kinds.task):
        least = _MARKED_INSTRUCTION if requested or found & RULE_MARKS else _BARE_INSTRUCTION
        if kinds.instruction > (_STANDING_ORDER if found & STANDING_ORDER else least):
            is_marked = requested or found & (RULE_MARKS | STANDING_ORDER)
            return Reading(text, "instruction", doubt=doubt if is_marked else 1 - kinds.instruction)
    elif kinds.task > max(told, _TASK):
        return Reading(text, "task", doubt=doubt)
    elif kinds.none < _DOUBT * (told + kinds.none) and told > kinds.task:
        return _statement(text, kinds, doubt)
    if opening and (first := fitted().kinds(features(opening))).fact + first.event > 1 - _DOUBT_OF_A_CLAUSE:
        return _statement(text, first, doubt)
    return Reading(text, "fact") if requested else None


def _statement(text: str, kinds: Kinds, doubt: float) -> Reading:
    return Reading(text, "event" if _EVENT_ODDS * kinds.event > kinds.fact else "fact", doubt=doubt)
