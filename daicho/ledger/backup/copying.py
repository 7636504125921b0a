"""Copies a ledger to another log and key store. Any step can be run again, and takes up where it stopped."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from daicho.errors import Conflict, Unavailable
from daicho.ledger.keys.links import MIGRATION_SETTINGS
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.log import Entry, Log
from daicho.ledger.log.chain import FIRST_LINK, next_link
from daicho.schemas.codec import decode_record, encode_record
from daicho.schemas.events import LedgerCreated
from daicho.schemas.record import SYSTEM_SUBJECT

_BATCH = 1000
_PATIENCE = 60.0
_SECRETS = "secret."


@dataclass
class _Chains:
    """How many records each partition has, and its hash chain."""

    counts: Counter[int] = field(default_factory=Counter)
    links: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, log: Log) -> "_Chains":
        chains = cls()
        for batch in _batches(log):
            for position, _, value in batch:
                chains.add(position.partition, value)
        return chains

    def add(self, partition: int, value: bytes) -> None:
        self.counts[partition] += 1
        self.links[partition] = next_link(self.links.get(partition, FIRST_LINK), value)


def copy_records(source: Log, target: Log, progress: Callable[[int, int], None]) -> None:
    """Append what the target lacks, then read it back and compare hash chains."""
    held = _Chains.of(target)
    start = _Chains()
    for batch in _placed(source, target):
        if start.counts == held.counts:
            break
        for partition, _, value in batch:
            if start.counts[partition] < held.counts[partition]:
                start.add(partition, value)
    if start != held:
        raise _not_a_copy()

    whole, total = _Chains(), sum(map(source.end, range(source.partitions)))
    for batch in _placed(source, target):
        missing = []
        for partition, key, value in batch:
            whole.add(partition, value)
            if whole.counts[partition] > held.counts[partition]:
                missing.append((key, value))
        target.append(missing)
        progress(whole.counts.total(), total)
    if _Chains.of(target) != whole:
        raise _not_a_copy()


def check_settings(source: KeyStore, target: KeyStore) -> None:
    """A ledger's secrets never change, and are the first settings to be copied."""
    ours = source.settings(_SECRETS)
    if any(ours.get(name, value) != value for name, value in target.settings(_SECRETS).items()):
        raise Conflict("the PostgreSQL database holds the keys of another ledger: give an empty one")


def copy_keys(source: KeyStore, target: KeyStore) -> None:
    """An earlier, unfinished copy also learns of the changes, erasures and revocations since."""
    ours, theirs = source.settings(_SECRETS) | source.settings(), target.settings()
    for name in [*ours, *target.settings(MIGRATION_SETTINGS)]:
        target.swap_setting(name, theirs.get(name), ours.get(name))
    target.links.clear()
    for links in source.links.pages():
        target.links.change(links)
    for identity, subject in source.subjects().items():
        if target.claim_subject(identity, subject) != subject:
            raise Conflict("the PostgreSQL database holds the identities of another ledger: give an empty one")
    keys = source.all_keys()
    while page := list(islice(keys, _BATCH)):
        target.add_keys(page)
        destroyed = defaultdict(list)
        for key in page:
            if key.erased_by:
                destroyed[key.erased_by].append(key.id)
        for erasure_id, ids in destroyed.items():
            target.destroy(ids, erasure_id)
    for credential in source.credentials():
        target.add_credential(credential)
        if credential.revoked_at:
            target.revoke(credential.id, credential.revoked_at)
    grants = source.grants()
    for grant in set(target.grants()) - set(grants):
        target.remove_grant(grant.holder, grant.identity)
    for grant in grants:
        target.put_grant(grant)
    prefix_grants = source.prefix_grants()
    for by_prefix in set(target.prefix_grants()) - set(prefix_grants):
        target.remove_prefix_grant(by_prefix.holder, by_prefix.prefix)
    for by_prefix in prefix_grants:
        target.put_prefix_grant(by_prefix)


def _batches(log: Log) -> Iterator[list[Entry]]:
    ends = {partition: end for partition in range(log.partitions) if (end := log.end(partition))}
    with closing(log.reader({})) as reader:
        heard = time.monotonic()
        while ends:
            if batch := reader.read(_BATCH, 1.0):
                for (partition, offset), _, _ in batch:
                    if offset + 1 == ends.get(partition):
                        del ends[partition]
                yield batch
                heard = time.monotonic()
            elif time.monotonic() - heard > _PATIENCE:
                raise Unavailable(f"the log gave no record within {_PATIENCE:.0f} s; run the command again")


def _placed(source: Log, target: Log) -> Iterator[list[tuple[int, str, bytes]]]:
    """The source's records as the target is to hold them, each with its partition there."""
    for batch in _batches(source):
        yield [
            (
                target.partition_of(key),
                key,
                _for_partitions(value, target.partitions) if key == SYSTEM_SUBJECT else value,
            )
            for _, key, value in batch
        ]


def _for_partitions(value: bytes, partitions: int) -> bytes:
    """The first record states the partition count, and is the only one that may change."""
    record = decode_record(value)
    if not isinstance(created := record.events[0], LedgerCreated) or created.partitions == partitions:
        return value
    return encode_record(record.model_copy(update={"events": (created.model_copy(update={"partitions": partitions}),)}))


def _not_a_copy() -> Conflict:
    return Conflict(
        "the topic holds records that are not the start of this ledger: choose another DAICHO_KAFKA_TOPIC or, if an "
        "earlier try left them, delete the topic"
    )
