"""The journal of erasures and revocations: signed lines of ids, which keep an old backup from reviving either."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from daicho.errors import Invalid
from daicho.ledger.keys.signing import Signer, is_signed
from daicho.schemas.events import ErasureRequested, Event, MemoryRestored, OperatorActed
from daicho.schemas.wire.signed import ErasureEntry, JournalEntry, RevocationEntry, WithdrawalEntry

ENTRY: TypeAdapter[JournalEntry] = TypeAdapter(Annotated[JournalEntry, Field(discriminator="kind")])


def entries_of(
    ledger_id: str, subject: str, epoch: int, command_id: str, at: datetime, events: Sequence[Event]
) -> Iterator[JournalEntry]:
    """What one record adds to the journal, unsigned."""
    for event in events:
        if isinstance(event, ErasureRequested):
            yield ErasureEntry(
                ledger_id=ledger_id,
                at=at,
                id=event.erasure_id,
                subject=subject,
                epoch=epoch,
                scope=event.scope,
                item_ids=event.item_ids,
                restored_ids=tuple(each.item_id for each in events if isinstance(each, MemoryRestored)),
            )
        elif isinstance(event, OperatorActed) and event.action == "key.revoked":
            yield RevocationEntry(ledger_id=ledger_id, at=at, id=event.details["key"])
        elif isinstance(event, OperatorActed) and event.action == "grant.withdrawn":
            holder, shared = event.details["holder"], event.details["subject"]
            yield WithdrawalEntry(ledger_id=ledger_id, at=at, id=command_id, holder=holder, subject=shared)


def read_journal(path: Path, signer: Signer) -> list[JournalEntry]:
    """Every entry. One that can't be trusted is an error, since passing over it could revive what it names."""
    entries = []
    for number, line in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines(), 1):
        if not line.strip():
            continue
        try:
            entries.append(entry := ENTRY.validate_json(line))
        except ValueError:
            raise Invalid(f"{path}, line {number}: not a whole entry of a journal") from None
        if not is_signed(entry, signer.public_key):
            raise Invalid(f"{path}, line {number}: the entry was altered, or is another ledger's")
    return entries


def add_to_journal(path: Path, entries: Iterable[JournalEntry]) -> int:
    """Append the entries that the file lacks, and count them. It keeps all it has, even what the ledger has lost."""
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(0)
        *lines, unfinished = file.read().removeprefix(BOM_UTF8).split(b"\n")
        try:
            known = {(entry.ledger_id, entry.id) for entry in map(ENTRY.validate_json, filter(bytes.strip, lines))}
        except ValueError:
            raise Invalid(f"{path} is not a journal, or has a damaged line: name another file") from None
        if unfinished and not b'{"ledger_id":"'.startswith(unfinished[:14]):
            raise Invalid(f"{path} is not a journal: name another file")
        try:
            last = ENTRY.validate_json(unfinished)
        except ValueError:
            if unfinished:  # a crash cut that line short, and it is written again below
                file.truncate(file.tell() - len(unfinished))
        else:
            known.add((last.ledger_id, last.id))
            file.write(b"\n")
        new = {entry.id: entry for entry in entries if (entry.ledger_id, entry.id) not in known}
        file.write(b"".join(entry.model_dump_json().encode() + b"\n" for entry in new.values()))
        file.flush()
        os.fsync(file.fileno())
    return len(new)
