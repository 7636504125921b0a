"""The commands that check, replay, back up and restore."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daicho.cli.files import drafted
from daicho.cli.session import Session, with_session
from daicho.cli.watching import watching
from daicho.runtime.data_directory import DataDirectory

if TYPE_CHECKING:
    from daicho.schemas.wire.operations import BackupRequest, BackupSummary
    from daicho.settings.all import Settings

app = typer.Typer()

Kafka = Annotated[str | None, typer.Option(help="The brokers, if no node runs on --data. [env: DAICHO_KAFKA]")]
Keystore = Annotated[
    str | None, typer.Option(help="A PostgreSQL URL, if no node runs on --data. [env: DAICHO_KEYSTORE]")
]


@app.command()
@with_session
def verify(
    session: Session,
    checkpoint: Annotated[
        list[Path] | None, typer.Option(help="A file of checkpoints that was kept elsewhere. May be repeated.")
    ] = None,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Give up lost records, and go on from the ledger's current end.")
    ] = False,
    kafka: Kafka = None,
    keystore: Keystore = None,
) -> None:
    """Check the ledger, the keys and the read models. Exits 1 if anything is damaged."""
    from daicho.runtime.progress import progress_bar
    from daicho.runtime.signed_files import read_checkpoints

    _named_identity(session)
    kept = [each for path in checkpoint or () for each in read_checkpoints(path)]
    if accept_loss and not session.data:
        raise typer.BadParameter("--accept-loss needs --data, with the node stopped")
    if _has_node(session) and not accept_loss:
        with watching(session.operator, "verify", "Verifying"):
            reply = session.operator.verify(kept)
    else:
        from daicho.runtime import offline

        with progress_bar("Verifying") as progress:
            if accept_loss:
                offline.accept_loss(_settings(session, kafka, keystore), progress)
            reply = offline.verify(_settings(session, kafka, keystore), kept, progress)
    lines = [f"{each.store}{f' {each.position}' if each.position else ''}: {each.problem}" for each in reply.findings]
    verdict = "intact" if reply.ok else f"DAMAGED in {reply.damaged:,} place{'s' * (reply.damaged > 1)}"
    session.show(
        reply, *lines, *reply.notes, f"{verdict}; records: {reply.records:,}, checkpoints: {reply.checkpoints}"
    )
    if not reply.ok:
        raise typer.Exit(1)


@app.command()
@with_session
def replay(
    session: Session,
    into: Annotated[Path | None, typer.Option(help="Make this new folder a data directory with the result.")] = None,
    until: Annotated[str | None, typer.Option(help="With --into: the state at this time, in RFC 3339.")] = None,
    kafka: Kafka = None,
    keystore: Keystore = None,
) -> None:
    """Rebuild the read models from the ledger. It says whether the result equals what was being served."""
    from daicho.errors import Invalid
    from daicho.schemas.wire.fields import parse
    from daicho.schemas.wire.operations import BackupRequest

    if until is not None and not into:
        raise typer.BadParameter("a past state can't replace the present one: give --into FOLDER")
    try:
        request = parse(BackupRequest, {"only": _named_identity(session), "until": until})
    except Invalid as error:
        raise typer.BadParameter(str(error)) from None
    if into:
        _replay_into(session, into, request, _settings(session, kafka, keystore))
        return
    if (kafka or keystore) and not _has_node(session):
        raise typer.BadParameter("this starts a node: set DAICHO_KAFKA and DAICHO_KEYSTORE in place of the options")
    with watching(session.operator, "replay", "Replaying"):
        reply = session.operator.replay(only=request.only)
    session.show(
        reply,
        f"replayed records: {reply.records:,}, identities: {reply.identities:,}; digest {reply.digest}",
        "It equals what was being served." if reply.matches else "The read models were damaged, and are replaced.",
    )


@app.command()
@with_session
def backup(
    session: Session,
    file: Annotated[Path, typer.Argument(help="Where to write it.")],
    master_key: Annotated[bool, typer.Option(help="Include the master key, if it is kept in keys/master.key.")] = True,
    kafka: Kafka = None,
    keystore: Keystore = None,
) -> None:
    """Write the ledger and the key store to one file. The node goes on serving."""
    from daicho.schemas.wire.operations import BackupRequest

    summary = _fetch_backup(session, file, BackupRequest(master_key=master_key), _settings(session, kafka, keystore))
    session.show(
        summary,
        f"wrote {file}, with every identity; records: {summary.records:,}, keys: {summary.keys:,}",
        "It holds the master key, so whoever has this file can read every memory."
        if summary.holds_master_key
        else "It does not hold the master key, and can't be restored without it. Keep that key safe, and apart.",
    )


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `daicho backup` wrote.")],
    journal: Annotated[
        Path | None, typer.Option(help="Apply this journal's erasures and revocations. [env: DAICHO_JOURNAL]")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="A new data directory. [env: DAICHO_DATA]")] = None,
    kafka: Annotated[str | None, typer.Option(help="Restore to a new topic here. [env: DAICHO_KAFKA]")] = None,
    keystore: Annotated[str | None, typer.Option(help="An empty PostgreSQL database. [env: DAICHO_KEYSTORE]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")] = False,
) -> None:
    """Load a backup into empty stores. If it is interrupted, run it again."""
    from daicho.runtime import restoring
    from daicho.runtime.progress import progress_bar
    from daicho.settings.all import load_settings

    settings = load_settings(data=data, kafka=kafka, keystore=keystore, journal=journal)
    with progress_bar("Restoring") as progress:
        reply = restoring.restore(file, settings.journal, settings, progress)
    if as_json:
        print(reply.model_dump_json())
        return
    print(f"restored the ledger as of {reply.backup.taken_at:%Y-%m-%d %H:%M:%S %Z}; records: {reply.backup.records:,}")
    if settings.journal:
        print(f"From the journal, erasures: {reply.erasures:,}, revocations: {reply.revocations:,}")
    else:
        print("No journal was given, so whatever was erased or revoked after the backup is back.")
    if reply.master_key_file:
        print(f"The master key is in {reply.master_key_file}.")
        if settings.keystore:
            print("Set DAICHO_MASTER_KEY on every node to the text of that file.")


@app.command()
@with_session
def journal(
    session: Session, file: Annotated[Path, typer.Argument(help="The journal file, which is created or added to.")]
) -> None:
    """Add the erasures and revocations so far to a file. It holds only ids, and `daicho restore --journal` reads it."""
    from daicho.ledger.backup.journal import add_to_journal
    from daicho.schemas.wire.operations import Journalled

    entries = session.operator.journal().entries
    reply = Journalled(entries=len(entries), added=add_to_journal(file, entries))
    session.show(reply, f"{file} has all the ledger's entries ({reply.entries:,}); added: {reply.added:,}")


@app.command()
@with_session
def checkpoint(session: Session) -> None:
    """Print a signed checkpoint of the ledger's current end. Keep it elsewhere, for `daicho verify --checkpoint`."""
    print(session.operator.checkpoint().model_dump_json())


