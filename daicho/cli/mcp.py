"""The command that serves MCP over stdio."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.cli.session import Session, with_session

if TYPE_CHECKING:
    from daicho.coding.project import Project

app = typer.Typer()


@app.command()
@with_session
def mcp(
    session: Session,
    domain: Annotated[
        str | None, typer.Option(envvar="DAICHO_DOMAIN", help="The domain of calls that name none; else `general`.")
    ] = None,
    repo: Annotated[
        Path | None,
        typer.Option(help="Work on this repository as the hooks do: in its domain, and with its branch and commit."),
    ] = None,
    text_only: Annotated[
        bool, typer.Option("--text-only", help="Give no structured results, for a client that shows the model those.")
    ] = False,
) -> None:
    """Serve the MCP tools on standard input and output. With --data it needs no server, and its role is agent."""
    import threading
    from contextlib import suppress
    from functools import cache

    import anyio
    from pydantic import BaseModel

    from daicho.api.client import Client
    from daicho.api.client.calls import Call
    from daicho.api.mcp.server import serve_stdio
    from daicho.errors import DaichoError

    endpoint, project = session.endpoint, _project(repo, domain)

    @cache
    def client() -> Client:
        return Client(endpoint, session.named_identity)

    def warm_up() -> None:
        """Become the node, if there is none, while the handshake goes on. A failure comes again at the first call."""
        with suppress(DaichoError):
            client()

    def send(call: Call[Any]) -> BaseModel:
        return project.send(client().send, call) if project else client().send(call)

    async def send_call(call: Call[Any]) -> BaseModel:
        return await anyio.to_thread.run_sync(send, call)

    threading.Thread(target=warm_up, name="daicho-warm-up", daemon=True).start()
    anyio.run(serve_stdio, send_call, project.domain if project else domain, text_only)


def _project(folder: Path | None, domain: str | None) -> "Project | None":
    """With no folder named, the present one counts if the hooks are set up in it, so that the two always agree."""
    from daicho.coding.hook_settings import installed_options
    from daicho.coding.project import Project
    from daicho.coding.repository import Repository

    here = Repository.holding(Path())
    if folder:
        named = Repository.holding(folder.expanduser())
        # A worktree may have a copy of the settings that name its sibling, and is on a branch of its own.
        repository = named if named and not (here and here.home == named.home) else here
        return Project(repository, domain) if repository else None
    if here and (options := installed_options(here.root)) is not None:
        return Project(here, domain or dict(pairwise(options)).get("--domain"))
    return None
