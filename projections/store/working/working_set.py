"""One identity in memory: where its items are, those that have been read, and the indexes that find them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import fields
from functools import partial
from typing import Any

import pyarrow.compute as pc
from numpy.typing import NDArray

from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import Document, Memory, Message, Proposal, State, Summary
from daicho.projections.fold.usage import Activity
from daicho.projections.search.index import Match, Query, SearchIndex
from daicho.projections.store.catalogue import Catalogue
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.files.versions import KINDS, LASTING, Held
from daicho.projections.store.shard import Shard
from daicho.projections.store.staging import Change, Folded
from daicho.projections.store.vectors import Vectors
from daicho.projections.store.working.holdings import COLUMNS, Holding, ItemCache
from daicho.projections.store.working.lookup import Lookup
from daicho.projections.store.working.stored_index import StoredIndex
from daicho.settings.all import Settings

_BYTES_WHEN_EMPTY = 30_000
_NEWS_ALWAYS_KEPT = 16 << 20
_SUMMARY = [each.name for each in fields(Summary) if each.name != "activity"]


class WorkingSet:
    """The projector only leaves news here, and whoever next holds the set takes it in.

    So a slow load or search of one identity never stops the projector, nor any other identity.
    """

    def __init__(self, subject: str, catalogue: Catalogue, settings: Settings) -> None:
        self.subject = subject
        self._catalogue = catalogue
        self._settings = settings
        self._news: deque[Folded | Vectors] = deque()
        self._news_bytes = 0
        self._has_missed_news = False
        self._lock = threading.RLock()
        self._pins: ExitStack | None = None
        self._reader = _Reader(subject, catalogue)
        self._loaded_after: int | None = None
        """How often its shard had been repaired when it was loaded."""
        self._through = 0
        self._index: StoredIndex | None = None
        self._reset()

    @property
    def nbytes(self) -> int:
        index = self._index.nbytes if self._index else 0
        holdings = sum(holding.nbytes for holding in self._holdings.values())
        return _BYTES_WHEN_EMPTY + self._news_bytes + self._items.nbytes + holdings + index

    @property
    def is_held(self) -> bool:
        return self._pins is not None

    def tell(self, news: Folded | Vectors) -> None:
        """Leave what the fold has made, or new vectors. The caller has the catalogue's lock, and never waits here."""
        self._news.append(news)
        self._news_bytes += news.size if isinstance(news, Folded) else news.matrix.nbytes
        # Nobody here may ever come for it, as when other nodes do the writing. The shard has it all.
        if self._has_missed_news or self._news_bytes > max(_NEWS_ALWAYS_KEPT, self._settings.cache_mb * 1_000_000 // 3):
            self._news, self._news_bytes, self._has_missed_news = deque(), 0, True

    def shed_items(self) -> None:
        """Let go of the items that have been read, unless someone holds the set."""
        if self._lock.acquire(blocking=False):
            self._items.shrink_to(0)
            self._lock.release()

    @contextmanager
    def held(self) -> Iterator["WorkingSet"]:
        """Sole use of the set, with all that the projector has told it. Its shard's files stay meanwhile."""
        with self._lock, ExitStack() as own:
            if self._pins is None:
                self._pins = own
                own.callback(self._let_go)
            self._catch_up(self._pins)
            yield self

    @property
    def has_index(self) -> bool:
        return self._index is not None

    @property
    def index(self) -> SearchIndex:
        """Loaded on first use, by whoever holds the set."""
        if self._index is None:
            index = StoredIndex(self._holdings, self._settings)
            with self._reader.using_shard() as shard:
                through, unwritten = shard.unwritten(self.subject)
                taken_in = [each for each in unwritten if each.next_offset <= self._through]
                index.load(shard, self.subject, through, _changes(taken_in, self.state.epoch))
            self._index = index
        return self._index.index

    def search(self, query: Query, accept: Callable[[Match], bool] | None = None) -> list[Match]:
        return self.index.search(query, accept)

    def memory_columns(self, columns: str, where: Where) -> list[NDArray[Any]]:
        """Some expressions on the `versions` table, for the memories that meet a condition. No text is read."""
        where &= Where("subject = ? AND kind = 'memory' AND epoch = ?", (self.subject, self.state.epoch))
        with self._reader.using_shard() as shard:
            shard.commit(self.subject)
            table = shard.file.table(
                f"SELECT arrival, log_offset, {columns} FROM versions WHERE {where.sql}", where.values
            )
        arrivals, offsets, *wanted = (column.to_numpy() for column in table.columns)
        current = self.memories.has_versions(arrivals, offsets)
        return [column[current] for column in wanted]

    def receipt(self, command_id: str) -> Receipt | None:
        """What a command did, if it has applied."""
        return self.receipts([command_id]).get(command_id)

    def receipts(self, command_ids: Iterable[str]) -> dict[str, Receipt]:
        """Of those commands that had applied when the set was taken."""
        with self._reader.using_shard() as shard:
            found = shard.receipts((self.subject, id) for id in command_ids)
        return {id: receipt for (_, id), receipt in found.items() if receipt.position.offset < self._through}

    def _reset(self) -> None:
        self._items = ItemCache(self._settings.cache_mb * 1_000_000 // 3)
        self._holdings: dict[str, Holding[Any]] = {
            kind: Holding(kind, self._items, partial(self._reader.read, kind)) for kind in KINDS
        }
        self._index = None
        named: dict[str, Any] = {KINDS[kind].holding: holding for kind, holding in self._holdings.items()}
        self.state = State(**named)
        """Nobody may change it, or its items."""
        self._reader.activity = self.state.activity
        self.memories: Holding[Memory] = named["memories"]
        self.messages: Holding[Message] = named["messages"]
        self.documents: Holding[Document] = named["documents"]
        self.proposals: Holding[Proposal] = named["proposals"]
        self.lookup = Lookup(self.memories, self.messages, self.documents, self.proposals)

    def _let_go(self) -> None:
        self._pins = self._reader.shard = None

    def _catch_up(self, pins: ExitStack) -> None:
        # The news and the shard are taken together, since news points at rows that an earlier shard lacks.
        while True:
            shard = pins.enter_context(self._catalogue.using(self.subject))
            with self._catalogue.lock:
                if self._catalogue.is_current(shard):
                    news, self._news, self._news_bytes = self._news, deque(), 0
                    if self._has_missed_news:
                        self._loaded_after, self._has_missed_news = None, False
                    repairs = self._catalogue.repairs[shard.key]
                    break
        self._reader.shard = shard
        is_loaded, self._loaded_after = self._loaded_after == repairs, None  # after a failure, it is loaded again
        folded = [each for each in news if isinstance(each, Folded)]
        if not is_loaded or (folded and folded[-1].summary.epoch > self.state.epoch):
            self._load(shard)
        self._take_in([each for each in folded if each.next_offset > self._through])
        if self._index and (vectors := [each for each in news if isinstance(each, Vectors)]):
            self._index.add_vectors(Vectors.joined(vectors))
        self._loaded_after = repairs

    def _load(self, shard: Shard) -> None:
        self._reset()
        self._through = 0
        if not shard.summaries([self.subject]):
            return
        through, unwritten = shard.unwritten(self.subject)
        summary = unwritten[-1].summary if unwritten else shard.stored_summaries(through, self.subject)[self.subject]
        if through:
            where = f"subject = ? AND log_offset < ? AND (epoch = ? OR kind IN {LASTING})"
            versions = shard.file.table(
                f"SELECT {COLUMNS} FROM versions WHERE {where}", [self.subject, through, summary.epoch]
            )
            for kind in KINDS.keys() & pc.unique(versions["kind"]).to_pylist():
                self._holdings[kind].load(versions.filter(pc.equal(versions["kind"], kind)))
        self._summarise(summary, through)
        self._take_in(unwritten)

    def _take_in(self, news: Sequence[Folded]) -> None:
        if not news:
            return
        changes = _changes(news, news[-1].summary.epoch)
        for change in changes:
            self._holdings[change.version.kind].apply(change, change.item and self._reader.own(change.item))
        if self._index:
            self._index.apply(changes)
            if self._index.is_wasteful:
                self._index = None
        self._summarise(news[-1].summary, news[-1].next_offset)

    def _summarise(self, summary: Summary, through: int) -> None:
        for name in _SUMMARY:
            setattr(self.state, name, getattr(summary, name))
        self.state.activity.days, self.state.activity.traffic = summary.activity.days, summary.activity.traffic
        self._through = through


class _Reader:
    """Reads items for the holdings. If they referred to their set, only a rare full collection would free it."""

    def __init__(self, subject: str, catalogue: Catalogue) -> None:
        self.shard: Shard | None = None
        self.activity = Activity()
        self._subject = subject
        self._catalogue = catalogue

    @contextmanager
    def using_shard(self) -> Iterator[Shard]:
        if shard := self.shard:
            yield shard
        else:
            with self._catalogue.using(self._subject) as shard:
                yield shard

    def read(self, kind: str, offsets: dict[str, int]) -> list[Held]:
        with self.using_shard() as shard:
            return list(map(self.own, shard.items(shard.versions(self._subject, kind, offsets))))

    def own(self, item: Held) -> Held:
        """A memory's score follows its identity's activity, which goes on after the memory was read."""
        if isinstance(item, Memory):
            item = copy(item)
            item.activity = self.activity
        return item


def _changes(news: Sequence[Folded], epoch: int) -> list[Change]:
    """Those that count in an epoch."""
    return [c for folded in news for c in folded.changes if c.version.epoch == epoch or c.version.kind in LASTING]