@app.command()
@with_session
def quarantine(session: Session) -> None:
    """List the damage that has been found in read models."""
    reply = session.operator.quarantine()
    session.show(
        reply,
        *(f"{e.at:%Y-%m-%d %H:%M:%S}  {e.node_id}  {e.store}  {e.position or 'whole file'}" for e in reply.entries),
        *(f"kept in read-models/quarantine/{name}" for name in reply.kept),
        "A repair is under way." if reply.repairing else "Nothing is waiting for repair.",
    )


def _settings(session: Session, kafka: str | None, keystore: str | None) -> "Settings":
    from daicho.settings.all import load_settings

    return load_settings(data=session.data, kafka=kafka, keystore=keystore)


def _has_node(session: Session) -> bool:
    return session.data is None or DataDirectory(session.data).address() is not None


def _named_identity(session: Session) -> str | None:
    """Here --identity says what to work on, and the caller stays the operator."""
    identity, session.identity = session.identity, None
    return identity


def _replay_into(session: Session, folder: Path, request: "BackupRequest", settings: "Settings") -> None:
    from daicho.runtime.progress import progress_bar
    from daicho.runtime.restoring import replay_into

    def fetch(file: Path) -> None:
        _fetch_backup(session, file, request, settings)

    with progress_bar("Replaying") as progress:
        reply = replay_into(folder, fetch, request.until, settings, progress)
    session.show(
        reply,
        f"replayed records: {reply.records:,}, identities: {reply.identities:,}; digest {reply.digest}",
        f"Read it with --data {reply.folder}. Later erasures don't reach it, so delete it when you are done.",
    )


def _fetch_backup(session: Session, file: Path, request: "BackupRequest", settings: "Settings") -> "BackupSummary":
    """The file is read through before it takes the place of an older one."""
    from daicho.ledger.backup.file import BackupFile
    from daicho.runtime.progress import progress_bar

    _named_identity(session)
    with drafted(file) as draft:
        with draft.open("wb") as out:
            if _has_node(session):
                client, query = session.operator, request.model_dump(exclude_none=True)
                with watching(client, "backup", "Copying"), client.download("/v1/backup", query) as reply:
                    out.writelines(reply.iter_bytes())
            else:
                from daicho.runtime import offline

                with progress_bar("Copying") as progress:
                    out.writelines(offline.backup(settings, request, progress))
        return BackupFile(draft).summary
