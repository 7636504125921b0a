"""Which shards a generation has, where each identity belongs, and how far all of them have been committed.

Its file is small whatever the ledger holds, so a node is ready without opening any shard.
"""

import secrets
import shutil
import threading
import time
import zlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from daicho.errors import DaichoError, Damaged, Unavailable
from daicho.ledger.log import Log
from daicho.ledger.log.chain import FIRST_LINK
from daicho.projections.store.holders import Elsewhere
from daicho.projections.store.jobs import Task
from daicho.projections.store.manifest import write_whole
from daicho.projections.store.shard import Key, Shard, Surroundings
from daicho.schemas.record import SYSTEM_SUBJECT

FILE_NAME = "catalogue.json"
SPILL = "spill"
"""The folder of DuckDB's scratch files."""

_BUCKETS = 32  # in all, unless that would leave a partition fewer than:
_FEWEST_BUCKETS = 4
_MOST_OPEN = 96


class Cursor(NamedTuple):
    """How far a partition has been folded, and the hash chain there."""

    next_offset: int = 0
    link: bytes = FIRST_LINK


class _Entry(BaseModel):
    folder: str
    next_offset: int = 0
    tasks: list[Task] = []
    has_vector_table: bool = False
    condemned: bool = False

    @classmethod
    def of(cls, shard: Shard) -> "_Entry":
        return cls(
            folder=shard.name,
            next_offset=shard.committed,
            tasks=shard.backlog.tasks,
            has_vector_table=shard.vectors.has_table,
        )


