"""`daicho serve` while a store is away."""

import base64
import os
import signal
import subprocess
from contextlib import suppress

import httpx

from dev.process import free_port
from tests.support.nodes import DAICHO, environment, eventually
from tests.support.servers import own_postgres


def test_a_node_waits_for_postgres_says_why_and_is_ready_only_while_it_is_there(tmp_path):
    port = free_port()

    def readiness():
        with suppress(httpx.TransportError):
            reply = httpx.get(f"http://127.0.0.1:{port}/readyz", timeout=30, verify=False)
            return f"{reply.status_code} {reply.text}"
        return ""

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


def test_a_suspended_server_that_is_told_to_stop_does_so_when_it_resumes(serve):
    process = serve().process
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait(60) == 0
