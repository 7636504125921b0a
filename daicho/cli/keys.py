"""The commands on API keys and grants."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import Session, with_session
from daicho.runtime.data_directory import DataDirectory
from daicho.schemas.ids import key_id_of

if TYPE_CHECKING:
    from daicho.schemas.wire.keys import IssuedKey, KeyRequest

app = typer.Typer()
app.add_typer(key := typer.Typer(no_args_is_help=True), name="key", help="Create, list and revoke API keys.")
app.add_typer(grant := typer.Typer(no_args_is_help=True), name="grant", help="Let agents share a team's identity.")

Holder = Annotated[str, typer.Argument(help="The identity whose keys get the access.")]
Shares = Annotated[str, typer.Argument(help="The identity that they may act as.")]


@key.command("create")
@with_session
def create_key(
    session: Session,
    role: Annotated[str, typer.Option(help="reader, agent, owner or operator.")] = "agent",
    domain: Annotated[list[str] | None, typer.Option(help="Limit the key to this domain. May be repeated.")] = None,
    label: Annotated[str | None, typer.Option(help="Shown as the author of what the key writes.")] = None,
    keystore: Annotated[str | None, typer.Option(help="A PostgreSQL URL. [env: DAICHO_KEYSTORE]")] = None,
) -> None:
    """Make a key for --identity, and print it. It is never shown again."""
    from daicho.errors import Invalid
    from daicho.schemas.wire.fields import parse
    from daicho.schemas.wire.keys import KeyRequest

    holder, session.identity = session.identity, None
    if not holder:
        raise typer.BadParameter("say whose key it is, with --identity NAME")
    try:
        request = parse(KeyRequest, {"holder": holder, "role": role, "domains": domain, "label": label})
    except Invalid as error:
        raise typer.BadParameter(str(error)) from None
    if session.data and (keystore or not DataDirectory(session.data).address()):
        issued = _issue_with_no_node(session.data, keystore, request)
    else:
        issued = session.operator.create_key(**request.model_dump())
    session.show(issued, issued.key)


def _issue_with_no_node(data: Path, keystore: str | None, request: "KeyRequest") -> "IssuedKey":
    """This touches only the key store, so it leaves open which log the ledger will use. A node records it later."""
    from daicho.auth.api_keys import Authenticator
    from daicho.ledger.clock import system_clock
    from daicho.runtime.stores import open_key_store
    from daicho.schemas.wire.keys import IssuedKey
    from daicho.settings.all import load_settings

    settings = load_settings(data=data, keystore=keystore)
    if not settings.keystore:
        DataDirectory(data).create()
    with closing(open_key_store(settings)) as store:
        credential, secret = Authenticator(store).issue(request, system_clock())
    return IssuedKey(**asdict(credential), key=secret)


@key.command("list")
@with_session
def list_keys(session: Session) -> None:
    """List the keys, without their secrets."""
    reply = session.operator.keys()
    rows = [
        [key.id, key.identity, key.role, ",".join(key.domains or ()), key.label, "revoked" if key.revoked_at else None]
        for key in reply.keys
    ]
    session.show(reply, *("  ".join(filter(None, row)) for row in rows))


@key.command("revoke")
@with_session
def revoke_key(session: Session, id: Annotated[str, typer.Argument(help="The key's id, or the key itself.")]) -> None:
    """Revoke a key, on every node at once."""
    reply = session.operator.revoke_key(key_id_of(id))
    session.show(reply, f"revoked {reply.id}")


@grant.command("add")
@with_session
def add_grant(
    session: Session,
    holder: Holder,
    shares: Shares,
    role: Annotated[str, typer.Option(help="reader, agent or owner.")] = "agent",
) -> None:
    """Let HOLDER's keys act as SHARES, by naming it in a request."""
    session.show(session.operator.grant(holder, shares, role=role), f"{holder} may act as {shares} ({role})")


@grant.command("list")
@with_session
def list_grants(session: Session) -> None:
    """List the grants."""
    reply = session.operator.grants()
    session.show(reply, *(f"{each.holder} may act as {each.shares} ({each.role})" for each in reply.grants))


@grant.command("remove")
@with_session
def remove_grant(session: Session, holder: Holder, shares: Shares) -> None:
    """Withdraw a grant."""
    session.show(session.operator.withdraw_grant(holder, shares), f"{holder} may no longer act as {shares}")
