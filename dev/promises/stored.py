"""Makes the sample of the present format: a data directory, the files that leave one, and what they must give."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import daicho
from daicho.api.client import Client
from daicho.schemas.record import FORMAT
from dev.promises import FOLDER

IDENTITY = "support"
USER = "user:1"
_NOTES = ["- The wheel turns clockwise.\n", "- The slip bucket is under the sink.\n"]
_TURNS = [
    {
        "id": "1",
        "role": "user",
        "content": "Remember that the kiln fires at dawn.",
        "timestamp": "2026-03-01T09:00+09:00",
    },
    {"id": "2", "role": "assistant", "content": "Noted. Celadon needs a slow cooling."},
    {"id": "3", "role": "user", "name": "窯元", "content": "請求書の締め日は毎月20日です。"},
]


def add_new() -> None:
    """A released format's sample is never made again."""
    sample = FOLDER / f"format-{FORMAT}"
    if not sample.exists():
        with tempfile.TemporaryDirectory() as folder:
            _make(Path(folder))
            shutil.copytree(folder, sample, ignore=shutil.ignore_patterns("*.lock", "*-wal", "*-shm"))


def _make(folder: Path) -> None:
    data = folder / "data"
    with daicho.open(data, "operator", role="operator") as operator, daicho.open(data, IDENTITY) as owner:
        key = operator.create_key(IDENTITY, role="owner").key
        revoked = operator.create_key(IDENTITY)
        operator.revoke_key(revoked.id)
        operator.grant(IDENTITY, "team")
        with daicho.open(data, "team") as team:
            team.remember("The team meets on Tuesdays.")
        with daicho.open(data, "departed") as departed:
            departed.remember("The erased identity liked quinces.")
            departed.erase(everything=True, now=True)
        _fill(owner)
        operator.grant_prefix(IDENTITY, "user:", role="owner")
        with daicho.open(data, USER) as user:
            _fill_user(user)
    for lines in (_NOTES, _NOTES[:1]):
        (folder / "notes.md").write_text("".join(lines))
        _run(folder, "import", "notes.md", "--identity", USER)
    (folder / "notes.md").unlink()
    _run(folder, "export", "user.jsonl", "--identity", USER)
    for command in (["export", "export.jsonl", "--identity", IDENTITY], ["backup", "backup.daicho"]):
        _run(folder, *command)
    _run(folder, "journal", "journal.jsonl")
    _run(folder, "audit", "audit.jsonl", "--identity", IDENTITY, "--type", "ErasureRequested")
    (folder / "keys.json").write_text(json.dumps({"owner": key, "revoked": revoked.key}, indent=2) + "\n")
    shutil.make_archive(str(folder / "read-models"), "xztar", data, "read-models", owner="root", group="root")
    shutil.rmtree(data / "read-models")


def _fill(owner: Client) -> None:
    owner.ingest("kiln", _TURNS)
    owner.remember("The quota is 30.", key="quota", occurred_at="2026-02-01T00:00Z")
    owner.remember("The quota is 80.", key="quota", occurred_at="2026-06-01T00:00Z", attributes={"unit": ["GB"]})
    owner.update(_stored(owner, "Staging listens on 8080."), content="Staging listens on 8443.", pinned=True)
    owner.forget(_stored(owner, "The lift is out of order."), reason="It was mended.")
    owner.remember("Maybe the cache is to blame.")
    owner.put_document("notes", "glazes.md", "Tenmoku is dark.", domain="project:pots")
    owner.handoff("The glazes are mixed.", next_steps=["Load the kiln"])
    owner.record_decision("Fire with gas.", "Wood is scarce.")
    owner.standing_consent(["health"])
    owner.feedback(owner.recall("Where does staging listen?").recall_id, 1)
    owner.erase(_stored(owner, "The erased code name is Quince."), now=True)


def _fill_user(user: Client) -> None:
    """What format 2 added: tokens, withheld sentences, dismissed changes and forgotten conversations."""
    user.remember("The clay supplier is at orders@clay.example.")
    user.remember("The studio opens at nine. I have asthma.")
    user.dismiss_change(_stored(user, "The class is on Monday."), _stored(user, "The class is on Thursday."))
    user.ingest("chat", [{"role": "user", "content": "How hot is a raku firing?"}])
    user.forget_session("chat")


def _stored(owner: Client, content: str) -> str:
    memory = owner.remember(content).memory
    assert memory is not None
    return memory.id


def _run(folder: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "daicho", *arguments, "--data", "data"], cwd=folder, check=True)
