"""A pgvector table as the other system."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Composable, Identifier
from psycopg_pool import ConnectionPool, PoolTimeout

from daicho.errors import Invalid, Misconfigured, Unavailable
from daicho.ledger.keys.postgres_pool import Connection
from daicho.models.embedders.embedder import Embedder
from daicho.processors.migration.sources.pgvector_table import Table, describe
from daicho.processors.migration.sources.source import Row, WriteRefused
from daicho.schemas.wire.migration import SourceRequest

_PAGE = 200
_WAIT_FOR_CONNECTION = 2.0
_COUNTED_UP_TO = 1_000_000
_OPERATORS = {"cosine": "<=>", "l2": "<->", "inner": "<#>"}


class PgvectorSource:
    def __init__(self, url: str, mapping: SourceRequest, embedder: Callable[[], Embedder]) -> None:
        given = _parse(url)
        place = f"{given.get('host', 'localhost')}:{given.get('port', 5432)}/{given.get('dbname', '')}"
        self.name = f"table {mapping.table} at {place}"
        self._mapping = mapping
        self._embedder = embedder
        self._options: dict[str, Any] = {"connect_timeout": 5, "application_name": "daicho", **given}
        self._options |= {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}
        self._pool = ConnectionPool(
            connection_class=Connection,
            kwargs=self._options,
            configure=_configure,
            check=ConnectionPool.check_connection,
            min_size=0,
            max_size=8,
            reconnect_timeout=1.0,
            name="old-database",
            open=True,
        )
        self._fits = lru_cache(maxsize=100_000)(self._survives_cast)

    def check(self) -> None:
        try:  # the pool connects in the background, and would report only a time-out
            Connection.connect(**self._options).close()
        except psycopg.Error as error:
            reason = " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].split())
            raise Invalid(f"can't connect to DAICHO_MIGRATE_SOURCE ({reason})") from None
        table = self._table
        sample = self._run(
            SQL("SELECT {0}::text FROM {1} WHERE {0} IS NOT NULL LIMIT 1").format(table.vector, table.name)
        )
        theirs = len(json.loads(sample[0][0])) if sample else table.dimensions
        if theirs and theirs != (ours := len(self._embedder().embed_query("dimensions"))):
            raise Invalid(f"embedder: the table's vectors have {theirs} dimensions and this model's have {ours}")

    def holds(self, identity: str, domain: str | None = None) -> bool:
        table, mapping = self._table, self._mapping
        if not (self._fits(table.identity.type, identity) if table.identity else identity == mapping.into):
            return False
        return domain is None or (self._fits(table.domain.type, domain) if table.domain else domain == mapping.domain)

    def count(self) -> int:
        [(estimate,)] = self._run(SQL("SELECT reltuples::bigint FROM pg_class WHERE oid = $1"), self._table.oid)
        exact = SQL("SELECT count(*) FROM {}").format(self._table.name)
        return int(estimate if estimate > _COUNTED_UP_TO else self._run(exact)[0][0])

    def pages(self) -> Iterator[Sequence[Row]]:
        order = SQL("ORDER BY source.{} LIMIT {}").format(self._table.id, _PAGE)
        page = self._select(order)
        while page:
            yield page
            page = self._select(SQL("WHERE {} > $1 {}").format(self._table.id, order), page[-1].key)

    def get(self, keys: Sequence[str]) -> list[Row]:
        return self._select(self._among_keys, list(keys))

    def search(self, identity: str, domains: frozenset[str] | None, query: str, limit: int) -> list[Row]:
        table, mapping = self._table, self._mapping
        values: list[object] = [_literal(self._embedder().embed_query(query)), limit]
        where = [SQL("{} IS NOT NULL").format(table.vector), self._owned_by(identity, values)]
        if domains is not None and table.domain:
            values += [mapping.domain, sorted(domain for domain in domains if "\0" not in domain)]
            named = SQL("coalesce({}, ${}) = ANY(${}::text[])")
            where.append(named.format(table.domain.text, len(values) - 1, len(values)))
        elif domains is not None and mapping.domain not in domains:
            return []
        nearest = SQL("WHERE {} ORDER BY {} OPERATOR({}.{}) $1 LIMIT $2")
        distance = (table.vector, table.extension_schema, SQL(_OPERATORS[mapping.distance]))
        return self._select(nearest.format(SQL(" AND ").join(where), *distance), *values)

    def insert(self, row: Row) -> Row:
        table = self._table
        values: dict[str, Any] = {table.attributes: dict(row.attributes)} if table.attributes else {}
        values[table.vector_name] = self._vector(row.content)
        if table.needs_id:
            values[self._mapping.id_column] = str(uuid.uuid4())
        mapped = [(table.content, row.content), (table.identity, row.identity), (table.domain, row.domain)]
        if table.time and isinstance(row.at, datetime):
            mapped.append((table.time, str(int(row.at.timestamp())) if table.time.is_number else row.at.isoformat()))
        for field, value in mapped:
            if field and field.key is None:
                values[field.column] = value
            elif field:
                values.setdefault(field.column, {})[field.key] = value
        names = SQL(", ").join(map(Identifier, values))
        places = SQL(", ").join(SQL("${}").format(number) for number in range(1, len(values) + 1))
        sql = SQL("INSERT INTO {} ({}) VALUES ({})").format(table.name, names, places)
        return self._write(sql, *(json.dumps(value) if isinstance(value, dict) else value for value in values.values()))

    def rewrite(self, row: Row, content: str) -> Row:
        table, column = self._table, Identifier(self._table.content.column)
        value: Composable = SQL("$1")
        if table.content.key is not None:
            value = SQL("{}::jsonb || jsonb_build_object({}::text, $1::text)").format(column, table.content.key)
        update = SQL("UPDATE {} SET {} = {}, {} = $2 WHERE {} = $3")
        sql = update.format(table.name, column, value, table.vector, table.id)
        return self._write(sql, content, self._vector(content), row.key)

    def delete(self, keys: Sequence[str]) -> None:
        self._delete(self._among_keys, list(keys))

    def clear(self, identity: str) -> None:
        values: list[object] = []
        self._delete(SQL("WHERE {}").format(self._owned_by(identity, values)), *values)

    def close(self) -> None:
        self._pool.close(timeout=1.0)

    @cached_property
    def _table(self) -> Table:
        return describe(self._mapping, self._run)

    @property
    def _among_keys(self) -> Composable:
        return SQL("WHERE {} = ANY($1::text[]::{}[])").format(self._table.id, SQL(self._table.id_type))

    def _owned_by(self, identity: str, values: list[object]) -> Composable:
        """Compared in the column's own type, so that its index serves, and as text, since `citext` ignores case."""
        if not self.holds(identity):
            return SQL("false")
        if (field := self._table.identity) is None:
            return SQL("true")
        values += [identity, identity]
        typed = Identifier(field.column) if field.key is None else field.text
        return SQL('{} = ${} AND {} COLLATE "C" = ${}').format(typed, len(values) - 1, field.text, len(values))

    def _survives_cast(self, type: str, value: str) -> bool:
        try:
            return type == "text" or self._run(SQL("SELECT $1::text::{}::text").format(SQL(type)), value) == [(value,)]
        except WriteRefused:
            return False

    def _vector(self, content: str) -> str:
        return _literal(self._embedder().embed([content])[0])

    def _select(self, rest: Composable, *values: object) -> list[Row]:
        sql = SQL("SELECT {} FROM {} AS source {}").format(self._table.selection, self._table.name, rest)
        return [self._row(*found) for found in self._run(sql, *values)]

    def _delete(self, where: Composable, *values: object) -> None:
        """A trigger or a row policy can keep a row with no error, and the next pass would take it in as new."""
        self._run(SQL("DELETE FROM {} {}").format(self._table.name, where), *values)
        if self._select(SQL("{} LIMIT 1").format(where), *values):
            raise WriteRefused("the old database kept a row that was to be deleted: check its triggers and policies")

    def _write(self, sql: Composable, *values: object) -> Row:
        written = self._run(SQL("{} RETURNING {}").format(sql, self._table.selection), *values)
        if not written:
            raise WriteRefused("the old database wrote no row")
        return self._row(*written[0])

    def _row(self, key: str, content: str | None, owner: str | None, domain: str | None, at: str, rest: Any) -> Row:
        mapping, taken = self._mapping, self._table.keys_taken
        attributes = {name: value for name, value in rest.items() if name not in taken} if type(rest) is dict else {}
        return Row(
            key, mapping.into or owner, mapping.domain if domain is None else domain, content or "", attributes, at
        )

    def _run(self, sql: Composable, *values: object) -> list[Any]:
        """A raw cursor, because a name may hold a `%`. PostgreSQL's messages can quote values, so few go on."""
        try:
            with (
                self._pool.connection(_WAIT_FOR_CONNECTION) as connection,
                connection.durably(),
                psycopg.RawCursor(connection) as cursor,
            ):
                cursor.execute(SQL("{}").format(sql), values)
                return cursor.fetchall() if cursor.description else []
        except PoolTimeout:
            raise Unavailable("the old database gives no connection") from None
        except (psycopg.OperationalError, psycopg.InterfaceError) as error:
            if (error.sqlstate or "08").startswith(("08", "57")):
                raise Unavailable(f"the old database did not answer ({type(error).__name__})") from None
            raise _refusal(error) from None
        except psycopg.Error as error:
            raise _refusal(error) from None


def _refusal(error: psycopg.Error) -> WriteRefused:
    rule = error.diag.constraint_name or error.diag.column_name
    about_names = (error.sqlstate or "").startswith("42")
    reason = error.diag.message_primary if about_names else " on ".join(filter(None, [type(error).__name__, rule]))
    return WriteRefused(f"the old database refused ({reason})")


def _configure(connection: Connection) -> None:
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    connection.execute("SET TIME ZONE 'UTC'")


def _literal(vector: Any) -> str:
    return json.dumps(vector.tolist())


def _parse(url: str) -> dict[str, Any]:
    """With a bare @ or / in a password, libpq would take part of it for the host, and show it."""
    advice = Misconfigured(
        "DAICHO_MIGRATE_SOURCE is not a PostgreSQL URL: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any @ / % or space in the password"
    )
    user_and_password = url.partition("://")[2].rpartition("@")[0]
    if not url.startswith(("postgresql://", "postgres://")) or re.search("[@/]", user_and_password):
        raise advice
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise advice from None
