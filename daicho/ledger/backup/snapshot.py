"""Takes a backup of the log and the key store while writes go on."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime

from daicho.errors import NotFound
from daicho.ledger.backup.file import LINKS, Access, FrameWriter, Header, Kind, SavedCredential, pack_key, pack_record
from daicho.ledger.backup.journal import entries_of
from daicho.ledger.keys.links import MIGRATION_SETTINGS
from daicho.ledger.keys.store import NODE_SETTINGS, KeyStore
from daicho.ledger.log import Entry, Log
from daicho.ledger.log.scan import Counted, Progress, ends, quiet, scan
from daicho.schemas.codec import decode_record
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.operations import BackupRequest, BackupSummary
from daicho.schemas.wire.signed import JournalEntry

_KEYS_PER_CHUNK = 5000


@dataclass
class _Selection:
    """Which records go in. Each identity's are a prefix of its history, so that they fold as they once did."""

    ledger_id: str
    subject: str | None
    until: datetime | None
    ended: set[str] = field(default_factory=set)
    later: list[tuple[JournalEntry, bool]] = field(default_factory=list)
    """The erasures and revocations that were left out, and whether each is sure to have applied."""

    def covers(self, subject: str) -> bool:
        return subject == SYSTEM_SUBJECT or self.subject in (None, subject)

    def takes(self, entry: Entry) -> bool:
        if not self.covers(entry.key):
            return False
        if self.until is None or entry.key == SYSTEM_SUBJECT:
            return True
        if entry.key not in self.ended and decode_record(entry.value).at <= self.until:
            return True
        self.ended.add(entry.key)
        self.leave_out(entry)
        return False

    def leave_out(self, entry: Entry) -> None:
        if self.covers(entry.key):
            record = decode_record(entry.value)
            envelope = (record.subject, record.epoch, record.command_id, record.at)
            for each in entries_of(self.ledger_id, *envelope, record.events):
                self.later.append((each, record.expected_version is None))


@dataclass(frozen=True)
class Backups:
    """`master_key_is_filed` says that the key lies in the data directory, and so may be the only copy there is."""

    log: Log
    keys: KeyStore
    ledger_id: str
    master_key: bytes
    master_key_is_filed: bool

    def stream(self, request: BackupRequest, now: datetime, progress: Progress = quiet) -> Iterator[bytes]:
        """The file, in chunks. A master key from the environment never goes into it."""
        subject = request.only and self.keys.subject(request.only)
        if request.only and not subject:
            raise NotFound("only: there is no such identity")
        return self._chunks(request, _Selection(self.ledger_id, subject, request.until), now, progress)

    def _chunks(self, request: BackupRequest, wanted: _Selection, now: datetime, progress: Progress) -> Iterator[bytes]:
        out, holds_master_key = FrameWriter(), request.master_key and self.master_key_is_filed
        # 1. The checkpoints, and then the cut, so that none of them is ahead of it.
        # A migration would bring every other identity's rows into the copy of one.
        left_out = (NODE_SETTINGS, MIGRATION_SETTINGS) if request.only else NODE_SETTINGS
        settings = {name: value for name, value in self.keys.settings().items() if not name.startswith(left_out)}
        cut = ends(self.log)
        master_key = self.master_key if holds_master_key else None
        header = Header(ledger_id=self.ledger_id, taken_at=now, ends=cut, settings=settings, master_key=master_key)
        out.add(Kind.HEADER, header.model_dump_json().encode())
        # 2. The records before the cut, with the ledger's first record first.
        records, counted, system = 0, Counted(progress, sum(cut)), self.log.partition_of(SYSTEM_SUBJECT)
        for partition in sorted(range(len(cut)), key=lambda each: each != system):
            for entries in scan(self.log, partition, 0, cut[partition]):
                for entry in filter(wanted.takes, entries):
                    out.add(Kind.RECORD, pack_record(entry.key, entry.value))
                    records += 1
                counted.add(len(entries))
                yield out.drain()
        # 3. The keys. Each was durable before its record was appended, so none is missing.
        keys, carried_out = 0, set()
        for keys, key in enumerate((key for key in self.keys.all_keys() if wanted.covers(key.subject)), 1):
            out.add(Kind.KEY, pack_key(key))
            carried_out.add(key.erased_by)
            if keys % _KEYS_PER_CHUNK == 0:
                yield out.drain()
        for page in () if request.only else self.keys.links.pages():
            out.add(Kind.LINKS, LINKS.dump_json(page))
            yield out.drain()
        out.add(Kind.ACCESS, self._access(request.only).model_dump_json().encode())
        # 4. The erasures since the cut, which may have destroyed keys before they were copied.
        for partition, end in enumerate(ends(self.log)):
            for entries in scan(self.log, partition, cut[partition], end):
                for entry in entries:
                    wanted.leave_out(entry)
        for late, is_sure in wanted.later:
            if is_sure or late.id in carried_out:  # one that may have lost to another counts if it left a tombstone
                out.add(Kind.JOURNAL, late.model_dump_json().encode())
        summary = BackupSummary(
            ledger_id=self.ledger_id, taken_at=now, records=records, keys=keys, holds_master_key=holds_master_key
        )
        yield out.finish(summary, self.master_key)

    def _access(self, only: str | None) -> Access:
        return Access(
            subjects={name: subject for name, subject in self.keys.subjects().items() if only in (None, name)},
            credentials=[SavedCredential(**asdict(c)) for c in self.keys.credentials() if only in (None, c.identity)],
            grants=[] if only else self.keys.grants(),
            prefix_grants=[] if only else self.keys.prefix_grants(),
        )
