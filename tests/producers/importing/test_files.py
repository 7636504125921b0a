import json

import pytest

from daicho.errors import Forbidden, Invalid
from daicho.producers.importing.files import Options, import_files
from tests.producers.importing.readers.reading import SAMPLES, json_lines
from tests.support.nodes import run_cli


def run(client, *paths, **options):
    return import_files(lambda: client, paths, Options(**options))


def contents(client, **filters):
    return [memory.content for memory in client.list(**filters).memories]


def test_every_format_is_previewed_stored_and_then_recognised(node):
    client = node.client()
    preview = run(client, SAMPLES, dry_run=True)
    assert list(client.export()) == []
    first = run(client, SAMPLES)
    node.settle()
    before = list(client.export())
    second = run(client, SAMPLES)
    assert len(set(first.formats.values())) == 8
    assert (preview.stored, first.stored, first.duplicate, first.bad) == (30, 30, 0, 0)
    assert (second.stored, second.duplicate) == (0, 30)
    assert list(client.export()) == before


def test_an_edited_chatgpt_prompt_is_recalled_only_as_edited(node):
    client = node.client()
    run(client, SAMPLES / "chatgpt.json", domain="infra")
    node.settle()
    assert "Use region west" in client.recall("Which region?", domain="infra").context
    assert "east" not in json.dumps(list(client.export())).lower()


def test_the_gate_judges_each_row_and_the_report_says_why(start_node, write):
    client = start_node(max_memory_chars=100).client()
    rows = [
        "Staging listens on 8443",
        "staging listens on 8443.",
        "Maybe the cache is stale",
        "The card is 4111 1111 1111 1111",
        "I was diagnosed with diabetes",
        "Write to desk@example.com",
        "long " * 30,
        '"unclosed',
    ]
    report = run(client, write("n.csv", "text\n" + "\n".join(rows)))
    assert (report.stored, report.duplicate, report.refused, report.held, report.bad) == (2, 1, 3, 1, 1)
    assert sorted(problem.line for problem in report.problems) == [4, 5, 8, 9]
    assert report.reasons["refused"]["uncertain"] == 1
    assert report.reasons["masked"].total() == 1
    assert "4111 " not in report.model_dump_json()
    proposals = client.proposals().proposals
    assert run(client, write("n.csv", "text\n" + "\n".join(rows))).held == 1
    assert client.proposals().proposals == proposals


def test_batches_shrink_to_a_nodes_limits_and_one_oversized_message_loses_no_other(start_node, write):
    client = start_node(max_messages=3, max_message_bytes=100).client()
    said = [{"role": "user", "content": f"Shelf {n} " * (50 if n == 6 else 1)} for n in range(10)]
    report = run(client, write("c.jsonl", json_lines(*said)), write("n.md", "".join(f"- Bin {n}\n" for n in range(9))))
    assert (report.stored, report.refused) == (18, 1)
    assert [problem.line for problem in report.problems] == [7]


def test_importing_again_revives_nothing_replaced_forgotten_or_erased(node, write):
    client = node.client()
    path = write("n.csv", "text,key\nCI is Jenkins,ci\nCI is Drone,ci\nCI is Jenkins,ci\nDoor is red,\nRoof is tin,\n")
    run(client, path)
    assert contents(client) == ["CI is Jenkins", "Door is red", "Roof is tin"]
    _, door, roof = client.list().memories
    client.remember("CI is Buildkite", key="ci")
    client.forget(door.id)
    client.erase(roof.id)
    assert run(client, path).duplicate == 5
    assert contents(client) == ["CI is Buildkite"]


def test_a_box_ticked_since_the_last_import_closes_its_task(node, write):
    client = node.client(role="agent")
    run(client, write("PROGRESS.md", "- [ ] Tag the build\n- [x] Fix the login\n"))
    assert (contents(client), contents(client, state="closed")) == (["Tag the build"], ["Fix the login"])
    run(client, write("PROGRESS.md", "- [x] Tag the build\n"))
    assert (contents(client), len(contents(client, state="closed"))) == ([], 2)


def test_one_unclear_file_stops_the_import_before_anything_is_stored(node, write):
    client = node.client()
    with pytest.raises(Invalid, match=r"dates\.csv: line 2"):
        run(client, SAMPLES / "notes.csv", write("dates.csv", "text,date\nShipped,01/02/2024\n"))
    assert list(client.export()) == []


def test_a_key_imports_only_what_its_role_and_domains_allow(node):
    for client in (node.client(role="reader"), node.client(domains=["general"])):
        with pytest.raises(Forbidden):
            run(client, SAMPLES / "notes.csv")
    assert list(node.client().export()) == []


def test_the_command_reports_counts_and_bad_lines_and_fails_on_an_unknown_shape(node, write):
    remote = ("--url", node.url, "--key", node.key())
    done = run_cli("import", write("c.jsonl", json_lines({"role": "user", "content": "Hello"}) + "oops\n"), *remote)
    assert (done.returncode, "stored: 1" in done.stdout, "line 2: not valid JSON" in done.stderr) == (1, True, True)
    unknown = run_cli("import", write("x.json", '{"a": 1}'), *remote)
    assert (unknown.returncode, unknown.stdout, "known shape" in unknown.stderr) == (1, "", True)
    silent = run_cli("import", write("s.json", '{"role": "system", "content": "Be brief"}'), *remote)
    assert (silent.returncode, "nothing to import" in silent.stderr) == (1, True)


def test_the_commands_carry_a_conversation_from_one_data_directory_to_another(node, tmp_path):
    source = ("--data", node.data, "--identity", "alice")
    chat = (SAMPLES / "chat.jsonl").read_text(encoding="utf-8")
    assert json.loads(run_cli("ingest", "-", "--session", "s", "--json", *source, input=chat).stdout)["accepted"] == 5
    node.settle()
    assert run_cli("export", tmp_path / "out.jsonl", *source).returncode == 0
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o777 == 0o600
    done = run_cli("import", tmp_path / "out.jsonl", "--data", tmp_path / "other", "--identity", "bob", "--json")
    assert (done.returncode, json.loads(done.stdout)["stored"]) == (0, len(list(node.client().export())))
