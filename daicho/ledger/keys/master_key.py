"""Where the master key comes from: a setting, or a file beside the embedded key store."""

import base64
import os
import tempfile
from pathlib import Path

from daicho.errors import Misconfigured

_KEY_BYTES = 32


def parse_master_key(text: str, source: str) -> bytes:
    """Read 32 bytes in base64; `source` says where they came from."""
    try:
        key = base64.b64decode(text.strip().replace("-", "+").replace("_", "/"), validate=True)
    except ValueError:
        key = b""
    if len(key) != _KEY_BYTES:
        raise Misconfigured(f"{source} must be 32 bytes in base64; `openssl rand -base64 32` makes one")
    return key


def master_key_file(path: Path, *, create: bool) -> bytes:
    """Read the key file. Only a key store that holds nothing yet may `create` it."""
    if not path.exists():
        if not create:
            raise Misconfigured(f"the key store needs its master key: set DAICHO_MASTER_KEY, or put back {path}")
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(base64.b64encode(os.urandom(_KEY_BYTES)).decode() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return parse_master_key(path.read_text(errors="replace"), str(path))
