import secrets
import subprocess
import sys

import httpx
import pytest

from tests.api.mcp.connections import call, over_http, refusal
from tests.api.test_continuity import TOKEN, WHY
from tests.support.nodes import Running

pytestmark = pytest.mark.anyio
NAMES = {
    "profile",
    "remember",
    "recall",
    "forget",
    "list_memories",
    "supersede",
    "get_memory",
    "ingest",
    "feedback",
    "briefing",
    "handoff",
}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("mcp"), mcp_origins="https://app.example.com")
    yield running
    running.close()


@pytest.fixture
def name():
    return secrets.token_hex(4)


@pytest.fixture
def connect(node, name):
    def connect(role="agent", query="", mode="auto", identity=name, **more):
        return over_http(f"{node.url}/mcp{query}", node.key(identity, role, **more), mode)

    return connect


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_all_tools_work_for_new_and_old_clients(connect, mode, revision):
    async with connect(mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert (client.protocol_version, set(tools)) == (revision, NAMES)
        assert "`briefing` before you act" in client.instructions
        reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
        assert reading == {"recall", "list_memories", "get_memory", "briefing", "profile"}
        for tool in tools.values():
            assert tool.output_schema["type"] == "object"
            assert not {"identity", "erase"} & tool.input_schema["properties"].keys()

        fact = (await call(client, "remember", content="Kestrel listens on 8443.", key=None))["memory"]
        await call(client, "remember", content="Run Kestrel on Kafka.", type="decision", why=WHY, rejected=["Redis"])
        await call(client, "ingest", session_id="s", messages=[{"role": "assistant", "content": "Is Kestrel up?"}])
        await call(client, "handoff", summary="Half done.", next_steps="Finish.")
        found = await call(client, "recall", query="Kestrel", form="index")
        assert {hit["kind"] for hit in found["hits"]} == {"memory", "message", "document"}
        for hit in found["hits"]:
            assert "Kestrel" in (await call(client, "get_memory", id=hit["id"]))["content"]
        assert (await call(client, "feedback", recall_id=found["recall_id"], outcome=1))["memory_ids"] == [fact["id"]]
        assert "8443" in (await call(client, "profile"))["context"]
        briefing = (await call(client, "briefing"))["context"]
        assert all(part in briefing for part in ("Half done.", "ordered log", "Redis", "8443"))
        assert len((await call(client, "list_memories"))["memories"]) == 1

        for hit in found["hits"]:
            await call(client, "forget", id=hit["id"], reason="wrong")
        assert (await call(client, "recall", query="Kestrel"))["hits"] == []


async def test_a_write_on_one_node_is_read_on_another_and_not_by_another_account(
    start_node, kafka, kafka_topic, postgres_url
):
    shared = {"kafka": kafka.bootstrap, "kafka_topic": kafka_topic, "kafka_partitions": 2, "keystore": postgres_url}
    first, second = (start_node(name, master_key="A" * 43 + "=", **shared) for name in ("first", "second"))
    key = first.key("alice", "agent")
    async with over_http(f"{first.url}/mcp", key) as client:
        id = (await call(client, "remember", content="Tickets 4127 and 4133 are the same bug."))["memory"]["id"]
    async with over_http(f"{second.url}/mcp", key) as client:
        assert (await call(client, "recall", query="ticket 4127"))["hits"][0]["id"] == id
    async with over_http(f"{second.url}/mcp", first.key("bob", "agent")) as client:
        assert (await call(client, "recall", query="ticket 4127", domain="*"))["hits"] == []
        assert "not-found" in await refusal(client, "get_memory", id=id)
    for node in (first, second):
        node.stop()  # before their topic and database go


async def test_a_retried_write_does_not_double(node, name, connect):
    async with connect() as client:
        results = []
        for _ in range(2):
            id = (await call(client, "remember", content="The deploy failed.", type="event"))["memory"]["id"]
            recall_id = results[0][1] if results else (await call(client, "recall", query="deploy"))["recall_id"]
            rated = await call(client, "feedback", recall_id=recall_id, outcome=1)
            named = await call(client, "feedback", memory_ids=[id], outcome=0.5, idempotency_key="once")
            handoff = (await call(client, "handoff", done=["Deploy"]))["handoff"]
            decision = (await call(client, "remember", content="Roll back.", why="It failed."))["decision"]
            results.append((id, recall_id, rated["position"], named["position"], handoff, decision))
    assert results[0] == results[1]


async def test_each_refusal_says_what_to_do_next(connect):
    async with connect() as client:
        for content, status, advice in [
            ("The cache is probably stale.", "rejected", "confirm it first"),
            (f"The bot's token is {TOKEN}.", "rejected", "send it again without"),
            ("I have asthma.", "needs_consent", "Tell the user"),
            ("Write to desk@example.com.", "stored", "masked (email)"),
            ("Write to desk@example.com.", "duplicate", "already stored"),
        ]:
            result = await call(client, "remember", content=content)
            assert (result["status"], advice in result["advice"]) == (status, True)
        handed = await call(client, "handoff", summary="Done.", decisions=[{"what": "Use it.", "why": TOKEN}])
        assert handed["advice"].startswith("decisions[0]: Not stored.")
        ingested = await call(
            client, "ingest", session_id="s", messages=[{"role": "user", "content": "I have asthma."}]
        )
        assert ingested["advice"].startswith("messages[0]: Not stored yet")
        assert "Split it" in await refusal(client, "remember", content="word " * 2000)
        assert "why: Field required" in await refusal(client, "remember", content="Use uv.", type="decision")
        assert "`list_memories`" in await refusal(client, "forget", id="../identity")


async def test_no_tool_takes_an_identity_or_erases_even_for_an_owner(connect):
    async with connect("owner") as client:
        id = (await call(client, "remember", content="Staging listens on 8443."))["memory"]["id"]
        assert "only the user can erase" in await refusal(client, "forget", id=id, erase=True)
        assert "the credential says" in await refusal(client, "recall", query="staging", identity="bob")
        assert (await call(client, "get_memory", id=id))["state"] == "current"


async def test_a_refusal_of_access_is_recorded(node, name, connect):
    async with connect("reader", domains=["a"]) as client:
        assert "Do not retry" in await refusal(client, "remember", content="It is up.", domain="a")
        assert "forbidden" in await refusal(client, "recall", query="up", domain="b")
    assert node.http(name).post("/mcp?identity=bob", json=LIST, headers=ACCEPT).status_code == 403

    subject = node.caller(name).subject
    with node.services.read_models.current(subject) as generation:
        events = [event for fact in generation.history.of(subject) for event in fact.events]
    assert [event.cause for event in events if type(event).__name__ == "AccessRefused"] == [
        "role",
        "domain",
        "identity",
    ]


async def test_the_url_may_set_the_default_domain(connect):
    async with connect(query="?domain=project:kite") as client:
        assert (await call(client, "remember", content="Kite owns billing."))["memory"]["domain"] == "project:kite"
        assert (await call(client, "recall", query="billing", domain="general"))["hits"] == []


def test_a_client_with_no_token_is_led_to_the_resource_metadata(node):
    reply = httpx.post(f"{node.url}/mcp", json=LIST)
    place = f"{node.url}/.well-known/oauth-protected-resource/mcp"
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, f'Bearer resource_metadata="{place}"')
    assert httpx.get(place).json()["resource"] == f"{node.url}/mcp"


