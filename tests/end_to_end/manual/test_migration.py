"""Runs the snippets of docs/migration.md."""

import json
import shlex

import psycopg
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.end_to_end.manual.snippets import commands_of, not_printed, run
from tests.support.servers import fresh_database

*GENERATION, FROM_PGVECTOR, FROM_MCP = commands_of("docs/migration.md")


@pytest.fixture
def table(pgvector, embedder):
    row = ("me", "Tea is at three.", json.dumps(embedder.embed_query("Tea is at three.").tolist()))
    with fresh_database(pgvector.url) as url:
        with psycopg.connect(url) as old:
            old.execute("CREATE EXTENSION vector")
            old.execute("CREATE TABLE notes (id serial PRIMARY KEY, user_id text, body text, embedding vector(384))")
            old.execute("INSERT INTO notes (user_id, body, embedding) VALUES (%s, %s, %s)", row)
        yield url


def contents(node):
    return [memory.content for memory in node.client("me").list().memories]


def test_a_generation_moves_through_its_stages(start_node, tmp_path):
    node = start_node()
    node.client("me").remember("Tea is at three.")

    printed = run(GENERATION, tmp_path)

    assert not_printed("docs/migration.md", printed) == []
    assert [each.tokenizer for each in node.client("admin", "operator").migration().generations] == ["plain"]


@pytest.mark.slow
def test_a_table_moves_in(table, with_vectors, start_node, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)  # the snippets have a home directory of their own
    source = {"postgresql://USER:PASSWORD@HOST:PORT/DATABASE": table}

    run([FROM_PGVECTOR, ("sh", "kill $! && wait $!\n")], tmp_path, source, embedder=with_vectors["embedder"])

    assert contents(start_node(**with_vectors)) == ["Tea is at three."]


def test_a_memory_servers_graph_moves_in(memory_server, start_node, tmp_path):
    entity = {"type": "entity", "name": "Aiko", "entityType": "person", "observations": ["Drinks green tea"]}
    (tmp_path / "memory.jsonl").write_text(json.dumps(entity))
    source = {"/home/me": str(tmp_path), "npx -y @modelcontextprotocol/server-memory": shlex.join(memory_server)}

    run([FROM_MCP, ("sh", "kill $! && wait $!\n")], tmp_path, source)

    assert contents(start_node()) == ["Aiko (person): Drinks green tea"]
