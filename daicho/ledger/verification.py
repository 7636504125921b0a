"""Reads the whole log again, and holds it to the signed checkpoints and the key store. It needs no read models."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from daicho.errors import Damaged
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.findings import Findings
from daicho.ledger.keys.signing import is_signed
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Log, Position
from daicho.ledger.log.scan import Counted, Progress, ends, scan
from daicho.ledger.signed_offsets import Broken, SignedChain
from daicho.schemas.codec import decode_record
from daicho.schemas.record import Record
from daicho.schemas.wire.signed import Checkpoint


def trusted_checkpoints(
    log: Log, checkpoints: Checkpoints, kept_elsewhere: Sequence[Checkpoint], findings: Findings
) -> list[Checkpoint]:
    """Those of the present series, oldest first, and then those from elsewhere. A bad one is a finding."""
    trusted: list[Checkpoint] = []
    number = checkpoints.highest()
    while number >= (trusted[0].series if trusted else 1):
        try:
            trusted.append(checkpoints.get(number))
        except Damaged as damage:
            findings.add("checkpoints", str(damage))
        number -= 1
    trusted.reverse()
    for each in kept_elsewhere:
        if each.ledger_id != checkpoints.ledger_id or not is_signed(each, checkpoints.signer.public_key):
            findings.add("checkpoints", f"the given checkpoint {each.number} was altered, or is another ledger's")
        elif len(each.partitions) != log.partitions:
            findings.add("checkpoints", f"the given checkpoint {each.number} is of a log with other partitions")
        else:
            trusted.append(each)
    findings.checkpoints = len(trusted)
    return trusted


def check_ledger(
    log: Log,
    vault: Vault | None,
    trusted: Sequence[Checkpoint],
    findings: Findings,
    progress: Progress,
    only: Collection[int] | None = None,
) -> list[int]:
    """Returns the offset in each partition up to which a checkpoint vouches. With no vault, no payload is opened."""
    cut = ends(log)
    counted, signed_offsets = Counted(progress, sum(cut)), []
    for partition, end in enumerate(cut):
        signed = [checkpoint.partitions[partition] for checkpoint in trusted]
        chain = SignedChain(partition, signed)
        signed_offsets.append(max((each.next_offset for each in signed), default=0))
        if only is not None and partition not in only:
            continue
        try:
            for entries in scan(log, partition, 0, end):
                _check_batch(entries, chain, vault, findings)
                counted.add(len(entries))
            chain.finish()
        except (Broken, Damaged) as damage:
            position = damage.position if isinstance(damage, Broken) else chain.next
            findings.add("ledger", str(damage), position)
            findings.notes.append(f"Partition {partition} was not checked past {position}.")
    if unsigned := sum(max(0, end - offset) for end, offset in zip(cut, signed_offsets, strict=True)):
        findings.notes.append(f"No checkpoint covers the newest {unsigned:,} of the records yet.")
    return signed_offsets


def check_access(keys: KeyStore, findings: Findings) -> None:
    """Read the tables of the key store that no record leads to."""
    try:
        for read in (keys.subjects, keys.credentials, keys.grants):
            read()
    except Damaged as damage:
        findings.add("keys", str(damage))
    except (ValueError, TypeError):
        findings.add("keys", "a stored API key can't be read: restore a backup")


def _check_batch(entries: Sequence[Entry], chain: SignedChain, vault: Vault | None, findings: Findings) -> None:
    records: dict[Position, Record] = {}
    try:
        for entry in entries:
            chain.follow(entry, entries)
            if vault:
                records[entry.position] = _decoded(entry)
            findings.records += 1
    finally:
        if vault:
            _open_all(vault, records, findings)


def _decoded(entry: Entry) -> Record:
    try:
        record = decode_record(entry.value)
    except Damaged as damage:
        raise Broken(entry.position, f"this record can't be read: {damage}") from None
    if record.subject != entry.key:
        raise Broken(entry.position, "this record was changed: it is filed under another identity's key")
    return record


def _open_all(vault: Vault, records: dict[Position, Record], findings: Findings) -> None:
    with suppress(Damaged):
        vault.open(list(records.values()))
        return
    for position, record in records.items():
        try:
            vault.open([record])
        except Damaged as damage:
            findings.add("keys", str(damage).removesuffix(": run `daicho verify`"), position)
            findings.records -= 1