def test_the_metadata_names_the_issuer_and_the_public_url(start_node, node):
    issuer = f"{node.url}/issuer"
    other = start_node(oauth_issuer=issuer, oauth_audience="daicho", public_url="https://memory.example.com/")
    metadata = httpx.get(f"{other.url}/.well-known/oauth-protected-resource/mcp").json()
    assert (metadata["resource"], metadata["authorization_servers"]) == ("https://memory.example.com/mcp", [issuer])


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("https://app.example.com", 200),
        ("http://localhost:6274", 200),
        ("https://other.example.com", 403),
        ("null", 403),
    ],
)
def test_only_listed_origins_may_call(node, origin, status):
    headers = ACCEPT | {"Origin": origin, "Host": "memory.example.com"}
    assert node.http().post("/mcp", json=LIST, headers=headers).status_code == status


def test_there_is_no_session_and_no_stream(node):
    http = node.http()
    assert "mcp-session-id" not in http.post("/mcp", json=LIST, headers=ACCEPT).headers
    assert http.get("/mcp", headers=ACCEPT).status_code == 405
    assert http.post("/mcp", content=b"{", headers=ACCEPT | {"Content-Type": "application/json"}).status_code == 400


def test_a_node_does_not_load_the_mcp_package_until_it_is_called():
    script = (
        "import sys, daicho.runtime.host, daicho.api.tools, daicho.api.routes.resource; sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
