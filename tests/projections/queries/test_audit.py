"""The audit trail: who may see what, its four formats, its manifest, and a memory's provenance."""

import csv
import io
import json
from datetime import datetime

import fastavro
import pyarrow.parquet
import pytest

from daicho.errors import Damaged, Forbidden, Invalid, NotFound
from daicho.projections.queries.audit import formats as audit_formats
from daicho.projections.store.files import shard_file
from tests.support.harm import NOTES, events_in, fill, operator_of
from tests.support.nodes import FakeClock, Running, run_cli

FORMULAS = ['=HYPERLINK("x")', "+1 day", "-2 days", "@team", " =1+1", "＝全角", "\tTabbed"]
AWKWARD = 'Line one\r\nline "two", \u2028 請求書'


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """A node that has been told awkward things."""
    node = Running(tmp_path_factory.mktemp("audit") / "data")
    node.client("alice").ingest("s1", [{"role": "tool", "content": text} for text in [*FORMULAS, AWKWARD]])
    node.settle()
    yield node
    node.close()


def test_every_kind_of_event_is_there_and_erased_content_shows_as_erased(any_node):
    alice, _ = fill(any_node)
    first = alice.list().memories[0]
    alice.remember(NOTES[1])
    alice.remember("Alice was diagnosed with diabetes")
    alice.consent(alice.proposals(status="needs_consent").proposals[0].id)
    alice.recall("backups")
    with pytest.raises(Forbidden):
        alice.verify()
    operator = operator_of(any_node)
    operator.create_key("alice")
    alice.erase(first.id, now=True)

    events = events_in(alice)

    kinds = {"WriteProposed", "VerdictReached", "ConsentGiven", "AccessRefused", "RecallServed", "OperatorActed"}
    assert kinds | {"ErasureRequested", "ErasureCompleted"} <= {event["type"] for event in events}
    stored = [(e["content_state"], e["content"]) for e in events if e["type"] == "MemoryStored"]
    assert stored[:3] == [("erased", None), ("shown", NOTES[1]), ("shown", NOTES[2])]
    assert {event["identity"] for event in events} == {"alice", None}
    assert not any(word in json.dumps(events) for word in ("Staging", "pager"))

    everyone = events_in(operator)
    assert {event["identity"] for event in everyone} == {"alice", "bob", None}
    assert {event["content_state"] for event in everyone} == {"withheld", "erased", "none"}
    assert "audit.exported" in [event["details"].get("action") for event in everyone]
    assert [e["at"] for e in everyone if e["identity"] == "alice"] == [e["at"] for e in events if e["identity"]]


def test_filters_select_by_identity_time_actor_and_type(start_node, monkeypatch):
    monkeypatch.setattr(shard_file, "_PAGE_ROWS", 2)
    node = start_node(clock=(clock := FakeClock()))
    operator, times, written = operator_of(node), [], []
    for identity, note in zip(["alice", "alice", "bob"], NOTES, strict=True):
        clock.advance(hours=1)
        times.append(clock.now)
        written.append(node.client(identity).remember(note).memory)

    def stored(**query):
        return [event["item_id"] for event in events_in(operator, type=["MemoryStored"], **query)]

    ids = [memory.id for memory in written]
    assert stored() == ids
    assert stored(identity="alice") == ids[:2]
    assert stored(since=times[1]) == ids[1:]
    assert stored(since=times[1], until=times[2]) == ids[1:2]
    assert stored(actor=[written[0].actor, written[2].actor]) == ids[::2]
    assert stored(actor=["' OR 1=1 --"]) == []
    with pytest.raises(Invalid, match="must be one of"):
        events_in(operator, type=["Stored"])
    with pytest.raises(NotFound):
        stored(identity="nobody")


def test_only_an_owner_of_the_whole_identity_sees_its_content(told):
    for client in (told.client("alice", "agent"), told.client("alice", domains=["general"])):
        with pytest.raises(Forbidden):
            events_in(client)
    with pytest.raises(Forbidden):
        events_in(bob := told.client("bob"), identity="alice")
    assert [event["content"] for event in events_in(bob, type=["AccessRefused"])] == ["alice"]

    operator = told.client("auditor", "operator")
    for role, state in [("reader", "withheld"), ("owner", "shown")]:
        operator.grant("auditor", "alice", role=role)
        assert events_in(operator, identity="alice", type=["MessageStored"])[0]["content_state"] == state


