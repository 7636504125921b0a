"""Follows a recall's matches forward in time, so that a correction comes before what it corrects.

An old statement uses the question's words, and its correction often does not. Nothing is hidden, but a wrong guess
costs the right answer its place, so the better a hit answers, the more it takes to go above it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from daicho.projections.changes.candidates import Candidate, candidates, is_in_past_tense
from daicho.projections.changes.comparer import Comparer
from daicho.projections.changes.siblings import asked_apart
from daicho.projections.changes.wording import Wording, read
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.intent import asks_for_all
from daicho.projections.search.query import Match, Query
from daicho.projections.store.working.working_set import WorkingSet
from daicho.text.tokens import words

# What the wording adds to a candidate's log-odds, and the log-odds at which it is acted on.
_SAME_SUBJECT, _REPLACES, _QUESTION = 0.6, 0.3, -0.6
_TO_LIFT = -4.0
_TO_BRING_IN = -3.0  # which costs the last hit its place
_TO_MARK = 0.0  # whatever the earlier one's rank
_BOTH_FOUND = 1.0  # added to the log-odds of one subject, when the search found both
_LESS_RELEVANT, _SLACK = -4.0, 0.4  # for going above the best hit, by how much less of the query the later item meets
_MOST_GUESSES = 4
_LONGEST_QUESTION = 12  # in words
_MOST_ABOVE_ONE = 3


class _Link(NamedTuple):
    candidate: Candidate
    odds: float
    is_change: bool
    is_guess: bool


def follow_forward(
    working_set: WorkingSet, query: Query, matches: Sequence[Match], accept: Callable[[Match], bool]
) -> list[Match]:
    """The matches, each naming the later items that may change it, and then those of them that were not matches."""
    return _linked(Comparer(working_set), query, matches, accept) if matches and query.text else list(matches)


def corrections_first(matches: Sequence[Match]) -> list[Match]:
    """Lifts each match above those that it may change, and gives it their score."""
    waiting, placed = {match.entry.id: match for match in matches}, []

    def place(match: Match) -> None:
        for later in filter(None, (waiting.pop(id, None) for id in match.later)):
            place(replace(later, score=match.score, parts=later.parts | {"later": match.score - later.score}))
        placed.append(match)

    while waiting:
        place(waiting.pop(next(iter(waiting))))
    return placed


def following_match(corpus: Corpus, row: int, earlier: Match) -> Match:
    """A match for an item that the search did not find. It bears on the query as much as the one that it follows."""
    return Match(corpus.entry(row), corpus.passage(row), 0.0, ("later",), {}, earlier.relevance, earlier.weak)


def _linked(comparer: Comparer, query: Query, matches: Sequence[Match], accept: Callable[[Match], bool]) -> list[Match]:
    corpus = comparer.corpus
    found = {_row_of(corpus, match): match for match in matches}
    hits = list(found)
    # What happened stays so, whatever came after it. A long query or a list asks for no one value.
    is_long = len(words(query.text)) > _LONGEST_QUESTION
    guesses = 0 if is_long or is_in_past_tense(query.text) or asks_for_all(query.text) else _MOST_GUESSES
    pairs = candidates(comparer, query, hits, plain_only=not guesses)
    # Of the many things that such a query finds, only the best is worth giving up a hit to correct.
    pairs = [pair for pair in pairs if guesses or pair.newer in found or pair.older == hits[0]]
    links = list(_judged(comparer, read(query.text), found, pairs))
    above: defaultdict[int, list[_Link]] = defaultdict(list)
    for link in sorted(links, key=lambda link: (link.is_change, link.odds), reverse=True):
        older, newer = link.candidate.older, link.candidate.newer
        if not (link.is_change or (link.is_guess and guesses)) or len(above[older]) == _MOST_ABOVE_ONE:
            continue
        match = found.get(newer) or following_match(corpus, newer, found[older])
        if comparer.can_change(older, newer) and (newer in found or accept(match)):
            found[newer] = match
            above[older].append(link)
            guesses -= not link.is_change
    for older, its in above.items():
        changes = sorted((link.candidate.newer for link in its if link.is_change), key=comparer.time_of, reverse=True)
        rows = [*changes, *(link.candidate.newer for link in its if not link.is_change)]
        changed_by = found[changes[0]].entry.id if changes else None
        found[older] = replace(found[older], later=tuple(found[row].entry.id for row in rows), outdated_by=changed_by)
    return list(found.values())


def _judged(
    comparer: Comparer, question: Wording, found: Mapping[int, Match], pairs: Sequence[Candidate]
) -> Iterator[_Link]:
    links = {pair: comparer.link(pair.older, pair.newer) for pair in pairs}
    for pair, link in links.items():
        if not (pair.is_in_long_chat or link.odds.is_possible):
            continue
        older, newer = comparer.said(pair.older).wording, comparer.said(pair.newer).wording
        if (blanks := asked_apart(question, older, newer)) > 1:
            continue
        odds = pair.bearing + _SAME_SUBJECT * link.odds.same_subject + _REPLACES * link.odds.replaces
        odds += _QUESTION * ("question" in newer.classes)
        rivals = [rival for other, rival in links.items() if other.older == pair.older]
        is_change = odds >= _TO_MARK and comparer.is_change(
            pair.older, link, rivals, _BOTH_FOUND * (pair.newer in found)
        )
        is_guess = not (blanks or _is_aside(question, older, newer, pair)) and _is_worth_its_place(pair, odds, found)
        yield _Link(pair, odds + pair.place, is_change, is_guess)


def _is_aside(question: Wording, older: Wording, newer: Wording, pair: Candidate) -> bool:
    """Whether the later item says something else of the subject: it lacks what was asked, and tells of no change."""
    if pair.is_in_long_chat or newer.turns_from(older) or not (question.terms & older.terms) - newer.terms:
        return False
    is_beside_the_point = question.terms <= older.terms and question.terms.isdisjoint(newer.terms)
    return pair.is_soon or (is_beside_the_point and not older.personal)


def _is_worth_its_place(pair: Candidate, odds: float, found: Mapping[int, Match]) -> bool:
    later = found.get(pair.newer)
    if pair.is_in_long_chat and not pair.place:
        odds += _LESS_RELEVANT * max(0, found[pair.older].relevance - (later.relevance if later else 0) - _SLACK)
    return odds + pair.place >= (_TO_LIFT if later else _TO_BRING_IN)


def _row_of(corpus: Corpus, match: Match) -> int:
    span = corpus.spans[match.entry.id]
    return span.start if len(span) == 1 else next((r for r in span if corpus.passage(r) == match.passage), span.start)
