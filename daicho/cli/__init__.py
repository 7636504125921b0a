"""The command line. Only the module of the command that is run gets imported, so that it starts quickly."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from daicho.errors import DaichoError

if TYPE_CHECKING:
    import typer

MODULES = {
    "demo": ["demo"],
    "memories": ["remember", "list", "get", "history", "update", "forget", "undo", "status"],
    "recall": ["recall", "profile"],
    "possible_changes": ["possible-changes"],
    "sessions": ["sessions", "messages", "forget-session", "restore-session"],
    "transfer": ["ingest", "import", "export"],
    "serve": ["serve"],
    "keys": ["key", "grant", "identities"],
    "mcp": ["mcp"],
    "hook": ["claude-code", "hook"],
    "brief": ["brief"],
    "continuity": ["handoff", "decide", "checks"],
    "lifecycle": ["feedback", "recalls", "health", "consolidate", "promote"],
    "extraction": ["reextract"],
    "privacy": ["erase", "erasures", "proposals", "consent"],
    "tables": ["sql"],
    "changes": ["changes"],
    "audit": ["audit", "provenance"],
    "operations": ["verify", "replay", "backup", "restore", "journal", "checkpoint", "quarantine"],
    "migrate": ["migrate"],
    "cluster": ["node", "inbox"],
}
"""Each module of this package, whose `app` has these commands. `--help` lists them in this order."""


def application(command: str | None = None) -> "typer.Typer":
    """The commands of the module that has `command`; all of them if none has."""
    import typer

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback(invoke_without_command=True)
    def daicho(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        """Long-term memory for LLM agents, kept as a ledger. Every setting is also a DAICHO_* variable."""
        if version:
            print(import_module("importlib.metadata").version("daicho"))

    for module in [module for module, commands in MODULES.items() if command in commands] or MODULES:
        app.add_typer(import_module(f"daicho.cli.{module}").app)
    return app


def main() -> None:
    """Exit 0 is success, 1 a failure and 2 a usage error."""
    gc.set_threshold(300_000)  # starting a node makes nearly that many objects, and little garbage
    atexit.register(gc.freeze)  # and the interpreter would search them all once more as it exits
    try:
        application(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="daicho")
    except DaichoError as error:
        sys.exit(f"daicho: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"daicho: {error.filename or 'input or output'}: {error.strerror or error}")
