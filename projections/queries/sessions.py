"""Lists conversations and their messages. Order and counts come from the index's columns, so little text is read."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

import numpy as np

from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.projections.fold.state import Message
from daicho.projections.queries import views
from daicho.projections.search.corpus.rows import Mask, Rows
from daicho.projections.search.query import Query
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.wire.sessions import ListMessagesRequest, ListSessionsRequest, MessagePage, Session, SessionPage

_CURSOR = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,18})")


class _Place(NamedTuple):
    """Where something stands in a list. A cursor is the place of a page's last item, so new writes move nothing."""

    microseconds: int
    arrival: int

    @classmethod
    def of(cls, cursor: str | None) -> "_Place | None":
        if cursor is None:
            return None
        if not (parts := _CURSOR.fullmatch(cursor)):
            raise Invalid("cursor: not one that a page returned")
        return cls(int(parts[1]), int(parts[2]))

    def __str__(self) -> str:
        return f"{self.microseconds}_{self.arrival}"


class Conversations:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def sessions(self, caller: Caller, request: ListSessionsRequest) -> SessionPage:
        """The one that was last spoken in comes first."""
        domains, start = caller.readable(request.domain), _Place.of(request.cursor)
        with self._read_models.reading(caller.subject, request.after) as working_set:
            found = _sessions(working_set, self._spoken(working_set, domains), start)
            page = list(islice(found, request.limit + 1))
        cursor = str(page[-2][0]) if len(page) > request.limit else None
        return SessionPage(sessions=[session for _, session in page[: request.limit]], cursor=cursor)

    def messages(self, caller: Caller, request: ListMessagesRequest) -> MessagePage:
        """In the order in which they were said, and in a tie in the order in which they arrived."""
        domains, start = caller.readable(request.domain), _Place.of(request.cursor)
        with self._read_models.reading(caller.subject, request.after) as working_set:
            places = _places(working_set, self._spoken(working_set, domains), request.session_id)
            later = ((place, working_set.state.messages[id]) for place, id in places if not start or place > start)
            page = list(islice((each for each in later if _is_listed(each[1], domains)), request.limit + 1))
            messages = [views.message_view(message) for _, message in page[: request.limit]]
        return MessagePage(messages=messages, cursor=str(page[-2][0]) if len(page) > request.limit else None)

    def _spoken(self, working_set: WorkingSet, domains: frozenset[str] | None) -> Mask:
        """The first row of each message in these domains. System prompts have no rows."""
        rows = working_set.index.corpus.rows
        query = Query("", self._read_models.now(working_set.state), domains=domains, kinds=frozenset(["message"]))
        return rows.visible(query) & first_rows(rows)


def first_rows(rows: Rows) -> Mask:
    """One row for each entry."""
    mask: Mask = rows.first[: len(rows)] == np.arange(len(rows))
    return mask


def _sessions(working_set: WorkingSet, spoken: Mask, start: _Place | None) -> Iterator[tuple[_Place, Session]]:
    corpus, state = working_set.index.corpus, working_set.state
    numbers = np.flatnonzero(spoken)
    thread, at = corpus.rows.thread[numbers], corpus.rows.at[numbers]
    order = np.lexsort((corpus.rows.arrival[numbers], at, thread))
    numbers = numbers[order]
    _, begins, counts = np.unique(thread[order], return_index=True, return_counts=True)
    firsts, lasts = numbers[begins], numbers[begins + counts - 1]
    ids = {span.start: id for id, span in corpus.spans.items()}
    places = [_Place(_microseconds(corpus.rows.at[row]), int(corpus.rows.arrival[row])) for row in lasts.tolist()]
    for place, first, count in sorted(zip(places, firsts.tolist(), counts.tolist(), strict=True), reverse=True):
        if start and place >= start:
            continue
        opening = state.messages[ids[first]]
        prompts = [
            state.messages[id] for id in working_set.lookup.session(opening.session_id) if id not in corpus.spans
        ]
        session = Session(
            session_id=opening.session_id,
            domain=opening.domain,
            messages=count + sum(_is_listed(prompt, frozenset([opening.domain])) for prompt in prompts),
            first_at=opening.said_at,
            last_at=datetime.fromtimestamp(place.microseconds / 1e6, opening.said_at.tzinfo or UTC),
        )
        yield place, session


def _places(working_set: WorkingSet, spoken: Mask, session_id: str | None) -> list[tuple[_Place, str]]:
    """A system prompt seldom has a time of its own, so it goes just before the message that arrived after it."""
    corpus, state = working_set.index.corpus, working_set.state
    places, at = [], None
    for id in reversed(working_set.lookup.session(session_id) if session_id else list(state.messages)):
        span = corpus.spans.get(id)
        if span:
            at = corpus.rows.at[span.start]
        elif at is None:
            at = state.messages[id].said_at.timestamp()
        if not span or spoken[span.start]:
            places.append((_Place(_microseconds(at), working_set.messages.arrival(id)), id))
    return sorted(places)


def _is_listed(message: Message, domains: frozenset[str] | None) -> bool:
    return not message.forgotten and (domains is None or message.domain in domains)


def _microseconds(timestamp: float) -> int:
    return round(timestamp * 1e6)
