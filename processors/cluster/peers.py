"""The other nodes, as the key store describes them, and the way to one that serves a partition."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from daicho.auth.callers import Caller
from daicho.errors import Unauthenticated, Unavailable
from daicho.ledger.keys.store import KeyStore
from daicho.processors.cluster.registration import Entry, read_entries
from daicho.processors.cluster.signatures import Misdirected, Signatures
from daicho.processors.cluster.transport import Reply, Transport, Unreachable

logger = logging.getLogger(__name__)

PATH = "/internal/"
"""What starts the paths at which nodes call each other's functions. With nothing after it, it is a ping."""
MOST_PARALLEL = 16

_BRIEF_SECONDS = 3.0
_SEARCH_SECONDS = 1.5
_SEARCH_PAUSE = 0.25
_RETRY_AFTER = 3.0


class Request(NamedTuple):
    """It must be safe to send twice."""

    method: str
    target: str
    body: bytes = b""
    caller: Caller | None = None
    headers: Mapping[str, str] = {}


class Peers:
    """`patience` is for how long a silent node is waited for when no other has the partition."""

    def __init__(self, node_id: str, keys: KeyStore, signatures: Signatures, patience: float) -> None:
        self.node_id = node_id
        self.signatures = signatures
        self.entries: dict[str, Entry] = {}
        """Every node's, as last read."""
        self.running: dict[str, Entry] = {}
        """Those of the nodes that take requests, this one included. One that has crashed is still among them."""
        self._keys = keys
        self._patience = patience
        self._transport = Transport()
        self._silent: dict[str, tuple[str, str]] = {}
        """For each node that failed to reply the last time: its run, and what went wrong."""

    def read(self) -> None:
        self.entries = entries = read_entries(self._keys)
        self.running = {id: entry for id, entry in entries.items() if entry.running and entry.url}

    def silence(self, id: str) -> str | None:
        """Why a node can't be reached, unless it replied the last time or has been restarted since."""
        run, cause = self._silent.get(id, ("", None))
        return cause if (entry := self.running.get(id)) and entry.run == run else None

    def answering(self) -> dict[str, Entry]:
        return {id: entry for id, entry in self.running.items() if not self.silence(id)}

    def holders(self, partition: int) -> list[str]:
        """The best first: one that answers, has its vectors, is keeping the partition, and is in this node's set."""
        running = self.running
        own_set = running[self.node_id].replica_set if self.node_id in running else None

        def rank(id: str) -> tuple[object, ...]:
            entry = running[id]
            shortcomings = (partition in entry.embedding, partition not in entry.assigned, entry.replica_set != own_set)
            return bool(self.silence(id)), *shortcomings, drawn(self.node_id, id, partition)

        return sorted((id for id, entry in running.items() if partition in entry.serving), key=rank)

    def send(self, partition: int, request: Request) -> Reply:
        """The reply of the first holder that can give one."""
        deadline, cause = time.monotonic() + _SEARCH_SECONDS, "it is being rebuilt"
        refusals: dict[str, Reply] = {}
        for attempt in count():
            holders = [id for id in self.holders(partition) if id not in refusals]
            for id in holders:
                try:
                    reply = self.send_to(id, request, patient=id == holders[-1] and not self.silence(id))
                except Unreachable as failure:
                    cause = f"node {id} can't be reached: {failure}"
                    continue
                if reply.status == Unavailable.status:
                    refusals[id] = reply
                elif reply.status != Misdirected.status:
                    return reply
            if attempt:  # The first went by what was known, which may have been a second old.
                if refusals or time.monotonic() >= deadline:
                    break
                time.sleep(_SEARCH_PAUSE)
            self.read()
        for refusal in refusals.values():
            return refusal
        raise Unavailable(f"no node serves partition {partition} now ({cause}); try again", _RETRY_AFTER)

    def send_to(self, id: str, request: Request, *, patient: bool = False, brief: bool = False) -> Reply:
        """Raises Unreachable if the node is gone or frozen or, with `brief`, if it does not reply in a few seconds."""
        if (entry := self.running.get(id)) is None or entry.url is None:
            raise Unreachable("it has stopped")
        heard = time.monotonic()

        def wait(waited: float) -> bool:
            nonlocal heard
            if brief:
                return waited < _BRIEF_SECONDS
            if self.ping(id):
                heard = time.monotonic()
                return True
            return patient and time.monotonic() - heard < self._patience

        signed = self.signatures.sign(id, request.method, request.target, request.body, request.caller)
        headers = {**request.headers, "authorization": signed}
        try:
            reply = self._transport.send(entry.url, request.method, request.target, headers, request.body, wait)
            if reply.status == Unauthenticated.status:  # The caller has been authenticated, so it is the signature.
                raise Unreachable("it refuses this node's signature; check the nodes' clocks")
        except Unreachable as failure:
            if not (brief and failure.timed_out):  # It may only be slow, which a ping will tell.
                self._note_silence(id, entry, str(failure))
            raise
        return reply

    def ping(self, id: str) -> bool:
        """Only this clears a node that has been silent, so no request has to find out."""
        if entry := self.running.get(id):
            try:
                if self.send_to(id, Request("POST", PATH), brief=True).status != 200:
                    raise Unreachable(f"it is not what answers at {entry.url}; check its DAICHO_ADVERTISED_URL")
            except Unreachable as failure:
                self._note_silence(id, entry, str(failure))
            else:
                self._silent.pop(id, None)
                return True
        return False

    def ping_all(self, *, only_silent: bool = False) -> None:
        due = [id for id in self.running if id != self.node_id and (self.silence(id) or not only_silent)]
        with suppress(RuntimeError), ThreadPoolExecutor(MOST_PARALLEL, "daicho-ping") as pool:  # at the process's exit
            pool.map(self.ping, due)

    def close(self) -> None:
        self._transport.close()

    def _note_silence(self, id: str, entry: Entry, cause: str) -> None:
        if not self.silence(id) and entry.replica_set:
            logger.warning("node %s can't be reached at %s: %s", id, entry.url, cause)
        self._silent[id] = (entry.run, cause)


def drawn(*parts: object) -> bytes:
    """A lot to sort by, which every node draws alike."""
    return sha256(repr(parts).encode()).digest()
