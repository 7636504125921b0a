"""Signals that order matches but make none: who spoke, when, and what kind of passage it is."""

from collections.abc import Iterator, Sequence

import numpy as np

from daicho.projections.search.corpus import traits
from daicho.projections.search.corpus.rows import Mask, Scores
from daicho.projections.search.intent import Intent
from daicho.projections.search.scope import Scope
from daicho.text.dates import DateSpan

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY
_TOLD_WITHIN = 7 * _DAY  # people tell of a thing in the days after it
_PLANNED_WITHIN = 2 * _DAY
_MAX_DATES = 8
_FULL_LENGTH = 40


def cues(scope: Scope, intent: Intent) -> Iterator[tuple[str, Scores | Mask]]:
    """Each signal that applies to the query, from 0 to 1 for each row."""
    rows, size = scope.rows, scope.size
    if intent.speakers and (named := by_named_speaker(scope, intent)).any():
        yield "speaker", named
    elif not intent.about_assistant:
        users = ~rows.labels.among(rows.role[:size], ["assistant", "system", "tool"])
        yield "user", np.where(users, 1.0 if intent.about_self else 0.75, 0.0)
    if intent.dates:
        yield "date", np.max([_closeness(rows.at[:size], span) for span in intent.dates[:_MAX_DATES]], axis=0)
    if intent.wants_time:
        yield "answer_type", scope.having(traits.TELLS_TIME)
    elif intent.wants_name:
        yield "answer_type", scope.having(traits.NAMES)
    yield "lead", rows.first[:size] == np.arange(size)
    yield "first_person", scope.having(traits.FIRST_PERSON)
    # A memory drawn from a conversation is weighed as a turn of it; one that stands alone is as good as any turn.
    alone = ~scope.messages & (rows.thread[:size] == 0)
    yield "standalone", alone
    # "Thanks!" borrows as much from its neighbours as any turn, and says nothing.
    yield "substance", np.where(alone, 1, np.sqrt(np.minimum(scope.length / _FULL_LENGTH, 1)))


def by_named_speaker(scope: Scope, intent: Intent) -> Scores:
    """1 for what the first speaker named said, and a half for the others. Text with no speaker counts by its words."""
    speaker = scope.rows.speaker[: scope.size]
    scores = np.zeros(scope.size)
    for name, naming in intent.speakers.items():
        theirs = scope.rows.speakers.among(speaker, [name]) & scope.visible
        if theirs.any():
            theirs |= _holding(scope, naming) & ((speaker == 0) | ~scope.messages)
            scores = np.maximum(scores, theirs * (0.5 if scores.any() else 1.0))
    return scores


def _holding(scope: Scope, terms: Sequence[str]) -> Mask:
    return scope.mask(np.concatenate([scope.corpus.words.rows(term) for term in terms]))


def _closeness(at: Scores, span: DateSpan) -> Scores:
    since = at - span.first.timestamp()
    length = (span.last - span.first).total_seconds()
    if not (span.has_year or span.relative):
        since = (since + _YEAR / 4) % _YEAR - _YEAR / 4  # "in May" is the May of any year
    return np.exp(-np.maximum(since - length, 0) / _TOLD_WITHIN + np.minimum(since, 0) / _PLANNED_WITHIN)
