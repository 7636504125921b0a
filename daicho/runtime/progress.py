"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

_QUIET_SECONDS = 0.5  # work that ends sooner shows nothing
_LINE_SECONDS = 5.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with how much is done, and of how much."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(label)
    next_shown = time.monotonic() + _QUIET_SECONDS

    def report(done: int, total: int) -> None:
        nonlocal next_shown
        if time.monotonic() < next_shown or not total:
            return
        if console.is_terminal:
            bar.update(task, completed=done, total=total)
            bar.start()
        else:
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            next_shown = time.monotonic() + _LINE_SECONDS

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
