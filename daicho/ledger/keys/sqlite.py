"""The embedded key store: one SQLite file."""

from pathlib import Path
from typing import Any

from daicho.ledger.keys.sql import SqlKeyStore
from daicho.ledger.keys.statements import FOUND_FORMAT, Change, Dialect
from daicho.ledger.sqlite_file import SqliteFile


class SqliteKeyStore(SqlKeyStore):
    """A key store whose files hold no copy of a destroyed key.

    `secure_delete` misses the copies that SQLite leaves behind when it moves rows between pages. So rows never move:
    they are only appended, and a destroyed key is overwritten in place with as many zeros.
    """

    dialect = Dialect(
        id_type="TEXT",
        bytes_type="BLOB",
        among="IN (SELECT value FROM json_each(?))",
        blank="zeroblob(length(wrapped))",
    )

    def __init__(self, path: Path) -> None:
        self._file = SqliteFile(path, "key store")
        try:
            self._upgrade()
        except BaseException:
            self._file.close()
            raise

    def close(self) -> None:
        self._file.close()

    def _upgrade(self) -> None:
        with self._file.transaction() as connection:
            exists = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'daicho_format'").fetchall()
            found = connection.execute(FOUND_FORMAT).fetchall()[0][0] if exists else 0
            for sql in self.dialect.upgrade(found, self._file.name):
                connection.execute(sql)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        return self._file.query(sql, parameters)

    def _commit(self, *changes: Change) -> int:
        with self._file.transaction() as connection:
            counts = [connection.executemany(sql, rows).rowcount for sql, rows in changes]
        return counts[-1]

    def _scrub(self) -> None:
        self._file.truncate_wal()
