"""The serve command."""

import gc
import logging
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from daicho.data_directory import DataDirectory, Occupied

app = typer.Typer()
logger = logging.getLogger("daicho")

_HANDOVER_SECONDS = 60.0
_ALLOCATIONS_PER_COLLECTION = 20_000  # working sets are many long-lived objects, which each collection walks
_SWITCH_SECONDS = 0.001  # a request crosses several threads, and each would wait 5 ms for a busy one by default


@app.command()
def serve(
    data: Annotated[Path | None, typer.Option(help="The data directory; ./daicho-data if not given.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 if not given.")] = None,
    port: Annotated[int | None, typer.Option(help="The port; 8420 if not given.")] = None,
    kafka: Annotated[str | None, typer.Option(help="Keep the ledger on these brokers, as HOST:PORT.")] = None,
    keystore: Annotated[str | None, typer.Option(help="Keep the keys in this PostgreSQL database.")] = None,
) -> None:
    """Run a node until it is interrupted."""
    from filelock import Timeout

    from daicho.api.server import listen
    from daicho.hosting import Host
    from daicho.logs import configure_logging
    from daicho.node import Node
    from daicho.settings.all import load_settings

    settings = load_settings(data=data, host=host, port=port, kafka=kafka, keystore=keystore)
    configure_logging(settings)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, _exit_once)
    listener = listen(settings.host, settings.port)
    directory = DataDirectory(settings.data)
    directory.create()
    try:
        claim = directory.lock("serve").acquire(timeout=1)
    except Timeout:
        raise Occupied(f"another `daicho serve` is running on {directory.path}") from None
    with claim:
        running = Host(Node(settings, wait=_HANDOVER_SECONDS), listener)
        try:
            running.node.generations.warm_up()
            logger.info("serving %s at %s", directory.path, running.address.url)
            threading.Event().wait()
        finally:
            running.close()


def _exit_once(number: int, frame: object) -> None:
    """The first signal stops the node in good order; a second stops it at once, which loses nothing acknowledged."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_DFL)
    sys.exit(0)
