"""One identity in memory: its state, and the indexes that deciding and recalling need."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from daicho.errors import Damaged
from daicho.projections.fold.evolve import evolve
from daicho.projections.fold.fact import Fact, Receipt
from daicho.projections.fold.state import State
from daicho.projections.search.index import Match, Query, SearchIndex
from daicho.projections.store.entries import entry_of, revision_of
from daicho.projections.store.fact_store import FactStore
from daicho.projections.store.lookup import Lookup
from daicho.projections.store.vectors import Vectors, VectorStore
from daicho.schemas.events import RecallServed
from daicho.schemas.payloads import Item
from daicho.settings.recall import RecallSettings

# What a set takes in memory with its indexes, as measured with 384-dimensional vectors.
_BYTES_WHEN_EMPTY = 50_000
_BYTES_PER_RECORD = 500
_BYTES_PER_PAYLOAD = 3500
_BYTES_PER_CHARACTER = 6


class WorkingSet:
    """The projector only leaves news here, and whoever next holds the set folds it in.

    So a slow load or search of one identity never stops the projector, nor any other identity.
    """

    def __init__(self, subject: str, facts: FactStore, vectors: VectorStore, settings: RecallSettings) -> None:
        self.subject = subject
        self.state = State()
        self.receipts: dict[str, Receipt] = {}
        """The commands that have applied. Complete once `loaded`, and readable without holding the set."""
        self.loaded = False
        self.size = _BYTES_WHEN_EMPTY
        """Roughly how many bytes it takes."""
        self._facts = facts
        self._vectors = vectors
        self._settings = settings
        self._stored_through = facts.last_seq
        self._news: deque[Fact | Vectors] = deque()
        self._lock = threading.RLock()
        self._lookup: Lookup | None = None
        self._index: SearchIndex | None = None
        self._exact = True  # whether the index holds the vectors

    def tell(self, news: Fact | Vectors) -> None:
        """Leave an applied fact, or vectors that have been stored. This never waits."""
        if isinstance(news, Fact):
            self._keep(news)
        self._news.append(news)

    @contextmanager
    def held(self) -> Iterator["WorkingSet"]:
        """Sole use of the set, with all that the projector has told it."""
        with self._lock:
            if not self.loaded:
                self._load()
            while self._news:
                self._take_in(self._news.popleft())
            yield self

    @property
    def lookup(self) -> Lookup:
        """Built on first use, by whoever holds the set."""
        if self._lookup is None:
            self._lookup = Lookup(self.state)
        return self._lookup

    @property
    def index(self) -> SearchIndex:
        """Built on first use, by whoever holds the set."""
        if self._index is None:
            index = SearchIndex(self._settings)
            for id in [*self.state.messages, *self.state.memories, *self.state.documents]:
                self._refresh(index, id)
            self._exact = len(index) <= self._settings.exact_search_items
            with suppress(Damaged):  # the store has reported it, and keywords still work
                for vectors in self._vectors.of(self.subject) if self._exact else ():
                    self._set_vectors(index, vectors)
            self._index = index
        return self._index

    def search(self, query: Query, accept: Callable[[Match], bool] | None = None) -> list[Match]:
        """For whoever holds the set. An identity with too many vectors to keep in memory asks the ANN index."""
        index = self.index
        if self._exact and len(index) > self._settings.exact_search_items:
            self._exact = False
            index.drop_vectors()
        if not self._exact and query.vector is not None:
            query = replace(query, nearest=self._nearest(query), hyde=None)
        return index.search(query, accept)

    def _nearest(self, query: Query) -> dict[str, float]:
        nearest: dict[str, float] = {}
        with suppress(Damaged):
            for vector in (query.vector, query.hyde):
                for id, revision, cosine in () if vector is None else self._vectors.nearest(self.subject, vector):
                    if revision_of(self.state, id) == revision:
                        nearest[id] = max(cosine, nearest.get(id, -1))
        return nearest

    def _load(self) -> None:
        self.state = State()
        for fact in self._facts.applied(self.subject, self._stored_through):
            evolve(self.state, fact)
            self._keep(fact)
        self.loaded = True

    def _keep(self, fact: Fact) -> None:
        self.receipts[fact.command_id] = Receipt.of(fact)
        self.size += _BYTES_PER_RECORD
        if isinstance(fact.payload, Item):
            self.size += _BYTES_PER_PAYLOAD + _BYTES_PER_CHARACTER * len(fact.payload.compacted().content)

    def _take_in(self, news: Fact | Vectors) -> None:
        if isinstance(news, Vectors):
            if self._index is not None and self._exact:
                self._set_vectors(self._index, news)
            return
        epoch = self.state.epoch
        evolve(self.state, news)
        if self.state.epoch != epoch:
            self._lookup = self._index = None
        changes = (event for event in news.events if not isinstance(event, RecallServed))
        touched = dict.fromkeys(id for event in changes for id in event.mentions())
        if self._lookup is not None:
            self._lookup.refresh(touched)
        if self._index is not None:
            for id in touched:
                self._refresh(self._index, id)

    def _refresh(self, index: SearchIndex, id: str) -> None:
        if entry := entry_of(self.state, id):
            index.add(entry)
        else:
            index.remove(id)

    def _set_vectors(self, index: SearchIndex, vectors: Vectors) -> None:
        if revision_of(self.state, vectors.item_id) == vectors.revision:
            index.set_vectors(vectors.item_id, vectors.matrix)
