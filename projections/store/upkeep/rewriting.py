"""Replaces one shard with new files, while it goes on serving: to purge it, to split or compact it, or to repair it."""

import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from daicho.errors import Damaged, Unavailable
from daicho.ledger.checkpoints import WAY_OUT
from daicho.ledger.log.scan import scan
from daicho.projections.store import folding
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.files.database import UnreadableStore
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.generation import Generation
from daicho.projections.store.shard import Key, Shard
from daicho.projections.store.upkeep import copying
from daicho.projections.store.upkeep.adoption import adopt

_PATIENCE_WITH_READERS = 30.0
_ROWS_BETWEEN_LOOKS = 5000
_MOST_STAGED = 32 << 20
_ALL = 1_000_000


class Rewriter:
    """One rewrite runs at a time. If one fails, its files are deleted and the old shard stays as it was."""

    def __init__(self, generation: Generation) -> None:
        self.lock = threading.RLock()
        self._generation = generation
        self._catalogue = generation.catalogue
        self._replaced: dict[Shard, bool] = {}
        """The shards whose files are still to go, and whether to the quarantine."""
        self._is_interrupted = False
        self._looked_at: dict[Key, int] = {}

    def interrupt(self) -> None:
        """Abandon any repair, because the generation is closing."""
        self._is_interrupted = True

    def purge(self) -> None:
        """Leave no file that holds erased text. A shard that fails holds up no other."""
        with self.lock:
            failure: Exception | None = None
            for key in self._catalogue.shard_keys("purge"):
                try:
                    self._purge(key)
                except (Unavailable, Damaged) as error:
                    failure = error
            self.remove_replaced()
            self._generation.surroundings.database.clear_scratch()
            if failure:
                raise failure
            if self._catalogue.condemned():
                raise Unavailable("a damaged shard, which may hold erased text, has yet to be repaired")

    def tidy(self) -> None:
        """Give each large identity a shard of its own, and compact the shards that are mostly old versions."""
        with self.lock:
            for key in [shard.key for shard in self._catalogue.open_shards() if self._has_grown(shard)]:
                with self._catalogue.as_it_is(key) as shard:
                    large = copying.large_identity(shard)
                    if large or copying.is_wasteful(shard):
                        self._copy(shard, large)
                    else:
                        self._looked_at[key] = shard.rows
            self.remove_replaced()

    def repair(self, key: Key) -> None:
        """Fold a shard again from the ledger, keeping its intact vectors. The old files go into quarantine."""
        generation = self._generation
        with self.lock:
            with self._catalogue.as_it_is(key) as old, self._building({key: Where("true")}) as built:
                new = built[key]
                new.open()
                cursor = self._refold(new, Cursor())
                adopt(old.vectors.read(), lambda subject: nullcontext(new))
                with generation.folding:
                    if self._refold(new, cursor) != generation.cursors.get(key.partition, Cursor()):
                        raise Damaged(f"the ledger has changed since it was folded: {WAY_OUT}")
                    new.commit()
                    self._catalogue.put(built, is_repair=True)
            if old.condemned:  # since when the fold has passed over its records
                generation.sources.feed.note_gap()
            self._replaced[old] = True
            self.remove_replaced()
        generation.models.work.set()

    def _purge(self, key: Key) -> None:
        with self._catalogue.as_it_is(key) as shard:
            if shard.condemned:
                return
            jobs = [job for subject in shard.job_counts("purge") for job in shard.jobs("purge", subject, _ALL)]
            if jobs:
                shard.commit()
                if shard.file.was_found or copying.holds_erased_text(shard):
                    self._copy(shard, None)
                else:  # as after a replay, which finds the keys gone
                    shard.backlog.finish(jobs)

    def _has_grown(self, shard: Shard) -> bool:
        before = self._looked_at.get(shard.key, 0)
        is_sound = self._catalogue.holds(*shard.key) and not shard.condemned
        return is_sound and shard.rows > before + max(_ROWS_BETWEEN_LOOKS, before // 4)

    def _copy(self, old: Shard, leaving: str | None) -> None:
        """Most rows are copied while the fold goes on, and only those that came meanwhile with it stopped."""
        shares = {old.key: Where("true")}
        if leaving:
            own = Key(old.partition, leaving)
            shares = {old.key: Where("subject != ?", (leaving,)), own: Where("subject = ?", (leaving,))}
            self._catalogue.repairs[own] = self._catalogue.repairs[old.key]
        old.stop_taking_vectors()
        try:
            with self._building(shares) as built:
                old.commit()
                through = old.committed
                for key, new in built.items():
                    copying.copy_survivors(old, new, shares[key], through)
                old.commit()
                with self._generation.folding:
                    old.commit()
                    if old.condemned:
                        raise Damaged("the shard was found damaged while it was being copied")
                    for key, new in built.items():
                        copying.copy_the_rest(old, new, shares[key], through)
                        new.open()
                    self._catalogue.put(built)
        except BaseException as failure:
            old.takes_vectors = True
            if isinstance(failure, UnreadableStore):  # the new file's connection took the blame for both
                old.file.read_through()
            raise
        finally:
            self._generation.models.work.set()
        self._replaced[old] = False
        self._looked_at.pop(old.key, None)
        for new in built.values():
            self._generation.sources.quarantine.pass_on(old.name, new.name)

    def _refold(self, shard: Shard, cursor: Cursor) -> Cursor:
        """Give a shard its records, from a cursor up to where the generation is now."""
        generation, partition = self._generation, shard.partition
        sources, cursors = generation.sources, {partition: cursor}
        for entries in scan(sources.log, partition, cursor.next_offset, generation.offsets().get(partition, 0)):
            if self._is_interrupted:
                raise Unavailable("the node is stopping")
            its = {
                subject for subject in {entry.key for entry in entries} if self._catalogue.key_of(subject) == shard.key
            }
            share, cursors = folding.chained(entries, cursors, sources.own_writes, only=its)
            facts = folding.opened(share, folding.admitted(shard, share), sources.vault)
            shard.stage(folding.fold(shard, facts, generation.settings.tokenizer == "stemmed"))
            if shard.staged_bytes > _MOST_STAGED:
                shard.commit()
        return cursors[partition]

    @contextmanager
    def _building(self, keys: Mapping[Key, object]) -> Iterator[dict[Key, Shard]]:
        built = {key: self._catalogue.new_shard(key) for key in keys}
        try:
            yield built
        except BaseException as failure:
            for shard in built.values():
                shard.close()
                shutil.rmtree(shard.folder, ignore_errors=True)
            if isinstance(failure, OSError):
                raise Unavailable(f"a shard's new files can't be written: {failure.strerror}") from None
            raise

    def remove_replaced(self) -> None:
        for shard, is_damaged in list(self._replaced.items()):
            if not self._catalogue.await_unused(shard, _PATIENCE_WITH_READERS):
                raise Unavailable("a replaced shard is still being read, so its files stay for now")
            shard.close()
            if is_damaged and shard.folder.exists():
                self._generation.sources.quarantine.keep(shard.folder, self._generation.name)
            elif shard.folder.exists():
                shutil.rmtree(shard.folder)
            del self._replaced[shard]
