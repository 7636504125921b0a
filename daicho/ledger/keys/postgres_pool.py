"""Pooled PostgreSQL connections that outlive a restart, never hang, and fail in one line without the password."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from daicho.errors import DaichoError, Damaged, Misconfigured, Unavailable

Result = TypeVar("Result")

logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # It warns of every attempt; callers get one exception.

TIMEOUT = 10.0
POOL_SIZE = 8

# A failure to connect has no SQLSTATE, so only its words tell a wrong set-up from an outage.
REFUSED = re.compile(
    r"authentication failed|no password|does not exist|no such database|pg_hba|permission denied|invalid .* value"
)

# For one transaction only: behind PgBouncer, a session's settings would pass to other clients.
TRANSACTION = """SELECT set_config('statement_timeout', %(ms)s, true),
    set_config('idle_in_transaction_session_timeout', %(ms)s, true),
    CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END"""


class Connection(psycopg.Connection[TupleRow]):
    """Gives up on a frozen server, which enforces no time-out while its kernel keeps the socket alive."""

    patience = TIMEOUT

    @contextmanager
    def durably(self) -> Iterator[None]:
        """A transaction that is on disk when it ends, and that the server gives up on when this client would."""
        with self.transaction():
            self.execute(TRANSACTION, {"ms": str(int(self.patience * 1000))})
            yield

    def wait(self, gen: PQGen[Result], interval: float = 0.1, timeout: float | None = None) -> Result:
        started = time.monotonic()
        try:
            return super().wait(gen, interval, timeout=self.patience)
        except psycopg.Error:
            if time.monotonic() - started < self.patience:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.patience:g} s") from None


class PostgresPool:
    """Connections in autocommit mode, so that a read is one round trip."""

    def __init__(self, url: str, timeout: float = TIMEOUT) -> None:
        given = _parse(url)
        self.name = f"the key store at {given.get('host', 'localhost')}:{given.get('port', 5432)}"
        self._timeout = timeout
        defaults = {"connect_timeout": max(2, int(timeout / 2)), "application_name": "daicho"}
        options: dict[str, Any] = {**defaults, **given, "client_encoding": "UTF8", "autocommit": True}
        options["prepare_threshold"] = None  # Behind PgBouncer, the next statement may meet another server process.
        try:
            # The pool connects in the background and would report only a time-out, so learn the real cause here.
            with Connection.connect(**options) as connection:
                encoding = connection.info.parameter_status("server_encoding")
        except psycopg.Error as error:
            raise self._failure(error) from None
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise Misconfigured(f"{self.name} has encoding {encoding}: use a database created with ENCODING 'UTF8'")
        self._pool = ConnectionPool(
            connection_class=Connection,
            kwargs=options,
            configure=self._configure,
            min_size=1,
            max_size=POOL_SIZE,
            reconnect_timeout=1.0,  # Callers start new attempts; a longer back-off would outlast the outage.
            name="key-store",
            open=True,
        )

    def run(self, work: Callable[[Connection], Result]) -> Result:
        """Call `work`, and again on another connection if the first was lost. It must be safe to run twice."""
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                connection = self._pool.getconn(timeout=max(0.01, min(1.0, deadline - time.monotonic())))
                try:
                    return work(connection)
                finally:
                    self._pool.putconn(connection)
            except PoolClosed:
                raise Unavailable(f"{self.name} is closed") from None
            except psycopg.Error as error:
                # No SQLSTATE, or classes 08, 40 and 57: a lost connection, a deadlock or a shutdown.
                passing = (error.sqlstate or "08").startswith(("08", "40", "57"))
                if not (isinstance(error, psycopg.OperationalError) and passing) or time.monotonic() >= deadline:
                    raise self._failure(error) from None
                time.sleep(0.01)

    def close(self) -> None:
        self._pool.close(timeout=1.0)

    def _configure(self, connection: Connection) -> None:
        connection.patience = self._timeout
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED

    def _failure(self, error: psycopg.Error) -> DaichoError:
        """Only the first line is kept, because PostgreSQL's details quote rows."""
        if isinstance(error, PoolTimeout):
            return Unavailable(f"{self.name} gave no connection within {self._timeout:g} s")
        first_line = error.diag.message_primary or str(error).partition("\n")[0]
        reason = " ".join(first_line.rpartition("failed: ")[2].split())
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return Misconfigured(f"cannot use {self.name} ({reason}): let its user create and write tables")
        if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.DataCorrupted):
            return Damaged(f"{self.name} is damaged ({reason}): restore it from a backup")
        if isinstance(error, psycopg.ProgrammingError) or REFUSED.search(reason):
            return Misconfigured(f"cannot use {self.name} ({reason}): check DAICHO_KEYSTORE")
        return Unavailable(f"cannot use {self.name} ({reason})")


def _parse(url: str) -> dict[str, Any]:
    """Never quotes the URL. With a bare @ or / in a password, libpq would take part of it for the host and show it."""
    advice = (
        "DAICHO_KEYSTORE is not a PostgreSQL URL: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and percent-encode any @ / % or space in the password"
    )
    user_and_password = url.partition("://")[2].rpartition("@")[0]
    if not url.startswith(("postgresql://", "postgres://")) or re.search("[@/]", user_and_password):
        raise Misconfigured(advice)
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise Misconfigured(advice) from None
