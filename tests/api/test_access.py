import httpx
import pytest

import daicho
from daicho.errors import Forbidden, NotFound, Unauthenticated
from daicho.producers.commands.refusals import RECORDED_PER_PERIOD
from daicho.schemas.record import SYSTEM_SUBJECT
from tests.support.inspection import events_of, files_holding


def test_a_key_is_stored_hashed_and_stops_working_when_revoked(node):
    operator = node.client("ops", "operator")
    issued = operator.create_key("alice")
    with daicho.connect(node.url, issued.key) as memory:
        assert memory.remember("The key works").status == "stored"
        assert files_holding(node.data, issued.id)
        assert not files_holding(node.data, issued.key.rpartition("_")[2])

        operator.revoke_key(issued.id)
        with pytest.raises(Unauthenticated, match="revoked"):
            memory.list()
    actions = [e.action for e in events_of(node, SYSTEM_SUBJECT, "OperatorActed") if e.details["key"] == issued.id]
    assert actions == ["key.created", "key.revoked"]


@pytest.mark.parametrize("header", ["", "Bearer", "Basic abc", "Bearer daicho_0_0", "Bearer local.a.owner.YQ=="])
def test_a_request_with_no_good_key_is_a_401(node, header):
    response = httpx.get(f"{node.url}/v1/memories", headers={"Authorization": header})
    assert (response.status_code, response.headers["content-type"]) == (401, "application/problem+json")
    assert response.headers["www-authenticate"].startswith("Bearer")


def test_a_key_with_a_wrong_secret_is_refused(node):
    key = node.key()
    with (
        daicho.connect(node.url, key[:-1] + ("0" if key[-1] != "0" else "1")) as memory,
        pytest.raises(Unauthenticated),
    ):
        memory.list()


def test_a_key_limited_to_domains_sees_and_writes_no_other(node):
    elsewhere = node.client().remember("The budget review is on Friday", domain="finance").memory
    limited = node.client(domains=["support"])
    limited.remember("The queue review is on Monday", domain="support")

    assert [hit.domain for hit in limited.recall("review", domain="*").hits] == ["support"]
    assert "budget" not in str(list(limited.export()))
    for attempt in (
        lambda: limited.remember("x", domain="finance"),
        lambda: limited.list(domain=["support", "finance"]),
        lambda: limited.erase(everything=True),
        lambda: limited.erase(domain="finance"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    for verb in (limited.get, limited.history, limited.forget, limited.restore, limited.erase):
        with pytest.raises(NotFound):
            verb(elsewhere.id)


def test_agents_share_a_teams_identity_through_grants(node):
    operator = node.client("ops", "operator")
    operator.grant("writer", "team")
    operator.grant("auditor", "team", role="reader")
    writer = daicho.connect(node.url, node.key("writer"), identity="team")
    auditor = daicho.connect(node.url, node.key("auditor"), identity="team")
    with writer, auditor:
        writer.remember("The retro is on Thursday")

        assert [memory.author for memory in auditor.list().memories] == ["writer"]
        assert node.client("writer").list().memories == []
        with pytest.raises(Forbidden, match="role"):
            auditor.remember("The retro is cancelled")
        with pytest.raises(Forbidden, match="role"):
            writer.erase(everything=True)
        operator.withdraw_grant("writer", "team")
        with pytest.raises(Forbidden, match="grant"):
            writer.list()


@pytest.mark.parametrize("role", ["agent", "operator"])
def test_naming_an_identity_with_no_grant_is_refused_and_recorded(node, role):
    node.client("bob").remember("Bob's locker is 12")
    http = node.http("mallory", role)

    assert http.post("/v1/recall", json={"query": "locker", "identity": "bob"}).status_code == 403
    assert http.get("/v1/memories", params={"identity": "bob"}).status_code == 403
    assert http.get("/v1/memories", params={"identity": "mallory"}).status_code == 200
    refusals = events_of(node, node.caller("mallory").subject, "AccessRefused")
    assert [event.cause for event in refusals] == ["identity", "identity"]


def test_repeated_refusals_of_one_key_are_counted_and_not_each_recorded(node):
    http, other = node.http("mallory"), node.http("mallory")
    for number in range(RECORDED_PER_PERIOD + 25):
        assert http.get("/v1/memories", params={"identity": f"user-{number}"}).status_code == 403
    assert other.get("/v1/keys").status_code == 403
    node.restart()
    refusals = events_of(node, node.caller("mallory").subject, "AccessRefused")
    expected = [*[("identity", 1)] * RECORDED_PER_PERIOD, ("role", 1), ("identity", 25)]
    assert [(event.cause, event.count) for event in refusals] == expected


def test_an_operator_limited_to_domains_reaches_no_further_through_keys_or_grants(node):
    limited, wide = node.client("root", "operator", domains=["a", "b"]), node.client("root", "operator")
    other = wide.create_key("bob", domains=["a", "c"])

    assert limited.create_key("bob").domains == ["a", "b"]
    assert limited.create_key("bob", domains=["a"]).domains == ["a"]
    assert all(key.domains and "c" not in key.domains for key in limited.keys().keys)
    with pytest.raises(NotFound):
        limited.revoke_key(other.id)
    for wider in (
        lambda: limited.create_key("bob", domains=["a", "c"]),
        lambda: limited.grant("bob", "alice"),
        lambda: limited.grant_prefix("bob", "user:"),
    ):
        with pytest.raises(Forbidden):
            wider()
