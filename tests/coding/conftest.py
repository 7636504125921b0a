import secrets

import pytest

from tests.coding.repositories import commit, git
from tests.support.nodes import Running


@pytest.fixture(autouse=True)
def nothing_of_the_developers(tmp_path, monkeypatch):
    for name in ("HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture(scope="package")
def node(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("coding"))
    yield running
    running.close()


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def memory(node, name):
    return node.client(name)


@pytest.fixture
def place(node, name):
    return ("--data", str(node.data), "--identity", name)


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "the shop"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    commit(folder)
    return folder
