"""The commands on proposals, consent and erasure."""

from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import DryRun, Session, with_session

if TYPE_CHECKING:
    from daicho.schemas.wire.privacy import ErasedItem, StayingItem

app = typer.Typer()


@app.command()
@with_session
def erase(
    session: Session,
    id: Annotated[str | None, typer.Argument(help="A memory, message, document or proposal.")] = None,
    session_id: Annotated[str | None, typer.Option("--session", help="A whole conversation.")] = None,
    domain: Annotated[str | None, typer.Option(help="A whole domain, or the domain of --session.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="All that the identity holds.")] = False,
    now: Annotated[bool, typer.Option("--now", help="Purge the node's files before returning.")] = False,
    dry_run: DryRun = False,
    preview: Annotated[str | None, typer.Option(help="From --dry-run: erase nothing beyond what it listed.")] = None,
) -> None:
    """Erase for good. --dry-run shows what would go."""
    if [bool(id), bool(session_id or domain), everything].count(True) != 1:
        raise typer.BadParameter("name one thing to erase: an id, --session, --domain or --everything")
    reply = session.client.erase(
        id, session_id=session_id, domain=domain, everything=everything, dry_run=dry_run, now=now, preview=preview
    )
    counts = ", ".join(f"{kind}: {count}" for kind, count in reply.counts.items()) or "nothing"
    if not dry_run:
        session.show(reply, f"erased {counts}; receipt {reply.erasure_id}")
        return
    lines = [*map(_line, reply.items), f"would erase {counts}"]
    if reply.staying or not reply.staying_is_complete:
        heading = "these would stay" if reply.staying_is_complete else "these would stay, and there may be others"
        lines += [f"{heading}:", *map(_line, reply.staying)]
    session.show(reply, *lines, f"to erase just what is listed, use --preview {reply.preview} in place of --dry-run")


def _line(item: "ErasedItem | StayingItem") -> str:
    return f"{item.id}  {item.kind:<8}  {item.why:<7}  {' '.join((item.sentence or item.excerpt).split())}"


@app.command()
@with_session
def erasures(session: Session) -> None:
    """List the receipts of erasures."""
    reply = session.client.erasures()
    session.show(
        reply,
        *(
            f"{each.id}  {each.scope:<9}  asked {each.requested_at:%Y-%m-%d %H:%M:%S}  "
            + (f"done {each.completed_at:%Y-%m-%d %H:%M:%S}" if each.completed_at else "purge pending")
            for each in reply.erasures
        ),
    )


@app.command()
@with_session
def proposals(
    session: Session,
    status: Annotated[str | None, typer.Option(help="needs_consent, rejected or duplicate.")] = None,
    limit: Annotated[int, typer.Option(help="The most to list.")] = 100,
) -> None:
    """List the writes that were refused or wait for consent."""
    reply = session.client.proposals(status=status, limit=limit)
    session.show(
        reply,
        *(
            f"{each.id}  {each.status} ({', '.join(each.reasons)})  {' '.join((each.content or '').split())[:200]}"
            for each in reply.proposals
        ),
    )


@app.command()
@with_session
def consent(
    session: Session,
    id: Annotated[str | None, typer.Argument(help="A held proposal.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Erase it instead.")] = False,
    always: Annotated[
        str | None, typer.Option(help="Set the categories that need no asking, such as health,address; '' for none.")
    ] = None,
) -> None:
    """Release an item that waits for consent. With no id, it shows or sets the owner's standing consent."""
    if id and always is not None:
        raise typer.BadParameter("give an id or --always, not both")
    if decline and not id:
        raise typer.BadParameter("--decline needs the id of a held proposal")
    if id:
        reply = session.client.consent(id, allow=not decline)
        session.show(reply, f"{reply.status} {reply.item_id}")
    else:
        standing = session.client.standing_consent(None if always is None else always.replace(",", " ").split())
        session.show(standing, f"standing consent: {', '.join(standing.categories) or 'none'}")
