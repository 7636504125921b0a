"""The commands that give context for a prompt: recall and the profile."""

import sys
from typing import Annotated, Any

import typer

from daicho.cli.session import Attributes, Domains, Session, json_object, with_session

app = typer.Typer()


@app.command()
@with_session
def recall(
    session: Session,
    query: Annotated[str, typer.Argument(help="A question or some words; may be left out with --attributes.")] = "",
    domain: Domains = None,
    limit: Annotated[int | None, typer.Option(help="The most hits; 10 if not given.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The most tokens of context.")] = None,
    as_of: Annotated[str | None, typer.Option(help="Recall what was true at this time, in RFC 3339.")] = None,
    attributes: Attributes = None,
    type: Annotated[Any, typer.Option(parser=str, metavar="TYPE", help="fact, event, instruction or task.")] = None,
    kind: Annotated[Any, typer.Option(parser=str, metavar="KIND", help="memory, message or document.")] = None,
    session_id: Annotated[str | None, typer.Option("--session", help="Only from this conversation.")] = None,
    since: Annotated[str | None, typer.Option(help="Only from this time on.")] = None,
    until: Annotated[str | None, typer.Option(help="Only from before this time, or up to the end of this day.")] = None,
    min_relevance: Annotated[float | None, typer.Option(help="From 0 to 1; 0.5 leaves out weak hits.")] = None,
    index: Annotated[bool, typer.Option("--index", help="Give ids and one-line summaries.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each hit's channels and score parts.")] = False,
    answer: Annotated[bool, typer.Option("--answer", help="Have the large LLM answer from the hits.")] = False,
    also: Annotated[list[str] | None, typer.Option(help="Search this identity too. May be repeated.")] = None,
) -> None:
    """Search memory, and print the hits for use in a prompt."""
    reply = session.client.recall(
        query,
        domain=domain,
        limit=limit,
        max_tokens=max_tokens,
        as_of=as_of,
        attributes=json_object(attributes),
        type=type,
        kind=kind,
        session_id=session_id,
        since=since,
        until=until,
        min_relevance=min_relevance,
        form="index" if index else "full",
        explain=explain,
        answer=answer,
        identities=[session.identity or session.client.status().identity, *also] if also else None,
    )
    if not reply.hits:
        print("nothing found", file=sys.stderr)
    elif not reply.context:
        print("what was found does not fit: raise --max-tokens", file=sys.stderr)
    explanations = [
        f"{hit.id}  {hit.score:.3f}  [{' '.join(hit.channels)}]  "
        + " ".join(f"{k}={v:.2f}" for k, v in hit.explanation.items())
        for hit in reply.hits
        if hit.explanation is not None
    ]
    session.show(reply, *filter(None, [reply.answer or reply.context, *explanations]))


@app.command()
@with_session
def profile(
    session: Session,
    domain: Domains = None,
    max_tokens: Annotated[int | None, typer.Option(help="The budget; 1,500 if not given.")] = None,
) -> None:
    """Print what is currently true of the person or project."""
    reply = session.client.profile(domain=domain, max_tokens=max_tokens)
    if reply.omitted:
        print(f"{reply.omitted} more did not fit: raise --max-tokens", file=sys.stderr)
    elif not reply.context:
        print("nothing is known in this domain", file=sys.stderr)
    session.show(reply, *filter(None, [reply.context]))
