"""Signs one node's request to another. A caller's own key is never passed on."""

import hmac
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from hashlib import sha256

from pydantic import BaseModel

from daicho.auth.callers import Caller
from daicho.errors import DaichoError, Unauthenticated

SCHEME = "peer"
_LIFETIME = 30.0


class Misdirected(DaichoError):
    """A node's request has reached a node that can't answer it. The sender tries another."""

    status = 421
    code = "misdirected"


class Pass(BaseModel):
    """Good for one request to one node, for a few seconds. `request` is a digest of its method and target."""

    node: str
    at: float
    request: str
    body: str
    caller: Caller | None

    def check_body(self, body: bytes) -> None:
        if sha256(body).hexdigest() != self.body:
            raise Unauthenticated("the body is not the one that the other node signed")


class Signatures:
    def __init__(self, master_key: bytes, ledger_id: str, node_id: str, timer: Callable[[], float] = time.time) -> None:
        self._key = hmac.digest(master_key, f"peers of {ledger_id}".encode(), "sha256")
        self._node_id = node_id
        self._timer = timer

    def sign(self, node: str, method: str, target: str, body: bytes, caller: Caller | None) -> str:
        """The value of the Authorization header."""
        digests = {"request": _digest(method, target), "body": sha256(body).hexdigest()}
        text = Pass(node=node, at=self._timer(), caller=caller, **digests).model_dump_json()
        encoded = urlsafe_b64encode(text.encode())
        return f"{SCHEME} {encoded.decode()}.{self._seal(encoded)}"

    def check(self, token: str, method: str, target: str) -> Pass:
        encoded, _, seal = token.encode().partition(b".")
        if not hmac.compare_digest(seal, self._seal(encoded).encode()):
            raise Unauthenticated("the signature is not that of a node of this ledger")
        signed = Pass.model_validate_json(urlsafe_b64decode(encoded))
        if signed.request != _digest(method, target):
            raise Unauthenticated("the signature is for another request")
        if abs(self._timer() - signed.at) > _LIFETIME:
            raise Unauthenticated("the signature has expired: keep the nodes' clocks in step")
        if signed.node != self._node_id:
            raise Misdirected(f"another node answers at the URL of {signed.node}: check DAICHO_ADVERTISED_URL")
        return signed

    def _seal(self, encoded: bytes) -> str:
        return hmac.digest(self._key, encoded, "sha256").hex()


def _digest(method: str, target: str) -> str:
    return sha256(f"{method} {target}".encode()).hexdigest()
