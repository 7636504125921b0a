"""Ed25519 signatures on small JSON documents, under a key that all the nodes of a ledger share."""

import json
from typing import Self, TypeVar

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from daicho.ledger.keys.vault import Vault
from daicho.schemas.wire.signed import Signed

_Document = TypeVar("_Document", bound=Signed)


def _message(document: Signed) -> bytes:
    fields = document.model_dump(mode="json", exclude={"signature"})
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._key.public_key().public_bytes_raw().hex()

    @classmethod
    def of(cls, vault: Vault) -> Self:
        return cls(vault.secret("signing"))

    def sign(self, document: _Document) -> _Document:
        document = document.model_copy(update={"public_key": self.public_key})
        return document.model_copy(update={"signature": self._key.sign(_message(document)).hex()})


def is_signed(document: Signed, public_key: str) -> bool:
    """Whether the document is as the holder of this key signed it."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(document.signature), _message(document))
    except (InvalidSignature, ValueError):
        return False
    return True
