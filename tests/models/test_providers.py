"""Providers differ. The client learns how from their errors, which are worded here as the real services word them."""

import json

import pytest

from daicho.errors import Misconfigured
from daicho.models.llm.client import LlmCutOff, LlmFailed, LlmRefused, Llms, Reply
from daicho.settings.all import load_settings
from tests.support.scripted_llm import Hang, Http, ScriptedLlm, Text

RED = {"names": ["red"]}


class Colours(Reply):
    names: list[str]


@pytest.fixture
def server():
    with ScriptedLlm() as scripted:
        yield scripted


@pytest.fixture
def connect(server):
    opened = []

    def open_models(*steps, provider="openai", **settings):
        server.script("Colours", *steps)
        opened.append(Llms(load_settings(**server.settings(provider=provider) | settings)))
        return opened[-1]

    yield open_models
    for llms in opened:
        llms.close()


def ask(llms, **options):
    return llms.small.ask("Name colours.", "{}", Colours, **options).names


def error(message, status=400, **more):
    return Http(status, body=json.dumps({"error": {"message": message, **more}}).encode())


def reply(body):
    return Http(200, body=json.dumps(body).encode())


def reasoning_model(call):
    if "max_tokens" in call.body:
        return error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    return error("Unsupported value: 'temperature' does not support 0.") if "temperature" in call.body else RED


def test_what_a_reasoning_model_refuses_is_learned_once(server, connect):
    llms = connect(reasoning_model, llm_retries=0)
    assert [ask(llms), ask(llms)] == [["red"], ["red"]]
    assert len(server.calls) == 4
    assert server.calls[-1].body["max_completion_tokens"] == 4096
    assert llms.problems() == {}


@pytest.mark.parametrize("known", [{"type": "json_object"}, None])
def test_a_provider_with_no_json_schema_gets_the_schema_in_the_prompt(server, connect, known):
    unavailable = error("This response_format type is unavailable now")
    assert ask(connect(lambda call: RED if call.body.get("response_format") == known else unavailable)) == ["red"]
    assert '"names"' in server.calls[-1].instructions


def test_so_does_one_that_speaks_anthropics_protocol(connect):
    unknown = error("output_config: Extra inputs are not permitted")
    assert ask(connect(lambda call: unknown if "output_config" in call.body else RED, provider="anthropic")) == ["red"]


def test_an_error_that_only_mentions_a_field_teaches_nothing(server, connect):
    quoting = error("Bad input: what temperature suits max_tokens?")
    llms = connect(quoting, quoting, quoting, RED)
    with pytest.raises(LlmFailed, match="HTTP 400"):
        ask(llms)
    ask(llms)
    assert server.calls[-1].body == server.calls[0].body


def test_extra_fields_are_a_setting(server, connect, monkeypatch):
    monkeypatch.setenv("DAICHO_LLM_SMALL_EXTRA_BODY", '{"reasoning_effort": "none", "temperature": null}')
    ask(connect(RED))
    assert server.calls[0].body["reasoning_effort"] == "none"
    assert "temperature" not in server.calls[0].body
    monkeypatch.setenv("DAICHO_LLM_SMALL_EXTRA_BODY", "reasoning_effort=none")
    with pytest.raises(Misconfigured, match="DAICHO_LLM_SMALL_EXTRA_BODY"):
        load_settings()


@pytest.mark.parametrize(("provider", "route"), [("openai", "chat/completions"), ("anthropic", "messages")])
def test_a_query_in_the_url_stays_at_its_end(server, connect, provider, route):
    ask(connect(RED, provider=provider, llm_small_url=f"{server.url}?api-version=1"))
    assert server.calls[0].path == f"/v1/{route}?api-version=1"


def test_content_may_be_a_list_of_parts(connect):
    parts = [{"type": "thinking", "thinking": [{"text": "Hmm"}]}, {"type": "text", "text": json.dumps(RED)}]
    assert ask(connect(reply({"choices": [{"message": {"content": parts}}]}))) == ["red"]


def test_an_error_that_comes_with_a_200_is_treated_as_its_code_says(server, connect):
    assert ask(connect(error("Slow down", 200, code=429), RED)) == ["red"]
    with pytest.raises(LlmFailed, match=r"error \(401\).*SMALL_KEY"):
        ask(connect(error("No credit", 200, code=401)))
    assert len(server.calls) == 3


def test_a_reply_whose_schema_was_not_enforced_is_discarded(connect):
    discarded = {"content": [{"type": "text", "text": json.dumps(RED)}], "stop_reason": "schema_enforcement_failed"}
    with pytest.raises(LlmFailed, match="does not fit"):
        ask(connect(reply(discarded), provider="anthropic"))


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", reply({"choices": [{"message": {"content": None, "refusal": "No."}}]})),
        ("openai", error("The response was filtered.", code="content_filter")),
        ("openai", reply({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
        ("anthropic", reply({"content": [], "stop_reason": "refusal"})),
    ],
)
def test_a_refusal_is_final_and_shows_after_later_calls_succeed(server, connect, provider, refusal):
    llms = connect(refusal, RED, provider=provider)
    with pytest.raises(LlmRefused):
        ask(llms)
    assert len(server.calls) == 1
    ask(llms)
    assert "refused 1 request" in llms.problems()["small_model"]


def test_a_question_that_exceeds_the_context_may_be_asked_in_halves(connect):
    with pytest.raises(LlmCutOff, match="context is too small"):
        ask(connect(error("Too long", code="context_length_exceeded")))


def test_a_failure_shows_until_a_call_succeeds(connect):
    llms = connect(Text("Red."), RED)
    with pytest.raises(LlmFailed):
        ask(llms)
    assert "invalid JSON" in llms.problems()["small_model"]
    ask(llms)
    assert llms.problems() == {}


def test_after_a_model_hangs_the_next_waiting_caller_does_not_wait_but_background_work_still_tries(connect):
    llms = connect(Hang(), RED)
    for _ in range(2):
        with pytest.raises(LlmFailed, match="in time"):
            ask(llms, timeout=1)
    assert ask(llms) == ["red"]
