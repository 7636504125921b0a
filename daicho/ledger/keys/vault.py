"""Sealing. Each payload has a random AES-GCM key, wrapped by its identity's key, wrapped by the master key."""

import hmac
import json
import os
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.keys.store import KeyStore, StoredKey
from daicho.schemas.codec import decode_payload, encode_payload
from daicho.schemas.payloads import Payload
from daicho.schemas.record import Record, Sealed

_NONCE_BYTES = 12
_MOST_DRAWN_AHEAD = 128
_MOST_KEYRINGS = 10_000


def _encrypt(cipher: AESGCM, plain: bytes, context: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plain, context.encode())


def _decrypt(cipher: AESGCM, data: bytes, context: str) -> bytes:
    return cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], context.encode())


def _digest(key: bytes, parts: Sequence[object]) -> str:
    return hmac.digest(key, json.dumps(parts).encode(), "sha256")[:16].hex()


def unwrap_secret(master_key: bytes, name: str, wrapped: bytes) -> bytes:
    """One of `Vault.secret`'s, out of a backup that is known to be this master key's."""
    return _decrypt(AESGCM(master_key), wrapped, f"secret.{name}")


def identity_key_id(subject: str, epoch: int) -> str:
    """The id under which the key store holds an identity's own key."""
    return f"{subject}.{epoch}"


@dataclass(slots=True)
class _Keyring:
    """One epoch of an identity: its two keys, and payload keys that are durable but not yet used."""

    wrapper: AESGCM
    token_key: bytes
    spare: deque[tuple[str, bytes]] = field(default_factory=deque)
    used: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Vault:
    """Seals and opens payloads, and makes the keyed tokens that stand in for users' words."""

    def __init__(self, store: KeyStore, master_key: bytes) -> None:
        self._store = store
        self._master = AESGCM(master_key)
        self._keyrings: LRUCache[tuple[str, int], _Keyring] = LRUCache(_MOST_KEYRINGS)
        self._keyrings_lock = threading.Lock()
        self._command_key = self.secret("commands")

    def secret(self, name: str) -> bytes:
        """32 random bytes that every node of the ledger shares, made on first use."""
        setting = f"secret.{name}"
        wrapped = self._store.claim(setting, _encrypt(self._master, os.urandom(32), setting))
        try:
            return _decrypt(self._master, wrapped, setting)
        except InvalidTag:
            raise Misconfigured(
                "the master key does not open this key store: set DAICHO_MASTER_KEY to the key that created it"
            ) from None

    def command_id(self, *parts: object) -> str:
        """The same opaque id for the same parts, on every node."""
        return _digest(self._command_key, parts)

    def token(self, subject: str, epoch: int, *parts: object) -> str:
        """An HMAC under the identity's key, which nobody can make or check once the identity is erased."""
        return _digest(self._keyring_for_writing(subject, epoch).token_key, parts)

    def domain_tokens(self, subject: str, epoch: int, domains: Iterable[str]) -> set[str]:
        """What stands for these domains in an identity's events."""
        return {self.token(subject, epoch, "domain", name)[:16] for name in domains}

    def seal(self, subject: str, epoch: int, payloads: Sequence[tuple[str, Payload]]) -> list[Sealed]:
        """Encrypt (item id, payload) pairs under keys that are already durable."""
        if not payloads:
            return []
        keys = self._take_keys(subject, epoch, len(payloads))
        return [
            Sealed(
                item_id=item_id,
                key_id=key_id,
                ciphertext=_encrypt(AESGCM(key), encode_payload(payload), f"{subject}/{item_id}"),
            )
            for (item_id, payload), (key_id, key) in zip(payloads, keys, strict=True)
        ]

    def open(self, records: Sequence[Record]) -> list[Payload | None]:
        """Each record's payload; None where it has none or it was erased. A key lost in any other way is damage."""
        stored = self._store.keys([record.sealed.key_id for record in records if record.sealed])
        return [self._open(record, record.sealed, stored) if record.sealed else None for record in records]

    def drop_epochs(self, subject: str, through: int) -> None:
        """Let go of an erased identity's keys."""
        with self._keyrings_lock:
            for epoch in range(through + 1):
                self._keyrings.pop((subject, epoch), None)

    def drop_subjects(self, is_unwanted: Callable[[str], bool]) -> None:
        """Let go of the keys of identities whose erasure this node would not hear of."""
        with self._keyrings_lock:
            for name in [name for name in self._keyrings if is_unwanted(name[0])]:
                del self._keyrings[name]

    def _open(self, record: Record, sealed: Sealed, stored: dict[str, StoredKey]) -> Payload | None:
        key = stored.get(sealed.key_id)
        if key is not None and key.erased_by:
            return None
        try:
            keyring = self._keyring(record.subject, record.epoch)
            if keyring is None:
                return None
            if key is None or key.wrapped is None:
                raise _lost(sealed.key_id)
            cipher = AESGCM(_decrypt(keyring.wrapper, key.wrapped, key.id))
            plain = _decrypt(cipher, sealed.ciphertext, f"{record.subject}/{sealed.item_id}")
        except (InvalidTag, ValueError):
            raise Damaged(
                f"key {sealed.key_id} does not open its record, so one of them was changed: run `daicho verify`"
            ) from None
        return decode_payload(plain)

    def _keyring(self, subject: str, epoch: int) -> _Keyring | None:
        """None if the epoch was erased."""
        with self._keyrings_lock:
            if keyring := self._keyrings.get((subject, epoch)):
                return keyring
        key_id = identity_key_id(subject, epoch)
        key = self._store.keys([key_id]).get(key_id)
        if key is not None and key.erased_by:
            return None
        if key is None or key.wrapped is None:
            raise _lost(key_id)
        secret = _decrypt(self._master, key.wrapped, key_id)
        with self._keyrings_lock:
            return self._keyrings.setdefault((subject, epoch), _Keyring(AESGCM(secret[:32]), secret[32:]))

    def _keyring_for_writing(self, subject: str, epoch: int) -> _Keyring:
        with self._keyrings_lock:
            cached = (subject, epoch) in self._keyrings
        if not cached:
            key_id = identity_key_id(subject, epoch)
            self._store.add_keys([StoredKey(key_id, subject, epoch, _encrypt(self._master, os.urandom(64), key_id))])
        if keyring := self._keyring(subject, epoch):
            return keyring
        raise Unavailable("the identity was erased while this request was under way; send it again")

    def _take_keys(self, subject: str, epoch: int, count: int) -> list[tuple[str, bytes]]:
        """A busy identity draws keys ahead, so that most of its writes wait for the log's sync alone."""
        keyring = self._keyring_for_writing(subject, epoch)
        with keyring.lock:
            if len(keyring.spare) < count:
                wanted = count - len(keyring.spare) + min(keyring.used, _MOST_DRAWN_AHEAD)
                drawn = [(secrets.token_hex(12), os.urandom(32)) for _ in range(wanted)]
                self._store.add_keys(
                    [StoredKey(id, subject, epoch, _encrypt(keyring.wrapper, key, id)) for id, key in drawn]
                )
                keyring.spare.extend(drawn)
            keyring.used += count
            return [keyring.spare.popleft() for _ in range(count)]


def _lost(key_id: str) -> Damaged:
    return Damaged(
        f"key {key_id} is missing from the key store and no erasure explains it: "
        "restore the key store that belongs to this ledger"
    )
