"""Reads records back from the shards, a bounded page at a time, so that a slow reader holds no file open."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from daicho.projections.fold.fact import Fact
from daicho.projections.store.catalogue import Catalogue
from daicho.projections.store.files.records import micros
from daicho.projections.store.files.shard_file import Where, among, is_last_page, page_of
from daicho.projections.store.holders import Elsewhere
from daicho.projections.store.shard import Key


@dataclass(frozen=True)
class Selection:
    """Which applied records to read. Each part that is given narrows it."""

    types: Collection[str] = ()
    """Those with an event of one of these types, or with only other types if `without_types` is set."""
    without_types: bool = False
    mentioning: str | None = None
    """Those that belong in the history of this item or recall."""
    naming: str | None = None
    """Those in whose events this id appears anywhere."""
    command_id: str | None = None
    epoch: int | None = None
    actors: Collection[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    start: int = 0
    """The first offset, and one past the last."""
    end: int | None = None
    newest_first: bool = False
    payloads: bool = True
    """Without them, a payload that has not been erased is an empty one of its type."""
    at_once: int | None = None
    """The most to read in one step, for a reader that is likely to stop early."""

    def where(self) -> Where:
        typed = f"{'NOT' * self.without_types} list_has_any(?, string_split(types, ' '))"
        conditions = {
            typed: list(self.types) or None,
            "contains(mentions, ?)": self.mentioning,
            "contains(events, ?)": self.naming,
            "command_id = ?": self.command_id,
            "epoch = ?": self.epoch,
            "list_contains(?, actor)": list(self.actors) or None,
            "at_micros >= ?": self.since and micros(self.since),
            "at_micros < ?": self.until and micros(self.until),
            "log_offset >= ?": self.start,
            "log_offset < ?": self.end,
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        return Where(" AND ".join(["outcome = 'applied'", *given]), tuple(given.values()))


class History:
    """It gives what has been folded, in the ledger's order, with no payload that has been erased."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def of(self, subject: str, selection: Selection | None = None) -> Iterator[Fact]:
        """An identity's records."""
        return chain.from_iterable(self.pages(subject, selection or Selection()))

    def of_partition(self, partition: int, selection: Selection) -> Iterator[Fact]:
        """The records of all the identities in a partition."""
        return chain.from_iterable(self.pages(partition, selection))

    def pages(self, whose: str | int, selection: Selection) -> Iterator[list[Fact]]:
        """The records of a subject or of a partition, as they are read."""
        subject = whose if isinstance(whose, str) else None
        where = selection.where() & Where("subject = ?", (subject,)) if subject else selection.where()

        def keys() -> list[Key]:
            if subject:
                return [self._catalogue.key_of(subject)]
            found = [key for key in self._catalogue.shard_keys() if key.partition == whose]
            if not self._catalogue.holds(int(whose)):
                raise Elsewhere(int(whose))
            return found

        rest = where
        while True:
            with ExitStack() as pins:
                shards = [pins.enter_context(self._catalogue.using_key(key)) for key in keys()]
                if [shard.key for shard in shards] != keys():  # an identity has just moved to a shard of its own
                    continue
                shards = [shard for shard in shards if shard.next_offset > selection.start]
                found = []
                for shard in shards:
                    shard.commit(subject)
                    found.append(shard.file.sizes(rest, newest_first=selection.newest_first))
                sizes = {offset: size for each in found for offset, size in each.items()}
                page = page_of(sizes, newest_first=selection.newest_first)[: selection.at_once]
                facts: list[Fact] = []
                for shard, its in zip(shards, found, strict=True):
                    if offsets := its.keys() & page:
                        facts += shard.without_erased(
                            shard.stored_facts(among("log_offset", offsets), payloads=selection.payloads)
                        )
            yield sorted(facts, key=lambda fact: fact.position, reverse=selection.newest_first)
            if is_last_page(page, sizes):
                return
            rest = where & Where(f"log_offset {'<' if selection.newest_first else '>'} ?", (page[-1],))
