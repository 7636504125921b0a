"""The commands that bring files in and take an identity's holdings out."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from daicho.cli.session import Domain, DryRun, Session, with_session
from daicho.errors import Invalid

if TYPE_CHECKING:
    from daicho.producers.importing.readers.sources import Source

app = typer.Typer()

_PROBLEMS_SHOWN = 50
_INGEST_BATCH = 1000

Extract = Annotated[bool, typer.Option("--extract/--no-extract", help="Draw memories from the messages.")]


@app.command("import")
@with_session
def import_(
    session: Session,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="A file, a zip or a folder.")],
    domain: Annotated[
        str | None, typer.Option(help="The domain for items that name none, or for a whole export.")
    ] = None,
    text_column: Annotated[str | None, typer.Option(help="The header of a table's text column.")] = None,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/02/2024.")] = None,
    zone: Annotated[str | None, typer.Option(help="Your zone, such as Asia/Tokyo, if not this machine's.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The files' encoding, if it is not detected.")] = None,
    extract: Extract = True,
    dry_run: DryRun = False,
) -> None:
    """Import chats, notes, tables or a Daicho export. Exits 1 if a line could not be read."""
    from daicho.producers.importing.files import Options, import_files
    from daicho.producers.importing.readers.items import Hints
    from daicho.producers.importing.readers.times import zone_named
    from daicho.runtime.progress import progress_bar
    from daicho.schemas.wire.fields import parse
    from daicho.schemas.wire.memories import RememberRequest

    if domain is not None:
        parse(RememberRequest, {"content": "-", "domain": domain})  # or every line would be reported for it
    hints = Hints(text_column, date_order, None if zone is None else zone_named(zone))
    options = Options(hints, encoding, domain, extract, dry_run)
    with progress_bar("Importing (bytes)") as progress:
        report = import_files(lambda: session.client, files, options, progress)
    _warn(*(f"{each.file}: line {each.line}: {each.reason}" for each in report.problems[:_PROBLEMS_SHOWN]))
    if len(report.problems) > _PROBLEMS_SHOWN:
        _warn("and more lines, which --json lists")
    _warn(*(f"warning: {warning}" for warning in report.warnings))
    retired = (report.superseded or report.forgotten) and not dry_run
    session.show(
        report,
        f"format: {', '.join(dict.fromkeys(report.formats.values()))}",
        *report.summary(),
        *(["`daicho proposals` lists what is held; after `daicho consent`, import again"] if report.held else []),
        *(["`daicho undo ID` brings back a memory that was superseded or forgotten"] if retired else []),
        *(["dry run: nothing was stored"] if dry_run else []),
    )
    if not report.offered:
        raise Invalid("there was nothing to import: all of it was skipped or bad")
    if report.bad:
        raise typer.Exit(1)


@app.command()
@with_session
def ingest(
    session: Session,
    file: Annotated[Path, typer.Argument(help="JSON or JSON Lines of {role, content}, or - for standard input.")],
    session_id: Annotated[
        str | None, typer.Option("--session", help="The conversation's id; else its `session_id`, or the file's name.")
    ] = None,
    domain: Domain = None,
    extract: Extract = True,
    lessons: Annotated[bool, typer.Option("--lessons", help="Also draw lessons from tool runs.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Store one conversation's messages. Tool output is kept too. Sending them again changes nothing."""
    from daicho.producers.importing.readers.sources import Source

    piped = str(file) == "-"
    source = Source.of_bytes("standard input", sys.stdin.buffer.read()) if piped else Source.of_file(file)
    named, messages = _conversation(source)
    if not (session_id := session_id or named or (None if piped else file.stem)):
        raise typer.BadParameter("give the conversation an id with --session")
    total = None
    for start in range(0, len(messages), _INGEST_BATCH):
        batch = messages[start : start + _INGEST_BATCH]
        reply = session.client.ingest(
            session_id, batch, domain=domain, extract=extract, lessons=lessons, dry_run=dry_run
        )
        if total:
            for name in ("accepted", "duplicates", "held", "rejected", "skipped"):
                setattr(reply, name, getattr(reply, name) + getattr(total, name))
            reply.notices = total.notices + [n.model_copy(update={"index": n.index + start}) for n in reply.notices]
        total = reply
    if total:
        counts = (f"{name}: {count}" for name, count in total if isinstance(count, int))
        notices = (f"message {each.index + 1}: {each.status} ({', '.join(each.reasons)})" for each in total.notices)
        session.show(total, ", ".join(counts) + (" (dry run)" if dry_run else ""), *notices)


@app.command()
@with_session
def export(
    session: Session,
    file: Annotated[Path | None, typer.Argument(help="Where to write; standard output if not given.")] = None,
) -> None:
    """Write all that the identity holds as JSON Lines. It is plain text, and `daicho import` reads it back."""
    if file and not file.parent.is_dir():
        raise Invalid(f"there is no folder {file.parent}")
    with session.client.download("/v1/export") as response:
        if file is None or str(file) == "-":
            sys.stdout.buffer.writelines(response.iter_bytes())
        elif file.exists() and not file.is_file():
            with file.open("wb") as device:
                device.writelines(response.iter_bytes())
        else:
            # Readable by its owner alone, and in place only once it is whole.
            with tempfile.TemporaryDirectory(dir=file.parent, prefix=".daicho-") as folder:
                draft = Path(folder, "export")
                draft.touch(0o600)
                with draft.open("wb") as stream:
                    stream.writelines(response.iter_bytes())
                    stream.flush()
                    os.fsync(stream.fileno())
                draft.replace(file)
            _warn(f"wrote {file}")
    if session.client.proposals(status="needs_consent", domain="*", limit=1).proposals:
        _warn("warning: what is waiting for your consent is not in the export; `daicho proposals` lists it")


def _conversation(source: "Source") -> tuple[str | None, list[dict[str, Any]]]:
    """A file's messages, and the session that it names. One conversation is taken whole or not at all."""
    from daicho.producers.importing.readers.items import BadLine
    from daicho.producers.importing.readers.records import object_of, records, text_of
    from daicho.schemas.wire.message_shapes import with_role

    named, messages = None, []
    for record in records(source):
        if isinstance(record, BadLine):
            raise Invalid(f"{source.name}: line {record.line}: {record.reason}; `daicho import` skips bad lines")
        named = named or text_of(record.fields.get("session_id"))
        inner = record.fields.get("messages")
        for each in inner if isinstance(inner, list) else [record.fields]:
            message = with_role(object_of(each))
            if "role" not in message:
                raise Invalid(f"{source.name}: line {record.line}: no role; `daicho import` reads other formats")
            messages.append({"content": None} | message)
    if not messages:
        raise Invalid(f"{source.name}: there are no messages in it")
    return named, messages


def _warn(*lines: str) -> None:
    for line in lines:
        print("".join(char if char.isprintable() else " " for char in line), file=sys.stderr)
