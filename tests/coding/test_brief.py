import json
import subprocess
import sys

import pytest

from daicho.coding.files import write_progress_files
from daicho.errors import Conflict
from daicho.producers.importing.files import Options, import_files
from tests.api.test_continuity import COMMIT, WHY
from tests.coding.repositories import commit, git
from tests.support.nodes import run_cli

AWKWARD = "First line.\n\n## Not a heading\n- Why: not a label\n    indented code\n```\n日本語"
OWN = {"id", "domain", "author", "version", "recorded_at"}


def test_handoff_fills_in_the_git_facts_and_brief_warns_once_the_repository_moves(place, repo):
    (repo / "new file.py").touch()
    handed = run_cli("handoff", "--done", "Lexer", "--next", "Parser", "--tests", "4 pass", "--json", *place, cwd=repo)
    facts = {"commit": git(repo, "rev-parse", "HEAD"), "branch": "main", "uncommitted": ["new file.py"]}
    assert json.loads(handed.stdout)["handoff"].items() >= (facts | {"domain": f"repo:{repo}"}).items()
    run_cli("decide", "Use a PEG.", "--why", "It is short.", "--rejected", "yacc", *place, cwd=repo)
    run_cli("checks", "--passed", "lint", *place, cwd=repo)

    before = run_cli("brief", *place, cwd=repo)
    commit(repo)
    after = run_cli("brief", "--write", *place, cwd=repo)

    assert all(part in before.stdout for part in ("Next step: Parser", "Why: It is short.", "Passed: lint"))
    assert (before.stderr, after.returncode, after.stdout) == ("", 0, before.stdout)
    assert "1 commit ahead" in after.stderr
    assert "It is short." in (repo / "DECISIONS.md").read_text()


def test_brief_loads_no_models_or_stores_and_makes_do_with_a_key_for_one_domain(node, name, memory, repo):
    memory.handoff("Half done.", domain=f"repo:{repo}")
    key = node.key(name, "reader", domains=[f"repo:{repo}"])
    command = [sys.executable, "-X", "importtime", "-m", "daicho", "brief", "--url", node.url, "--key", key]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True)
    assert "Half done." in done.stdout
    assert "httpx" in done.stderr
    assert not any(heavy in done.stderr for heavy in ("daicho.schemas.wire", "fastapi", "duckdb", "numpy"))


def holdings(memory):
    records = [*memory.handoffs().handoffs, *memory.decisions().decisions, *memory.verifications().verifications]
    return [each.model_dump(exclude=OWN) for each in records], {(m.type, m.content) for m in memory.list().memories}


def read_back(memory, paths):
    return import_files(lambda: memory, paths, Options())


def test_import_reads_both_files_back_with_every_reason_whole(node, name, memory, tmp_path):
    memory.handoff(AWKWARD, commit=COMMIT, tests="2 fail", done=["Lexer", AWKWARD], known_issues="It may hang.")
    memory.record_decision(
        "Use Kafka.", WHY, rejected=["Redis: no order", "Files"], constraints="One broker", key="log"
    )
    memory.record_decision(AWKWARD, AWKWARD + "long " * 3000 + "end")
    memory.record_verification(COMMIT, passed="lint", failed="e2e")
    memory.remember("Port the parser.\nThen its tests.", type="task")
    memory.remember("Keep commits small.", type="instruction")
    paths = write_progress_files(memory, ["general"], tmp_path, force=False)
    fresh = node.client(f"{name}-fresh", "agent")

    assert read_back(fresh, paths).stored == 6
    assert holdings(fresh) == holdings(memory)
    assert [read_back(each, paths).duplicate for each in (fresh, memory)] == [6, 6]


def test_edits_to_the_files_are_read_back(memory, tmp_path):
    memory.handoff(next_steps="Parser")
    progress, decisions = write_progress_files(memory, ["general"], tmp_path, force=False)
    progress.write_text(progress.read_text().replace("Parser", "Printer").replace("\n", "\r\n").replace(" ", "\xa0"))
    decisions.write_text(decisions.read_text() + "\n## Use uv\n\nIt is quick.\n\n## No reason given\n")

    report = read_back(memory, [progress, decisions])

    assert memory.handoffs().handoffs[0].next_steps == ["Printer"]
    assert [(each.what, each.why) for each in memory.decisions().decisions] == [("Use uv", "It is quick.")]
    assert [problem.reason for problem in report.problems] == ["why: Field required"]


def test_each_item_goes_back_to_the_domain_that_it_came_from_unless_one_is_given(node, name, memory, tmp_path):
    shop = "repo:/srv/the 店 -->"
    memory.ingest("talk", [{"role": "user", "content": "Remind me to port the parser."}], domain=shop)
    memory.remember("Keep commits small.", type="instruction")
    memory.handoff(next_steps="Parser", domain=shop)
    memory.record_decision("Use uv <!-- domain: other -->", "It is quick.", domain=shop)
    memory.record_decision("Write in English.", "All read it.")
    node.settle()
    paths = progress, _ = write_progress_files(memory, [shop, "general"], tmp_path, force=False)
    assert (read_back(memory, paths).stored, len(memory.list(domain="*").memories)) == (0, 2)

    fresh = node.client(f"{name}-fresh")
    import_files(lambda: fresh, paths, Options(domain="mine"))
    assert [line["domain"] for line in fresh.export()] == ["mine"] * 5

    progress.write_text(progress.read_text().replace("[ ]", "[x]").replace("Parser", "Printer"))
    read_back(memory, [progress])
    assert memory.list(domain=shop).memories == []
    assert memory.handoffs(domain=shop).handoffs[0].next_steps == ["Printer"]


def test_a_handoff_that_says_nothing_keeps_the_last_ones_lists_but_not_its_test_state(memory, place, repo):
    memory.handoff(next_steps="Parser", tests="4 pass", commit=COMMIT, domain=f"repo:{repo}")
    handoff = json.loads(run_cli("handoff", "--json", *place, cwd=repo).stdout)["handoff"]
    assert (handoff["next_steps"], handoff["tests"]) == (["Parser"], None)
    assert handoff["commit"] == git(repo, "rev-parse", "HEAD")


def test_a_users_own_file_is_not_written_over(memory, tmp_path):
    (tmp_path / "DECISIONS.md").write_text("Mine.")
    with pytest.raises(Conflict, match="--force"):
        write_progress_files(memory, ["general"], tmp_path, force=False)
    assert ((tmp_path / "DECISIONS.md").read_text(), (tmp_path / "PROGRESS.md").exists()) == ("Mine.", False)
