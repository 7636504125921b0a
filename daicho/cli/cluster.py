"""The commands on a cluster's nodes and inboxes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import Session, with_session
from daicho.schemas.ids import key_id_of

if TYPE_CHECKING:
    from daicho.schemas.wire.cluster import ClusterNode, HeldPartition

app = typer.Typer()
app.add_typer(node := typer.Typer(no_args_is_help=True), name="node", help="List and retire a cluster's nodes.")
app.add_typer(inbox := typer.Typer(no_args_is_help=True), name="inbox", help="Let agents publish straight to Kafka.")

KeyId = Annotated[str, typer.Argument(help="An API key's id, or the key itself.")]


@node.command("list")
@with_session
def list_nodes(session: Session) -> None:
    """List the nodes, their partitions and their waiting erasures."""
    reply = session.operator.nodes()
    lines = [line for each in reply.nodes for line in _lines(each)]
    session.show(reply, *lines or ["The ledger is embedded, so it has no cluster."])


@node.command("retire")
@with_session
def retire_node(session: Session, id: Annotated[str, typer.Argument(help="The node's id.")]) -> None:
    """Stop erasures from waiting for a node that is gone. Delete its data directory first."""
    session.show(session.operator.retire_node(id), f"retired {id}")


@inbox.command("create")
@with_session
def create_inbox(
    session: Session,
    key_id: KeyId,
    principal: Annotated[str | None, typer.Option(help="Give this Kafka user, as User:NAME, the ACL to write.")] = None,
    retention_hours: Annotated[float, typer.Option(help="For how long the topic keeps its events.")] = 24,
) -> None:
    """Create an API key's inbox, and print the topic's name."""
    reply = session.operator.create_inbox(key_id_of(key_id), principal=principal, retention_hours=retention_hours)
    session.show(reply, reply.topic)


@inbox.command("list")
@with_session
def list_inboxes(session: Session) -> None:
    """List the inboxes, and how many records wait in each."""
    reply = session.operator.inboxes()
    session.show(reply, *(f"{i.topic}  {i.identity or '(no such key)'}  {i.waiting} waiting" for i in reply.inboxes))


@inbox.command("delete")
@with_session
def delete_inbox(session: Session, key_id: KeyId) -> None:
    """Delete an inbox, with any records that still wait in it."""
    reply = session.operator.delete_inbox(key_id_of(key_id))
    session.show(reply, f"deleted {reply.topic}")


@inbox.command("outcome")
@with_session
def show_outcome(
    session: Session,
    command_id: Annotated[str, typer.Argument(help="The event's command id.")],
    key_id: Annotated[
        str | None, typer.Option(help="The API key whose inbox got the event; --key if not given.")
    ] = None,
) -> None:
    """Show what became of an event."""
    reply = session.operator.outcome(command_id, key_id=key_id and key_id_of(key_id))
    session.show(reply, "  ".join(filter(None, [reply.status, *reply.item_ids, *reply.reasons, reply.detail])))


def partition_line(held: "HeldPartition") -> str:
    return f"partition {held.partition}  {held.state}" + (f"  lag {held.lag}" if held.lag is not None else "")


def _lines(node: "ClusterNode") -> Iterator[str]:
    parts = [
        node.id,
        f"joined {node.joined_at:%Y-%m-%d %H:%M}",
        f"retired {node.retired_at:%Y-%m-%d %H:%M}" if node.retired_at else node.state,
        node.replica_set and f"set {node.replica_set}",
        node.url,
        f"erasures waiting: {node.pending_erasures}" if node.pending_erasures else None,
        "(answering)" if node.answering else None,
    ]
    yield "  ".join(filter(None, parts))
    if node.replica_set:
        yield from (f"    {partition_line(each)}" for each in node.partitions)
