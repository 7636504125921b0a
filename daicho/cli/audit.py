"""The commands that prove what happened."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.cli.files import drafted
from daicho.cli.session import Session, with_session
from daicho.cli.watching import watching

if TYPE_CHECKING:
    from daicho.schemas.wire.signed import AuditManifest

app = typer.Typer()

_SUFFIXES = (".avro", ".parquet", ".csv")


@app.command()
@with_session
def audit(
    session: Session,
    file: Annotated[
        Path | None, typer.Argument(help="Where to write, with FILE.manifest.json; standard output if not given.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="jsonl, avro, parquet or csv; by FILE's ending if not given.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="Events from this time on, in RFC 3339.")] = None,
    until: Annotated[str | None, typer.Option(help="Events before this time.")] = None,
    actor: Annotated[list[str] | None, typer.Option(help="A key's id, or a processor. May be repeated.")] = None,
    type: Annotated[list[str] | None, typer.Option(help="An event, such as MemoryStored. May be repeated.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Check FILE against its manifest, with no node.")] = False,
    public_key: Annotated[str | None, typer.Option(help="With --check: the key that must have signed it.")] = None,
) -> None:
    """Export events, with a signed manifest. It covers --identity or, for an operator, every identity."""
    from daicho.errors import Invalid
    from daicho.runtime.signed_files import check_export
    from daicho.schemas.wire.audit import AuditRequest
    from daicho.schemas.wire.fields import parse

    if check or public_key is not None:
        if not (file and check):
            raise typer.BadParameter("to check an export, give its FILE and --check")
        manifest = check_export(file, public_key)
        caution = [] if public_key else ["Anyone can make a key: give --public-key to prove that it is your ledger's."]
        session.show(manifest, f"{file} is intact; {_described(manifest)}", *caution)
        return
    format = format or (file.suffix.lower()[1:] if file and file.suffix.lower() in _SUFFIXES else "jsonl")
    given = {"since": since, "until": until, "actor": actor or [], "type": type or [], "format": format}
    try:
        query = parse(AuditRequest, given | {"identity": session.identity}).model_dump(exclude_none=True)
    except Invalid as error:
        raise typer.BadParameter(str(error)) from None
    if file and str(file) != "-":
        manifest = _save(session, file, query)
        session.show(manifest, f"wrote {file} and its manifest; {_described(manifest)}")
        return
    if format in ("avro", "parquet") and sys.stdout.isatty():
        raise typer.BadParameter(f"{format} is not text: name a FILE")
    with session.operator.download("/v1/audit", query) as response:
        size = sum(map(sys.stdout.buffer.write, response.iter_bytes()))
    if not size:
        print("No event matches: check --identity and the filters.", file=sys.stderr)


@app.command()
@with_session
def provenance(
    session: Session,
    id: Annotated[str, typer.Argument(help="A memory.")],
    limit: Annotated[int, typer.Option(help="The most recalls to list.")] = 100,
) -> None:
    """Show where a memory came from, and when it was recalled."""
    reply = session.client.provenance(id, limit=limit)
    memory, source = reply.memory, reply.memory.source
    place = f"session {source.session_id}, turn {source.turn_id}" if source.session_id else source.request_id
    how = f"{source.origin} by {reply.extractor or memory.author} ({memory.actor})"
    session.show(
        reply,
        f"{memory.id} ({memory.state}, version {memory.version}): {_line(memory.content)}",
        f"{how}, from {place}",
        *(f"  rests on {each.id}  {each.name or each.role}: {_line(each.content)}" for each in reply.messages),
        *(f"  sums up {each.id}  {_line(each.content)}" for each in reply.derived_from),
        "events:",
        *(f"  {each.at:%Y-%m-%d %H:%M:%S}  {each.position}  {each.type}  {each.actor}" for each in reply.events),
        f"recalls: {reply.total_recalls:,}",
        *(f"  {e.at:%Y-%m-%d %H:%M:%S}  {e.recall_id}  hit {e.rank} of {e.hits}  {e.actor}" for e in reply.recalls),
    )


def _line(text: str) -> str:
    return " ".join(text.split())[:200]


def _described(manifest: "AuditManifest") -> str:
    return f"events: {manifest.events:,}, signed {manifest.at:%Y-%m-%d %H:%M:%S %Z} by the key {manifest.public_key}"


def _save(session: Session, file: Path, query: dict[str, Any]) -> "AuditManifest":
    from zipfile import ZipFile

    from daicho.runtime.signed_files import check_export, manifest_beside

    with drafted(manifest_beside(file)) as manifest, drafted(file) as export, TemporaryFile(dir=file.parent) as zipped:
        with (
            watching(session.operator, "audit", "Exporting"),
            session.operator.download("/v1/audit", query | {"manifest": True}) as response,
        ):
            zipped.writelines(response.iter_bytes())
        with ZipFile(zipped) as archive:
            for name, draft in zip(archive.namelist(), (export, manifest), strict=True):
                with draft.open("wb") as out:
                    shutil.copyfileobj(archive.open(name), out)
    return check_export(file, None)
