"""Clients that write and read at a steady pace, each request to any node, and record what they were told."""

import math
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from daicho.errors import Unavailable
from tests.end_to_end.faults.history import Operation

WRITES = {"remember": 6, "set": 4, "ingest": 2, "publish": 2, "forget": 1, "erase": 2}
MIX = WRITES | {"list": 3, "recall": 1, "receipts": 2}
TEXT = re.compile(r"Parcel \d+x\d+ has arrived\.")
CLIENTS_PER_IDENTITY = 2  # so that they race on its keys
PACE = 0.25
MOST_OPERATIONS = 2000  # of one client, which keeps an identity's memories on one page
PATIENCE = 4  # less than a pause lasts, so that a frozen node wakes up with requests that were retried elsewhere


class Load:
    """Runs inside a `with` block. `keys` and `publishers` are by identity; an identity may have no publisher.

    `urls` may be changed meanwhile, as a load balancer's list is. Except after `hurry`, a client rests for `lull`
    more seconds between requests, which leaves the processor to the servers that are starting.
    """

    def __init__(self, urls, keys, publishers, seed=0, pace=PACE, lull=0):
        self.history = []
        self.purged = set()
        """The texts whose erasures' receipts have said that they are gone from every node."""
        self.owes_erasures = set()
        self._erased = {}
        self._seed, self._pace, self._lull = seed, pace, lull
        self._hurried_until = 0
        self._urls, self._keys, self._publishers = urls, keys, publishers
        self._stopping = threading.Event()
        self.identities = [*keys] * CLIENTS_PER_IDENTITY
        self._pool = ThreadPoolExecutor(len(self.identities))

    def __enter__(self):
        self._clients = [self._pool.submit(self._run, *each) for each in enumerate(self.identities)]
        return self

    def __exit__(self, *failure):
        self._stopping.set()
        for client in self._clients:
            client.result()

    def acknowledged(self, since=0):
        return [op for op in list(self.history) if since < op.acknowledged < math.inf]

    def hurry(self, seconds):
        self._hurried_until = time.monotonic() + seconds

    def erase_next(self):
        """Make each client's next request an erasure."""
        self.owes_erasures |= set(range(len(self.identities)))

    def _run(self, number, identity):
        chance, ids, erased = random.Random(f"{self._seed} {number}"), {}, "parcel"
        headers = {"Authorization": f"Bearer {self._keys[identity]}"}
        with httpx.Client(headers=headers, timeout=PATIENCE, verify=False, trust_env=False) as http:
            for step in range(MOST_OPERATIONS):
                if not self._rest(number):
                    return
                [kind] = chance.choices([*MIX], [*MIX.values()])
                kind = "erase" if number in self.owes_erasures else kind
                if (kind in ("forget", "erase") and not ids) or (
                    kind == "publish" and identity not in self._publishers
                ):
                    kind = "remember"
                op = Operation(kind, identity, f"Parcel {number}x{step} has arrived.", began=time.monotonic())
                if kind == "set":
                    op.key = chance.choice(["dock", "gate"])
                elif kind in ("forget", "erase"):
                    op.text = chance.choice([*ids])
                elif kind == "recall":
                    op.text = erased
                self.history.append(op)
                reply = self._insist(op, http, f"{number}-{step}", ids.pop(op.text, None), chance)
                if reply is not None and kind == "remember":
                    ids[op.text] = reply["memory"]["id"]
                elif reply is not None and kind == "erase":
                    self._erased[reply["erasure_id"]] = op.text
                    self.owes_erasures.discard(number)
                elif reply is not None and kind == "receipts":
                    completed = (each["id"] for each in reply["erasures"] if each["completed_at"])
                    self.purged |= {self._erased[id] for id in completed if id in self._erased}
                erased = op.text if kind == "erase" else erased

    def _rest(self, number):
        """False if the load is stopping."""
        until = time.monotonic() + self._lull
        while not self._stopping.wait(self._pace):
            if number in self.owes_erasures or not self._hurried_until < time.monotonic() < until:
                return True
        return False

    def _insist(self, op, http, name, id, chance):
        """Send a request under one idempotency key, to one node after another, until it is answered."""
        while not self._stopping.is_set():
            op.attempts += 1
            with suppress(httpx.TransportError, Unavailable):
                if op.kind == "publish":
                    self._publishers[op.identity].remember(op.text, command_id=name)
                    op.acknowledged = time.monotonic()
                    return None
                method, path, body = _request(op, name, id)
                url, began = chance.choice([*self._urls]) + path, time.monotonic()
                response = http.request(method, url, json=body, headers={"Idempotency-Key": name})
                if response.status_code != 503:
                    return _note(op, response)
                op.unavailable.append((began, response.text))
            time.sleep(PACE)
        return None


def _request(op, name, id):
    message = {"role": "user", "content": op.text, "id": name}
    return {
        "remember": ("POST", "/v1/memories", {"content": op.text}),
        "set": ("POST", "/v1/memories", {"content": op.text, "key": op.key}),
        "ingest": ("POST", "/v1/ingest", {"session_id": "s", "messages": [message], "extract": False}),
        "forget": ("DELETE", f"/v1/memories/{id}", None),
        "erase": ("DELETE", f"/v1/memories/{id}?erase=true", None),
        "list": ("GET", "/v1/memories?limit=1000", None),
        "receipts": ("GET", "/v1/erasures", None),
        "recall": ("POST", "/v1/recall", {"query": op.text}),
    }[op.kind]


def _note(op, response):
    if not response.is_success or (reply := response.json()).get("status", "stored") != "stored":
        op.refusal = f"{response.status_code} {response.text[:300]}"
        return None
    op.acknowledged = time.monotonic()
    op.served = [(each.get("key"), each["content"]) for each in reply.get("memories", reply.get("hits", []))]
    return reply
