"""Too much is refused at once, and costs neither the node's memory nor another identity's turn."""

import resource
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import islice

import httpx
import psutil
import pytest

MEGABYTE = 1 << 20


def hold_up(node, monkeypatch, subjects):
    """Make these subjects' writes wait, as a slow disk would, until the event is set."""
    released, seal = threading.Event(), node.node.storage.vault.seal

    def slow_seal(subject, *rest):
        if subject in subjects:
            released.wait(60)
        return seal(subject, *rest)

    monkeypatch.setattr(node.node.storage.vault, "seal", slow_seal)
    return released


def flood(pool, http, count):
    return [pool.submit(http.post, "/v1/memories", json={"content": f"Crate {n} is full."}) for n in range(count)]


def test_a_busy_identity_gets_its_share_and_another_is_still_served(start_node, monkeypatch):
    node = start_node(max_concurrent_requests=8, ledger_timeout=60)
    busy, quiet = node.http("busy"), node.client("quiet")
    released = hold_up(node, monkeypatch, {node.caller("busy").subject})

    with ThreadPoolExecutor(12) as pool:
        sent = flood(pool, busy, 12)
        refused = [each.result() for each in islice(as_completed(sent), 8)]
        assert quiet.remember("The kettle is on.").status == "stored"
        assert quiet.recall("kettle").hits
        released.set()

    assert {(reply.status_code, "Retry-After" in reply.headers) for reply in refused} == {(429, True)}
    assert sum(each.result().is_success for each in sent) == len(node.client("busy").list().memories) == 4


def test_a_full_node_says_when_to_retry_and_still_answers_its_health_check(start_node, monkeypatch):
    node = start_node(max_concurrent_requests=4, ledger_timeout=60)
    names = ["first", "second", "third"]
    clients = [node.http(name) for name in names]
    released = hold_up(node, monkeypatch, {node.caller(name).subject for name in names})

    with ThreadPoolExecutor(6) as pool:
        sent = [each for http in clients for each in flood(pool, http, 2)]
        refused = [each.result() for each in islice(as_completed(sent), 2)]
        assert clients[0].get("/healthz").is_success
        released.set()

    assert {(reply.status_code, "Retry-After" in reply.headers) for reply in refused} == {(503, True)}
    assert sum(each.result().is_success for each in sent) == 4


def repeated(head, piece, tail):
    return head + piece * (15 * MEGABYTE // len(piece)) + tail


OVERSIZED = {
    "endless": ("/v1/memories", lambda: (bytes(MEGABYTE) for _ in range(2000))),
    "long": ("/v1/memories", lambda: repeated(b'{"content": "', b"a ", b'"}')),
    "deep": ("/v1/memories", lambda: repeated(b'{"content": "x", "attributes": {"a":', b"[", b"")),
    "wide": ("/v1/memories", lambda: repeated(b'{"content": "x", "attributes": {"a": [', b"{},", b"{}]}}")),
    "many": ("/v1/ingest", lambda: repeated(b'{"session_id": "s", "messages": [', b"{},", b"{}]}")),
    "many lines": ("/v1/import", lambda: repeated(b'{"lines": [', b"{},", b"{}]}")),
    "many ids": ("/v1/feedback", lambda: repeated(b'{"outcome": 1, "memory_ids": [', b"0,", b"0]}")),
    "many domains": ("/v1/recall", lambda: repeated(b'{"query": "q", "domain": [', b"0,", b"0]}")),
    "tool call": ("/mcp", lambda: repeated(b'{"jsonrpc": "2.0", "id": 1, "params": [', b"{},", b"{}]}")),
}


@pytest.fixture
def capped(serve, monkeypatch):
    """`capped(**settings)` gives a client of a node that has taken one write, and can grow by no more than 200 MB."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux, to cap a process's memory")
    # Arrow's own allocator reserves address space on first use, which the cap would count as memory.
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")

    @contextmanager
    def start(**settings):
        served = serve(**settings)
        headers = {"Authorization": f"Bearer {served.key()}", "Content-Type": "application/json"}
        with httpx.Client(base_url=served.url, headers=headers, timeout=60, verify=False) as http:
            assert http.post("/v1/memories", json={"content": "The kettle is on."}).is_success
            cap = psutil.Process(served.process.pid).memory_info().data + 200 * MEGABYTE
            resource.prlimit(served.process.pid, resource.RLIMIT_DATA, (cap, cap))
            yield http

    return start


def test_requests_over_a_credentials_rate_are_refused_under_a_memory_cap(capped):
    with capped(max_requests_per_second=0.001) as http:
        body = bytes(MEGABYTE)
        replies = [http.post("/v1/memories", content=body) for _ in range(300)]

    assert {(reply.status_code, "Retry-After" in reply.headers) for reply in replies} == {(429, True)}
    assert "DAICHO_MAX_REQUESTS_PER_SECOND" in replies[-1].json()["detail"]


def test_oversized_requests_are_refused_under_a_memory_cap(capped):
    with capped() as http:
        replies = {name: http.post(path, content=body()) for name, (path, body) in OVERSIZED.items()}

        assert {name: reply.status_code for name, reply in replies.items() if reply.status_code not in (413, 422)} == {}
        assert [name for name, reply in replies.items() if "limit" not in reply.json()["detail"]] == []
        assert len(http.get("/v1/memories").json()["memories"]) == 1
