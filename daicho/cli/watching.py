"""Shows the progress of a long request."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from daicho.errors import DaichoError

if TYPE_CHECKING:
    from daicho.api.client import Client

_POLL_SECONDS = 0.5


@contextmanager
def watching(client: "Client", operation: str, label: str) -> Iterator[None]:
    """Ask the node how far it has got, for as long as the block waits for it."""
    from daicho.runtime.progress import progress_bar

    done = threading.Event()

    def watch() -> None:
        with progress_bar(label) as progress, suppress(DaichoError):
            while not done.wait(_POLL_SECONDS):
                for each in client.operations().operations:
                    if each.name == operation:
                        progress(each.done, each.total)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join(_POLL_SECONDS)
