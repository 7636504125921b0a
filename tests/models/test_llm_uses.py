from datetime import date

import pytest

from daicho.models.llm.answer import NOT_KNOWN, NOT_KNOWN_IN_JAPANESE, Answer, answer
from daicho.models.llm.client import Llms
from daicho.models.llm.hyde import imagined_answer
from daicho.models.llm.judge import SensitivityJudge
from daicho.settings.llm import LlmSettings
from tests.support.scripted_llm import Http, ScriptedLlm

TODAY = date(2024, 3, 2)
CONTEXT = "m1 2024-03-01 fact: Staging listens on 8443."


@pytest.fixture
def server():
    with ScriptedLlm() as scripted:
        yield scripted


@pytest.fixture
def llm(server):
    llms = Llms(LlmSettings(**server.settings(["small"]), llm_retries=0))
    yield llms.small
    llms.close()


def test_an_answer_cites_only_ids_that_it_was_given(server, llm):
    server.script("CitedAnswer", {"known": True, "answer": "8443.", "sources": ["m9", "m1", "m1"]})
    assert answer(llm, "Which port?", CONTEXT, ["m1"], TODAY) == Answer("8443. [m1]", ("m1",))


@pytest.mark.parametrize(("known", "cited"), [(False, ["m1"]), (True, []), (True, ["m9"])])
def test_an_answer_that_rests_on_nothing_says_that_it_does_not_know(server, llm, known, cited):
    server.script("CitedAnswer", {"known": known, "answer": "Probably 80.", "sources": cited})
    assert answer(llm, "Which port?", CONTEXT, ["m1"], TODAY) == Answer(NOT_KNOWN)


def test_with_nothing_recalled_the_model_is_not_asked(server, llm):
    assert answer(llm, "ポートは何番？", "", [], TODAY) == Answer(NOT_KNOWN_IN_JAPANESE)
    assert server.calls == []


def test_the_judges_scores_lie_between_zero_and_one(server, llm):
    server.script("Sensitivity", {"health": 7, "address": -1, "finance": 0.4})
    assert SensitivityJudge(llm)("I have asthma.") == {"health": 1.0, "address": 0.0, "finance": 0.4}


def test_query_analysis_gives_text_to_embed_or_nothing_when_the_model_fails(server, llm):
    server.script("QueryAnalysis", {"keywords": ["TLS"], "hypothetical": "Staging listens on 80."}, Http(500))
    assert imagined_answer(llm, "Which port?") == "Staging listens on 80. TLS"
    assert imagined_answer(llm, "Which port?") is None
