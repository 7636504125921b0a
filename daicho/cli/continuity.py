"""The commands that record handoffs, decisions and verification results, with the facts that git can give."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.cli.session import Session, with_session
from daicho.coding.repository import Repository

if TYPE_CHECKING:
    from daicho.schemas.wire.continuity import Kept, Recorded

app = typer.Typer()

Domain = Annotated[str | None, typer.Option(envvar="DAICHO_DOMAIN", help="The repository's if not given.")]
Repo = Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of the repository.")]
Commit = Annotated[str | None, typer.Option(help="HEAD if not given.")]


@app.command()
@with_session
def handoff(
    session: Session,
    summary: Annotated[str | None, typer.Argument(help="Where the work stands.")] = None,
    done: Annotated[list[str] | None, typer.Option(help="Something that is finished.")] = None,
    in_progress: Annotated[list[str] | None, typer.Option(help="Something that is started.")] = None,
    blocked: Annotated[list[str] | None, typer.Option(help="Something that can't go on.")] = None,
    known_issues: Annotated[
        list[str] | None,
        typer.Option("--known-issue", "--known-issues", help="A fault or trap. It stays until closed."),
    ] = None,
    closed_issues: Annotated[
        list[str] | None,
        typer.Option(
            "--close-issue", "--closed-issue", help="A known issue that is gone: its text, or some of its words."
        ),
    ] = None,
    next_steps: Annotated[
        list[str] | None, typer.Option("--next", "--next-step", "--next-steps", help="What to do next.")
    ] = None,
    tests: Annotated[str | None, typer.Option(help="Such as `41 pass, 2 fail`.")] = None,
    lint: Annotated[str | None, typer.Option(help="Such as `clean`.")] = None,
    commit: Commit = None,
    domain: Domain = None,
    repo: Repo = Path(),
) -> None:
    """Record where the work stands. The commit, the branch and the uncommitted files are filled in.

    List options may be repeated.

    If you give no progress, the branch's last summary and lists are kept, but not its tests and lint.
    """
    from daicho.projections.queries.prompts.handoffs import handoff_for, issue_named, open_issues

    repository = Repository.holding(repo)
    domain = _domain(domain, repository)
    facts: dict[str, Any] = (repository.facts() if repository else {}) | ({"commit": commit} if commit else {})
    handoffs = session.client.handoffs(domain=domain, limit=1000).handoffs
    last = handoff_for(facts.get("branch"), [], handoffs)
    if last and not any([summary, done, in_progress, blocked, next_steps, tests, lint]):
        summary, done, in_progress = last.summary, last.done, last.in_progress
        blocked, next_steps = last.blocked, last.next_steps
    issues = list(open_issues(last.domain, handoffs)) if last else []
    if not all(issue_named(words, issues) for words in closed_issues or ()):
        print(
            "A --close-issue fits no open issue, or several, and closes nothing: see `daicho brief`.", file=sys.stderr
        )
    reply = session.client.handoff(
        summary,
        **facts,
        tests=tests,
        lint=lint,
        done=done,
        in_progress=in_progress,
        blocked=blocked,
        known_issues=known_issues,
        closed_issues=closed_issues,
        next_steps=next_steps,
        domain=domain,
    )
    _show(session, reply, reply.handoff)


@app.command()
@with_session
def decide(
    session: Session,
    what: Annotated[str, typer.Argument(help="What was decided.")],
    why: Annotated[str, typer.Option(help="The reasons. They are kept word for word.")],
    rejected: Annotated[list[str] | None, typer.Option(help="An alternative that lost. May be repeated.")] = None,
    constraint: Annotated[list[str] | None, typer.Option(help="What must hold. May be repeated.")] = None,
    topic: Annotated[str | None, typer.Option(help="Its key: a newer decision on a topic replaces the older.")] = None,
    supersedes: Annotated[str | None, typer.Option(help="The id of the decision that this replaces.")] = None,
    domain: Domain = None,
    repo: Repo = Path(),
) -> None:
    """Record a decision with its reasons."""
    domain = _domain(domain, Repository.holding(repo))
    reply = session.client.record_decision(
        what, why, rejected=rejected, constraints=constraint, key=topic, supersedes=supersedes, domain=domain
    )
    _show(session, reply, reply.decision)


@app.command()
@with_session
def checks(
    session: Session,
    passed: Annotated[list[str] | None, typer.Option(help="A check that passed. May be repeated.")] = None,
    failed: Annotated[list[str] | None, typer.Option(help="A check that failed. May be repeated.")] = None,
    notes: Annotated[str | None, typer.Option(help="What a reader should know of the run.")] = None,
    commit: Commit = None,
    domain: Domain = None,
    repo: Repo = Path(),
) -> None:
    """Record which checks passed and failed at a commit."""
    repository = Repository.holding(repo)
    reply = session.client.record_verification(
        _commit(commit, repository), passed=passed, failed=failed, notes=notes, domain=_domain(domain, repository)
    )
    _show(session, reply, reply.verification)


def _commit(given: str | None, repository: Repository | None) -> str | None:
    return given or (repository.commit() if repository else None)


def _domain(given: str | None, repository: Repository | None) -> str | None:
    return given or (repository.domain() if repository else None)


def _show(session: Session, reply: "Recorded", kept: "Kept | None") -> None:
    """Exits 1 if the gate refused it."""
    named = f"{kept.id} in {kept.domain}" if kept else reply.proposal_id
    reasons = f"({', '.join(reply.reasons)})" if reply.reasons else None
    session.show(reply, " ".join(filter(None, [reply.status, named, reasons])))
    if reply.status == "rejected":
        raise typer.Exit(1)
