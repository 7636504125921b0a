"""An identity's search index, loaded from its shard by columns and then kept in step with the fold."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from daicho.errors import Damaged
from daicho.projections.search.corpus.analysis import Analysis
from daicho.projections.search.corpus.entry import Entry, Listing
from daicho.projections.search.index import SearchIndex
from daicho.projections.store.entries import entry_of
from daicho.projections.store.files.shard_file import Where, among
from daicho.projections.store.shard import Shard
from daicho.projections.store.staging import Change
from daicho.projections.store.vectors import Vectors
from daicho.projections.store.working.holdings import Holding
from daicho.settings.recall import RecallSettings

SEARCHED = ("memory", "message", "document")

_PAGE_ITEMS = 50_000
_PAGE_CHARACTERS = 12 << 20
_SPARE_ROWS = 1000
_BYTES_PER_ENTRY = 300
_MOST_ENTRY_BYTES = 2 << 20


class _Entries:
    """Apart from the index that asks for them, so that no cycle keeps its arrays once it is dropped."""

    def __init__(self, holdings: Sequence[Holding[Any]]) -> None:
        self.recent: dict[str, Entry] = {}
        """Those made lately, since one search asks for the same ones many times."""
        self.nbytes = 0
        self._holdings = holdings

    def entry(self, id: str) -> Entry:
        if (entry := self.recent.get(id)) is None:
            entry = entry_of(next(holding[id] for holding in self._holdings if id in holding))
            assert entry is not None, "the index has an item that is not searchable"
            if self.nbytes > _MOST_ENTRY_BYTES:
                self.recent, self.nbytes = {}, 0
            self.recent[id] = entry
            self.nbytes += _BYTES_PER_ENTRY + len(entry.text)
        return entry

    def prefetch(self, ids: Collection[str]) -> None:
        if unread := [id for id in ids if id not in self.recent]:
            for holding in self._holdings:
                holding.prefetch(unread)


class StoredIndex:
    """The index holds no text, and gets its entries from the holdings."""

    def __init__(self, holdings: Mapping[str, Holding[Any]], settings: RecallSettings) -> None:
        self._holdings = [holdings[kind] for kind in SEARCHED]
        self._entries = _Entries(self._holdings)
        self.index = SearchIndex(settings, self._entries)
        self._payloads = array("q")
        """The offset of each text that has been filed, in rising order, beside its first row."""
        self._firsts = array("q")

    @property
    def nbytes(self) -> int:
        return self.index.corpus.nbytes + 16 * len(self._payloads) + self._entries.nbytes

    @property
    def is_wasteful(self) -> bool:
        """Whether most of its rows are dead, so that it is worth loading afresh."""
        return len(self.index.corpus.rows) > 2 * self.index.corpus.size + _SPARE_ROWS

    def load(self, shard: Shard, subject: str, through: int, unwritten: Sequence[Change]) -> None:
        """File every searchable item in the holdings: from the shard's file up to an offset, and then from memory."""
        payloads, versions, sizes = (
            np.concatenate(
                [np.array(getattr(each, name))[np.array(each.searchable, np.bool_)] for each in self._holdings]
            )
            for name in ("payloads", "versions", "sizes")
        )
        if not len(payloads):
            return
        order = np.argsort(payloads)[: np.count_nonzero(payloads < through)]
        pages = np.arange(len(order)) // _PAGE_ITEMS + np.cumsum(sizes[order]) // _PAGE_CHARACTERS
        for page in np.split(order, np.flatnonzero(np.diff(pages)) + 1) if len(order) else ():
            self._load_page(shard, subject, payloads[page], np.minimum(versions[page], through - 1))
        self.apply(unwritten)
        with suppress(Damaged):  # the store has reported it, and keywords still work
            for vectors in shard.vectors.read(subject):
                self.add_vectors(vectors)

    def apply(self, changes: Sequence[Change]) -> None:
        corpus = self.index.corpus
        new: dict[str, tuple[Change, Analysis]] = {}
        for change in changes:
            version = change.version
            if version.kind not in SEARCHED:
                continue
            self._entries.recent.pop(version.id, None)
            if change.analysis or not version.searchable:
                corpus.remove(version.id)
                new.pop(version.id, None)
            if change.analysis:
                new[version.id] = change, change.analysis
            elif version.id in new:
                new[version.id] = change, new[version.id][1]
            elif span := corpus.spans.get(version.id):
                corpus.rows.restate(span, version.listing)
        if new:
            filed = [change.version for change, _ in new.values()]
            listings, arrivals = [each.listing for each in filed], [each.arrival for each in filed]
            firsts = corpus.extend(listings, arrivals, [analysis for _, analysis in new.values()])
            self._payloads.extend(each.payload_offset for each in filed)
            self._firsts.extend(firsts.tolist())

    def add_vectors(self, vectors: Vectors) -> None:
        """Those of texts that are not in the index are ignored."""
        if not self._payloads:
            return
        payloads, corpus = np.frombuffer(self._payloads, np.int64), self.index.corpus
        at = payloads.searchsorted(vectors.log_offset).clip(max=len(payloads) - 1)
        firsts = np.frombuffer(self._firsts, np.int64)[at]
        fits = (payloads[at] == vectors.log_offset) & (corpus.rows.count[firsts] == vectors.passages)
        if fits.any():
            corpus.vectors.put((firsts + vectors.passage)[fits], vectors.where(fits).matrix, len(corpus.rows))

    def _load_page(self, shard: Shard, subject: str, payloads: np.ndarray, versions: np.ndarray) -> None:
        span = Where("subject = ? AND log_offset BETWEEN ? AND ?", (subject, int(payloads[0]), int(versions.max())))
        where = span & Where("searchable AND payload_offset BETWEEN ? AND ?", (int(payloads[0]), int(payloads[-1])))
        table = shard.file.table(
            f"SELECT log_offset, payload_offset, arrival, {', '.join(Listing._fields)} FROM versions WHERE {where.sql}",
            where.values,
        )
        at = payloads.searchsorted(its_payloads := table["payload_offset"].to_numpy())
        offsets = table["log_offset"].to_numpy()
        rows = np.flatnonzero((payloads[at] == its_payloads) & (offsets <= versions[at]))
        rows = rows[np.lexsort((offsets[rows], at[rows]))]
        table = table.take(rows[np.diff(at[rows], append=-1) != 0])  # the last version of each
        analyses = list(_analyses(shard, subject, payloads))
        if not len(table) == len(analyses) == len(payloads):
            raise shard.damaged(int(payloads[0]))
        listings = list(map(Listing._make, zip(*(_values(table[name]) for name in Listing._fields), strict=True)))
        firsts = self.index.corpus.extend(listings, _values(table["arrival"]), analyses, bulk=True)
        self._payloads.frombytes(payloads.tobytes())
        self._firsts.frombytes(firsts.astype(np.int64).tobytes())


def _analyses(shard: Shard, subject: str, payloads: np.ndarray) -> Iterator[Analysis]:
    where = Where("subject = ? AND passages IS NOT NULL", (subject,)) & among("log_offset", payloads.tolist())
    table = shard.file.table(
        f"SELECT log_offset, part, {', '.join(Analysis._fields)} FROM records WHERE {where.sql}", where.values
    )
    table = table.sort_by([("log_offset", "ascending"), ("part", "ascending")])
    parts = list(map(Analysis._make, zip(*(_values(table[name]) for name in Analysis._fields), strict=True)))
    starts = np.flatnonzero(table["part"].to_numpy() == 0).tolist()
    for start, stop in zip(starts, [*starts[1:], len(parts)], strict=False):
        yield parts[start] if stop == start + 1 else Analysis._make(map(b"".join, zip(*parts[start:stop], strict=True)))


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Several times quicker than `to_pylist`."""
    values: list[Any] = column.to_numpy().tolist()
    return values
