import signal
import socket

import pytest

import daicho
from dev.process import free_port
from tests.support.nodes import run_cli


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


@pytest.mark.parametrize("setting", [{"sensitive": "sometimes"}, {"master_key": "short"}])
def test_a_bad_setting_is_one_line_that_names_it(tmp_path, setting):
    assert_one_line(
        run_cli("serve", "--data", tmp_path, "--port", 0, **setting), f"DAICHO_{next(iter(setting)).upper()}"
    )
