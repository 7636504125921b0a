"""The commands for feedback, health, consolidation and promotion."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.session import DryRun, Session, with_session

if TYPE_CHECKING:
    from daicho.schemas.wire.lifecycle import Consolidation, Figures

app = typer.Typer()

_Domains = Annotated[list[str] | None, typer.Option(help="Only this domain; all if not given. May be repeated.")]


@app.command()
@with_session
def feedback(
    session: Session,
    ids: Annotated[list[str], typer.Argument(help="A recall's id, or the ids of memories.")],
    outcome: Annotated[float, typer.Option(min=-1, max=1, help="From -1 (wrong) to 1 (helped).")],
) -> None:
    """Report that a recall or a memory helped or was wrong."""
    recalls = [id for id in ids if id.startswith("rec_")]
    if len(recalls) > 1:
        raise typer.BadParameter("give one recall at a time")
    memory_ids = [id for id in ids if id not in recalls] or None
    reply = session.client.feedback(recalls[0] if recalls else None, outcome, memory_ids=memory_ids)
    session.show(reply, *(f"rated {id}" for id in reply.memory_ids))


@app.command()
@with_session
def recalls(
    session: Session,
    id: Annotated[str, typer.Argument(help="A memory's id.")],
    limit: Annotated[int | None, typer.Option(help="The most to show; 50 if not given.")] = None,
) -> None:
    """List the recalls that returned a memory, newest first."""
    reply = session.client.recalls(id, limit=limit)
    lines = [
        f"{use.at:%Y-%m-%d %H:%M}  {use.recall_id}  hit {use.rank} of {use.hits}"
        + ("" if use.outcome is None else f"  feedback {use.outcome:+g}")
        for use in reply.recalls
    ]
    session.show(reply, *lines or ["never recalled"])


@app.command()
@with_session
def health(
    session: Session,
    overall: Annotated[bool, typer.Option("--all", help="As an operator, all identities together.")] = False,
    days: Annotated[int | None, typer.Option(help="The length of the daily series in --json; 30 if not given.")] = None,
) -> None:
    """Show how many memories there are, and how many unused. It also gives the mean size of a recall."""
    if not overall:
        own = session.client.health(days=days)
        session.show(own, *_figures(own))
        return
    reply = session.operator.overall_health(days=days)
    uncounted = f", {reply.uncounted:,} more not counted yet" if reply.uncounted else ""
    worst = (one for one in reply.worst if one.alert)
    alerting = [f"  {one.identity or one.subject}  {one.unused:,} of {one.memories:,} unused" for one in worst]
    identities = f"identities         {reply.identities:,} ({reply.alerting:,} alerting{uncounted})"
    session.show(reply, *_figures(reply), identities, *alerting)


@app.command()
@with_session
def consolidate(
    session: Session,
    domain: _Domains = None,
    dry_run: DryRun = False,
    show: Annotated[bool, typer.Option("--list", help="List the consolidations that are in force.")] = False,
    undo: Annotated[
        str | None, typer.Option(metavar="ID", help="Bring back the memories that this one replaced.")
    ] = None,
) -> None:
    """Merge repeats. With a small LLM, it also sums up old memories on one subject."""
    if dry_run + show + (undo is not None) > 1:
        raise typer.BadParameter("give only one of --dry-run, --list and --undo")
    if undo is not None:
        session.show(session.client.undo_consolidation(undo), f"restored the sources of {undo}")
        return
    if show:
        listed = session.client.consolidations(domain=domain, limit=1000)
        session.show(listed, *list(_described(listed.consolidations)) or ["nothing has been consolidated"])
        return
    reply = session.client.consolidate(domain=domain, dry_run=dry_run)
    lines = list(_described(reply.consolidations, "would be a " if dry_run else ""))
    session.show(reply, *lines or ["nothing to consolidate"])
    if reply.problem:
        sys.exit(f"daicho: summaries were left for later. {reply.problem}")


@app.command()
@with_session
def promote(
    session: Session,
    domain: _Domains = None,
    limit: Annotated[int | None, typer.Option(help="The most memories; 30 if not given.")] = None,
) -> None:
    """Print stable, well-rated memories for a static prompt."""
    reply = session.client.promotions(domain=domain, limit=limit)
    if not reply.memories:
        print("no memory has two good reports and 14 days without a change yet", file=sys.stderr)
    session.show(reply, *filter(None, [reply.markdown.rstrip()]))


def _figures(figures: "Figures") -> Iterator[str]:
    yield f"memories           {figures.memories:,}"
    yield f"unused for 30 days {figures.unused:,} ({figures.unused_share:.0%}{', over the limit' * figures.alert})"
    yield f"recalls in 30 days {figures.recalls:,}"
    if figures.tokens_per_recall is not None:
        yield f"tokens per recall  {figures.tokens_per_recall:,.0f}"


def _described(consolidations: Sequence["Consolidation"], mood: str = "") -> Iterator[str]:
    for each in consolidations:
        yield "  ".join(filter(None, [f"{mood}{each.kind}", each.id, each.content]))
        yield from (f"  from {source.id}  {source.content}" for source in each.sources)
