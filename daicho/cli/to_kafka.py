"""The command that moves an embedded ledger to Kafka."""

from pathlib import Path
from typing import Annotated

import typer

from daicho.runtime.data_directory import DataDirectory


def to_kafka(
    data: Annotated[Path | None, typer.Option(help="The data directory. [env: DAICHO_DATA]")] = None,
    kafka: Annotated[str | None, typer.Option(help="The brokers, as HOST:PORT. [env: DAICHO_KAFKA]")] = None,
    keystore: Annotated[
        str | None, typer.Option(help="Move the keys to this PostgreSQL database. [env: DAICHO_KEYSTORE]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")] = False,
) -> None:
    """Move an embedded ledger to Kafka. Its ids, history and keys are kept. If it is interrupted, run it again."""
    from daicho.runtime.progress import progress_bar
    from daicho.runtime.relocation import move_to_kafka
    from daicho.settings.all import load_settings

    settings = load_settings(data=data, kafka=kafka, keystore=keystore)
    if not settings.kafka:
        raise typer.BadParameter("say where to, with --kafka HOST:PORT")
    with progress_bar("Copying the ledger") as progress:
        moved = move_to_kafka(settings, progress)
    if as_json:
        print(moved.model_dump_json())
        return
    directory = DataDirectory(settings.data)
    print(f"Moved {moved.records:,} records to topic {moved.topic}, and read them back.")
    print(f"Start a node with: daicho serve --data {directory.path} --kafka {settings.kafka}", end="")
    print(" --keystore URL" if settings.keystore else "")
    if moved.keys_moved:
        if not settings.master_key:
            print(f"Set DAICHO_MASTER_KEY on every node to the text of {directory.master_key}.")
        print(f"Once it serves, delete {directory.keys}*: later erasures don't reach that copy of the keys.")
    elif not settings.keystore:
        print(f"The keys stay in {directory.keys.parent}, so only this directory's node can serve the ledger.")
