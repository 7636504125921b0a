"""The commands that migrate: to another generation, from another system, or to Kafka."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.migration_text import diff_lines, status_lines
from daicho.cli.session import Domain, Session, with_session
from daicho.cli.to_kafka import to_kafka
from daicho.errors import Unavailable

if TYPE_CHECKING:
    from daicho.api.client import Client
    from daicho.schemas.wire.migration import Migration

app = typer.Typer()
migrate = typer.Typer(no_args_is_help=True)
app.add_typer(
    migrate,
    name="migrate",
    help="Change the embedder or the ranking, or move data. It can come in from another system, or go to Kafka.",
)

Wait = Annotated[bool, typer.Option(help="Show progress until the new side has caught up.")]
Force = Annotated[bool, typer.Option("--force", help="Go on though the other side has not caught up.")]
Into = Annotated[str | None, typer.Option(help="The identity that gets everything.")]

_POLL = 0.3
_PATIENCE_WITH_PROBLEMS = 20.0


def _option(meaning: str) -> object:
    return typer.Option(help=meaning)


@migrate.command("generation")
@with_session
def generation(
    session: Session,
    embedder: Annotated[str | None, _option("As DAICHO_EMBEDDER.")] = None,
    embedder_languages: Annotated[str | None, _option("As DAICHO_EMBEDDER_LANGUAGES.")] = None,
    tokenizer: Annotated[str | None, _option("`stemmed` or `plain`.")] = None,
    fusion: Annotated[str | None, _option("`score` or `rank`.")] = None,
    reranker: Annotated[str | None, _option("A cross-encoder, or `none`.")] = None,
    min_similarity: Annotated[float | None, _option("As DAICHO_MIN_SIMILARITY.")] = None,
    wait: Wait = True,
) -> None:
    """Try another embedder, tokenizer or ranking. It builds a second set of read models, and compares recalls."""
    begun = session.operator.migrate_generation(
        embedder=embedder,
        embedder_languages=embedder_languages,
        tokenizer=tokenizer,
        fusion=fusion,
        reranker=reranker,
        min_similarity=min_similarity,
    )
    _show(session, _caught_up(session.operator) if wait else begun)


@migrate.command("from-pgvector")
@with_session
def from_pgvector(
    session: Session,
    table: Annotated[str, _option("NAME or SCHEMA.NAME.")],
    identity_column: Annotated[
        str | None, _option("The column that names each row's identity; or give --into.")
    ] = None,
    into: Into = None,
    id_column: Annotated[str, _option("The primary key.")] = "id",
    content_column: Annotated[str, _option("The text.")] = "content",
    vector_column: Annotated[str, _option("The vector.")] = "embedding",
    domain_column: Annotated[str | None, _option("Each row's domain; else --domain.")] = None,
    domain: Domain = None,
    time_column: Annotated[str | None, _option("When each row became true.")] = None,
    attributes_column: Annotated[str | None, _option("A JSON column.")] = None,
    embedder: Annotated[str | None, _option("The model that made the vectors; else the node's.")] = None,
    distance: Annotated[str, _option("How the table is searched: `cosine`, `l2` or `inner`.")] = "cosine",
    wait: Wait = True,
) -> None:
    """Move in from a pgvector table.

    It copies a table of the node's DAICHO_MIGRATE_SOURCE, and then writes to both systems. A column may be given as
    NAME.JSON_KEY.
    """
    begun = session.operator.migrate_from(
        "pgvector",
        table=table,
        identity_column=identity_column,
        into=into,
        id_column=id_column,
        content_column=content_column,
        vector_column=vector_column,
        domain_column=domain_column,
        domain=domain,
        time_column=time_column,
        attributes_column=attributes_column,
        embedder=embedder,
        distance=distance,
    )
    _show(session, _caught_up(session.operator) if wait else begun)


@migrate.command("from-mcp")
@with_session
def from_mcp(
    session: Session,
    into: Annotated[str, _option("The identity that gets the server's memories.")],
    domain: Domain = None,
    wait: Wait = True,
) -> None:
    """Move in from an MCP memory server. It copies the node's DAICHO_MIGRATE_SOURCE, and then writes to both."""
    begun = session.operator.migrate_from("mcp", into=into, domain=domain)
    _show(session, _caught_up(session.operator) if wait else begun)


