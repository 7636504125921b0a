"""The command that Claude Code's hooks run, and that sets them up."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from daicho.cli.session import Session, with_session
from daicho.coding import hook_settings
from daicho.coding.hook import Event, Options, answer, failure
from daicho.coding.repository import Repository
from daicho.errors import Misconfigured

app = typer.Typer()

_THRESHOLD, _WINDOW, _PATIENCE = 60.0, 200_000, 20.0


@app.command()
@with_session
def hook(
    session: Session,
    action: Annotated[
        Literal["config", "install", "uninstall"] | None,
        typer.Argument(help="Print the hooks' configuration, or add it to the settings, or take it out."),
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(help="The file to install in; the repository's .claude/settings.local.json by default."),
    ] = None,
    domain: Annotated[str | None, typer.Option(envvar="DAICHO_DOMAIN", help="The repository's if not given.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, help="The briefing's budget; 2,000 if not given.")] = None,
    threshold: Annotated[
        float,
        typer.Option(
            min=0, max=100, envvar="DAICHO_HOOK_THRESHOLD", help="Ask for a handoff at this share: 60 or 0.6 is 60%."
        ),
    ] = _THRESHOLD,
    context_window: Annotated[
        int, typer.Option(min=1, envvar="DAICHO_HOOK_CONTEXT_WINDOW", help="The model's context window, in tokens.")
    ] = _WINDOW,
    wait: Annotated[float, typer.Option(min=0, max=25, help="The most seconds to wait for the node.")] = _PATIENCE,
) -> None:
    """Brief Claude Code at the start, ask it for a handoff in time, and ingest its transcript.

    With no action it answers the event on standard input, and exits 0 whatever happens.
    """
    data = str(session.data.expanduser().absolute()) if session.data else None
    share = threshold / 100 if threshold > 1 else threshold
    options = Options(data, session.identity, session.url, session.key, domain, max_tokens, share, context_window, wait)
    if action is None and not sys.stdin.isatty():
        return _answer(options)
    if action == "uninstall":
        return _install(settings, None)
    session.require_identity()
    words = replace(options, url=None if data else session.url or os.environ.get("DAICHO_URL")).place()
    for option, value, default in (
        ("--domain", domain, None),
        ("--max-tokens", max_tokens, None),
        ("--threshold", threshold, _THRESHOLD),
        ("--context-window", context_window, _WINDOW),
        ("--wait", wait, _PATIENCE),
    ):
        words += [] if value == default else [option, str(value)]
    if not data:
        print("The key is not written to the settings: give Claude Code the variable DAICHO_KEY.", file=sys.stderr)
    if action == "install":
        return _install(settings, words)
    return print(json.dumps(hook_settings.configuration(words), indent=2))


def _answer(options: Options) -> None:
    try:
        event = Event.parse(sys.stdin.buffer.read())
        if options.data and not options.identity:
            raise Misconfigured("the hook needs --identity NAME, or --url and DAICHO_KEY")
        reply = answer(event, options)
    except Exception as error:
        reply = failure(error)
    if "systemMessage" in reply:
        print(reply["systemMessage"], file=sys.stderr)
    if reply:
        print(json.dumps(reply))


def _install(path: Path | None, words: list[str] | None) -> None:
    if path is None:
        repository = Repository.holding(Path.cwd())
        path = (repository.root if repository else Path.cwd()) / ".claude" / "settings.local.json"
    changed = hook_settings.install(path.expanduser(), words)
    print(f"{'updated' if changed else 'nothing to change in'} {path}")
