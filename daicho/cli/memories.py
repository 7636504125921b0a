"""The commands on memories."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.cli.cluster import partition_line
from daicho.cli.session import Attributes, Domain, Domains, DryRun, Session, json_object, say, with_session
from daicho.errors import Invalid

if TYPE_CHECKING:
    from daicho.schemas.wire.memories import Memory, Remembered, Updated

app = typer.Typer()

Id = Annotated[str, typer.Argument(help="A memory's id.")]
Type = Annotated[Any, typer.Option(parser=str, metavar="TYPE", help="fact, event, instruction or task.")]
Topic = Annotated[str | None, typer.Option(help="Its key: a newer fact on a topic supersedes the older.")]
OccurredAt = Annotated[str | None, typer.Option(help="When it happened or became true, in RFC 3339.")]
ExpiresAt = Annotated[str | None, typer.Option(help="When it stops being recalled, in RFC 3339.")]
Supersedes = Annotated[list[str] | None, typer.Option(help="The id of a memory that this replaces.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the history.")]


@app.command()
@with_session
def remember(
    session: Session,
    content: Annotated[str, typer.Argument(help="One statement, or - to read it from standard input.")],
    domain: Domain = None,
    type: Type = None,
    topic: Topic = None,
    attributes: Attributes = None,
    occurred_at: OccurredAt = None,
    expires_at: ExpiresAt = None,
    supersedes: Supersedes = None,
    session_id: Annotated[str | None, typer.Option("--session", help="The conversation that it comes from.")] = None,
    turn_id: Annotated[str | None, typer.Option("--turn", help="The turn that it comes from.")] = None,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Store a memory. Exits 1 if it is refused."""
    source = {name: value for name, value in {"session_id": session_id, "turn_id": turn_id}.items() if value}
    reply = session.client.remember(
        _standard_input() if content == "-" else content,
        domain=domain,
        type=type,
        key=topic,
        attributes=json_object(attributes),
        occurred_at=occurred_at,
        expires_at=expires_at,
        supersedes=supersedes,
        source=source,
        reason=reason,
        dry_run=dry_run,
    )
    _show_verdict(session, reply)
    if reply.memory and reply.related:
        hints = [f"may replace {each.id}: {' '.join(each.content.split())}" for each in reply.related]
        _remark(session, *hints, f"If it does, run `daicho update {reply.memory.id} --supersedes ID`.")


@app.command("list")
@with_session
def list_memories(
    session: Session,
    domain: Domains = None,
    type: Type = None,
    state: Annotated[str, typer.Option(help="current, superseded, closed, expired, forgotten or all.")] = "current",
    limit: Annotated[int | None, typer.Option(min=1, help="The most to list; all if not given.")] = None,
) -> None:
    """List memories, oldest first."""
    page = session.client.list(domain=domain, type=type, state=state, limit=min(limit or 1000, 1000))
    while page.cursor and len(page.memories) != limit:
        wanted = min(limit - len(page.memories), 1000) if limit else 1000
        more = session.client.list(domain=domain, type=type, state=state, limit=wanted, cursor=page.cursor)
        page.memories += more.memories
        page.cursor = more.cursor
    session.show(page, *map(_line, page.memories))


@app.command()
@with_session
def get(session: Session, id: Id) -> None:
    """Show one memory."""
    memory = session.client.get(id)
    fields = memory.model_dump(mode="json", exclude_none=True)
    fields["source"] = {name: value for name, value in fields["source"].items() if value}
    session.show(memory, *(f"{name}: {_shown(value)}" for name, value in fields.items() if value))


@app.command()
@with_session
def history(session: Session, id: Id) -> None:
    """Show a memory's versions, their authors and its events."""
    reply = session.client.history(id)
    versions = [f"v{each.version}  {each.at:%Y-%m-%d %H:%M}  {each.author}: {each.content}" for each in reply.versions]
    events = [
        f"{each.at:%Y-%m-%d %H:%M}  {each.type}  {each.author or each.actor}  {each.reason or ''}"
        for each in reply.events
    ]
    session.show(reply, *versions, "", *map(str.rstrip, events))


@app.command()
@with_session
def update(
    session: Session,
    id: Id,
    content: Annotated[str | None, typer.Argument(help="The corrected statement.")] = None,
    type: Type = None,
    topic: Topic = None,
    attributes: Attributes = None,
    occurred_at: OccurredAt = None,
    expires_at: ExpiresAt = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin", help="A pinned memory does not fade.")] = None,
    closed: Annotated[bool | None, typer.Option("--close/--reopen", help="Close a task, or reopen it.")] = None,
    supersedes: Supersedes = None,
    if_version: Annotated[int | None, typer.Option(help="Fail unless the memory is still at this version.")] = None,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Correct or pin a memory, or close a task. It can also say which other memories this one replaces."""
    changes = {
        "content": content,
        "type": type,
        "key": topic,
        "attributes": json_object(attributes),
        "occurred_at": occurred_at,
        "expires_at": expires_at,
        "pinned": pinned,
        "closed": closed,
        "supersedes": supersedes,
        "if_version": if_version,
        "reason": reason,
        "dry_run": dry_run,
    }
    _show_verdict(session, session.client.update(id, **{name: v for name, v in changes.items() if v is not None}))


@app.command()
@with_session
def forget(session: Session, id: Id, reason: Reason = None) -> None:
    """Hide a memory or a message, keeping its history."""
    session.show(session.client.forget(id, reason=reason), f"forgotten; `daicho undo {id}` brings it back")


@app.command()
@with_session
def undo(session: Session, id: Id, reason: Reason = None) -> None:
    """Bring back a memory that was forgotten or superseded."""
    reply = session.client.restore(id, reason=reason)
    session.show(reply, "restored")
    _remark(session, *(f"superseded {each}" for each in reply.superseded), *filter(None, [reply.note]))


@app.command()
@with_session
def status(session: Session) -> None:
    """Show whether the node has caught up, and what fails."""
    reply = session.operator.status()
    fields = reply.model_dump(exclude={"problems", "partitions", "loading"}) | {"embedder": reply.embedder or "none"}
    figures = [f"{name.replace('_', ' ')}: {_shown(value)}" for name, value in fields.items() if value is not None]
    figures += [f"loading: {progress}" for progress in reply.loading.values()]
    figures += [f"{partition_line(each)}  {each.node_id or ''}" for each in reply.partitions if reply.replica_set]
    session.show(reply, *figures, *(f"problem with {part}: {cause}" for part, cause in reply.problems.items()))


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise Invalid("content: standard input is not UTF-8") from None


def _line(memory: "Memory") -> str:
    return f"{memory.id}  {memory.occurred_at:%Y-%m-%d}  {memory.type:<11}  {' '.join(memory.content.split())}"


def _show_verdict(session: Session, reply: "Remembered | Updated") -> None:
    id = reply.memory.id if reply.memory else reply.proposal_id
    notes = [*reply.reasons, *([] if reply.position else ["dry run"])]
    session.show(reply, " ".join(filter(None, [reply.status, id, f"({', '.join(notes)})" if notes else None])))
    _remark(session, *(f"superseded {each}" for each in reply.superseded))
    if reply.status == "rejected":
        raise typer.Exit(1)


def _remark(session: Session, *lines: str) -> None:
    """On standard error, so that a script still reads one line."""
    if lines and not session.as_json:
        say("\n".join(lines), err=True)
