"""A full disk, SIGTERM in mid-write and a clock that steps back lose nothing that was acknowledged."""

import itertools
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import daicho
from tests.support.nodes import DAICHO, FakeClock, environment, eventually
from tests.support.servers import missing

DISK_MB = 64


def note(number):
    return f"Parcel {number} left the depot. " + "It went by road and then by rail. " * 60


def write(http, number):
    return http.post("/v1/memories", json={"content": note(number)}, headers={"Idempotency-Key": str(number)})


def stored_numbers(url, key):
    with daicho.connect(url, key) as client:
        return sorted(int(line["content"].split()[1]) for line in client.export() if line["kind"] == "memory")


def http_of(url, key):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, verify=False)


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of a few megabytes at `data`, which only commands that start with the prefix can see."""
    (tmp_path / "data").mkdir()
    script = f'mount -t tmpfs -o size={DISK_MB}m,mode=700 none "$0" && echo mounted && read _'
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        missing("unshare and nsenter, to make a small disk")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path / "data"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "mounted\n":
            missing("user namespaces, to make a small disk")
        prefix = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        yield prefix, Path(f"/proc/{holder.pid}/root{tmp_path}/data/ballast")


def test_a_full_disk_refuses_writes_clearly_and_the_node_goes_on_once_there_is_room(small_disk, serve):
    prefix, ballast = small_disk
    served = serve(command=[*prefix, *DAICHO])
    create = [*served.command, "key", "create", "--identity", "alice", "--role", "owner", "--data", served.data]
    key = subprocess.check_output(create, env=environment(), text=True).strip()
    with http_of(served.url, key) as http:
        assert write(http, 0).is_success
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
        with ballast.open("r+b") as file:
            file.truncate(ballast.stat().st_size - 400_000)

        failed, refusal = next((n, reply) for n in itertools.count(1) if not (reply := write(http, n)).is_success)

        assert failed > 1
        assert (refusal.status_code, "Retry-After" in refusal.headers) == (503, True)
        assert "is full" in refusal.json()["detail"]
        assert http.post("/v1/recall", json={"query": "parcel"}).json()["hits"]

        ballast.unlink()
        eventually(lambda: write(http, failed).is_success)
        eventually(lambda: (status := http.get("/v1/status").json()).get("idle") and not status["problems"])
    assert stored_numbers(served.url, key) == list(range(failed + 1))
    served.kill()
    served.start()
    assert stored_numbers(served.url, key) == list(range(failed + 1))


def test_sigterm_among_writes_loses_none_that_was_acknowledged(serve):
    served = serve()
    key, numbers, acknowledged = served.key(), itertools.count(), []

    def write_until_refused(_):
        with http_of(served.url, key) as http, suppress(httpx.TransportError):
            for number in numbers:
                status = write(http, number).status_code
                assert status in (200, 201, 503)
                if status != 503:
                    acknowledged.append(number)

    with ThreadPoolExecutor(8) as clients:
        writing = clients.map(write_until_refused, range(8))
        eventually(lambda: len(acknowledged) > 100)
        served.process.terminate()
        list(writing)

    assert served.process.wait() == 0
    served.start()
    stored = stored_numbers(served.url, key)
    assert set(acknowledged) <= set(stored)
    assert len(stored) == len(set(stored))


def test_a_clock_that_steps_back_hides_no_write_and_reverses_no_order(start_node):
    clock = FakeClock()
    node = start_node(clock=clock)
    alice = node.client()
    alice.remember("CI runs on Jenkins.", key="ci")
    alice.ingest("s", [{"role": "user", "content": "The kiln is hot."}])
    clock.advance(hours=-5)
    alice.remember("CI moved to Buildkite.", key="ci")
    alice.ingest("s", [{"role": "user", "content": "The kiln has cooled."}])

    for _ in ("live", "replayed"):
        assert [memory.content for memory in alice.list().memories] == ["CI moved to Buildkite."]
        assert [hit.content for hit in alice.recall("CI").hits] == ["CI moved to Buildkite."]
        assert len(alice.recall("kiln").hits) == 2
        node.stop()
        shutil.rmtree(node.data / "read-models")
        node.start()
