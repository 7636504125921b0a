"""The backup file: a first line, frames of one byte of kind and four of length, a SHA-256, and an HMAC of that."""

import hmac
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterator
from datetime import datetime
from enum import IntEnum
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, PlainSerializer, PlainValidator, TypeAdapter

from daicho.errors import Invalid
from daicho.ledger.keys.links import Link
from daicho.ledger.keys.store import Grant, PrefixGrant, StoredKey
from daicho.schemas.wire.operations import BackupSummary

_FIRST_LINE = b"Daicho backup 1\n"
_FRAME = struct.Struct(">BI")
_KEY = struct.Struct(">HHHq")
_DIGEST_BYTES = 32

LINKS = TypeAdapter(list[Link])

Binary = Annotated[
    bytes,
    PlainValidator(lambda value: b64decode(value) if isinstance(value, str) else value),
    PlainSerializer(lambda value: b64encode(value).decode()),
]


class Kind(IntEnum):
    """In the order in which the frames come."""

    HEADER = 1
    RECORD = 2
    KEY = 3
    LINKS = 7
    ACCESS = 4
    JOURNAL = 5
    END = 6


class Header(BaseModel):
    """`settings` are the key store's: its wrapped secrets, its checkpoints and any migration's plan."""

    ledger_id: str
    taken_at: datetime
    ends: list[int]
    settings: dict[str, Binary]
    master_key: Binary | None


class SavedCredential(BaseModel):
    id: str
    secret_hash: Binary
    identity: str
    role: str
    domains: tuple[str, ...] | None
    label: str
    created_at: datetime
    revoked_at: datetime | None
    requires_identity: bool = False


class Access(BaseModel):
    subjects: dict[str, str]
    credentials: list[SavedCredential]
    grants: list[Grant]
    prefix_grants: list[PrefixGrant] = []


def pack_record(key: str, value: bytes) -> bytes:
    return key.encode() + b"\0" + value


def unpack_record(body: bytes) -> tuple[str, bytes]:
    key, _, value = body.partition(b"\0")
    return key.decode(), value


def pack_key(key: StoredKey) -> bytes:
    texts = [key.id.encode(), key.subject.encode(), (key.erased_by or "").encode()]
    return _KEY.pack(*map(len, texts), key.epoch) + b"".join(texts) + (key.wrapped or b"")


def unpack_key(body: bytes) -> StoredKey:
    *lengths, epoch = _KEY.unpack_from(body)
    texts, start = [], _KEY.size
    for length in lengths:
        texts.append(body[start : start + length].decode())
        start += length
    return StoredKey(texts[0], texts[1], epoch, body[start:] or None, texts[2] or None)


def seal_of(digest: bytes, master_key: bytes) -> bytes:
    return hmac.digest(hmac.digest(master_key, b"backup", "sha256"), digest, "sha256")


class FrameWriter:
    """Gathers frames, for its owner to `drain` as often as it likes."""

    def __init__(self) -> None:
        self._gathered = bytearray(_FIRST_LINE)
        self._digest = sha256()

    def add(self, kind: Kind, body: bytes) -> None:
        self._gathered += _FRAME.pack(kind, len(body)) + body

    def drain(self) -> bytes:
        chunk, self._gathered = bytes(self._gathered), bytearray()
        self._digest.update(chunk)
        return chunk

    def finish(self, summary: BackupSummary, master_key: bytes) -> bytes:
        self.add(Kind.END, summary.model_dump_json().encode())
        return self.drain() + self._digest.digest() + seal_of(self._digest.digest(), master_key)


class BackupFile:
    """Opening one reads it through, and refuses it unless it is whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.digest = self.seal = b""
        self.journal: list[bytes] = []
        ends: dict[int, bytes] = {}
        for kind, body in self.frames():
            if kind == Kind.JOURNAL:
                self.journal.append(body)
            elif kind in (Kind.HEADER, Kind.END):
                ends[kind] = body
        try:
            self.header = Header.model_validate_json(ends[Kind.HEADER])
            self.summary = BackupSummary.model_validate_json(ends[Kind.END])
        except (KeyError, ValueError):
            raise self._altered() from None

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Raises, at the latest after the last frame, if the file is not as it was written."""
        with self.path.open("rb") as file:
            left = self.path.stat().st_size - len(_FIRST_LINE)
            if (first := file.read(len(_FIRST_LINE))) != _FIRST_LINE:
                newer = first.startswith(_FIRST_LINE[:-2]) and first.endswith(b"\n")
                raise Invalid(f"{self.path} is {'from a newer Daicho' if newer else 'not a backup made by Daicho'}")
            digest, kind = sha256(first), 0
            while kind != Kind.END:
                if len(start := file.read(_FRAME.size)) < _FRAME.size:
                    raise self._altered()
                kind, length = _FRAME.unpack(start)
                if (left := left - _FRAME.size - length) < 2 * _DIGEST_BYTES:
                    raise self._altered()
                body = file.read(length)
                digest.update(start + body)
                yield kind, body
            stated, self.seal = file.read(_DIGEST_BYTES), file.read(_DIGEST_BYTES + 1)
        if stated != digest.digest() or len(self.seal) != _DIGEST_BYTES or self.digest not in (b"", stated):
            raise self._altered()
        self.digest = stated

    def _altered(self) -> Invalid:
        return Invalid(f"{self.path} was cut off or altered, so it is not a usable backup")
