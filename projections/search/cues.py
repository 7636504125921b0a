"""Signals that order matches but make none: who spoke, when, and what kind of passage it is."""

import math
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from daicho.projections.search.corpus import traits
from daicho.projections.search.corpus.rows import Mask, RowNumbers, Scores
from daicho.projections.search.intent import Intent
from daicho.projections.search.scope import Scope
from daicho.text.dates import DateSpan

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY
_TOLD_WITHIN = 7 * _DAY  # people tell of a thing in the days after it
_PLANNED_WITHIN = 2 * _DAY
_GRAINS = {"day": _DAY, "week": 7 * _DAY, "month": _YEAR / 12, "year": _YEAR}
_MAX_DATES = 8
_FULL_LENGTH, _LENGTH_OF_A_MEMORY = 40, 25  # in terms


def cues(scope: Scope, intent: Intent, found: RowNumbers, now: datetime) -> Iterator[tuple[str, Scores | Mask]]:
    """Each signal that applies to the query, from 0 to 1 for each row found."""
    rows, messages, length = scope.rows, scope.messages[found], scope.rows.length[found]
    by_person = ~rows.labels.among(rows.role[found], ["assistant", "system", "tool"])
    if intent.speakers and (named := by_named_speaker(scope, intent, found)).any():
        yield "speaker", named
    elif not intent.about_assistant:
        # An assistant's long replies are mostly general advice. Its short ones report what it found or did.
        yield "user", np.where(by_person, 1, 0.5 * _brief(length, 80) * scope.having(traits.SHORT_TURN, found))
    if intent.dates:
        near = [_closeness(rows.at[found], span) for span in intent.dates[:_MAX_DATES]]
        alike = [_worded_alike(scope, found, now, span, terms) for span, terms in intent.counted[:_MAX_DATES] if terms]
        yield "date", np.max([*near, *alike], axis=0)
    # "Thanks!" borrows as much from its neighbours as any turn, and says nothing. What was stored alone is no filler.
    said = np.where(messages | (rows.thread[found] > 0), np.minimum(length, _FULL_LENGTH), _LENGTH_OF_A_MEMORY)
    yield "substance", np.log1p(said) / math.log1p(_FULL_LENGTH)
    specifics = 0.6 * scope.having(traits.TELLS_TIME, found) + 0.4 * scope.having(traits.NAMES, found)
    yield "specifics", np.where(messages & by_person, specifics, 0.3)


def _brief(length: Scores, most: int) -> Scores:
    """1 up to a third of `most` terms, falling to 0 at `most`."""
    return np.maximum(np.minimum(1.5 * (1 - length / most), 1), 0)


def by_named_speaker(scope: Scope, intent: Intent, found: RowNumbers) -> Scores:
    """1 for what the first speaker named said, and a half for the others. Text with no speaker counts by its words."""
    speaker = scope.rows.speaker[found]
    scores = np.zeros(len(found))
    for name, naming in intent.speakers.items():
        theirs = scope.rows.speakers.among(speaker, [name])
        if theirs.any():
            holding = scope.mask(np.concatenate([scope.corpus.words.rows(term) for term in naming]))[found]
            theirs |= holding & ((speaker == 0) | ~scope.messages[found])
            scores = np.maximum(scores, theirs * (0.5 if scores.any() else 1.0))
    return scores


def _closeness(at: Scores, span: DateSpan) -> Scores:
    since = at - span.first.timestamp()
    length = (span.last - span.first).total_seconds()
    if not (span.has_year or span.relative):
        since = (since + _YEAR / 4) % _YEAR - _YEAR / 4  # "in May" is the May of any year
    return np.exp(-np.maximum(since - length, 0) / _TOLD_WITHIN + np.minimum(since, 0) / _PLANNED_WITHIN)


def _worded_alike(scope: Scope, found: RowNumbers, now: datetime, span: DateSpan, terms: set[str]) -> Mask:
    """What says "two weeks ago" as the query does, and said it lately enough to mean the same days."""
    alike = scope.rows.at[found] >= now.timestamp() - _GRAINS[span.grain]
    for term in terms:
        alike &= scope.mask(scope.corpus.words.rows(term))[found]
    return alike
