"""The commands on memories that appear to have changed."""

from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.memories import Reason
from daicho.cli.session import Domains, Session, with_session

if TYPE_CHECKING:
    from daicho.schemas.wire.memories import Memory

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Review memories that a later one appears to replace.")
app.add_typer(group, name="possible-changes")

Older = Annotated[str, typer.Argument(help="The id of the memory that may be out of date.")]
Newer = Annotated[str, typer.Argument(help="The id of the memory that may replace it.")]


@group.command("list")
@with_session
def list_changes(session: Session, domain: Domains = None) -> None:
    """List the pairs of older and newer memories, latest first."""
    page = session.client.possible_changes(domain=domain)
    while page.cursor:
        more = session.client.possible_changes(domain=domain, cursor=page.cursor)
        page.changes += more.changes
        page.cursor = more.cursor
    lines = [line for each in page.changes for line in (_line("older", each.older), _line("newer", each.newer), "")]
    session.show(page, *lines[:-1])


@group.command()
@with_session
def confirm(session: Session, older: Older, newer: Newer, reason: Reason = None) -> None:
    """Say that the newer memory replaces the older."""
    reply = session.client.confirm_change(older, newer, reason=reason)
    session.show(reply, f"superseded; `daicho undo {older}` brings it back")


@group.command()
@with_session
def dismiss(session: Session, older: Older, newer: Newer, reason: Reason = None) -> None:
    """Say that both memories are true."""
    session.show(session.client.dismiss_change(older, newer, reason=reason), "both stay current")


def _line(which: str, memory: "Memory") -> str:
    return f"{which}  {memory.id}  {memory.occurred_at:%Y-%m-%d}  {' '.join(memory.content.split())}"
