"""Walks every route and MCP tool, so that a new one can't skip authorisation. docs/api.md says who may call each."""

import re
from types import SimpleNamespace

import anyio
import httpx
import pytest

from daicho.api.app import routers
from daicho.api.tools.catalogue import TOOLS
from daicho.auth.callers import ROLES
from daicho.schemas.wire.tables import FOR_OWNERS, TABLES
from tests import ROOT
from tests.api.mcp.connections import over_http
from tests.support.nodes import Running

PAGE = (ROOT / "docs" / "api.md").read_text()
LEAST_ROLE = {
    route: role
    for routes, role in re.findall(r"^\| (`[A-Z]+ /.*?) \| (\w+) \|", PAGE, re.MULTILINE)
    for route in re.findall("`(.*?)`", routes)
}
CLOSED = [route for route, role in LEAST_ROLE.items() if role != "anyone"]
OF_AN_IDENTITY = [route for route in CLOSED if LEAST_ROLE[route] != "operator"]
SECRET = "zanzibar"
TURNS = [{"role": "user", "content": "Hello."}]

# A valid request for each route that needs more than its path, since a malformed one may be refused before the role is.
BODIES = {
    "POST /v1/recall": {"query": SECRET, "domain": "*"},
    "POST /v1/memories": {"content": "The lift is out.", "supersedes": "{memory}"},
    "PATCH /v1/memories/{id}": {"content": "The lift works."},
    "POST /v1/possible-changes/confirm": {"older": "{memory}", "newer": "{document}"},
    "POST /v1/possible-changes/dismiss": {"older": "{memory}", "newer": "{document}"},
    "POST /v1/ingest": {"session_id": "s", "messages": TURNS},
    "POST /v1/sessions/restore": {"session_id": "s"},
    "POST /v1/import": {"lines": [{"kind": "statement", "content": "The stairs are wet."}]},
    "POST /v1/documents": {"collection": "notes", "name": "plan", "content": "Wait.", "renames": "{document}"},
    "POST /v1/handoffs": {"summary": "Half done."},
    "POST /v1/decisions": {"what": "Use the stairs.", "why": "The lift is out.", "supersedes": "{memory}"},
    "POST /v1/verifications": {"commit": "abc1234", "passed": ["lint"]},
    "POST /v1/feedback": {"memory_ids": ["{memory}"], "outcome": -1},
    "PUT /v1/consent": {"categories": []},
    "POST /v1/erasures": {"id": "{memory}"},
    "POST /v1/keys": {"holder": "carol"},
    "POST /v1/grants": {"holder": "carol", "shares": "dave"},
    "POST /v1/prefix-grants": {"holder": "carol", "prefix": "user:"},
    "POST /v1/inboxes": {"key_id": "{key}"},
    "POST /v1/migration/generation": {"tokenizer": "plain"},
    "POST /v1/migration/source": {"kind": "mcp", "into": "carol"},
}
QUERIES = {
    "GET /v1/tables/{name}": {"format": "arrow"},  # which is not compressed, so that her text would show
    "DELETE /v1/memories/{id}/feedback": {"position": "0-1"},
    "DELETE /v1/sessions": {"session_id": "s"},
    "DELETE /v1/prefix-grants": {"holder": "carol", "prefix": "user:"},
    "DELETE /v1/grants": {"holder": "carol", "shares": "dave"},
}
TOOL_CALLS = {
    "remember": ("agent", BODIES["POST /v1/memories"]),
    "supersede": ("agent", {"id": "{memory}", "supersedes": "{document}"}),
    "recall": ("reader", BODIES["POST /v1/recall"]),
    "forget": ("agent", {"id": "{memory}"}),
    "list_memories": ("reader", {"domain": "*"}),
    "get_memory": ("reader", {"id": "{memory}"}),
    "ingest": ("agent", BODIES["POST /v1/ingest"]),
    "feedback": ("agent", BODIES["POST /v1/feedback"]),
    "profile": ("reader", {"domain": "*"}),
    "briefing": ("reader", {}),
    "handoff": ("agent", BODIES["POST /v1/handoffs"]),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Alice holds one of everything, and Bob has a key of each role."""
    node = Running(tmp_path_factory.mktemp("routes") / "data", auto_consolidate=False)
    alice = node.client("alice")
    erased = alice.remember("The old code was peach.").memory.id
    ids = {
        "erasure": alice.erase(erased, now=True).erasure_id,
        "memory": alice.remember(f"The code word is {SECRET}.").memory.id,
        "proposal": alice.remember(f"I was diagnosed with diabetes in {SECRET}.").proposal_id,
        "document": alice.put_document("notes", "plan", f"Fly to {SECRET}.").document.id,
        "key": "key_" + "0" * 16,
    }
    alice.ingest("s", [{"role": "user", "content": f"Is it warm in {SECRET}?"}])
    alice.handoff(f"Booked {SECRET}.")
    ids["message"] = alice.recall(SECRET, kind="message", dry_run=True).hits[0].id
    node.settle()
    yield SimpleNamespace(node=node, ids=ids, alice=alice, bob={role: node.http("bob", role) for role in ROLES})
    node.close()


def filled(value, ids):
    if isinstance(value, dict):
        return {name: filled(each, ids) for name, each in value.items()}
    if isinstance(value, list):
        return [filled(each, ids) for each in value]
    return value.format(**ids) if isinstance(value, str) else value


def send(http, route, ids, **query):
    """Every id in the request is Alice's."""
    method, path = route.split()
    kind = next((kind for kind in ids if f"/{kind}s/" in path), "memory")
    path = re.sub("{.*}", ids[kind], path.replace("/tables/{name}", "/tables/memories"))
    body = filled(BODIES.get(route, {}), ids) if method in ("POST", "PUT", "PATCH") else None
    return http.request(method, httpx.URL(path).copy_merge_params(QUERIES.get(route, {}) | query), json=body)


def shows_alices(reply, ids):
    """Her text, or the id of one of her items."""
    words = [SECRET, *(ids[kind] for kind in ("memory", "message", "document", "proposal"))]
    return any(word in reply.text for word in words)


def test_the_manual_lists_every_route():
    served = {
        f"{method} {route.path_format}" for router in routers() for route in router.routes for method in route.methods
    }

    assert {route for route in served if not route.startswith("HEAD")} | {"GET /docs", "GET /openapi.json"} == set(
        LEAST_ROLE
    )
    assert set(TOOL_CALLS) == set(TOOLS)


def test_with_no_key_only_the_open_routes_answer(site):
    with httpx.Client(base_url=site.node.url, verify=False) as http:
        replies = {route: send(http, route, site.ids) for route in [*LEAST_ROLE, "POST /mcp", "GET /mcp"]}

    assert {route for route, reply in replies.items() if reply.status_code != 401} == set(LEAST_ROLE) - set(CLOSED)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_its_routes_and_nothing_of_another_identity(site, role):
    before = list(site.alice.export())

    replies = {route: send(site.bob[role], route, site.ids) for route in CLOSED}

    beyond = {route for route in CLOSED if ROLES.index(LEAST_ROLE[route]) > ROLES.index(role)}
    assert {route for route, reply in replies.items() if reply.status_code == 403} == beyond
    assert [route for route, reply in replies.items() if reply.status_code >= 500] == []
    assert [route for route, reply in replies.items() if "{id}" in route and reply.is_success] == []
    assert [route for route, reply in replies.items() if SECRET in reply.text] == []
    assert not shows_alices(replies["GET /v1/changes"], site.ids)
    assert list(site.alice.export()) == before


def test_no_route_lets_an_owner_name_another_identity(site):
    before = list(site.alice.export())

    replies = {route: send(site.bob["owner"], route, site.ids, identity="alice") for route in CLOSED}

    assert [route for route, reply in replies.items() if reply.status_code != 403] == ["GET /v1/signing-key"]
    assert list(site.alice.export()) == before


def test_a_key_limited_to_another_domain_reaches_nothing_of_its_own_identity(site):
    before, http = list(site.alice.export()), site.node.http("alice", "owner", domains=["elsewhere"])
    routes = [route for route in OF_AN_IDENTITY if route != "PUT /v1/consent"]

    replies = {route: send(http, route, site.ids) for route in routes}
    replies |= {f"{route} *": send(http, route, site.ids, domain="*") for route in routes if route.startswith("GET")}

    assert [route for route, reply in replies.items() if reply.status_code >= 500] == []
    assert [route for route, reply in replies.items() if shows_alices(reply, site.ids)] == []
    assert list(site.alice.export()) == before


@pytest.mark.parametrize("role", ["reader", "agent", "owner"])
def test_a_prefix_grant_gives_its_role_and_nothing_of_an_identity_outside_it(site, role):
    site.node.client("ops", "operator").grant_prefix(f"app-{role}", "alice:", role=role)
    before, http = list(site.alice.export()), site.node.http(f"app-{role}", "operator")

    replies = {route: send(http, route, site.ids, identity=f"alice:{role}") for route in CLOSED}

    beyond = {route for route in CLOSED if ROLES.index(LEAST_ROLE[route]) > ROLES.index(role)}
    beyond -= {"GET /v1/audit"}  # an operator audits anyone's events, without their content
    refused = {route for route, reply in replies.items() if reply.status_code == 403 or "identity: Extra" in reply.text}
    assert refused == beyond
    assert [route for route, reply in replies.items() if reply.status_code >= 500] == []
    assert [route for route, reply in replies.items() if shows_alices(reply, site.ids)] == []
    assert list(site.alice.export()) == before


@pytest.mark.parametrize("path", ["/v1/changes", *(f"/v1/tables/{name}" for name in TABLES)])
def test_a_table_or_feed_of_many_identities_needs_a_prefix_grant_with_the_role(site, path):
    operator, holder = site.node.client("ops", "operator"), f"analyst-{path}"
    least = "owner" if path.rpartition("/")[2] in FOR_OWNERS else "reader"

    def get(role="operator", prefix="al", **limits):
        query = {"prefix": prefix} | ({"format": "arrow"} if "tables" in path else {})
        return site.node.http(holder, role, **limits).get(path, params=query)

    operator.grant(holder, "alice", role="owner")
    assert get().status_code == 403
    for granted in ROLES[:3]:
        operator.grant_prefix(holder, "al", role=granted)
        allowed = {role for role in ROLES if "alice" in (reply := get(role)).text and reply.is_success}
        assert allowed == {role for role in ROLES if ROLES.index(least) <= min(map(ROLES.index, (role, granted)))}
    assert [get(prefix=prefix).status_code for prefix in ("", "a", "bob")] == [403] * 3
    assert not shows_alices(get(prefix="alice:"), site.ids)
    assert not shows_alices(get(domains=["elsewhere"]), site.ids)


def test_a_key_that_requires_an_identity_reaches_no_memory_without_one(site):
    http = site.node.http("alice", "owner", requires_identity=True)

    replies = {route: send(http, route, site.ids) for route in OF_AN_IDENTITY}

    answered = {route for route, reply in replies.items() if "identity: this key must name" not in reply.text}
    assert answered == {"GET /v1/identities", "GET /v1/status", "GET /v1/signing-key"}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_its_tools_and_nothing_of_another_identity(site, role):
    async def call_each(**more):
        async with over_http(f"{site.node.url}/mcp", site.node.key("bob", role)) as client:
            return {
                name: (await client.call_tool(name, filled(arguments, site.ids) | more)).model_dump_json()
                for name, (_, arguments) in TOOL_CALLS.items()
            }

    before = list(site.alice.export())

    own, as_alice = anyio.run(call_each), anyio.run(lambda: call_each(identity="alice"))

    beyond = {name for name, (least, _) in TOOL_CALLS.items() if ROLES.index(least) > ROLES.index(role)}
    assert {name for name, result in own.items() if "needs the role" in result} == beyond
    assert [name for name in TOOL_CALLS if SECRET in own[name] + as_alice[name]] == []
    assert list(site.alice.export()) == before
