"""`daicho serve` while a store is away."""

import base64
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from functools import partial

import httpx
import pytest

import daicho
from daicho.errors import Unavailable
from dev.process import free_port
from tests.support.nodes import DAICHO, environment, eventually
from tests.support.servers import own_kafka, own_postgres


def readiness_at(port):
    with suppress(httpx.TransportError):
        reply = httpx.get(f"http://127.0.0.1:{port}/readyz", timeout=30, verify=False)
        return f"{reply.status_code} {reply.text}"
    return ""


def test_a_node_waits_for_postgres_says_why_and_is_ready_only_while_it_is_there(tmp_path):
    readiness = partial(readiness_at, port := free_port())
    with own_postgres() as postgres, (tmp_path / "log").open("w") as log:
        postgres.stop()
        settings = environment(keystore=postgres.url, master_key=base64.b64encode(bytes(32)).decode())
        command = [*DAICHO, "serve", "--data", str(tmp_path / "data"), "--port", str(port)]
        with subprocess.Popen(command, env=settings, stderr=log) as node:
            try:
                eventually(lambda: f"key store at 127.0.0.1:{postgres.port}" in readiness())
                assert readiness().startswith("503")
                assert httpx.get(f"http://127.0.0.1:{port}/healthz", verify=False).is_success
                postgres.start()
                eventually(lambda: readiness().startswith("200"))
                postgres.stop()
                assert readiness().startswith("503") and "key store" in readiness()
                postgres.start()
                eventually(lambda: readiness().startswith("200"))
            finally:
                node.kill()
    assert (tmp_path / "log").read_text().count("waiting to start: cannot use the key store") >= 1


@pytest.mark.slow
def test_a_node_waits_for_kafka_and_in_an_outage_gives_stale_reads_only_if_they_are_allowed(tmp_path, start_node):
    """The lenient node would wait for Kafka for longer than the test may take, so its answers can't have waited."""
    readiness, cluster = partial(readiness_at, port := free_port()), own_kafka(tmp_path / "kafka")
    ledger = {"kafka": cluster.bootstrap, "kafka_partitions": 1}
    command = [*DAICHO, "serve", "--data", str(tmp_path / "strict"), "--port", str(port)]
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen(command, env=environment(**ledger, kafka_timeout=3))).kill)
        eventually(lambda: f"Kafka at {cluster.bootstrap}" in readiness())
        assert readiness().startswith("503")
        broker = stack.enter_context(cluster).brokers[0]
        eventually(lambda: readiness().startswith("200"))
        strict = stack.enter_context(daicho.open(tmp_path / "strict", "alice"))
        lenient = start_node(**ledger, kafka_topic="lenient", kafka_timeout=280, stale_reads=True)
        lenient.client().remember("The van is blue.")

        broker.pause()
        assert readiness().startswith("503") and "ledger" in readiness()
        for attempt in (lambda: strict.remember("Said in the outage", idempotency_key="k"), strict.list):
            with pytest.raises(Unavailable):
                attempt()
        assert lenient.http().get("/readyz").is_success
        assert all(lenient.client().recall("blue van").hits for _ in range(3))
        broker.resume()

        eventually(lambda: readiness().startswith("200"))
        assert [strict.remember("Said in the outage", idempotency_key="k").status for _ in range(2)] == ["stored"] * 2
        assert len(strict.list().memories) == 1
        lenient.stop()


def test_a_suspended_server_that_is_told_to_stop_does_so_when_it_resumes(serve):
    process = serve().process
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 0
