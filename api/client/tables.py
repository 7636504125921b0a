"""Turns downloaded tables into Arrow tables and DuckDB databases. The light client has those libraries as an extra."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from daicho.api.client.calls import segment
from daicho.errors import Misconfigured
from daicho.schemas.wire.tables import FOR_OWNERS, TABLES

if TYPE_CHECKING:
    import pyarrow
    from duckdb import DuckDBPyConnection

_JSON_COLUMNS = ("attributes", "details")


def or_default(names: Sequence[str]) -> Sequence[str]:
    """With no names, the tables that any role may read."""
    return names or [name for name in TABLES if name not in FOR_OWNERS]


def table_route(name: str, prefix: str | None) -> tuple[str, dict[str, str]]:
    """The path and query of a table. A missing library is reported now, before anything is downloaded."""
    _library("pyarrow")
    return f"/v1/tables/{segment(name)}", {"format": "arrow"} | ({} if prefix is None else {"prefix": prefix})


def arrow_table(stream: bytes) -> "pyarrow.Table":
    return _library("pyarrow").ipc.open_stream(stream).read_all()


def database(tables: Mapping[str, "pyarrow.Table"]) -> "DuckDBPyConnection":
    """A database in this process's memory, which shows times in UTC."""
    db: DuckDBPyConnection = _library("duckdb").connect()
    db.execute("SET TimeZone = 'UTC'")
    for name, table in tables.items():
        add_table(db, name, table)
    return db


def add_table(db: "DuckDBPyConnection", name: str, table: "pyarrow.Table") -> None:
    columns = [f'"{each}"::JSON AS "{each}"' if each in _JSON_COLUMNS else f'"{each}"' for each in table.column_names]
    db.from_arrow(table).project(", ".join(columns)).to_table(name)


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise Misconfigured(f"tables need {name}: install daicho-client with its extra `tables`") from None
