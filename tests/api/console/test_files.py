"""What is served. No browser is needed."""

import json
import re
from pathlib import Path

import httpx

from daicho.api import console
from daicho.projections.search.weights import WEIGHTS
from daicho.schemas.events import EVENT_TYPES, ItemEvent
from daicho.schemas.words import CATEGORIES
from daicho.settings.privacy import DEFAULT_RULES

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
    plurals = re.findall(r'\bplural\(.+?,\s*"[^"]*\{n\}[^"]*",\s*"([^"]+)"', SCRIPTS, re.DOTALL)
    used = {*re.findall(r'\bt\(\s*"([^"]+)"', SCRIPTS), *plurals}
    japanese = json.loads((STATIC / "ja.json").read_text())
    assert set(japanese) == used
    for english, translated in japanese.items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", translated))


def test_every_part_of_a_score_has_a_name():
    assert set(re.findall(r'^  (\w+): \["\w+", t\(', SCRIPTS, re.MULTILINE)) >= {*WEIGHTS, "reranker"}


def test_every_rule_of_the_gate_and_every_event_of_a_memory_has_its_words():
    def named_in(name):
        return set(re.findall(r"^  (\w+): ", (STATIC / name).read_text(), re.MULTILINE))

    of_items = {name for name, kind in EVENT_TYPES.items() if issubclass(kind, ItemEvent)}
    assert named_in("pages/timeline.js") >= {name for name in of_items if not name.startswith(("Message", "Document"))}
    assert named_in("vocabulary.js") >= {*DEFAULT_RULES, *CATEGORIES}
