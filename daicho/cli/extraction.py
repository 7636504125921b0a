"""The command that has a new model read stored messages."""

from typing import Annotated

import typer

from daicho.cli.session import DryRun, Session, with_session

app = typer.Typer()


@app.command()
@with_session
def reextract(
    session: Session,
    all_identities: Annotated[bool, typer.Option("--all", help="Every identity's messages.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Extract memories again with the node's small model. They replace the earlier ones, so nothing is doubled."""
    if not (all_identities or session.identity):
        raise typer.BadParameter("say whose messages, with --identity NAME or --all")
    reply = session.operator.reextract(all_identities=all_identities, dry_run=dry_run)
    session.show(reply, f"{reply.messages:,} messages {'would be' if dry_run else 'are'} queued for {reply.extractor}")
