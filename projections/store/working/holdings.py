"""One kind of an identity's items in its working set: where each is stored, and those that have been read."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, ValuesView
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daicho.projections.store.files.versions import Held
from daicho.projections.store.staging import Change

_Item = TypeVar("_Item", bound=Held)

COLUMNS = "kind, id, id_hash, arrival, log_offset, payload_offset, size, searchable, lookup, standing IS NULL AS gone"
"""What `Holding.load` needs of the `versions` table."""

_BYTES_PER_ID = 150
_BYTES_PER_LABEL = 220
_BYTES_PER_ITEM = 1700  # besides its text
_NARROWEST, _WIDEST = 16, 2048  # items read at once
_MOST_READ = 4 << 20  # characters read at once
_SMALL = 1 << 20


class ItemCache:
    """The items that a working set has read. When it is full, those read longest ago go."""

    def __init__(self, most_bytes: int) -> None:
        self.nbytes = 0
        self.items: dict[tuple[str, int], Any] = {}
        self._sizes: dict[tuple[str, int], int] = {}
        self._most_bytes = max(most_bytes, 8 * _MOST_READ)

    def put(self, key: tuple[str, int], item: Held, characters: int) -> None:
        self.drop(key)
        if self.nbytes > self._most_bytes:
            self.shrink_to(self._most_bytes // 2)
        self.items[key] = item
        self._sizes[key] = size = _BYTES_PER_ITEM + 2 * characters
        self.nbytes += size

    def drop(self, key: tuple[str, int]) -> None:
        if self.items.pop(key, None) is not None:
            self.nbytes -= self._sizes.pop(key)

    def shrink_to(self, nbytes: int) -> None:
        for key in list(self.items):
            if self.nbytes <= nbytes:
                break
            self.drop(key)


class Holding(Mapping[str, _Item], Generic[_Item]):
    """By id, in order of arrival. An item is read from the shard when it is asked for, along with its neighbours.

    `read` takes the offset of each wanted item's version, by id.
    """

    def __init__(self, kind: str, cache: ItemCache, read: Callable[[dict[str, int]], Sequence[Held]]) -> None:
        self.numbers: dict[str, int] = {}
        self.ids: list[str | None] = []
        """By number, as the arrays are. An item that is gone leaves None."""
        self.arrivals, self.versions, self.payloads, self.sizes = (array("q") for _ in range(4))
        self.searchable = array("b")
        self._kind = kind
        self._cache = cache
        self._read = read
        self._last_read = range(0)
        self._labels = np.zeros(0, np.uint64)
        self._labelled = np.zeros(0, np.int32)
        self._relabelled: dict[int, tuple[int, ...]] = {}
        """The labels of the items whose labels have changed since the load, and the other way round."""
        self._recent: dict[int, set[int]] = {}

    @property
    def nbytes(self) -> int:
        labels = (
            self._labels.nbytes + self._labelled.nbytes + _BYTES_PER_LABEL * (len(self._recent) + len(self._relabelled))
        )
        return sys.getsizeof(self.numbers) + _BYTES_PER_ID * len(self.ids) + labels

    def load(self, versions: pa.Table) -> None:
        """Start from the `COLUMNS` of this kind's versions."""
        by_time = np.argsort(versions["log_offset"].to_numpy(), kind="stable")[::-1]
        newest = by_time[np.unique(versions["id_hash"].to_numpy()[by_time], return_index=True)[1]]
        newest = np.sort(newest[~versions["gone"].to_numpy()[newest]])
        versions = versions.take(newest[np.argsort(versions["arrival"].to_numpy()[newest], kind="stable")])
        ids: list[str] = versions["id"].to_numpy().tolist()
        self.ids, self.numbers = [*ids], dict(zip(ids, range(len(ids)), strict=True))
        for column, name in (
            (self.arrivals, "arrival"),
            (self.versions, "log_offset"),
            (self.payloads, "payload_offset"),
            (self.sizes, "size"),
        ):
            column.frombytes(versions[name].to_numpy().astype(np.int64).tobytes())
        self.searchable.frombytes(versions["searchable"].to_numpy().tobytes())
        lookup: list[bytes] = versions["lookup"].to_numpy().tolist()
        labels = np.frombuffer(b"".join(lookup), np.uint64)
        order = np.argsort(labels)
        counts = np.fromiter(map(len, lookup), np.intp, len(lookup)) // 8
        self._labels, self._labelled = labels[order], np.repeat(np.arange(len(ids), dtype=np.int32), counts)[order]

    def apply(self, change: Change, item: Held | None) -> None:
        """Take in a new version. `item` is the change's own, or a copy."""
        version = change.version
        if version.standing is None:
            if (gone := self.numbers.pop(version.id, None)) is not None:
                self.ids[gone], self.searchable[gone] = None, False
                self._cache.drop((self._kind, gone))
                self._relabel(gone, b"")
            return
        number = self.numbers.setdefault(version.id, len(self.ids))
        if number == len(self.ids):
            self.ids.append(version.id)
            self.arrivals.append(version.arrival)
            for column in (self.versions, self.payloads, self.sizes, self.searchable):
                column.append(0)
        self.versions[number], self.payloads[number] = version.log_offset, version.payload_offset
        self.sizes[number], self.searchable[number] = version.size, version.searchable
        if item:
            self._cache.put((self._kind, number), item, version.size)
        else:
            self._cache.drop((self._kind, number))
        if change.relabelled:
            self._relabel(number, version.lookup)

    def labelled(self, label: int) -> list[str]:
        """The ids of the items that have a label, in order."""
        numbers = [
            *(n for n in self._loaded_with(label).tolist() if n not in self._relabelled),
            *self._recent.get(label, ()),
        ]
        return [id for number in sorted(numbers) if (id := self.ids[number])]

    def count_labels(self, labels: Sequence[int]) -> dict[str, int]:
        """How many of these labels each item has, for those that have any, in order."""
        numbers = [number for label in labels for number in self._recent.get(label, ())]
        if len(self._labels):
            keys = np.array(labels, np.uint64)
            held = keys[self._labels[self._labels.searchsorted(keys).clip(max=len(self._labels) - 1)] == keys].tolist()
            numbers += [n for label in held for n in self._loaded_with(label).tolist() if n not in self._relabelled]
        return Counter(id for number in sorted(numbers) if (id := self.ids[number]))

    def has_label(self, label: int) -> bool:
        return label in self._recent or any(int(n) not in self._relabelled for n in self._loaded_with(label))

    def has_versions(self, arrivals: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of these versions, each given by its item's arrival and its own offset, are the current ones."""
        numbers = np.array(self.arrivals).searchsorted(arrivals).clip(max=len(self.arrivals) - 1)
        is_there = np.array(self.ids, np.bool_)[numbers] & (np.array(self.arrivals)[numbers] == arrivals)
        return np.asarray(is_there & (np.array(self.versions)[numbers] == offsets))

    def arrival(self, id: str) -> int:
        return self.arrivals[self.numbers[id]]

    def select(self, ids: Sequence[str]) -> list[_Item]:
        """Those of these items that are there, read together."""
        found: list[_Item] = []
        for start in range(0, len(ids), _WIDEST):
            self.prefetch(part := ids[start : start + _WIDEST])
            found += [self[id] for id in part if id in self.numbers]
        return found

    def scan(self, after: int | None = None, *, newest_first: bool = False) -> Iterator[_Item]:
        """The items that come after an arrival, in either direction."""
        if newest_first:
            numbers = range((len(self.ids) if after is None else bisect_left(self.arrivals, after)) - 1, -1, -1)
        else:
            numbers = range(0 if after is None else bisect_right(self.arrivals, after), len(self.ids))
        return (self._item(number) for number in numbers if self.ids[number])

    def prefetch(self, ids: Collection[str]) -> None:
        """Read these items at once, as far as that takes little memory. A small holding is read whole."""
        numbers = [self.numbers[id] for id in ids if id in self.numbers]
        if any((self._kind, number) not in self._cache.items for number in numbers):
            is_small = len(self.ids) <= _WIDEST and sum(self.sizes) <= _SMALL
            self._fetch([*numbers, *range(len(self.ids) * is_small)])

    def __getitem__(self, id: str) -> _Item:
        return self._item(self.numbers[id])

    def get(self, id: str, default: Any = None) -> Any:
        return default if (number := self.numbers.get(id)) is None else self._item(number)

    def __contains__(self, id: object) -> bool:
        return id in self.numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def values(self) -> "_Values[_Item]":
        return _Values(self)

    def _loaded_with(self, label: int) -> NDArray[np.int32]:
        if not len(self._labels):
            return self._labelled
        key = np.uint64(label)
        return self._labelled[self._labels.searchsorted(key) : self._labels.searchsorted(key, "right")]

    def _item(self, number: int) -> _Item:
        item: _Item | None = self._cache.items.get((self._kind, number))
        if item is None:
            # Reads that follow one another are a scan, in one direction or the other, so each takes twice as many.
            last = self._last_read
            is_scan = last.start - len(last) <= number < last.stop + len(last)
            width = min(2 * len(last), _WIDEST) if is_scan else _NARROWEST
            step = -1 if is_scan and number < last.start else 1
            ahead = range(number, min(max(-1, number + step * width), len(self.ids)), step)
            item = self._fetch(ahead)[number]
            self._last_read = range(min(number, number + step * width), max(number, number + step * width))
        return item

    def _fetch(self, numbers: Sequence[int]) -> dict[int, Any]:
        """The first of them is read whatever its size."""
        wanted: dict[str, int] = {}
        room = _MOST_READ
        for number in numbers:
            if (
                room > 0
                and (id := self.ids[number])
                and id not in wanted
                and (self._kind, number) not in self._cache.items
            ):
                wanted[id] = self.versions[number]
                room -= self.sizes[number]
        found = {self.numbers[item.id]: item for item in self._read(wanted)}
        for number, item in found.items():
            self._cache.put((self._kind, number), item, self.sizes[number])
        return found

    def _relabel(self, number: int, packed: bytes) -> None:
        for label in self._relabelled.get(number, ()):
            self._recent[label].discard(number)
            if not self._recent[label]:
                del self._recent[label]
        labels = self._relabelled[number] = tuple(array("Q", packed))
        for label in labels:
            self._recent.setdefault(label, set()).add(number)


class _Values(ValuesView[_Item]):
    def __init__(self, holding: Holding[_Item]) -> None:
        super().__init__(holding)
        self._holding = holding

    def __iter__(self) -> Iterator[_Item]:
        return self._holding.scan()

    def __reversed__(self) -> Iterator[_Item]:
        return self._holding.scan(newest_first=True)
