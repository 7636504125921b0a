import signal
import socket

import pytest

import daicho
from daicho.errors import Unavailable
from dev.process import free_port
from tests.support.nodes import eventually, run_cli
from tests.support.servers import own_kafka


def assert_one_line(done, *words):
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_a_key_made_before_the_first_start_works_and_sigterm_stops_the_node_in_good_order(tmp_path, serve):
    made = run_cli("key", "create", "--identity", "support", "--data", tmp_path / "data")
    assert len(made.stdout.split()) == 1
    served = serve()
    with daicho.connect(served.url, key=made.stdout) as memory:
        assert memory.remember("The node is up").status == "stored"
    assert_one_line(run_cli("serve", "--data", served.data, "--port", free_port()), "another", "serve")

    served.process.send_signal(signal.SIGTERM)
    assert served.process.wait() == 0
    assert "Traceback" not in served.log.read_text()
    assert "node is up" not in served.log.read_text()


def test_a_busy_port_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_line(run_cli("serve", "--data", tmp_path, "--port", port), str(port), "in use")


def test_an_unwritable_folder_is_one_line(tmp_path):
    (tmp_path / "file").touch()
    assert_one_line(run_cli("serve", "--data", tmp_path / "file" / "data", "--port", 0), "can't write", "file/data")


def test_an_unreachable_broker_is_one_line(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert_one_line(run_cli("serve", "--data", tmp_path, "--port", 0, "--kafka", address, kafka_timeout=1), address)


@pytest.mark.parametrize("setting", [{"sensitive": "sometimes"}, {"master_key": "short"}])
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, setting):
    assert_one_line(
        run_cli("serve", "--data", tmp_path, "--port", 0, **setting), f"DAICHO_{next(iter(setting)).upper()}"
    )


def test_with_the_broker_down_a_write_fails_and_is_safe_to_retry(tmp_path, start_node):
    with own_kafka(tmp_path / "kafka") as cluster:
        node = start_node(kafka=cluster.bootstrap, kafka_partitions=1, kafka_timeout=3)
        memory = node.client()
        cluster.brokers[0].pause()
        for attempt in (lambda: memory.remember("Said in the outage", idempotency_key="k"), memory.list):
            with pytest.raises(Unavailable):
                attempt()
        cluster.brokers[0].resume()

        eventually(lambda: node.http().get("/readyz").is_success)
        assert [memory.remember("Said in the outage", idempotency_key="k").status for _ in range(2)] == ["stored"] * 2
        assert len(memory.list().memories) == 1
        node.stop()
