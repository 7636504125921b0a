"""The client against a real llama.cpp server. A model this small proves the protocol, and says nothing of quality."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from typing import Literal

import pytest

from daicho.models.llm.answer import answer
from daicho.models.llm.client import LlmCutOff, LlmFailed, Llms, Reply
from daicho.models.llm.judge import SensitivityJudge
from daicho.models.llm.prompts import CHECK, LABEL, QUERY_ANALYSIS, Checks, Labels, QueryAnalysis, as_data
from daicho.producers.extraction.candidates import Turn
from daicho.producers.extraction.pipeline import extract_with_model
from daicho.settings.llm import LlmSettings
from dev.process import Server, free_port
from tests.support.nodes import eventually

PATIENCE = 900  # seconds; this tests the protocol, and a busy machine is slow
pytestmark = [pytest.mark.llama, pytest.mark.timeout(2 * PATIENCE)]
KEY = "not-a-real-key"


class Capital(Reply):
    city: str
    continent: Literal["Africa", "Europe"]


class LlamaServer(Server):
    def __init__(self, folder):
        super().__init__(folder / "llama.log", "listening on")
        self.port = free_port()

    def launch(self):
        options = f"--host 127.0.0.1 --port {self.port} --ctx-size 8192 --api-key {KEY} --repeat-penalty 1.15".split()
        options += ["--threads", "1"]  # its threads spin for each other, which stalls it on a busy machine
        self._spawn([os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], *options])


@pytest.fixture(scope="module")
def defaults(tmp_path_factory):
    server = LlamaServer(tmp_path_factory.mktemp("llama"))
    server.start()
    model = {"llm_small_model": "smollm2", "llm_small_url": f"http://127.0.0.1:{server.port}", "llm_small_key": KEY}
    yield model | {"llm_retries": 6, "llm_max_tokens": 1500, "llm_timeout": PATIENCE}
    server.stop()


@pytest.fixture
def connect(defaults):
    return lambda **settings: closing(Llms(LlmSettings(**defaults | settings)))


def test_the_server_holds_the_model_to_the_schema_and_counts_its_tokens(connect):
    with connect() as llms:
        reply = llms.small.ask("Reply in JSON.", "What is the capital city of France?", Capital)
    assert "Paris" in reply.city
    assert llms.usage["small"].input_tokens > 10
    assert llms.usage["small"].output_tokens > 5


def test_a_reply_that_reaches_the_limit_is_reported_as_cut_off(connect):
    with connect(llm_max_tokens=16) as llms, pytest.raises(LlmCutOff):
        llms.small.ask(QUERY_ANALYSIS, as_data(query="Where does CI run?"), QueryAnalysis)


def test_a_wrong_key_is_named(connect):
    with connect(llm_small_key="wrong") as llms, pytest.raises(LlmFailed, match="DAICHO_LLM_SMALL_KEY"):
        llms.small.ask("Reply in JSON.", "France", Capital)


def test_whatever_the_model_drafts_rests_on_the_users_turn(connect):
    now = datetime.now(UTC)
    turns = [Turn("t1", "user", "I live in Osaka and I work at Kite.", now)]
    with connect() as llms, ThreadPoolExecutor(2) as pool:
        candidates = extract_with_model(llms.small, pool, turns)
    assert llms.usage["small"].calls >= 2
    assert {candidate.cites for candidate in candidates} <= {("t1",)}


def test_the_server_takes_the_schema_of_every_other_step(connect, monkeypatch):
    monkeypatch.setattr("daicho.models.llm.judge._TIMEOUT", PATIENCE)
    memories = [{"id": 1, "content": "The user lives in Osaka."}]
    context = "m1 2024-03-01 fact: The user lives in Osaka."
    with connect() as llms:
        llms.small.ask(CHECK, as_data(transcript=[], candidates=memories), Checks)
        llms.small.ask(LABEL, as_data(keys=[], known=[], memories=memories), Labels)
        assert set(SensitivityJudge(llms.small)("I have asthma.")) == {"health", "address", "finance"}
        assert set(answer(llms.small, "Where do I live?", context, ["m1"], date(2024, 3, 2)).citations) <= {"m1"}
    assert (llms.usage["small"].calls, llms.usage["small"].failures) == (4, 0)


def test_a_comparison_that_fails_is_made_once_the_model_can_be_reached(defaults, start_node):
    node = start_node(**defaults | {"llm_small_key": "wrong", "sensitive": "allow"})
    memory = node.client()
    replies = [memory.remember(f"The staging database is PostgreSQL {version}.") for version in (14, 16)]
    assert [reply.status for reply in replies] == ["stored", "stored"]
    eventually(lambda: "extraction" in memory.status().problems)

    node.restart(llm_small_key=KEY)
    eventually(lambda: memory.status().idle, PATIENCE)

    last = memory.history(replies[1].memory.id).events[-1]
    assert (last.type, last.details["model"]) == ("ComparisonCompleted", "smollm2")
