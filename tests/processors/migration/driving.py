"""What the migration tests do again and again."""

import threading
from contextlib import contextmanager
from itertools import count

import httpx

from daicho.errors import Misconfigured
from daicho.schemas.record import SYSTEM_SUBJECT
from tests.support.inspection import events_of
from tests.support.nodes import eventually
from tests.support.stand_ins import HashingEmbedder


def hashing(settings):
    """Loads the embedders `NAME-DIMENSIONS`."""
    if not (size := settings.embedder.rpartition("-")[2]).isdigit():
        raise Misconfigured("there is no such model")
    return HashingEmbedder(int(size))


def reaches(operator, stage, seconds=60):
    eventually(lambda: operator.migration().stage == stage, seconds)


def settled_diff(operator):
    eventually(lambda: not operator.migration().diff.queued)
    return operator.migration_diff()


def contents(client, domain="*"):
    return sorted(memory.content for memory in client.list(domain=domain, limit=1000).memories)


def actions(node):
    done = [event.action for event in events_of(node, SYSTEM_SUBJECT, "OperatorActed")]
    return [action.removeprefix("migration.") for action in done if action.startswith("migration.")]


@contextmanager
def under_load(node, queries, identity="busy"):
    """Two threads write and recall over plain HTTP, which retries nothing. At the end no request may have failed."""
    stop, failures, written, numbers = threading.Event(), [], [], count()

    def work(http):
        while not stop.wait(0.02):
            n = next(numbers)
            try:
                stored = http.post("/v1/memories", json={"content": f"Parcel p{n}x left the depot"}).raise_for_status()
                written.append(id := stored.json()["memory"]["id"])
                found = http.post("/v1/recall", json={"query": f"p{n}x"}).raise_for_status()
                assert id in [hit["id"] for hit in found.json()["hits"]], "a write was not read back"
                http.post("/v1/recall", json={"query": queries[n % len(queries)]}).raise_for_status()
            except (httpx.HTTPError, AssertionError) as failure:
                failures.append(failure)

    def some_more():
        enough = len(written) + 4
        eventually(lambda: failures or len(written) >= enough)

    threads = [threading.Thread(target=work, args=[node.http(identity)]) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        yield some_more
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert failures == []
    assert set(written) <= {memory.id for memory in node.client(identity).list(limit=1000).memories}
