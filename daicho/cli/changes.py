"""The command that prints and follows the change feed."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import Prefix, Session, with_session

if TYPE_CHECKING:
    from daicho.api.client import Client
    from daicho.schemas.wire.changes import Change

app = typer.Typer()


@app.command()
@with_session
def changes(
    session: Session,
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier cursor, or from `now`.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep waiting for more, until interrupted.")] = False,
    prefix: Prefix = None,
) -> None:
    """Print what has changed, a line for each change. With --json, each line has the cursor that resumes after it."""
    client, reached = session.covering(prefix), None
    try:
        for change, after in _steps(client, cursor, prefix, follow):
            if change:
                when = f"{change.at:%Y-%m-%d %H:%M:%S}"
                session.show(change, f"{change.position}  {when}  {change.identity}  {change.type}  {change.id}")
                sys.stdout.flush()
            reached = after
    finally:
        if reached:
            print(f"to go on from here: --cursor {reached}", file=sys.stderr)


def _steps(
    client: "Client", cursor: str | None, prefix: str | None, follow: bool
) -> Iterator[tuple["Change | None", str]]:
    """Each change, or None for the end of a page, with the cursor after it."""
    more = True
    while more:
        page = client.changes(cursor, limit=1000, prefix=prefix)
        yield from ((change, change.cursor) for change in page.changes)
        yield None, (cursor := page.cursor)
        more = page.more
    if follow:
        yield from ((change, change.cursor) for change in client.follow(cursor, prefix=prefix))
