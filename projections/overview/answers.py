"""Answers a question about a whole with hits, chosen by the index's columns within the query's filters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice

import numpy as np

from daicho.ledger.clock import BEGINNING
from daicho.projections.overview.profile import profile_lines
from daicho.projections.overview.questions import Overview, may_be_overview, read_overview
from daicho.projections.search.corpus.rows import Mask, RowNumbers
from daicho.projections.search.query import Match, Query
from daicho.projections.search.scope import Scope
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.continuity import HANDOFFS
from daicho.text.dates import find_dates
from daicho.text.similarity import normalise

_NEWEST_DOCUMENTS = 20
_ENOUGH_TERMS = 30  # a longer message is no more telling


def overview(working_set: WorkingSet, query: Query, accept: Callable[[Match], bool]) -> list[Match] | None:
    """The hits for a question about everything, the last conversation, a period or the open tasks.

    None if the question is a search, or if the identity keeps nothing of that kind and a search may still help.
    """
    if not may_be_overview(query.text) or not (asked := read_overview(query.text, query.moment)):
        return None
    answer = _Answer(working_set, query, accept, asked.whole)
    ways = {"profile": answer.profile, "session": answer.session, "period": answer.period, "tasks": answer.tasks}
    if (matches := ways[asked.whole]()) is None:
        return None
    scores = [1 - at / (10 * len(matches)) for at in range(len(matches))]
    return [replace(each, score=score, parts={asked.whole: score}) for each, score in zip(matches, scores, strict=True)]


class _Answer:
    def __init__(self, working_set: WorkingSet, query: Query, accept: Callable[[Match], bool], channel: str) -> None:
        self._working_set = working_set
        self._query = query
        self._accept = accept
        self._channel = channel
        self._corpus = corpus = working_set.index.corpus
        self._rows = rows = corpus.rows
        self._size = len(rows)
        self._visible: Mask = Scope(corpus, query).visible & (rows.first[: self._size] == np.arange(self._size))

    def profile(self) -> list[Match] | None:
        """What appears to be outdated comes last, so it is among the hits only with what changed it."""
        lines, _ = profile_lines(self._working_set, self._visible)
        current = [self._match_of(line.memory.id) for line in lines[: self._query.limit]]
        earlier = (self._match_of(memory.id) for line in lines for memory in line.changes)
        return [*current, *islice(earlier, self._query.limit - len(current))] or None

    def tasks(self) -> list[Match] | None:
        tasks = self._rows.labels.among(self._rows.type[: self._size], ["task"])
        if not (tasks & self._rows.visible(Query("", BEGINNING, domains=self._query.domains))).any():
            return None
        return self._take(self._newest(self._visible & tasks).tolist())

    def session(self) -> list[Match] | None:
        """The last conversation in order, after the last handoff, which is where work was left."""
        spoken = self._visible & self._of_kind("message")
        if not spoken.any():  # the filters may ask for the memories of a conversation
            spoken = self._visible & (self._rows.thread[: self._size] > 0)
        handoff = list(islice(filter(self._is_handoff, self._newest_documents()), 1))
        newest = self._newest(spoken)
        threads = self._rows.thread[newest]
        if len(np.unique(threads)) > 1 and self._is_asking(newest[:2]):
            newest = newest[threads != threads[0]]
        if not len(newest):
            return handoff or None
        said = self._account(self._visible & (self._rows.thread[: self._size] == self._rows.thread[newest[0]]), handoff)
        return handoff + said

    def period(self) -> list[Match]:
        """What is dated in the period and, if there is room, what a search finds that names a day of it."""
        asked = read_overview(self._query.text, self._local_time()) or Overview("period")
        at, inside = self._rows.at[: self._size], self._visible.copy()
        if asked.since:
            inside &= at >= asked.since.timestamp()
        if asked.until:
            inside &= at < asked.until.timestamp()
        matches = self._account(inside, [])
        told = {id for match in matches for id in (match.entry.id, *match.entry.cites)}
        for match in self._working_set.search(self._query, self._accept) if len(matches) < self._query.limit else ():
            if told.isdisjoint([match.entry.id, *match.entry.cites]) and _names_a_day_of(asked, match):
                matches.append(match)
        return matches[: self._query.limit]

    def _account(self, wanted: Mask, taken: list[Match]) -> list[Match]:
        """The most telling of these entries, in the order of time. A message stands for what was drawn from it."""
        rows, spans = self._rows, self._corpus.spans
        cited, drawn = np.zeros((2, self._size), np.bool_)
        for id, citers in self._corpus.citers.items():
            if id in spans and wanted[spans[id].start]:
                cited[spans[id].start] = True
                drawn[[spans[citer].start for citer in citers]] = True
        by_user = rows.labels.among(rows.role[: self._size], ["user"])
        standing = np.select([drawn, cited | ~self._of_kind("message"), by_user], [3, 0, 1], 2)
        found = np.flatnonzero(wanted)
        found = found[np.lexsort((-rows.at[found], -np.minimum(rows.length[found], _ENOUGH_TERMS), standing[found]))]
        # Each conversation gives its best before any gives its second best.
        turn = _occurrences(rows.thread[found] * 4 + standing[found]) * (rows.thread[found] > 0)
        matches = self._take(found[np.lexsort((turn, standing[found]))].tolist(), len(taken))
        return sorted(matches, key=lambda match: (match.entry.at, self._corpus.arrival(spans[match.entry.id].start)))

    def _take(self, rows: Iterable[int], taken: int = 0) -> list[Match]:
        matches: dict[str, Match] = {}
        for match in map(self._match, rows):
            if len(matches) + taken >= self._query.limit:
                break
            if matches.keys().isdisjoint(match.entry.cites) and self._accept(match):
                matches[match.entry.id] = match
        return list(matches.values())

    def _is_asking(self, rows: RowNumbers) -> bool:
        """Whether the question is among these messages, whose conversation is then the present one."""
        return any(normalise(self._corpus.passage(row)) == normalise(self._query.text) for row in rows.tolist())

    def _newest_documents(self) -> Iterator[Match]:
        return map(self._match, self._newest(self._visible & self._of_kind("document"))[:_NEWEST_DOCUMENTS].tolist())

    def _is_handoff(self, match: Match) -> bool:
        return self._working_set.state.documents[match.entry.id].payload.collection == HANDOFFS

    def _local_time(self) -> datetime:
        """Now in the zone of the newest message, where "yesterday" is counted."""
        newest = self._newest(self._visible & self._of_kind("message"))
        zone = self._corpus.entry(int(newest[0])).at.tzinfo if len(newest) else self._query.now.tzinfo
        return self._query.as_of or self._query.now.astimezone(zone)

    def _newest(self, mask: Mask) -> RowNumbers:
        found = np.flatnonzero(mask)
        return found[np.lexsort((-self._rows.arrival[found], -self._rows.at[found]))]

    def _of_kind(self, kind: str) -> Mask:
        return self._rows.labels.among(self._rows.kind[: self._size], [kind])

    def _match_of(self, id: str) -> Match:
        return self._match(self._corpus.spans[id].start)

    def _match(self, row: int) -> Match:
        return Match(self._corpus.entry(row), self._corpus.passage(row), 1.0, (self._channel,), {})


def _occurrences(values: RowNumbers) -> RowNumbers:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.intp)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _names_a_day_of(period: Overview, match: Match) -> bool:
    return any(
        (not period.since or span.first >= period.since) and (not period.until or span.first < period.until)
        for span in find_dates(match.passage, match.entry.at)
    )
