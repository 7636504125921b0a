"""The change feed: what happened to items, read off the ledger's applied records, by id and with no content."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import Caller
from daicho.errors import Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Position
from daicho.projections.fold.fact import Fact
from daicho.projections.queries.audit.feed_cursors import Place, cursor_of, not_in_the_ledger, places_in
from daicho.projections.store.generation import Generation
from daicho.projections.store.history import Selection
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas import events
from daicho.schemas.wire.changes import NOW, Change, ChangePage, ChangesRequest

_ITEM_EVENTS = (
    events.MemoryStored,
    events.MemoryUpdated,
    events.MemorySuperseded,
    events.SupersessionUndone,
    events.MemoryForgotten,
    events.MemoryRestored,
    events.PinChanged,
    events.TaskStateChanged,
    events.MessageStored,
    events.DocumentWritten,
    events.DocumentDeleted,
)
_TYPES = [kind.__name__ for kind in (*_ITEM_EVENTS, events.ErasureRequested)]
_MOST_EXAMINED = 20_000  # records of a partition for one page, so that others' changes can't make a request slow


class Scope(NamedTuple):
    """One identity, or with no `subject` all whose names start with `name`."""

    name: str
    subject: str | None
    domains: frozenset[str] | None


class Found(NamedTuple):
    at: datetime
    partition: int
    place: Place
    type: str
    id: str
    identity: str


class Stretch(NamedTuple):
    """What one partition has after a place. `end` is where the partition ended, or None if there is more to read."""

    found: list[Found]
    place: Place | None
    end: int | None


class ChangeFeed:
    def __init__(
        self, read_models: ReadModels, holders: Holders, store: KeyStore, vault: Vault, authenticator: Authenticator
    ) -> None:
        self._read_models = read_models
        self._latest_on_holder = holders.of_partition("latest-change", self._latest)
        self._read_on_holder = holders.of_partition("changes", self._read)
        self._store = store
        self._vault = vault
        self._authenticator = authenticator

    def poll(self, caller: Caller, request: ChangesRequest) -> "Poll":
        allow = partial(self._authenticator.allow_reading, caller, request.prefix)
        allow()
        if request.prefix is None:
            scope, partition = (
                Scope(caller.identity, caller.subject, caller.domains),
                self._read_models.partition_of(caller.subject),
            )
            partitions = range(partition, partition + 1)
        else:
            scope, partitions = Scope(request.prefix, None, caller.domains), range(self._read_models.partitions)
        feed = scope.subject or f"prefix {scope.name}"
        if request.cursor == NOW:
            places = {each: place for each in partitions if (place := self._latest_on_holder(each, scope))}
        else:
            places = {} if request.cursor is None else places_in(feed, request.cursor, partitions)
        return Poll(self._read_on_holder, allow, feed, scope, partitions, places, request.limit)

    def _latest(self, partition: int, scope: Scope) -> Place | None:
        with self._read_models.current_partition(partition) as generation:
            end = generation.offsets().get(partition, 0)
            newest = Selection(_TYPES, end=end, newest_first=True, payloads=False, at_once=1)
            fact = next(_facts(generation, partition, scope, newest), None)
        return fact and Place.at(fact, len(_changes_in(fact)))

    def _read(self, partition: int, scope: Scope, place: Place | None, limit: int, seen: int) -> Stretch:
        """Up to `limit` changes. The caller knows that there is none before the offset `seen`."""
        with self._read_models.current_partition(partition) as generation:
            # The shards are read one after another while the fold goes on. A fixed end keeps that from leaving a gap.
            end = generation.offsets().get(partition, 0)
            if (generation.summary(scope.subject).next_offset if scope.subject else end) <= seen:
                return Stretch([], place, max(seen, end))
            at_once = max(limit + 2, 100)
            selection = Selection(_TYPES, start=place.offset if place else 0, end=end, payloads=False, at_once=at_once)
            facts = _facts(generation, partition, scope, selection)
            if place:
                facts = chain([self._resumed(next(facts, None), partition, place, end)], facts)
            found: list[Found] = []
            for _ in range(0, _MOST_EXAMINED, at_once):
                batch = list(islice(facts, at_once))
                found += islice(self._visible(generation, scope, batch, place), limit + 1 - len(found))
                if len(found) > limit:
                    return Stretch(found[:limit], found[limit - 1].place, None)
                if batch:
                    place = Place.at(batch[-1], len(_changes_in(batch[-1])))
                if len(batch) < at_once:
                    return Stretch(found, place, end)
            return Stretch(found, place, None)

    def _resumed(self, fact: Fact | None, partition: int, place: Place, end: int) -> Fact:
        if fact and Place.at(fact, place.past) == place:
            return fact
        if end <= place.offset < self._read_models.end(partition):
            raise Unavailable("the node has not caught up with the cursor; it is safe to retry")
        raise not_in_the_ledger()

    def _visible(
        self, generation: Generation, scope: Scope, facts: Sequence[Fact], after: Place | None
    ) -> Iterator[Found]:
        if scope.subject:
            names = {scope.subject: scope.name}
        else:  # A name is stored before its first record, so none is missed.
            every = self._store.names({fact.subject for fact in facts})
            names = {subject: name for subject, name in every.items() if name.startswith(scope.name)}
        facts = [fact for fact in facts if fact.subject in names]
        allowed = None if scope.domains is None else self._in_domains(generation, facts, scope.domains)
        for fact in facts:
            past = after.past if after and after.offset == fact.position.offset else 0
            for number, (type, id) in enumerate(_changes_in(fact)[past:], past + 1):
                if allowed is None or (fact.subject, type, id) in allowed:
                    yield Found(fact.at, fact.position.partition, Place.at(fact, number), type, id, names[fact.subject])

    def _in_domains(
        self, generation: Generation, facts: Sequence[Fact], domains: frozenset[str]
    ) -> set[tuple[str, str, str]]:
        """The subject, type and id of the changes that concern these domains."""
        by_subject: defaultdict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            by_subject[fact.subject].append(fact)
        allowed = set()
        for shard, subjects in generation.catalogue.using_each(by_subject):
            its = [fact for subject in subjects for fact in by_subject[subject]]
            items = shard.newest((fact.subject, id) for fact in its for _, id in _changes_in(fact))
            inside = {(each.version.subject, each.version.id) for each in items if each.version.domain in domains}
            summaries = shard.summaries(subjects)
            for fact in its:
                erased_there = fact.epoch == summaries[fact.subject].epoch and self._erases_in(fact, domains)
                for type, id in _changes_in(fact):
                    is_inside = erased_there if type == "ItemErased" else (fact.subject, id) in inside
                    if is_inside or type == "IdentityErased":
                        allowed.add((fact.subject, type, id))
        return allowed

    def _erases_in(self, fact: Fact, domains: frozenset[str]) -> bool:
        """An erased item has no domain any more, but its erasure has a token for each that it reached."""
        reached = {token for e in fact.events if isinstance(e, events.ErasureRequested) for token in e.domains}
        return bool(reached and reached & self._vault.domain_tokens(fact.subject, fact.epoch, domains))


class Poll:
    """One request's way through the feed. Each `read` goes on from the last, and is cheap if nothing has happened."""

    def __init__(
        self,
        read: Callable[[int, Scope, Place | None, int, int], Stretch],
        allow: Callable[[], None],
        feed: str,
        scope: Scope,
        partitions: range,
        places: dict[int, Place],
        limit: int,
    ) -> None:
        self._read = read
        self._allow = allow
        self._feed = feed
        self._scope = scope
        self._places = places
        self._limit = limit
        self.seen = dict.fromkeys(partitions, -1)
        """In each partition, the offset before which there is nothing more for it."""

    def read(self) -> ChangePage:
        share = min(self._limit, 2 * self._limit // len(self.seen) + 1)
        stretches = {
            partition: self._read(partition, self._scope, self._places.get(partition), share, seen)
            for partition, seen in self.seen.items()
        }
        merged = heapq.merge(*(each.found for each in stretches.values()))
        changes = [self._take(found) for found in islice(merged, self._limit)]
        if changes:
            self._allow()  # a grant may have been removed during a wait
        left_over = {found.partition for found in merged}
        for partition, (_, place, end) in stretches.items():
            if partition not in left_over:
                self._places |= {partition: place} if place else {}
                self.seen |= {} if end is None else {partition: end}
        more = bool(left_over) or any(each.end is None for each in stretches.values())
        return ChangePage(changes=changes, cursor=cursor_of(self._feed, self._places), more=more)

    def _take(self, found: Found) -> Change:
        self._places[found.partition] = found.place
        return Change(
            type=found.type,
            id=found.id,
            position=str(Position(found.partition, found.place.offset)),
            identity=found.identity,
            at=found.at,
            cursor=cursor_of(self._feed, self._places),
        )


def _facts(generation: Generation, partition: int, scope: Scope, selection: Selection) -> Iterator[Fact]:
    history = generation.history
    return history.of(scope.subject, selection) if scope.subject else history.of_partition(partition, selection)


def _changes_in(fact: Fact) -> list[tuple[str, str]]:
    """Each one's type and id. Cursors count them, so a record must always give the same list."""
    changes = []
    for event in fact.events:
        if isinstance(event, _ITEM_EVENTS):
            changes.append((type(event).__name__, event.item_id))
        elif isinstance(event, events.ErasureRequested) and event.scope == "identity":
            changes.append(("IdentityErased", event.erasure_id))
        elif isinstance(event, events.ErasureRequested):
            changes += [("ItemErased", id) for id in event.item_ids]
    return changes
