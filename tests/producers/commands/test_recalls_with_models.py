import pytest

from daicho.errors import Invalid, Unavailable
from daicho.models.llm.answer import NOT_KNOWN
from tests.support.scripted_llm import Http, ScriptedLlm

PORT = "Staging listens on 8443."


@pytest.fixture
def model():
    with ScriptedLlm() as server:
        yield server


def test_an_answer_cites_what_was_recalled_or_says_that_it_does_not_know(model, start_node):
    client = start_node(**model.settings(["large"]), llm_retries=0).client()
    id = client.remember(PORT).memory.id
    model.script("CitedAnswer", {"known": True, "answer": "8443.", "sources": [id]})
    reply = client.recall("What does staging listen on?", answer=True)
    assert (reply.answer, reply.citations) == (f"8443. [{id}]", [id])
    assert PORT in model.calls[0].data

    crowded_out = client.recall("What does staging listen on?", answer=True, max_tokens=0)
    assert (len(crowded_out.hits), crowded_out.answer, crowded_out.citations) == (1, NOT_KNOWN, [])
    model.script("CitedAnswer", Http(500))
    with pytest.raises(Unavailable, match="large model"):
        client.recall("What does staging listen on?", answer=True)


def test_an_answer_needs_the_large_model(model, start_node):
    with pytest.raises(Invalid, match="DAICHO_LLM_LARGE_MODEL"):
        start_node(**model.settings(["small"])).client().recall("staging", answer=True)


def test_an_imagined_answer_is_a_channel_and_recall_works_when_it_fails(model, start_node, with_vectors):
    node = start_node(**model.settings(["small"]), **with_vectors, llm_retries=0)
    client = node.client()
    client.remember(PORT)
    node.settle()
    model.script("QueryAnalysis", {"keywords": [], "hypothetical": "Staging listens on 443."}, Http(500))
    assert "hyde" in client.recall("Which port does staging use?").hits[0].channels
    assert "hyde" not in client.recall("Which port does staging use?").hits[0].channels


def test_the_judge_can_hold_what_the_rules_miss(model, start_node):
    client = start_node(**model.settings(["small"])).client()
    assert client.remember("I see Dr Mori about the old trouble.").status == "stored"
    model.script("Sensitivity", {"health": 0.9, "address": 0, "finance": 0})
    assert client.remember("I see Dr Ueda about the old trouble.").reasons == ["sensitive:health"]
