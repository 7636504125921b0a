"""`daicho demo`, with the default embedder."""

import re
from types import SimpleNamespace

from daicho.cli.demo import _settled
from daicho.models.progress import Progress
from daicho.settings.recall import RecallSettings
from tests.support.nodes import run_cli


def test_the_demo_shows_what_each_of_its_steps_says(multilingual, tmp_path):
    assert RecallSettings.model_fields["embedder"].default == multilingual.name
    done = run_cli("demo", cwd=tmp_path, embedder=multilingual.name)

    assert (done.returncode, done.stderr) == (0, "")
    _, notes, changes, japanese, isolation, erasure, table = re.split(r"^\d\. ", done.stdout, flags=re.MULTILINE)
    assert re.findall(r"^  (\w+)", notes, re.MULTILINE)[-3:] == ["stored", "duplicate", "rejected"]
    assert answers(changes) == [
        "We switched CI from Jenkins to Buildkite.",
        "The staging database is PostgreSQL 16.",
        "The staging database is PostgreSQL 14.  (may be outdated)",
    ]
    assert answers(japanese) == ["請求書の締め日は毎月20日です。"]
    assert answers(isolation) == ["Tickets 4127 and 4133 are the same bug.", "(nothing)"]
    assert answers(erasure) == ["I have a cat named Figo.", "(nothing)"]
    assert re.search(r"receipt +era_\w+, completed \d", erasure)
    assert "superseded CI runs on Jenkins." in table and "Figo" not in table
    assert list(tmp_path.iterdir()) == []


def test_the_demo_says_once_that_it_is_waiting_for_a_download(capsys):
    steps = [{"model": str(Progress("model", "fetching", done))} for done in (1, 2)]
    statuses = (SimpleNamespace(idle=not each, problems={}, loading=each, identity="me") for each in [*steps, {}])
    _settled(SimpleNamespace(status=lambda: next(statuses)))
    assert capsys.readouterr().out.count("Downloading the model") == 1


def answers(step):
    return re.findall(r"-> (.*)", step)
