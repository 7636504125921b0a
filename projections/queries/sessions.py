"""Lists conversations and their messages. Order and counts come from the index's columns, so little text is read."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

import numpy as np

from daicho.auth.callers import Caller
from daicho.errors import Invalid, NotFound
from daicho.projections.fold.state import Message
from daicho.projections.queries import views
from daicho.projections.queries.words import Words
from daicho.projections.search.corpus.rows import Mask, Rows
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.sessions import (
    Conversation,
    ConversationRequest,
    ListMessagesRequest,
    ListSessionsRequest,
    MessagePage,
    Session,
    SessionPage,
)

_CURSOR = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,18})")
_OPENING = 200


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
            forgotten = request.state == "forgotten"
            found = _sessions(working_set, _spoken(working_set, domains, forgotten), forgotten, start)
            page = list(islice(found, request.limit + 1))
        cursor = str(page[-2][0]) if len(page) > request.limit else None
        return SessionPage(sessions=[session for _, session in page[: request.limit]], cursor=cursor)

    def messages(self, caller: Caller, request: ListMessagesRequest) -> MessagePage:
        """In the order in which they were said, and in a tie in the order in which they arrived."""
        domains, start = caller.readable(request.domain), _Place.of(request.cursor)
        forgotten, words = request.state == "forgotten", Words(request.contains)
        with self._read_models.reading(caller.subject, request.after) as working_set:
            places = _places(working_set, _spoken(working_set, domains, forgotten), request.session_id)
            rest = (
                (place, working_set.state.messages[id])
                for place, id in (reversed(places) if request.newest_first else places)
                if not start or (place < start if request.newest_first else place > start)
            )
            wanted = (
                (place, message)
                for place, message in rest
                if _is_listed(message, domains, forgotten)
                and words.are_in(message.payload.content, message.payload.name, message.session_id)
            )
            page = list(islice(wanted, request.limit + 1))
            messages = [views.message_view(message) for _, message in page[: request.limit]]
        return MessagePage(messages=messages, cursor=str(page[-2][0]) if len(page) > request.limit else None)

    def around(self, caller: Caller, id: str, request: ConversationRequest) -> Conversation:
        """Pages are counted from the conversation's start, so every message of one leads to the same page."""
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            anchor = views.find(caller, state, state.messages, id, "message")
            if anchor.forgotten and not request.forgotten:
                raise NotFound("this message was forgotten; it can be restored")
            places = _places(working_set, _spoken(working_set, frozenset([anchor.domain]), None), anchor.session_id)
            said = (state.messages[each] for _, each in places)
            whole = [m for m in said if m.domain == anchor.domain and (request.forgotten or not m.forgotten)]
            offset = [message.id for message in whole].index(id) // request.limit * request.limit
            end = offset + request.limit
            return Conversation(
                session_id=anchor.session_id,
                domain=anchor.domain,
                messages=list(map(views.message_view, whole[offset:end])),
                offset=offset,
                total=len(whole),
                forgotten=sum(bool(message.forgotten) for message in whole),
                earlier=whole[offset - request.limit].id if offset else None,
                later=whole[end].id if end < len(whole) else None,
            )


def _spoken(working_set: WorkingSet, domains: frozenset[str] | None, forgotten: bool | None) -> Mask:
    """The first row of each message in these domains, forgotten or not, or with None both. System prompts have none."""
    rows = working_set.index.corpus.rows
    size = len(rows)
    mask = rows.alive[:size] & first_rows(rows) & rows.labels.among(rows.kind[:size], ["message"])
    if domains is not None:
        mask &= rows.labels.among(rows.domain[:size], domains)
    if forgotten is not None:
        mask &= np.isfinite(rows.until[:size]) == forgotten  # nothing else ends a message
    return mask


def first_rows(rows: Rows) -> Mask:
    """One row for each entry."""
    mask: Mask = rows.first[: len(rows)] == np.arange(len(rows))
    return mask


def _sessions(
    working_set: WorkingSet, spoken: Mask, forgotten: bool, start: _Place | None
) -> Iterator[tuple[_Place, Session]]:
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
            messages=count + sum(_is_listed(prompt, frozenset([opening.domain]), forgotten) for prompt in prompts),
            first_at=opening.said_at,
            last_at=datetime.fromtimestamp(place.microseconds / 1e6, opening.said_at.tzinfo or UTC),
            first_message_id=opening.id,
            opening=" ".join(opening.payload.content[:_OPENING].split()),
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


def _is_listed(message: Message, domains: frozenset[str] | None, forgotten: bool) -> bool:
    return bool(message.forgotten) == forgotten and (domains is None or message.domain in domains)


def _microseconds(timestamp: float) -> int:
    return round(timestamp * 1e6)
