"""The hash chain. Readers compute it, one per partition, over the raw records, so it survives erasure."""

from hashlib import sha256

FIRST_LINK = bytes(32)


def next_link(link: bytes, record: bytes) -> bytes:
    """The chain after one more record."""
    return sha256(link + record).digest()