def rows_of(format, data):
    if format == "jsonl":
        return [json.loads(line) for line in data.split(b"\n") if line]
    if format == "avro":
        return list(fastavro.reader(io.BytesIO(data)))
    if format == "parquet":
        return pyarrow.parquet.read_table(io.BytesIO(data)).to_pylist()
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("format", ["jsonl", "avro", "parquet", "csv"])
def test_each_format_reads_back_and_is_checked_offline(told, cli, tmp_path, monkeypatch, format):
    monkeypatch.setattr(audit_formats, "_EVENTS_PER_CHUNK", 3)
    file, alice = tmp_path / f"audit.{format}", told.client("alice")
    cli("audit", file, "--url", told.url, "--key", told.key("alice"), "--type", "MessageStored")

    rows = rows_of(format, file.read_bytes())
    guard = "'" if format == "csv" else ""
    assert [row["content"] for row in rows] == [*(guard + text for text in FORMULAS), AWKWARD]
    assert datetime.fromisoformat(str(rows[0]["at"])).tzinfo
    manifest = json.loads(cli("audit", file, "--check", "--public-key", alice.signing_key().public_key, "--json"))
    assert (manifest["events"], manifest["filters"]) == (len(rows), {"identity": ["alice"], "type": ["MessageStored"]})
    with alice.download("/v1/audit", {"format": format, "type": "NodeRetired"}) as nothing:
        assert rows_of(format, nothing.read()) == []


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(told, separator):
    carol = told.client("carol")
    carol.ingest("s1", [{"role": "tool", "content": f"Total{gap}=1+1;"} for gap in [*",;\t\r\n", '; "', ';"', "\n; "]])
    with carol.download("/v1/audit", {"format": "csv"}) as response:
        rows = csv.reader(io.StringIO(response.read().decode("utf-8-sig"), newline=""), delimiter=separator)
    cells = [cell.lstrip(' "') for row in rows for cell in row]

    assert sum("=1+1" in cell for cell in cells) >= 8
    assert [cell for cell in cells if cell.startswith("=")] == []


def test_with_no_other_option_the_command_prints_one_identitys_events(stopped, cli, start_node):
    def audited():
        events = rows_of("jsonl", cli("audit", "--data", stopped.data, "--identity", "alice").encode())
        return [event["content"] for event in events if event["type"] == "MemoryStored"]

    assert audited() == NOTES
    start_node()
    assert audited() == NOTES


def test_a_changed_export_or_manifest_or_another_signer_is_caught(told, cli, tmp_path):
    file, manifest = tmp_path / "audit.jsonl", tmp_path / "audit.jsonl.manifest.json"
    cli("audit", file, "--data", told.data)
    with pytest.raises(Damaged, match="not signed by the key"):
        cli("audit", file, "--check", "--public-key", "00" * 32)
    file.write_bytes(file.read_bytes().partition(b"\n")[2])
    with pytest.raises(Damaged, match="not the file"):
        cli("audit", file, "--check")
    manifest.write_text(manifest.read_text().replace('"events": ', '"events": 1'))
    with pytest.raises(Damaged, match="altered"):
        cli("audit", file, "--check")

    (zipped := tmp_path / "audit.zip").write_bytes(told.http().get("/v1/audit?manifest=true").content)
    assert "is intact" in cli("audit", zipped, "--check")


def test_provenance_names_the_turn_the_extractor_and_the_recalls(any_node, cli):
    alice = any_node.client("alice")
    alice.ingest("s1", [{"role": "user", "content": "I prefer tabs over spaces.", "id": "t1"}])
    any_node.settle()
    [memory] = alice.list().memories
    recalls = [alice.recall("tabs").recall_id for _ in range(2)]

    traced = alice.provenance(memory.id)

    assert [(message.session_id, message.turn_id) for message in traced.messages] == [("s1", "t1")]
    assert traced.extractor
    assert {"WriteProposed", "VerdictReached", "MemoryStored"} <= {event.type for event in traced.events}
    assert ([use.recall_id for use in traced.recalls], traced.total_recalls) == (recalls[::-1], 2)
    assert all(event.content is None for event in any_node.client("alice", "reader").provenance(memory.id).events)
    shown = cli("provenance", memory.id, "--data", any_node.data, "--identity", "alice")
    assert all(part in shown for part in ("session s1, turn t1", "I prefer tabs", *recalls))
    with pytest.raises(NotFound):
        any_node.client("bob").provenance(memory.id)


def test_an_audit_of_a_misspelt_identity_or_a_backward_range_is_an_error(node, tmp_path):
    node.client("support").remember("The desk is oak.")
    command = ("audit", tmp_path / "trail.jsonl", "--data", node.data, "--identity")

    misspelt = run_cli(*command, "suport")
    backward = node.http("support").get(
        "/v1/audit", params={"since": "2026-02-01T00:00Z", "until": "2026-01-01T00:00Z"}
    )

    assert misspelt.returncode
    assert "no such identity" in misspelt.stderr
    assert "until is before since" in backward.text
    assert not list(tmp_path.glob("trail*"))
    assert node.node.storage.keys.subject("suport") is None
