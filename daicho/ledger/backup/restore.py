"""Loads a backup into an empty log and key store, with the erasures and revocations that came after it."""

import hmac
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from daicho.errors import Conflict, Invalid, Misconfigured
from daicho.ledger.actions import LOCAL_ACTOR, system_record
from daicho.ledger.backup.file import LINKS, Access, BackupFile, Kind, seal_of, unpack_key, unpack_record
from daicho.ledger.backup.journal import ENTRY, entries_of, read_journal
from daicho.ledger.checkpoints import SETTING_PREFIX
from daicho.ledger.keys.links import Link
from daicho.ledger.keys.signing import Signer
from daicho.ledger.keys.store import Credential, KeyStore, StoredKey
from daicho.ledger.keys.vault import unwrap_secret
from daicho.ledger.log import Log
from daicho.ledger.log.scan import Counted, Progress, ends, scan
from daicho.schemas import events
from daicho.schemas.codec import decode_record, encode_record
from daicho.schemas.record import Record
from daicho.schemas.wire.signed import ErasureEntry, JournalEntry, RevocationEntry, WithdrawalEntry

_BEGUN = "restore.begun"
_LEDGER_ID = "ledger.id"
_BATCH = 2000
_BATCH_BYTES = 8 << 20


class Restoration:
    """Making one checks the backup and the journal, and works out what the journal changes. Nothing is written yet."""

    def __init__(self, backup: BackupFile, master_key: bytes, journal: Path | None) -> None:
        self.backup = backup
        if not hmac.compare_digest(backup.seal, seal_of(backup.digest, master_key)):
            raise Misconfigured("the master key is not this backup's, or the file was altered: check DAICHO_MASTER_KEY")
        entries = [ENTRY.validate_json(line) for line in self.backup.journal]
        if journal:
            seed = unwrap_secret(master_key, "signing", backup.header.settings["secret.signing"])
            entries += read_journal(journal, Signer(seed))
        self._epochs: dict[str, int] = {}
        self._nodes: set[str] = set()
        self._doomed_keys: dict[str, str] = {}
        self._survey({entry.id: entry for entry in entries})

    def load(self, log: Log, keys: KeyStore, now: datetime, progress: Progress, prepare: Callable[[], None]) -> None:
        """The ledger's id goes in last. Until then no node starts, and running this again goes on where it stopped.

        `prepare` is called once the stores are known to be free, before anything is written.
        """
        header, present = self.backup.header, self._present(log, keys)
        prepare()
        keys.claim(_BEGUN, self.backup.digest)
        # Checkpoints name offsets, so they hold only where every record lands where it was.
        in_place = log.partitions == len(header.ends) and sum(header.ends) == self.backup.summary.records
        for name, value in (header.settings | {"ledger.written": b"yes"}).items():
            if name not in (_LEDGER_ID, _BEGUN) and (in_place or not name.startswith(SETTING_PREFIX)):
                keys.claim(name, value)
        counted = Counted(progress, self.backup.summary.records + self.backup.summary.keys)
        for kind, bodies in self._batches():
            if kind == Kind.RECORD:
                self._load_records(log, bodies, present)
            elif kind == Kind.KEY:
                keys.add_keys([self._unless_doomed(unpack_key(body)) for body in bodies])
            elif kind == Kind.LINKS:
                keys.links.change(self._without_erased(link) for body in bodies for link in LINKS.validate_json(body))
            elif kind == Kind.ACCESS:
                self._load_access(keys, Access.model_validate_json(bodies[0]))
            counted.add(len(bodies))
        log.append(list(self._closing_records(now)))
        keys.claim(_LEDGER_ID, header.ledger_id.encode())

    def _survey(self, entries: dict[str, JournalEntry]) -> None:
        """Find each identity's epoch, the entries that the backup has not seen, and the keys that those destroy."""
        erased = {
            (entry.subject, item_id): entry.id
            for entry in entries.values()
            if isinstance(entry, ErasureEntry)
            for item_id in entry.item_ids
        }
        seen = set()
        for kind, body in self.backup.frames():
            if kind != Kind.RECORD:
                continue
            record = decode_record(unpack_record(body)[1])
            epoch = self._epochs.setdefault(record.subject, 0)
            if record.sealed and (erasure_id := erased.get((record.subject, record.sealed.item_id))):
                self._doomed_keys[record.sealed.key_id] = erasure_id
            self._nodes |= {event.node_id for event in record.events if isinstance(event, events.NodeJoined)}
            for entry in entries_of("", record.subject, record.epoch, record.command_id, record.at, record.events):
                if entry.id not in seen and record.epoch == epoch:
                    seen.add(entry.id)
                    self._epochs[record.subject] += isinstance(entry, ErasureEntry) and entry.scope == "identity"
        unseen = sorted((entry for entry in entries.values() if entry.id not in seen), key=lambda entry: entry.at)
        self.revocations = [entry for entry in unseen if not isinstance(entry, ErasureEntry)]
        self.erasures = [e for e in unseen if isinstance(e, ErasureEntry) and e.epoch >= self._epochs.get(e.subject, 0)]
        self._doomed_items = {(entry.subject, id) for entry in self.erasures for id in entry.item_ids}
        self._doomed_epochs = {entry.subject: entry.id for entry in self.erasures if entry.scope == "identity"}
        self._epochs_ended = Counter(entry.subject for entry in self.erasures if entry.scope == "identity")

    def _present(self, log: Log, keys: KeyStore) -> Counter[int]:
        """How many records each partition has from an attempt at this same backup that did not finish."""
        settings = keys.settings()
        if settings.get(_BEGUN) == self.backup.digest and _LEDGER_ID not in settings:
            batches = ((p, len(batch)) for p, end in enumerate(ends(log)) for batch in scan(log, p, 0, end))
            return sum((Counter({partition: count}) for partition, count in batches), Counter[int]())
        if any(ends(log)):
            raise Conflict("the ledger to restore into already holds records: name an empty directory or a new topic")
        if settings or keys.credentials() or keys.subjects():
            raise Conflict("the key store to restore into is not empty: name an empty directory or database")
        return Counter()

    def _batches(self) -> Iterator[tuple[int, list[bytes]]]:
        last, size = 0, 0
        batch: list[bytes] = []
        for kind, body in self.backup.frames():
            if batch and (kind != last or len(batch) == _BATCH or size > _BATCH_BYTES):
                yield last, batch
                batch, size = [], 0
            batch.append(body)
            last, size = kind, size + len(body)

    def _load_records(self, log: Log, bodies: list[bytes], present: Counter[int]) -> None:
        records = []
        for key, value in map(unpack_record, bodies):
            if present[partition := log.partition_of(key)]:
                present[partition] -= 1
            elif log.partitions != len(self.backup.header.ends) and self.backup.header.ledger_id.encode() in value:
                records.append((key, _with_partitions(value, log.partitions)))
            else:
                records.append((key, value))
        log.append(records)

    def _unless_doomed(self, key: StoredKey) -> StoredKey:
        """A key that the journal destroys is never written, since not every database forgets what it once held."""
        erasure_id = self._doomed_keys.get(key.id)
        # An identity goes on in the epoch after its erasures, whose keys a late backup may hold already.
        if key.epoch < self._epochs.get(key.subject, 0) + self._epochs_ended[key.subject]:
            erasure_id = erasure_id or self._doomed_epochs.get(key.subject)
        return key._replace(wrapped=None, erased_by=erasure_id) if erasure_id and not key.erased_by else key

    def _without_erased(self, link: Link) -> Link:
        """The link of an item that the journal erases stays, so that its row is deleted, but not the row's digest."""
        erased = link.subject in self._doomed_epochs or (link.subject, link.item_id) in self._doomed_items
        return link._replace(digest="") if erased else link

    def _load_access(self, keys: KeyStore, access: Access) -> None:
        revoked = {entry.id: entry.at for entry in self.revocations if isinstance(entry, RevocationEntry)}
        withdrawn = {(entry.holder, entry.subject) for entry in self.revocations if isinstance(entry, WithdrawalEntry)}
        for identity, subject in access.subjects.items():
            keys.claim_subject(identity, subject)
        for saved in access.credentials:
            keys.add_credential(Credential(**dict(saved)))
            if saved.id in revoked:
                keys.revoke(saved.id, revoked[saved.id])
        for grant in access.grants:
            if (access.subjects.get(grant.holder), access.subjects.get(grant.identity)) in withdrawn:
                keys.remove_grant(grant.holder, grant.identity)  # an earlier attempt may have had no journal
            else:
                keys.put_grant(grant)
        for by_prefix in access.prefix_grants:
            if (access.subjects.get(by_prefix.holder), by_prefix.id) in withdrawn:
                keys.remove_prefix_grant(by_prefix.holder, by_prefix.prefix)
            else:
                keys.put_prefix_grant(by_prefix)

    def _closing_records(self, now: datetime) -> Iterator[tuple[str, bytes]]:
        """Their command ids are fixed, so a second attempt repeats nothing."""
        epochs = dict(self._epochs)
        for entry in self.erasures:
            epoch = epochs.get(entry.subject, 0)
            epochs[entry.subject] = epoch + (entry.scope == "identity")
            request = events.ErasureRequested(erasure_id=entry.id, scope=entry.scope, item_ids=entry.item_ids)
            record = Record(
                subject=entry.subject,
                epoch=epoch,
                command_id=f"restored:{entry.id}",
                actor=LOCAL_ACTOR,
                at=entry.at,
                version=secrets.randbits(62) + 1,
                events=(request, *(events.MemoryRestored(item_id=id) for id in entry.restored_ids)),
            )
            yield entry.subject, encode_record(record)
        for each in self.revocations:  # a node records the revoked keys by itself
            if isinstance(each, WithdrawalEntry):
                details = {"holder": each.holder, "subject": each.subject}
                yield system_record(each.id, each.at, events.OperatorActed(action="grant.withdrawn", details=details))
        # The old nodes have no read models of this copy, so its erasures must not wait for them.
        retired = [events.NodeRetired(node_id=node_id) for node_id in sorted(self._nodes)]
        details = {"taken_at": self.backup.header.taken_at.isoformat(), "erasures": str(len(self.erasures))}
        acted = events.OperatorActed(action="backup.restored", details=details)
        yield system_record(f"restored:{self.backup.digest.hex()[:32]}", now, acted, *retired)


def refuse_unfinished_restore(keys: KeyStore) -> None:
    """This comes before the vault opens, which would make new secrets in place of those yet to be restored."""
    if keys.setting(_BEGUN) and not keys.setting(_LEDGER_ID):
        raise Misconfigured("the restore of this ledger has not finished: run `daicho restore` again")


def master_key_for(backup: BackupFile, given: bytes | None) -> bytes:
    if master_key := given or backup.header.master_key:
        return master_key
    raise Invalid("this backup does not hold the master key: set DAICHO_MASTER_KEY to the key of the node that made it")


def _with_partitions(value: bytes, partitions: int) -> bytes:
    """The first record states the partition count, so it changes with the log."""
    record = decode_record(value)
    if not isinstance(created := record.events[0], events.LedgerCreated):
        return value
    moved = created.model_copy(update={"partitions": partitions})
    return encode_record(record.model_copy(update={"events": (moved,)}))
