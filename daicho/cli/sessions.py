"""The commands on conversations."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import Domain, Domains, Session, with_session

if TYPE_CHECKING:
    from daicho.schemas.wire.messages import Message
    from daicho.schemas.wire.sessions import SessionChanged

app = typer.Typer()

Limit = Annotated[int | None, typer.Option(min=1, help="The most to list; all if not given.")]
SessionId = Annotated[str, typer.Argument(help="A conversation's id, from `daicho sessions`.")]

_PAGE = 1000


@app.command()
@with_session
def sessions(session: Session, domain: Domains = None, limit: Limit = None) -> None:
    """List conversations, newest first."""
    page = session.client.sessions(domain=domain, limit=_page_size(limit, 0))
    while page.cursor and len(page.sessions) != limit:
        more = session.client.sessions(domain=domain, limit=_page_size(limit, len(page.sessions)), cursor=page.cursor)
        page.sessions += more.sessions
        page.cursor = more.cursor
    lines = (f"{s.last_at:%Y-%m-%d %H:%M}  {s.messages:>4} messages  {s.domain}  {s.session_id}" for s in page.sessions)
    session.show(page, *lines)


@app.command()
@with_session
def messages(
    session: Session,
    session_id: Annotated[str | None, typer.Argument(help="A conversation's id; all of them if not given.")] = None,
    domain: Domains = None,
    limit: Limit = None,
    contains: Annotated[str | None, typer.Option(help="Only those that have these words.")] = None,
) -> None:
    """Print a conversation's messages in order."""
    fetch = partial(session.client.messages, session_id, domain=domain, contains=contains)
    page = fetch(limit=_page_size(limit, 0))
    while page.cursor and len(page.messages) != limit:
        wanted = _page_size(limit, len(page.messages))
        more = fetch(limit=wanted, cursor=page.cursor)
        page.messages += more.messages
        page.cursor = more.cursor
    session.show(page, *map(_line, page.messages))


@app.command()
@with_session
def forget_session(session: Session, session_id: SessionId, domain: Domain = None) -> None:
    """Hide a conversation and the memories extracted from it."""
    reply = session.client.forget_session(session_id, domain=domain)
    session.show(reply, f"forgotten: {_counts(reply)}; `daicho restore-session` brings them back")


@app.command()
@with_session
def restore_session(session: Session, session_id: SessionId, domain: Domain = None) -> None:
    """Bring back a conversation that was forgotten."""
    reply = session.client.restore_session(session_id, domain=domain)
    session.show(reply, f"restored: {_counts(reply)}")


def _page_size(limit: int | None, listed: int) -> int:
    return min(limit - listed, _PAGE) if limit else _PAGE


def _line(message: "Message") -> str:
    return "\n  ".join(
        f"{message.timestamp:%Y-%m-%d %H:%M}  {message.name or message.role}: {message.content}".splitlines()
    )


def _counts(reply: "SessionChanged") -> str:
    return f"messages {reply.messages}, memories {reply.memories}"
