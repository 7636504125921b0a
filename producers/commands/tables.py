"""Exports a state table as a file, with only the rows that the caller may read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import Caller
from daicho.auth.grants import reachable
from daicho.ledger.keys.store import KeyStore
from daicho.producers.commands.recall_log import RecallLog
from daicho.projections.queries.audit.formats import Sink
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.state_tables import empty, read_page
from daicho.schemas.wire.tables import FOR_OWNERS, TableFormat, TableName, TableRequest
from daicho.schemas.words import ALL_DOMAINS

_IDENTITIES_AT_ONCE = 20_000


class Part(NamedTuple):
    """Some identities' names by their subjects, and where their rows go on."""

    names: dict[str, str]
    after: int = -1


class Tables:
    def __init__(
        self,
        read_models: ReadModels,
        holders: Holders,
        store: KeyStore,
        authenticator: Authenticator,
        recall_log: RecallLog,
    ) -> None:
        self._read_models = read_models
        self._page_of_holder = holders.of_partition("table", self._page)
        self._store = store
        self._authenticator = authenticator
        self._recall_log = recall_log

    def export(self, caller: Caller, name: TableName, request: TableRequest) -> Iterator[bytes]:
        """The first rows are read before this returns, so that most failures get a proper reply."""
        self._authenticator.allow_reading(caller, request.prefix, "owner" if name in FOR_OWNERS else "reader")
        if name in FOR_OWNERS:
            caller.require("owner", ALL_DOMAINS)
        if request.prefix is None:
            identities: Iterator[tuple[str, str]] = iter([(caller.identity, caller.subject)])
        else:
            identities = reachable(self._store, caller, request.prefix)
        pages = self._pages(identities, name, caller.domains)
        return _file(request.format, _named(empty(name), {}, 0).schema, next(pages, None), pages)

    def _pages(
        self, identities: Iterator[tuple[str, str]], name: TableName, domains: frozenset[str] | None
    ) -> Iterator[pa.Table]:
        """No shard is held between pages, so a slow reader holds up no purge, and an erasure applies at once."""
        while some := list(islice(identities, _IDENTITIES_AT_ONCE)):
            by_partition: defaultdict[int, dict[str, str]] = defaultdict(dict)
            for identity, subject in some:
                by_partition[self._read_models.partition_of(subject)][subject] = identity
            for partition, names in sorted(by_partition.items()):
                left = [Part(names)]
                while left:
                    rows, rest = self._page_of_holder(partition, left.pop(), name, domains)
                    left += rest
                    if rows:
                        yield pa.ipc.open_stream(rows).read_all()

    def _page(
        self, partition: int, part: Part, name: TableName, domains: frozenset[str] | None
    ) -> tuple[bytes, list[Part]]:
        """The next rows from one shard, as an Arrow stream, and the parts that are left."""
        if name in FOR_OWNERS and part.after < 0:
            self._recall_log.flush_if_possible(next(iter(part.names)) if len(part.names) == 1 else None)
        with (
            self._read_models.current_partition(partition) as generation,
            closing(generation.catalogue.using_each(part.names)) as shards,
        ):
            shard, subjects = next(shards)
            page = read_page(shard, name, subjects, domains, self._read_models.clock(), part.after)
        here = {subject: part.names[subject] for subject in subjects}
        others = {subject: identity for subject, identity in part.names.items() if subject not in here}
        left = [Part(others, part.after)] if others else []
        if page.after is not None:
            left.append(Part(here, page.after))
        if not page.rows:
            return b"", left
        rows = _named(page.rows, here, partition)
        return b"".join(_file("arrow", rows.schema, rows, iter([]))), left


def _named(rows: pa.Table, names: Mapping[str, str], partition: int) -> pa.Table:
    """With the identity's name in place of its subject, and the position in place of the offset."""
    which = pc.index_in(rows["subject"], pa.array(list(names), pa.string()))
    rows = rows.set_column(0, "identity", pa.array(list(names.values()), pa.string()).take(which))
    if "log_offset" in rows.column_names:
        positions = pc.binary_join_element_wise(str(partition), rows["log_offset"].cast(pa.string()), "-")
        rows = rows.set_column(rows.column_names.index("log_offset"), "position", positions)
    return rows


def _file(format: TableFormat, schema: pa.Schema, first: pa.Table | None, rest: Iterator[pa.Table]) -> Iterator[bytes]:
    sink = Sink()
    with pq.ParquetWriter(sink, schema) if format == "parquet" else pa.ipc.new_stream(sink, schema) as writer:
        page = first
        while page is not None:
            writer.write_table(page.cast(schema))
            yield sink.drain()
            page = next(rest, None)
    yield sink.drain()