class _Contents(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    cursors: dict[int, Cursor] = {}
    shards: dict[str, _Entry] = {}
    held: list[int] | None = None
    """None stands for every partition."""

    def sealed(self) -> str:
        text = self.model_dump_json()
        return f'{{"checksum": {zlib.crc32(text.encode())}, "contents":\n{text}\n}}'


class Catalogue:
    """Opens shards as they are needed, and keeps a bounded number open. A shard's files stay while it is in use.

    It has the shards of the partitions that are `held`, and always that of the system subject.
    """

    def __init__(self, folder: Path, log: Log, surroundings: Surroundings, patience: float) -> None:
        self.lock = threading.Condition()
        """Held while the fold publishes a batch, and while a shard takes another's place."""
        self.repairs: Counter[Key] = Counter()
        """How often each shard has been rebuilt since the start. What was loaded before then is not to be trusted."""
        self._file = folder / FILE_NAME
        self._shards = folder / "shards"
        self._log = log
        self._buckets = max(_FEWEST_BUCKETS, _BUCKETS // log.partitions)
        self._surroundings = surroundings
        self._patience = patience
        contents = _read(self._file)
        self.cursors = contents.cursors
        """All records before these are in the shards' files."""
        self.hold(range(log.partitions) if contents.held is None else contents.held)
        self.loading: int | None = None
        """A partition whose shards are being filled. Nothing else sees them, and a restart deletes them."""
        self._committed = self.held
        """The partitions that `cursors` speak for."""
        self._entries = {Key.parse(key): entry for key, entry in contents.shards.items()}
        self._saved = contents.sealed()
        self._open: OrderedDict[Key, Shard] = OrderedDict()
        self._users: Counter[Shard] = Counter()
        self._saving = threading.Lock()
        self._closed = False

    @staticmethod
    def create(folder: Path, held: Collection[int] | None = None) -> None:
        write_whole(folder / FILE_NAME, _Contents(held=None if held is None else sorted(held)).sealed())

    @staticmethod
    def check(folder: Path) -> None:
        """Raises Damaged unless a generation's catalogue can be read."""
        _read(folder / FILE_NAME)

    def delete_strays(self) -> None:
        """Delete the folders that a crash has left outside the catalogue."""
        shutil.rmtree(self._file.with_name(SPILL), ignore_errors=True)
        for scratch in self._shards.glob("*/scratch-*"):
            shutil.rmtree(scratch)
        named = {entry.folder for entry in self._entries.values()}
        for folder in self._shards.glob("*"):
            if folder.name not in named:
                shutil.rmtree(folder)

    def hold(self, partitions: Collection[int]) -> None:
        self.held = frozenset(partitions)
        self.followed = self.held | {self._log.partition_of(SYSTEM_SUBJECT)}
        """The partitions that the projector reads."""

    def holds(self, partition: int, name: str = "") -> bool:
        """`name` is a subject, or the name in a shard's key."""
        return partition in self.held or name == SYSTEM_SUBJECT

    def discard(self, partition: int) -> None:
        """Delete the shards of a partition that is not held."""
        with self.lock:
            keys = {key for key in self._entries if key.partition == partition and not self.holds(*key)}
            if not self.lock.wait_for(lambda: keys.isdisjoint(shard.key for shard in self._users), self._patience):
                raise Unavailable(f"the files of partition {partition} are still being read, so they stay for now")
            shards = [self._open.pop(key) for key in keys & self._open.keys()]
            self.repairs.update(keys)
            for key in keys:
                del self._entries[key]
        for shard in shards:
            shard.close()
        for folder in self._shards.glob(f"{partition}-*"):
            if not folder.name.startswith(f"{Key(partition, SYSTEM_SUBJECT)}-"):
                shutil.rmtree(folder)

    def key_of(self, subject: str) -> Key:
        own = Key(self._log.partition_of(subject), subject)
        if subject == SYSTEM_SUBJECT or own in self._entries:
            return own
        return Key(own.partition, str(zlib.crc32(subject[::-1].encode()) % self._buckets))

    def shard_keys(self, task: Task | None = None) -> list[Key]:
        """Those of all the shards or, given a task, of those that may have such jobs."""
        with self.lock:
            return [
                key
                for key, entry in self._entries.items()
                if self.holds(*key) and (task is None or task in entry.tasks or key in self._open)
            ]

    @property
    def has_vector_tables(self) -> bool:
        with self.lock:
            return any(entry.has_vector_table for entry in self._entries.values())

    def key_in(self, folder: str) -> Key | None:
        """The key of the shard that has this folder now."""
        with self.lock:
            return next((key for key in self.shard_keys() if self._entries[key].folder == folder), None)

    def is_current(self, shard: Shard) -> bool:
        return self._open.get(shard.key) is shard

    def open_shards(self) -> list[Shard]:
        with self.lock:
            return list(self._open.values())

    def condemned(self) -> list[str]:
        """The folders of the shards that wait to be replaced."""
        with self.lock:
            return [self._entries[key].folder for key in self.shard_keys() if self._updated(key).condemned]

    @contextmanager
    def using(self, subject: str) -> Iterator[Shard]:
        """A subject's shard, open. If it is damaged, this waits a while for the repair."""
        with self._sound(lambda: self.key_of(subject)) as shard:
            yield shard

    def using_each(self, subjects: Iterable[str]) -> Generator[tuple[Shard, list[str]], None, None]:
        """The shards of some subjects in turn, each with those that it holds."""
        left = list(subjects)
        while left:
            with self.using(left[0]) as shard:
                # Asked only once the shard is in use, since a large identity may move to a shard of its own.
                is_here = {subject: self.key_of(subject) == shard.key for subject in left}
                if here := [subject for subject in left if is_here[subject]]:
                    yield shard, here
            left = [subject for subject in left if not is_here[subject]]

    @contextmanager
    def using_key(self, key: Key) -> Iterator[Shard]:
        with self._sound(lambda: key) as shard:
            yield shard

    @contextmanager
    def as_it_is(self, key: Key) -> Iterator[Shard]:
        """A shard that is either open or condemned, and that may still be loading."""
        shard = self._pin(lambda: key, or_loading=True)
        try:
            yield shard
        finally:
            self._unpin(shard)

    def new_shard(self, key: Key) -> Shard:
        """One that is not in the catalogue, and has no files yet."""
        return Shard(self._shards / f"{key}-{secrets.token_hex(3)}", key, self._surroundings)

    def put(self, shards: Mapping[Key, Shard], *, is_repair: bool = False) -> None:
        """Let committed shards take the place of those that have their keys. The caller stops the fold meanwhile."""
        with self._saving:
            entries = {key: _Entry.of(each) for key, each in shards.items()}
            self._write(self.cursors, self._committed, entries)
            with self.lock:
                self._entries |= entries
                self._open |= shards
                self.repairs.update(list(shards) if is_repair else [])
                self.lock.notify_all()

    def await_unused(self, shard: Shard, timeout: float) -> bool:
        with self.lock:
            return self.lock.wait_for(lambda: shard not in self._users, timeout)

    def save(self, cursors: dict[int, Cursor]) -> None:
        """Every shard must have committed its records before `cursors`."""
        with self._saving:
            self._write(cursors, self.held, {})
            self.cursors, self._committed = cursors, self.held
            with self.lock:
                idle = [key for key, shard in self._open.items() if shard not in self._users and not shard.is_dirty]
                for key in idle[: max(0, len(self._open) - _MOST_OPEN)]:
                    self._entries[key] = self._updated(key)
                    self._open.pop(key).close()

    def close(self) -> None:
        """Returns once no shard is in use."""
        with self.lock:
            self._closed = True
            self.lock.notify_all()
            self.lock.wait_for(lambda: not self._users)

    def _write(self, cursors: dict[int, Cursor], held: frozenset[int], replaced: Mapping[Key, _Entry]) -> None:
        with self.lock:
            entries = {key: self._updated(key) for key in self._entries} | dict(replaced)
        kept = {
            str(key): entry
            for key, entry in entries.items()
            if (entry.next_offset or entry.condemned) and (key.partition in held or key.name == SYSTEM_SUBJECT)
        }
        if (text := _Contents(cursors=cursors, shards=kept, held=sorted(held)).sealed()) != self._saved:
            try:
                write_whole(self._file, text)
            except OSError as error:
                raise Unavailable(f"the read models can't be written: {error.strerror}") from None
            self._saved = text

    def _updated(self, key: Key) -> _Entry:
        entry, shard = self._entries[key], self._open.get(key)
        if shard and shard.condemned:
            return entry.model_copy(update={"condemned": True})
        if shard and shard.is_open:
            return _Entry.of(shard).model_copy(
                update={"has_vector_table": entry.has_vector_table or shard.vectors.has_table}
            )
        return entry

    @contextmanager
    def _sound(self, key: Callable[[], Key]) -> Iterator[Shard]:
        deadline = time.monotonic() + self._patience
        while (shard := self._pin(key)).condemned:
            self._unpin(shard)
            with self.lock:
                if not self.lock.wait_for(
                    lambda: self._closed or not self.is_current(shard), deadline - time.monotonic()
                ):
                    raise Damaged("part of the read models is damaged and is being repaired from the ledger; try again")
        try:
            yield shard
        finally:
            self._unpin(shard)

    def _pin(self, choose: Callable[[], Key], *, or_loading: bool = False) -> Shard:
        with self.lock:
            if self._closed:
                raise Unavailable("the read models are closing; it is safe to retry")
            if not (self.holds(*(key := choose())) or (or_loading and key.partition == self.loading)):
                raise Elsewhere(key.partition)
            if key not in self._entries:
                self._open[key] = self.new_shard(key)
                self._entries[key] = _Entry(folder=self._open[key].name)
            entry = self._entries[key]
            if (shard := self._open.get(key)) is None:
                shard = self._open[key] = Shard(self._shards / entry.folder, key, self._surroundings)
            self._open.move_to_end(key)
            self._users[shard] += 1
        try:
            if entry.condemned:
                shard.condemn()
            elif not shard.condemned:
                shard.open(entry.next_offset, entry.has_vector_table)
        except DaichoError:
            if not shard.condemned:
                self._unpin(shard)
                raise
        return shard

    def _unpin(self, shard: Shard) -> None:
        with self.lock:
            self._users[shard] -= 1
            if not self._users[shard]:
                del self._users[shard]
                if self._closed or not self.is_current(shard) or not self.holds(*shard.key):
                    self.lock.notify_all()


def _read(path: Path) -> _Contents:
    try:
        text = path.read_text(encoding="utf-8")
        contents = _Contents.model_validate_json(text.splitlines()[1])
        if contents.sealed() == text:
            return contents
    except (FileNotFoundError, ValueError, IndexError):
        pass
    raise Damaged(f"the catalogue of generation {path.parent.name} is missing or unreadable")
