"""Lists the identities that a caller may act as and that hold something."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from daicho.auth.callers import Caller
from daicho.auth.grants import reachable
from daicho.ledger.keys.store import KeyStore
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.state_tables import holding_anything
from daicho.schemas.wire.cursors import from_cursor, to_cursor
from daicho.schemas.wire.identities import Identity, IdentityPage, ListIdentitiesRequest

_MOST_EXAMINED = 5000  # names for one page, so that a long run of erased users can't make a request slow


class Identities:
    def __init__(self, store: KeyStore, read_models: ReadModels, holders: Holders) -> None:
        self._ask_holder = holders.of_partition("identities", self._holding_in_partition)
        self._store = store
        self._read_models = read_models

    def page(self, caller: Caller, request: ListIdentitiesRequest) -> IdentityPage:
        after = "" if request.cursor is None else from_cursor("identities", request.cursor)
        candidates = reachable(self._store, caller.holder, request.prefix, after)
        names: list[str] = []
        examined = 0
        while batch := list(islice(candidates, request.limit + 1)):
            holding = self._holding([subject for _, subject in batch], caller.domains)
            names += [name for name, subject in batch if subject in holding]
            if len(names) > request.limit:
                return _page(names[: request.limit], names[request.limit - 1])
            if (examined := examined + len(batch)) >= _MOST_EXAMINED:
                return _page(names, batch[-1][0])
        return _page(names, None)

    def _holding(self, subjects: Sequence[str], domains: frozenset[str] | None) -> set[str]:
        """Asks each partition about its own subjects, and merges the answers."""
        by_partition = defaultdict(list)
        for subject in subjects:
            by_partition[self._read_models.partition_of(subject)].append(subject)
        return set().union(*(self._ask_holder(partition, some, domains) for partition, some in by_partition.items()))

    def _holding_in_partition(self, partition: int, subjects: list[str], domains: frozenset[str] | None) -> set[str]:
        with self._read_models.current(subjects[0]) as generation:
            shards = generation.catalogue.using_each(subjects)
            return {subject for shard, some in shards for subject in holding_anything(shard, some, domains)}


def _page(names: Sequence[str], last: str | None) -> IdentityPage:
    cursor = None if last is None else to_cursor("identities", last)
    return IdentityPage(identities=[Identity(identity=name) for name in names], cursor=cursor)
