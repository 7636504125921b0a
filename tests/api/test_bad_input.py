import json

import pytest

from daicho.projections.store.generation import ends_of
from tests.support.nodes import Running


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def talk(*contents):
    return {"session_id": "s", "messages": [{"role": "user", "content": content} for content in contents]}


BAD = {
    "no content": ("memories", {}, 422, "content"),
    "empty content": ("memories", {"content": ""}, 422, "content"),
    "blank content": ("memories", {"content": " \n\u3000"}, 422, "content"),
    "a number as content": ("memories", {"content": 5}, 422, "content"),
    "half a character": ("memories", {"content": "\ud83d"}, 422, "content"),
    "half a character in a name": ("memories", {"content": "x", "\ud83d": 1}, 422, ""),
    "half a character in attributes": ("memories", {"content": "x", "attributes": {"a": "\ud83d"}}, 422, "attributes"),
    "long content": ("memories", {"content": "x" * 8001}, 413, "content: 8001 characters is over the limit of 8000"),
    "long domain": ("memories", {"content": "x", "domain": "d" * 201}, 422, "domain: String should have at most 200"),
    "every domain": ("memories", {"content": "x", "domain": "*"}, 422, "domain"),
    "unknown type": ("memories", {"content": "x", "type": "rumour"}, 422, "type"),
    "unknown field": ("memories", {"content": "x", "domian": "d"}, 422, "domian"),
    "bad time": ("memories", {"content": "x", "occurred_at": "last week"}, 422, "occurred_at"),
    "time off the calendar": ("memories", {"content": "x", "expires_at": "0001-01-01T00:00+09:00"}, 422, "expires_at"),
    "time off it in UTC": ("memories", {"content": "x", "occurred_at": "0002-01-01T00:00+09:00"}, 422, "occurred_at"),
    "deep attributes": ("memories", {"content": "x", "attributes": nested(9)}, 422, "limit of 8 levels"),
    "large attributes": ("memories", {"content": "x", "attributes": {"a": "x" * 70_000}}, 413, "attributes"),
    "infinite attribute": ("memories", {"content": "x", "attributes": {"a": float("inf")}}, 422, "attributes"),
    "words as an id": ("memories", {"content": "x", "supersedes": "the old one"}, 422, "supersedes"),
    "unknown id": ("memories", {"content": "x", "supersedes": "mem_" + "0" * 24}, 404, "supersedes"),
    "no messages": ("ingest", talk(), 422, "messages"),
    "only empty messages": ("ingest", talk(""), 422, "messages"),
    "many messages": ("ingest", talk(*map(str, range(1001))), 413, "limit of 1000"),
    "one long message": ("ingest", talk("fine", "あ" * 180_000), 413, "messages.1.content"),
    "unknown role": (
        "ingest",
        {"session_id": "s", "messages": [{"role": "x", "content": "x"}]},
        422,
        "messages.0.role",
    ),
    "empty query": ("recall", {"query": ""}, 422, "query"),
    "long query": ("recall", {"query": "x" * 8001}, 413, "query"),
    "no hits wanted": ("recall", {"query": "x", "limit": 0}, 422, "limit"),
    "nothing to erase": ("erasures", {}, 422, "exactly one"),
    "an empty body": ("memories", b"", 422, "body"),
    "cut-off JSON": ("memories", b'{"content": "x', 422, "not valid JSON"),
    "not UTF-8": ("memories", b'{"content": "\xff"}', 422, "UTF-8"),
    "a list": ("memories", b"[]", 422, "body"),
    "endless nesting": ("memories", b"[" * 100_000, 422, "nested"),
    "a huge body": ("ingest", b" " * (16 * 1024 * 1024 + 1), 413, "limit of 16777216"),
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("data"), sweep_seconds=3600)
    running.services.keys.reconcile()
    yield running
    running.close()


@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_told_its_fault_and_writes_nothing(shared, name):
    route, body, status, named = BAD[name]
    http = shared.http()
    shared.services.keys.reconcile()
    before = ends_of(shared.node.storage.log)
    response = http.post(f"/v1/{route}", content=body if isinstance(body, bytes) else json.dumps(body))

    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert named in response.json()["detail"]
    assert ends_of(shared.node.storage.log) == before


def test_what_is_just_within_the_limits_is_taken(shared):
    http = shared.http()
    assert (
        http.post("/v1/memories", json={"content": "あ" * 8000, "attributes": nested(8)}).json()["status"] == "stored"
    )
    assert http.post("/v1/ingest", json=talk("word " * (512 * 1024 // 5))).json()["accepted"] == 1


def test_a_body_with_no_stated_length_is_cut_off_at_the_limit(start_node):
    response = start_node(max_request_bytes=1000).http().post("/v1/ingest", content=iter([b" " * 600] * 3))
    assert response.status_code == 413


def test_an_error_never_quotes_what_was_sent(shared):
    response = shared.http().post(
        "/v1/memories", json={"content": ["s3cret"], "type": "s3cret", "occurred_at": "s3cret"}
    )
    assert response.status_code == 422
    assert "s3cret" not in response.text


def test_a_credential_over_its_rate_is_told_when_to_retry_and_others_go_on(start_node):
    node = start_node(max_requests_per_second=0.01)
    busy = node.http()
    assert busy.get("/v1/status").status_code == 200

    refused = busy.get("/v1/status")
    assert (refused.status_code, int(refused.headers["retry-after"]) > 0) == (429, True)
    assert node.http("bob").get("/v1/status").status_code == 200
