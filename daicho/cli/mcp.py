"""The command that serves MCP over stdio."""

from typing import Annotated, Any

import typer

from daicho.cli.session import Session, with_session

app = typer.Typer()


@app.command()
@with_session
def mcp(
    session: Session,
    domain: Annotated[
        str | None, typer.Option(envvar="DAICHO_DOMAIN", help="The domain of calls that name none; else `general`.")
    ] = None,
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

    endpoint = session.endpoint

    @cache
    def client() -> Client:
        return Client(endpoint, session.named_identity)

    def warm_up() -> None:
        """Become the node, if there is none, while the handshake goes on. A failure comes again at the first call."""
        with suppress(DaichoError):
            client()

    async def send_call(call: Call[Any]) -> BaseModel:
        reply: BaseModel = await anyio.to_thread.run_sync(lambda: client().send(call))
        return reply

    threading.Thread(target=warm_up, name="daicho-warm-up", daemon=True).start()
    anyio.run(serve_stdio, send_call, domain)
