"""The lifecycle's commands."""

import pytest
from typer.testing import CliRunner

import daicho
from daicho.cli import application


@pytest.fixture
def run(life):
    where = ["--url", life.node.url, "--key", life.node.key(life.identity)]

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(application(arguments[0]), [*arguments, *where], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stdout

    return run


def test_feedback_shows_in_recalls_health_and_promotion(life, run):
    id = life.store("Staging listens on 8443")
    assert run("recalls", id) == "never recalled\n"
    assert run("feedback", life.recall("staging").recall_id, "--outcome", "1") == f"rated {id}\n"
    run("feedback", id, "--outcome", "1")
    run("feedback", id, "--outcome", "-3", exit_code=2)
    assert "hit 1 of 1  feedback +1" in run("recalls", id)
    life.clock.advance(days=31)
    assert "1 (100%, over the limit)" in run("health")
    assert run("promote") == "## Facts (general)\n\n- Staging listens on 8443\n"


def test_a_consolidation_is_previewed_run_listed_and_undone(life, run):
    kept, repeat = life.store("Staging listens on 8443"), life.repeat("Staging listens on 8443")
    assert run("consolidate", "--dry-run").startswith(f"would be a merge  {kept}")
    assert run("consolidate") == run("consolidate", "--list") != ""
    assert life.found("staging") == [kept]
    run("consolidate", "--list", "--undo", kept, exit_code=2)
    run("consolidate", "--undo", kept)
    assert life.get(repeat).state == "current"


def test_a_node_that_lives_for_one_command_still_acts_on_feedback(tmp_path):
    with daicho.open(tmp_path, "alice", embedder="none") as memory:
        id = memory.remember("The wiki is on floor three").memory.id
        for _ in range(3):
            memory.feedback(memory_ids=[id], outcome=-1)
    with daicho.open(tmp_path, "alice", embedder="none") as memory:
        assert memory.list().memories == []
