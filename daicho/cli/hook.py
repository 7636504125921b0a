"""The commands that set Claude Code up, and the one that its hooks run."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from daicho.cli.session import Session, with_session
from daicho.coding import hook_settings, set_up
from daicho.coding.hook import Event, Options, answer, failure
from daicho.coding.repository import Repository
from daicho.errors import Misconfigured

app = typer.Typer()

_THRESHOLD, _PATIENCE = 60.0, 20.0
_HOME_DATA = "~/.daicho"

Domain = Annotated[str | None, typer.Option(envvar="DAICHO_DOMAIN", help="The repository's if not given.")]
MaxTokens = Annotated[int | None, typer.Option(min=0, help="The briefing's budget; 2,000 if not given.")]
Threshold = Annotated[
    float,
    typer.Option(
        min=0, max=100, envvar="DAICHO_HOOK_THRESHOLD", help="Ask for a handoff at this share: 60 or 0.6 is 60%."
    ),
]


@app.command("claude-code")
@with_session
def claude_code(
    session: Session,
    action: Annotated[Literal["install", "uninstall"], typer.Argument(help="Set it up, or undo that.")],
    repo: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of the repository.")] = Path(),
    domain: Domain = None,
    max_tokens: MaxTokens = None,
    threshold: Threshold = _THRESHOLD,
) -> None:
    """Set a repository up for Claude Code. It adds the MCP server and the hooks, and keeps your other settings.

    It covers all the worktrees that the repository has now. With no --data or --url, the memory is in ~/.daicho.
    """
    root = _root(repo)
    if action == "uninstall":
        changed = set_up.undo(root)
    else:
        if not session.names_a_place:  # the usual default would put the memory and its keys inside the repository
            session.data = Path(_HOME_DATA)
        shared = [*_place(session), *_given(domain=domain)]
        hooks = [*shared, *_given(max_tokens=max_tokens, threshold=None if threshold == _THRESHOLD else threshold)]
        changed = set_up.set_up(root, hooks, [*shared, "--text-only"])
    if session.as_json:
        return print(json.dumps({"changed": list(map(str, changed))}))
    for path in changed:
        print(f"{'updated' if path.exists() else 'removed'} {path}")
    if not changed:
        print(f"nothing to change in {root}")
    elif action == "install":
        print("Start a new session of Claude Code here. The files name paths of this machine, so do not commit them.")
    return None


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
    domain: Domain = None,
    max_tokens: MaxTokens = None,
    threshold: Threshold = _THRESHOLD,
    context_window: Annotated[
        int | None,
        typer.Option(
            min=1, envvar="DAICHO_HOOK_CONTEXT_WINDOW", help="The window in tokens, if Claude Code does not say."
        ),
    ] = None,
    wait: Annotated[float, typer.Option(min=0, max=25, help="The most seconds to wait for the node.")] = _PATIENCE,
) -> None:
    """Install or run Claude Code's hooks. They brief it at the start, ask for a handoff, and store its transcript.

    With no action it answers the event on standard input, and exits 0 whatever happens.
    """
    if action is None and not sys.stdin.isatty():
        share = threshold / 100 if threshold > 1 else threshold
        place = (_data(session), session.identity, session.url, session.key)
        return _answer(Options(*place, domain, max_tokens, share, context_window, wait))
    if action == "uninstall":
        return _install(settings, None)
    words = _place(session) + _given(
        domain=domain,
        max_tokens=max_tokens,
        threshold=None if threshold == _THRESHOLD else threshold,
        context_window=context_window,
        wait=None if wait == _PATIENCE else wait,
    )
    if action == "install":
        return _install(settings, words)
    return print(json.dumps(hook_settings.configuration(words), indent=2))


def _data(session: Session) -> str | None:
    return str(session.data.expanduser().absolute()) if session.data else None


def _place(session: Session) -> list[str]:
    """The options that reach the same memory from any folder. The key is never among them."""
    session.require_identity()
    if not session.data:
        print("The key is not written to the settings: give Claude Code the variable DAICHO_KEY.", file=sys.stderr)
    url = None if session.data else session.url or os.environ.get("DAICHO_URL")
    return _given(data=_data(session), url=url, identity=session.identity)


def _given(**options: object) -> list[str]:
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in options.items() if value is not None)
    return [word for pair in pairs for word in pair]


def _root(folder: Path) -> Path:
    repository = Repository.holding(folder)
    return repository.root if repository else folder.resolve()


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
    path = path or hook_settings.local_file(_root(Path.cwd()))
    changed = hook_settings.install(path.expanduser(), words)
    print(f"{'updated' if changed else 'nothing to change in'} {path}")
