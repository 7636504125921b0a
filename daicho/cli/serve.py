"""The serve command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    data: Annotated[Path | None, typer.Option(help="The data directory; ./daicho-data if not given.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 if not given.")] = None,
    port: Annotated[int | None, typer.Option(help="The port; 8420 if not given.")] = None,
    kafka: Annotated[str | None, typer.Option(help="Keep the ledger on these brokers, as HOST:PORT.")] = None,
    keystore: Annotated[str | None, typer.Option(help="Keep the keys in this PostgreSQL database.")] = None,
) -> None:
    """Run a node until it is interrupted."""
    from daicho.runtime.server import serve_until_stopped
    from daicho.settings.all import load_settings

    serve_until_stopped(load_settings(data=data, host=host, port=port, kafka=kafka, keystore=keystore))
