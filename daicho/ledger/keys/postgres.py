"""The key store that the nodes of a cluster share: tables in a PostgreSQL database."""

from typing import Any

from daicho.ledger.keys.postgres_pool import TIMEOUT, Connection, PostgresPool
from daicho.ledger.keys.sql import SqlKeyStore
from daicho.ledger.keys.statements import FOUND_FORMAT, Change, Dialect

CREATION_LOCK = int.from_bytes(b"daicho")


class PostgresKeyStore(SqlKeyStore):
    """Creates or upgrades its tables. A call waits `timeout` seconds for a server that is down or frozen."""

    dialect = Dialect(
        id_type='TEXT COLLATE "C"',
        bytes_type="BYTEA",
        among="= ANY (ARRAY(SELECT json_array_elements_text(?::json)))",
        blank="NULL",
    )

    def __init__(self, url: str, timeout: float = TIMEOUT) -> None:
        self._pool = PostgresPool(url, timeout)
        try:
            self._pool.run(self._upgrade)
        except BaseException:
            self._pool.close()
            raise

    def close(self) -> None:
        self._pool.close()

    def _upgrade(self, connection: Connection) -> None:
        with connection.durably():
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [CREATION_LOCK])  # Nodes may start together.
            exists = "SELECT 1 FROM pg_class WHERE relname = 'daicho_format' AND pg_table_is_visible(oid)"
            found = connection.execute(FOUND_FORMAT).fetchall()[0][0] if connection.execute(exists).fetchall() else 0
            for sql in self.dialect.upgrade(found, self._pool.name):
                connection.execute(sql)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        return self._pool.run(lambda connection: connection.execute(_placeholders(sql), parameters).fetchall())

    def _commit(self, *changes: Change) -> int:
        def commit(connection: Connection) -> int:
            with connection.durably(), connection.cursor() as cursor:
                for sql, rows in changes:
                    if rows:
                        cursor.executemany(_placeholders(sql), rows)
                return cursor.rowcount

        return self._pool.run(commit)

    def _scrub(self) -> None:
        """Dead rows and the WAL are out of a client's reach: the server drops them when it vacuums and recycles."""


def _placeholders(sql: str) -> str:
    return sql.replace("?", "%s")
