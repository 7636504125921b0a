"""A pytest plugin that gives tests a stopped node with a small history, and the command line to run on it."""

import shutil
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from daicho.cli import application
from tests.support.harm import fill
from tests.support.nodes import Running


@pytest.fixture(scope="session")
def _stopped(tmp_path_factory):
    node = Running(tmp_path_factory.mktemp("stopped") / "data")
    _, positions = fill(node)
    node.close()
    return node.data, positions


@pytest.fixture
def stopped(_stopped, tmp_path):
    """A copy of a filled data directory, at the place where `start_node` looks."""
    return SimpleNamespace(data=shutil.copytree(_stopped[0], tmp_path / "data"), positions=_stopped[1])


@pytest.fixture
def cli(monkeypatch):
    """Runs a command in this process, which spares the imports. A DaichoError is raised."""
    monkeypatch.setenv("DAICHO_EMBEDDER", "none")

    def run(*arguments, status=0):
        result = CliRunner().invoke(application(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return run