@migrate.command("status")
@with_session
def status(session: Session, wait: Wait = False) -> None:
    """Show the generations, and how far a migration has got."""
    _show(session, _caught_up(session.operator) if wait else session.operator.migration())


@migrate.command("diff")
@with_session
def diff(session: Session) -> None:
    """Show how the two sides' recalls differ. It also lists the identities that have not been compared."""
    reply = session.operator.migration_diff()
    session.show(reply, *diff_lines(reply))


@migrate.command("probe")
@with_session
def probe(session: Session) -> None:
    """Compare the identities that have had no recall. A few of their own texts serve as queries."""
    from daicho.runtime.progress import progress_bar

    _caught_up(session.operator)
    with progress_bar("Probing identities") as progress:
        total = last = session.operator.probe_migration()
        while last.identities and last.remaining:
            progress(total.identities, total.identities + last.remaining)
            last = session.operator.probe_migration()
            total = last.model_copy(update={"identities": total.identities + last.identities})
    session.show(total, f"identities compared: {total.identities:,}; still not compared: {total.remaining:,}")


@migrate.command("sync")
@with_session
def sync(
    session: Session,
    force: Annotated[
        bool, typer.Option("--force", help="Forget the memories of deleted rows, even if most rows are gone.")
    ] = False,
    take_over: Annotated[bool, typer.Option("--take-over", help="Move the dual write to this node first.")] = False,
) -> None:
    """Bring Daicho and the other system into step now."""
    _show(session, session.operator.sync_migration(force=force, take_over=take_over or None))


@migrate.command("cut-over")
@with_session
def cut_over(
    session: Session,
    max_loss: Annotated[
        float | None, _option("Refuse above this loss. [env of the node: DAICHO_MIGRATE_MAX_LOSS]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Cut over whatever the diff says.")] = False,
) -> None:
    """Let the new side answer. The old one keeps up, so that you can roll back."""
    if not force:
        _caught_up(session.operator)
    _show(session, session.operator.cut_over(max_loss=max_loss, force=force))


@migrate.command("roll-back")
@with_session
def roll_back(session: Session, force: Force = False) -> None:
    """Let the old side answer again."""
    _show(session, session.operator.roll_back(force=force))


@migrate.command("retire")
@with_session
def retire(session: Session, force: Force = False) -> None:
    """Drop the old side after the cut-over. There is no way back."""
    _show(session, session.operator.retire_migration(force=force))


@migrate.command("abort")
@with_session
def abort(session: Session, force: Force = False) -> None:
    """Give up before the cut-over. A new generation is deleted, but memories from another system stay."""
    _show(session, session.operator.abort_migration(force=force))


migrate.command("to-kafka")(to_kafka)


def _show(session: Session, migration: "Migration") -> None:
    session.show(migration, *status_lines(migration))


def _caught_up(operator: "Client") -> "Migration":
    """Wait out the shadow write, unless it keeps failing."""
    from daicho.runtime.progress import progress_bar

    most, healthy_at = 0, time.monotonic()
    with progress_bar("Shadow write") as progress:
        while (now := operator.migration()).stage == "shadow-write":
            if not now.problems:
                healthy_at = time.monotonic()
            elif time.monotonic() - healthy_at > _PATIENCE_WITH_PROBLEMS:
                raise Unavailable(
                    f"the shadow write is failing, and will be retried: {'; '.join(now.problems.values())}"
                )
            if now.source:
                progress(now.source.rows_read, now.source.rows_total)
            else:
                left = now.generations[-1].lag + now.generations[-1].pending_vectors
                most = max(most, left)
                progress(most - left, most)
            time.sleep(_POLL)
    return now
