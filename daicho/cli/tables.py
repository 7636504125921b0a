"""The command that runs SQL over the state tables."""

import json
import re
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.cli.session import Prefix, Session, say, with_session
from daicho.errors import Invalid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

    from daicho.api.client import Client

app = typer.Typer()


@app.command()
@with_session
def sql(
    session: Session,
    query: Annotated[str, typer.Argument(help="DuckDB's SQL, or - to read it from standard input.")],
    prefix: Prefix = None,
) -> None:
    """Query memory with SQL.

    The tables are memories, messages, sessions, documents, events and recalls. The SQL runs in this process, and never
    on the node.
    """
    import duckdb
    from pydantic_core import to_json

    from daicho.api.client.tables import database
    from daicho.schemas.wire.tables import TABLES

    client, query = session.covering(prefix), sys.stdin.read() if query == "-" else query
    # A query such as SHOW TABLES names none. Any other fetches only what it turns out to need.
    db = database({}) if _named_in(query, TABLES) else client.tables(prefix=prefix)
    try:
        result = None
        for statement in db.extract_statements(query):
            result = _run(db, statement.query, client, prefix)
        names, rows = (_distinct(result.columns), _rows(result)) if result is not None else ([], [])
    except (duckdb.Error, UnicodeError) as error:
        raise Invalid(f"the query failed: {error}") from None
    if session.as_json:
        print(
            to_json(
                [dict(zip(names, row, strict=True)) for row in rows], inf_nan_mode="null", bytes_mode="base64"
            ).decode()
        )
    elif names:
        say(_aligned([names, *([_cell(value) for value in row] for row in rows)]))


def _named_in(text: str, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if re.search(rf"\b{name}\b", text, re.IGNORECASE)]


def _run(db: "DuckDBPyConnection", statement: str, client: "Client", prefix: str | None) -> "DuckDBPyRelation | None":
    import duckdb

    from daicho.api.client.tables import add_table
    from daicho.schemas.wire.tables import TABLES

    while True:
        try:
            return db.sql(statement)
        except duckdb.CatalogException as error:
            present = {name for (name,) in db.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
            if not (
                missing := [name for name in _named_in(str(error).partition("\n")[0], TABLES) if name not in present]
            ):
                if "Table with name" in str(error):
                    raise Invalid(f"the query names a table that is not one of {', '.join(TABLES)}") from None
                raise
            add_table(db, missing[0], client.table(missing[0], prefix=prefix))


def _distinct(names: list[str]) -> list[str]:
    """A join can repeat a name, and a JSON object would keep only one of the columns."""
    return [f"{name}_{count}" if (count := names[:at].count(name)) else name for at, name in enumerate(names)]


def _rows(result: "DuckDBPyRelation") -> list[list[Any]]:
    is_json = [str(kind) == "JSON" for kind in result.types]
    return [
        [json.loads(value) if parse and value else _plain(value) for value, parse in zip(row, is_json, strict=True)]
        for row in result.fetchall()
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return float(value) if isinstance(value, Decimal) else value


def _cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else " ".join(str(value).split())


def _aligned(rows: list[list[str]]) -> str:
    from rich.cells import cell_len

    widths = [min(80, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)
