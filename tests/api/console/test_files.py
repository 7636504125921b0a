"""What is served, and what the console asks of the routes. No browser is needed."""

import json
import re
from pathlib import Path

import httpx

from daicho.api import console
from daicho.projections.search.weights import WEIGHTS

STATIC = Path(console.__file__).parent / "static"
SCRIPTS = "\n".join(path.read_text() for path in sorted(STATIC.rglob("*.js")))


def test_every_file_is_served_without_a_key_under_a_strict_policy(shared):
    with httpx.Client(base_url=shared.url, follow_redirects=True) as http:
        for address in ("/", "/console", "/console/"):
            assert http.get(address).url.path == "/console"
        for path in STATIC.rglob("*.*"):
            reply = http.get(f"/console/{path.relative_to(STATIC).as_posix()}")
            assert reply.content == path.read_bytes()
            policy = reply.headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert http.get(reply.url, headers={"If-None-Match": reply.headers["etag"]}).status_code == 304
        for name in ("files.py", "..%2Ffiles.py", "%2E%2E", "main.js%00", "ui", "ui/..%2Fmain.js"):
            assert http.get(f"/console/{name}").status_code == 404


def test_every_sentence_has_its_japanese_with_the_same_blanks():
    used = {*re.findall(r'\bt\("([^"]+)"', SCRIPTS), *re.findall(r'\bplural\([^"]+"[^"]+", "([^"]+)"', SCRIPTS)}
    japanese = json.loads((STATIC / "ja.json").read_text())
    assert set(japanese) == used
    for english, translated in japanese.items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", translated))


def test_every_part_of_a_score_has_a_name():
    assert set(re.findall(r'^  (\w+): \["\w+", t\(', SCRIPTS, re.MULTILINE)) >= {*WEIGHTS, "reranker"}


def test_a_list_finds_all_the_words_in_any_case_or_width(memory):
    memory.remember("Staging listens on 8443", key="port.web")
    memory.remember("請求書の締め日は毎月20日です")
    pinned = memory.remember("Staging is rebuilt 100% nightly").memory
    memory.update(pinned.id, pinned=True)

    def found(**filters):
        return [each.content[:10] for each in memory.list(**filters).memories]

    assert found(contains="STAGING") == ["Staging li", "Staging is"]
    assert found(contains="８４４３ staging") == found(contains="port.w") == found(contains="s", pinned=False)
    assert found(contains="port.w") == ["Staging li"]
    assert found(contains="%") == found(pinned=True) == ["Staging is"]
    assert found(contains="締め日　２０日") == ["請求書の締め日は毎月"]
    assert found(contains="staging production") == []


def test_domains_are_listed_with_their_current_memories_and_only_to_those_who_may_use_them(shared, identity, memory):
    memory.remember("The quota is 30", key="quota", domain="lab", occurred_at="2024-02-01T00:00:00Z")
    memory.remember("The quota is 80", key="quota", domain="lab")
    memory.ingest("s", [{"role": "user", "content": "Hello"}], domain="chat", extract=False)
    memory.remember("The audit is in March", domain="finance")
    memory.erase(domain="finance")

    domains = memory.domains().domains
    assert [(each.name, each.memories) for each in domains] == [("chat", 0), ("lab", 1)]
    assert domains[1].since.year == 2024
    assert [each.name for each in shared.client(identity, domains=["chat"]).domains().domains] == ["chat"]
    assert shared.client("stranger").domains().domains == []
