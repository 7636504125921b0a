"""The command that prints the briefing."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from daicho.cli.session import Session, say, with_session

app = typer.Typer()


@app.command()
@with_session
def brief(
    session: Session,
    domain: Annotated[
        list[str] | None,
        typer.Option(help="May be repeated; the repository's and `general` if not given. [env: DAICHO_DOMAIN]"),
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, help="The budget; 2,000 if not given.")] = None,
    repo: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of the repository.")] = Path(),
    write: Annotated[
        bool, typer.Option("--write", help="Also write PROGRESS.md and DECISIONS.md at its root.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Write over files that Daicho did not make.")] = False,
) -> None:
    """Print what a fresh agent needs to know. It warns if the repository has moved since the last handoff."""
    from daicho.coding.briefing import fetch_brief
    from daicho.coding.repository import Repository

    repository = Repository.holding(repo)
    domains = domain or list(filter(None, [os.environ.get("DAICHO_DOMAIN")]))
    found = fetch_brief(session.endpoint, session.named_identity, repository, domains, max_tokens)
    if session.as_json:
        print(json.dumps(found.reply | {"domains": found.domains, "drift": found.drift}))
    else:
        say(found.reply["context"])
    if found.drift:
        print(found.drift, file=sys.stderr)
    if write:
        from daicho.coding.files import write_progress_files

        folder, branch = (repository.root, repository.line_of_work()) if repository else (repo, None)
        for path in write_progress_files(session.client, found.domains, folder, force, branch):
            print(f"wrote {path}", file=sys.stderr)
