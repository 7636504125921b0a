"""The commands on API keys and grants."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import Session, say, with_session
from daicho.runtime.data_directory import DataDirectory
from daicho.schemas.ids import key_id_of

if TYPE_CHECKING:
    from daicho.schemas.wire.keys import IssuedKey, KeyRequest

app = typer.Typer()
app.add_typer(key := typer.Typer(no_args_is_help=True), name="key", help="Create, list and revoke API keys.")
app.add_typer(
    grant := typer.Typer(no_args_is_help=True), name="grant", help="Let a key act as a team, or as many users."
)

Holder = Annotated[str, typer.Argument(help="The identity whose keys get the access.")]
Shares = Annotated[str, typer.Argument(help="The identity that they may act as.")]
ByPrefix = Annotated[bool, typer.Option("--prefix", help="SHARES is the start of many names, such as `user:`.")]


@key.command("create")
@with_session
def create_key(
    session: Session,
    role: Annotated[str, typer.Option(help="reader, agent, owner or operator.")] = "agent",
    domain: Annotated[list[str] | None, typer.Option(help="Limit the key to this domain. May be repeated.")] = None,
    label: Annotated[str | None, typer.Option(help="Shown as the author of what the key writes.")] = None,
    keystore: Annotated[str | None, typer.Option(help="A PostgreSQL URL. [env: DAICHO_KEYSTORE]")] = None,
    requires_identity: Annotated[
        bool, typer.Option("--require-identity", help="Refuse the key's requests that name no identity.")
    ] = False,
) -> None:
    """Make a key for --identity, and print it. It is never shown again."""
    from daicho.errors import Invalid
    from daicho.schemas.wire.fields import parse
    from daicho.schemas.wire.keys import KeyRequest

    holder, session.identity = session.identity, None
    if not holder:
        raise typer.BadParameter("say whose key it is, with --identity NAME")
    try:
        fields = {"holder": holder, "role": role, "domains": domain, "label": label}
        request = parse(KeyRequest, fields | {"requires_identity": requires_identity})
    except Invalid as error:
        raise typer.BadParameter(str(error)) from None
    if session.data and (keystore or not DataDirectory(session.data).address()):
        issued = _issue_with_no_node(session.data, keystore, request)
    else:
        issued = session.operator.create_key(**request.model_dump(exclude_defaults=True))
    session.show(issued, issued.key)


def _issue_with_no_node(data: Path, keystore: str | None, request: "KeyRequest") -> "IssuedKey":
    """This touches only the key store, so it leaves open which log the ledger will use. A node records it later."""
    from daicho.auth.api_keys import issue_key
    from daicho.ledger.clock import system_clock
    from daicho.runtime.stores import open_key_store
    from daicho.schemas.wire.keys import IssuedKey
    from daicho.settings.all import load_settings

    settings = load_settings(data=data, keystore=keystore)
    if not settings.keystore:
        DataDirectory(data).create()
    with closing(open_key_store(settings)) as store:
        credential, secret = issue_key(store, request, system_clock())
    return IssuedKey(**asdict(credential), key=secret)


@key.command("list")
@with_session
def list_keys(session: Session) -> None:
    """List the keys, without their secrets."""
    reply = session.operator.keys()
    rows = [
        [key.id, key.identity, key.role, ",".join(key.domains or ()), key.label]
        + ["requires-identity"] * key.requires_identity
        + ["revoked"] * bool(key.revoked_at)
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
    by_prefix: ByPrefix = False,
) -> None:
    """Let HOLDER's keys act as SHARES, by naming it in a request."""
    give = session.operator.grant_prefix if by_prefix else session.operator.grant
    session.show(give(holder, shares, role=role), f"{holder} may act as {_covered(shares, by_prefix)} ({role})")


@grant.command("list")
@with_session
def list_grants(session: Session) -> None:
    """List the grants, by name and by prefix."""
    by_name, by_prefix = session.operator.grants(), session.operator.prefix_grants()
    if session.as_json:
        print(json.dumps(by_name.model_dump() | {"prefix_grants": by_prefix.model_dump()["grants"]}))
        return
    for grant in by_name.grants:
        say(f"{grant.holder} may act as {grant.shares} ({grant.role})")
    for each in by_prefix.grants:
        say(f"{each.holder} may act as {_covered(each.prefix, True)} ({each.role})")


@grant.command("remove")
@with_session
def remove_grant(session: Session, holder: Holder, shares: Shares, by_prefix: ByPrefix = False) -> None:
    """Withdraw a grant."""
    withdraw = session.operator.withdraw_prefix_grant if by_prefix else session.operator.withdraw_grant
    session.show(withdraw(holder, shares), f"{holder} may no longer act as {_covered(shares, by_prefix)}")


@app.command()
@with_session
def identities(
    session: Session,
    prefix: Annotated[str | None, typer.Option(help="Only the names that start with this.")] = None,
    limit: Annotated[int | None, typer.Option(help="The most names on the page; 100 if not given.")] = None,
    cursor: Annotated[str | None, typer.Option(help="The cursor of the previous page.")] = None,
) -> None:
    """List the identities that hold something. With --url, it lists those that the key may act as."""
    page = session.operator.identities(prefix, limit=limit, cursor=cursor)
    more = [f"more: --cursor {page.cursor}"] if page.cursor else []
    session.show(page, *(each.identity for each in page.identities), *more)


def _covered(shares: str, by_prefix: bool) -> str:
    return f"any identity that starts with {shares}" if by_prefix else shares
