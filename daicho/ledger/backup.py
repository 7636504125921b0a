"""Takes a backup of the log and the key store while writes go on."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime

from daicho.ledger.backup_file import Access, FrameWriter, Header, Kind, SavedCredential, pack_key, pack_record
from daicho.ledger.journal import entries_of
from daicho.ledger.keystore import KeyStore
from daicho.ledger.log import Log
from daicho.ledger.scan import Counted, Progress, ends, quiet, scan
from daicho.schemas.codec import decode_record
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.operations import BackupSummary
from daicho.schemas.wire.signed import JournalEntry

_KEYS_PER_CHUNK = 5000


@dataclass(frozen=True)
class Backups:
    """`master_key_is_filed` says that the key lies in the data directory, and so may be the only copy there is."""

    log: Log
    keys: KeyStore
    ledger_id: str
    master_key: bytes
    master_key_is_filed: bool

    def stream(self, now: datetime, with_master_key: bool = True, progress: Progress = quiet) -> Iterator[bytes]:
        """The file, in chunks. A key from the environment never goes into it."""
        out, holds_master_key = FrameWriter(), with_master_key and self.master_key_is_filed
        # 1. The checkpoints, and then the cut, so that none of them is ahead of it.
        settings = self.keys.settings()
        cut = ends(self.log)
        master_key = self.master_key if holds_master_key else None
        header = Header(ledger_id=self.ledger_id, taken_at=now, ends=cut, settings=settings, master_key=master_key)
        out.add(Kind.HEADER, header.model_dump_json().encode())
        # 2. The records before the cut, with the ledger's first record first.
        counted, system = Counted(progress, sum(cut)), self.log.partition_of(SYSTEM_SUBJECT)
        for partition in sorted(range(len(cut)), key=lambda each: each != system):
            for entries in scan(self.log, partition, 0, cut[partition]):
                for entry in entries:
                    out.add(Kind.RECORD, pack_record(entry.key, entry.value))
                counted.add(len(entries))
                yield out.drain()
        # 3. The keys. Each was durable before its record was appended, so none is missing.
        keys, erasures = 0, set()
        for keys, key in enumerate(self.keys.all_keys(), 1):
            out.add(Kind.KEY, pack_key(key))
            erasures.add(key.erased_by)
            if keys % _KEYS_PER_CHUNK == 0:
                yield out.drain()
        credentials = [SavedCredential(**asdict(credential)) for credential in self.keys.credentials()]
        access = Access(subjects=self.keys.subjects(), credentials=credentials, grants=self.keys.grants())
        out.add(Kind.ACCESS, access.model_dump_json().encode())
        # 4. The erasures since the cut, which may have destroyed keys before they were copied.
        for late in self._since(cut, erasures):
            out.add(Kind.JOURNAL, late.model_dump_json().encode())
        summary = BackupSummary(
            ledger_id=self.ledger_id, taken_at=now, records=counted.done, keys=keys, holds_master_key=holds_master_key
        )
        yield out.finish(summary, self.master_key)

    def _since(self, cut: list[int], carried_out: set[str | None]) -> Iterator[JournalEntry]:
        """A record with an expected version may have lost to another, so it counts only if it left a tombstone."""
        for partition, end in enumerate(ends(self.log)):
            for entries in scan(self.log, partition, cut[partition], end):
                for record in (decode_record(entry.value) for entry in entries):
                    envelope = (record.subject, record.epoch, record.command_id, record.at)
                    for entry in entries_of(self.ledger_id, *envelope, record.events):
                        if record.expected_version is None or entry.id in carried_out:
                            yield entry
