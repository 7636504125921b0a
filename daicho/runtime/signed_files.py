"""Reads the signed files that are kept away from the node, and checks an audit export with no node at all."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from daicho.errors import Damaged, Invalid
from daicho.ledger.keys.signing import is_signed
from daicho.schemas.wire.signed import AuditManifest, Checkpoint

MANIFEST_SUFFIX = ".manifest.json"
_LARGEST_MANIFEST = 1 << 20


def manifest_beside(export: Path) -> Path:
    return export.with_name(export.name + MANIFEST_SUFFIX)


def read_checkpoints(path: Path) -> list[Checkpoint]:
    """One or more, as `daicho checkpoint >> FILE` leaves them."""
    try:
        if checkpoints := [Checkpoint.model_validate(each) for each in _documents(path.read_bytes())]:
            return checkpoints
    except (ValueError, RecursionError):
        pass
    raise Invalid(f"{path} does not hold checkpoints as `daicho checkpoint` prints them")


def check_export(path: Path, public_key: str | None) -> AuditManifest:
    """An export with its manifest beside it, or the zip of both. Without a key, the manifest's own is used."""
    if manifest_beside(path).exists() or not zipfile.is_zipfile(path):
        with path.open("rb") as file, manifest_beside(path).open("rb") as manifest:
            return _check(file, manifest, public_key)
    try:
        with zipfile.ZipFile(path) as archive:
            name, signed = sorted(archive.namelist())
            if signed == name + MANIFEST_SUFFIX:
                return _check(archive.open(name), archive.open(signed), public_key)
    except (ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
        pass
    raise Damaged(f"{path} is not an intact zip of one export and its manifest")


def _check(file: IO[bytes], signed: IO[bytes], public_key: str | None) -> AuditManifest:
    try:
        [manifest] = map(AuditManifest.model_validate, _documents(signed.read(_LARGEST_MANIFEST)))
    except (ValueError, RecursionError):
        raise Damaged("the manifest is not one that Daicho wrote") from None
    if public_key is not None and public_key.strip().lower() != manifest.public_key:
        raise Damaged("the manifest was not signed by the key that was given")
    if not is_signed(manifest, manifest.public_key):
        raise Damaged("the manifest was altered after it was signed")
    digest = hashlib.sha256()
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    if digest.hexdigest() != manifest.sha256:
        raise Damaged("the export is not the file that its manifest was signed for")
    return manifest


def _documents(data: bytes) -> Iterator[object]:
    """JSON values one after another, in whatever encoding a shell's `>` gave them."""
    text, decoder = data.decode(json.detect_encoding(data)).strip(), json.JSONDecoder()
    while text:
        document, end = decoder.raw_decode(text)
        yield document
        text = text[end:].lstrip("\ufeff \t\r\n")
