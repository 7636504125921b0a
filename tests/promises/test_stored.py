"""What a release stored opens, whole, in every later one. The samples' keys guard nothing but the samples."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

import daicho
from daicho.errors import Unauthenticated
from daicho.schemas.record import FORMAT
from dev.promises import FOLDER
from tests.promises.growth import cut_to
from tests.support.nodes import FakeClock, run_cli


@pytest.fixture(params=range(1, FORMAT + 1), ids="format-{}".format)
def sample(request, tmp_path):
    shutil.copytree(FOLDER / f"format-{request.param}", tmp_path, dirs_exist_ok=True)
    return tmp_path


def exported(sample, name="export.jsonl"):
    return [json.loads(line) for line in (sample / name).read_text(encoding="utf-8").splitlines()]


def check_whole(start_node, sample, name, **options):
    written = max(datetime.fromisoformat(line["written_at"]) for line in exported(sample) if "written_at" in line)
    node = start_node(name, clock=FakeClock(written + timedelta(hours=1)), **options)
    keys = json.loads((sample / "keys.json").read_text())
    with daicho.connect(node.url, keys["owner"]) as owner:
        assert cut_to(list(owner.export()), exported(sample)) == exported(sample)
        assert owner.recall("quota").hits[0].content == "The quota is 80."
        assert owner.recall("quota", as_of="2026-03-01T00:00Z").hits[0].content == "The quota is 30."
        assert owner.recall("締め日").hits[0].turn_ids == ["3"]
        assert "Wood is scarce." in owner.briefing().context
        assert [receipt.completed_at is not None for receipt in owner.erasures().erasures] == [True]
        resent = {"id": "2", "role": "assistant", "content": "Noted. Celadon needs a slow cooling."}
        assert owner.ingest("kiln", [resent]).duplicates == 1
        assert owner.remember("The shelves are dry.").status == "stored"
    with daicho.connect(node.url, keys["owner"], identity="team") as team:
        assert [memory.content for memory in team.list().memories] == ["The team meets on Tuesdays."]
    with daicho.connect(node.url, keys["revoked"]) as revoked, pytest.raises(Unauthenticated):
        revoked.list()
    assert list(node.client("departed").export()) == []
    assert node.client("operator", "operator").verify().ok
    return node


def test_a_data_directory_opens_whole_from_its_ledger(start_node, sample):
    check_whole(start_node, sample, "data")


def test_a_data_directory_opens_whole_with_its_read_models(start_node, sample, with_vectors):
    shutil.unpack_archive(sample / "read-models.tar.xz", sample / "data")

    node = check_whole(start_node, sample, "data", **with_vectors)

    node.settle()
    assert "vector" in node.client("support").recall("Which port does the test server use?").hits[0].channels


@pytest.mark.parametrize("sample", range(2, FORMAT + 1), ids="format-{}".format, indirect=True)
def test_what_format_2_added_still_works(start_node, sample):
    node = check_whole(start_node, sample, "data")
    key = json.loads((sample / "keys.json").read_text())["owner"]
    lines = exported(sample, "user.jsonl")

    with daicho.connect(node.url, key, identity="user:1") as user:
        assert cut_to(list(user.export()), lines) == lines
        assert user.recall("orders@clay.example").hits[0].content == "The clay supplier is at [EMAIL]."
        assert user.possible_changes().changes == []
        [held] = user.proposals().proposals
        assert user.consent(held.id).memory.content == "The studio opens at nine. I have asthma."
        user.restore_session("chat")
        assert [message.content for message in user.messages("chat").messages] == ["How hot is a raku firing?"]
        current = [memory.content for memory in user.list().memories]
        assert "The wheel turns clockwise." in current
        assert "The slip bucket is under the sink." not in current


def test_a_backup_restores_whole_with_its_journal(start_node, sample):
    done = run_cli("restore", "backup.daicho", "--journal", "journal.jsonl", "--data", "restored", cwd=sample)

    assert done.returncode == 0, done.stderr
    check_whole(start_node, sample, "restored")


def test_an_export_imports_whole(start_node, sample):
    owner = start_node("empty").client()

    done = run_cli("import", "export.jsonl", "--data", "empty", "--identity", "alice", cwd=sample)

    assert done.returncode == 0, done.stderr
    assert {line.get("content") for line in owner.export()} == {line.get("content") for line in exported(sample)}


def test_an_audit_still_checks_against_its_manifest(sample):
    done = run_cli("audit", "audit.jsonl", "--check", cwd=sample)

    assert done.returncode == 0, done.stderr
