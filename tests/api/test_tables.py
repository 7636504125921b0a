"""The state tables agree with the list routes, and hold only what the caller may read."""

import asyncio
import io
import json
from contextlib import suppress
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

import daicho
from daicho.errors import Damaged, Forbidden, Invalid
from daicho.schemas.wire.tables import TABLES
from tests import ROOT
from tests.support.harm import NOTES, change_rows, fill
from tests.support.nodes import FakeClock, Running, eventually, run_cli

AWKWARD = '請求書は \'; DROP TABLE memories; -- "20日"\nです'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A user who holds an item in every state, among others in the same shards."""
    clock = FakeClock()
    node = Running(tmp_path_factory.mktemp("tables") / "data", clock=clock, auto_consolidate=False)
    node.client("ops", "operator").grant_prefix("app", "user:", role="owner")
    app, mika = node.client("app", requires_identity=True), node.client("user:mika")
    mika.remember("CI is Jenkins.", key="ci")
    mika.remember("CI is Buildkite.", key="ci", attributes={"team": {"size": 4}})
    mika.remember(AWKWARD, domain="billing")
    mika.update(mika.remember("Lunch is at noon.").memory.id, content="Lunch is at one.")
    mika.update(mika.remember("Order new toner.", type="task").memory.id, closed=True)
    mika.remember("The lift is out.", expires_at="2026-01-02T00:00:00Z")
    mika.remember("The door is red.", expires_at="2026-03-01T00:00:00Z")
    mika.forget(mika.remember("The wifi is slow.").memory.id)
    mika.remember("I was diagnosed with diabetes in heldville.")
    mika.ingest("s1", [{"role": "user", "content": f"Turn {n}."} for n in range(3)], extract=False)
    mika.ingest("s2", [{"role": "user", "content": "About the invoice."}], domain="billing", extract=False)
    mika.forget(mika.messages("s1").messages[1].id)
    mika.put_document("notes", "plan", "An old plan.")
    mika.put_document("notes", "plan", "A long plan. " * 30_000)
    mika.delete_document(mika.put_document("notes", "scrap", "Scrap.").document.id)
    for number in range(40):
        app.for_identity(f"user:{number}").remember(f"The desk is number {number}.")
    node.client("outsider").remember("The desk is outside.")
    clock.advance(days=2)
    mika.recall("lunch")
    node.services.lifecycle.recall_log.flush()
    mika.erase(mika.remember("The old code was erasedberry.").memory.id)
    yield SimpleNamespace(node=node, app=app, mika=mika)
    node.close()


def rows(client, name, **options):
    return client.table(name, **options).to_pylist()


@pytest.mark.parametrize("page_items", [10_000, 2])
def test_memories_has_one_row_for_each_as_the_list_gives_it(site, page_items, monkeypatch):
    monkeypatch.setattr("daicho.projections.store.state_tables._PAGE_ITEMS", page_items)
    listed = site.mika.list(domain="*", state="all").memories
    table = rows(site.node.client("user:mika", "reader"), "memories")

    shared = ["id", "content", "state", "type", "domain", "key", "occurred_at", "score", "version", "superseded_by"]
    assert [[row[name] for name in shared] for row in table] == [[getattr(m, name) for name in shared] for m in listed]
    assert [json.loads(row["attributes"]) for row in table] == [memory.attributes for memory in listed]
    assert {row["state"] for row in table} == {"current", "superseded", "closed", "expired", "forgotten"}


def test_a_user_who_has_never_recalled_has_scores_too(site):
    assert [row["score"] for row in rows(site.app.for_identity("user:1"), "memories")] == [0.5]


def test_the_other_tables_leave_out_what_is_hidden(site):
    assert [row["content"] for row in rows(site.mika, "messages")] == ["Turn 0.", "Turn 2.", "About the invoice."]
    assert sorted((row["session_id"], row["messages"]) for row in rows(site.mika, "sessions")) == [("s1", 2), ("s2", 1)]
    assert [(row["content"], row["version"]) for row in rows(site.mika, "documents")] == [("A long plan. " * 30_000, 2)]


@pytest.mark.parametrize("name", TABLES)
def test_no_table_holds_text_that_is_held_or_erased_or_anothers(site, name):
    table = pq.read_table(io.BytesIO(site.node.http("user:mika").get(f"/v1/tables/{name}").content))

    assert set(table["identity"].to_pylist()) == {"user:mika"}
    assert [word for word in ("heldville", "erasedberry", "desk") if word in str(table.to_pylist())] == []
    assert table.schema.names == site.node.client("nobody").table(name).schema.names


def test_events_and_recalls_are_the_audits_and_need_an_owner_of_every_domain(site):
    audit = [json.loads(line) for line in site.node.http("user:mika").get("/v1/audit").text.splitlines()]
    own = [(each["position"], each["type"]) for each in audit if each["identity"] == "user:mika"]

    assert [(row["position"], row["type"]) for row in rows(site.mika, "events")][: len(own)] == own
    assert [len(row["item_ids"]) > 0 for row in rows(site.mika, "recalls")] == [True]
    for client in (site.node.client("user:mika", "agent"), site.node.client("user:mika", domains=["general"])):
        for name in ("events", "recalls"):
            with pytest.raises(Forbidden):
                client.table(name)


def test_held_sentences_and_the_tokens_of_masked_contacts_are_in_no_table(site):
    ken = site.node.client("ken")
    text = "The kiln fires at dawn. I was diagnosed with diabetes in heldville. Call me on +1 415 555 0132."
    ken.ingest("s", [{"role": "user", "content": text}], extract=False)
    ken.put_document("notes", "kiln", text)
    ken.remember("The glazier is on +1 415 555 0199.")
    facts = site.node.services.read_models.history(site.node.caller("ken").subject)
    tokens = {token for fact in facts for token in getattr(fact.payload, "tokens", ()) if token}

    everything = str([rows(ken, name) for name in TABLES])

    assert (len(tokens), everything.count("The kiln fires at dawn. [WITHHELD] Call me on [PHONE].")) == (2, 2)
    assert [word for word in ("heldville", "555 01", *tokens) if word in everything] == []


def test_a_key_limited_to_a_domain_gets_that_domains_rows(site):
    limited = site.node.client("user:mika", domains=["billing"])
    counts = [len(rows(limited, name)) for name in ("memories", "messages", "sessions", "documents")]
    assert counts == [1, 1, 1, 0]
    assert rows(limited, "memories")[0]["content"] == AWKWARD


def test_a_prefix_covers_many_users_if_a_prefix_grant_does(site):
    db = site.app.tables(prefix="user:")
    desks = db.sql("SELECT identity, content FROM memories WHERE content LIKE 'The desk%'").fetchall()
    assert sorted(desks) == sorted((f"user:{number}", f"The desk is number {number}.") for number in range(40))
    assert len(rows(site.app, "memories", prefix="user:3")) == 11

    site.node.client("ops", "operator").grant_prefix("analyst", "user:", role="reader")
    with pytest.raises(Forbidden, match="grant add analyst user: --prefix --role owner"):
        site.node.client("analyst").table("events", prefix="user:")
    for prefix in ("", "u", "outsider"):
        with pytest.raises(Forbidden, match=r"^prefix: "):
            site.app.table("memories", prefix=prefix)
    with pytest.raises(Invalid, match=r"^prefix: "):
        site.app.for_identity("user:1").table("memories", prefix="user:")


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("records", "name"),
        ("memories;drop", "name"),
        ("memories?format=csv", "format"),
        ("memories?prefix=%00", "prefix"),
    ],
)
def test_a_bad_request_names_its_field(site, path, field):
    reply = site.node.http("user:mika").get(f"/v1/tables/{path}")
    assert (reply.status_code, reply.json()["detail"].partition(":")[0]) == (422, field)


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE records SET content = 'Staging listens on 9999' WHERE content LIKE 'Staging%'",
        "UPDATE versions SET domain = 'other' WHERE kind = 'memory'",
    ],
)
def test_a_damaged_row_is_repaired_and_never_served(node, harm):
    alice, _ = fill(node)
    node.stop()
    change_rows(node.data, harm)
    node.start()

    def served():
        with suppress(Damaged):
            return [(row["content"], row["domain"]) for row in rows(alice, "memories")]

    assert eventually(served) == [(note, "general") for note in NOTES]


def test_asyncio_gets_a_database_too(site):
    async def count():
        async with daicho.connect_async(site.node.url, site.node.key("user:mika")) as mika:
            return (await mika.tables("sessions")).sql("SELECT count(*) FROM sessions").fetchall()

    assert asyncio.run(count()) == [(2,)]


def test_the_command_runs_sql_for_a_reader_and_prints_json_rows(site, cli):
    def sql(query, *more):
        return cli("sql", query, "--url", site.node.url, "--key", site.node.key("user:mika", "reader"), *more)

    query = "SELECT attributes, recalls, 1.5 AS half, occurred_at FROM Memories WHERE attributes.team.size = 4"
    assert json.loads(sql(query, "--json")) == [
        {"attributes": {"team": {"size": 4}}, "recalls": 0, "half": 1.5, "occurred_at": "2026-01-01T00:00:00Z"}
    ]
    assert json.loads(sql("FROM memories WHERE false", "--json")) == []
    assert sql("SHOW TABLES").split() == ["name", "documents", "memories", "messages", "sessions"]
    assert sql("SELECT count(*) AS n FROM messages JOIN sessions USING (session_id)").split() == ["n", "3"]


@pytest.mark.parametrize(("query", "told"), [("SELEC 1", "syntax error"), ("FROM facts", "not one of memories")])
def test_a_bad_query_is_explained_without_a_traceback(site, query, told):
    done = run_cli("sql", query, "--data", site.node.data, "--identity", "user:mika")
    assert (done.returncode, told in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_the_manual_lists_every_column(site):
    page = (ROOT / "docs" / "tables.md").read_text()
    for name in TABLES:
        section = page.partition(f"### `{name}`")[2].partition("\n#")[0]
        assert [column for column in site.mika.table(name).column_names[1:] if f"`{column}`" not in section] == [], name
