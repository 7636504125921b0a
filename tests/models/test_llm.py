import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anthropic
import pytest
from pydantic import Field

from daicho.errors import Misconfigured
from daicho.models.llm.client import LlmFailed, Llms, Reply, Usage
from daicho.models.llm.openai import OpenAiWire
from daicho.models.llm.protocol import Question
from daicho.settings.llm import LlmSettings
from tests.support.scripted_llm import INPUT_TOKENS, OUTPUT_TOKENS, Hang, Http, ScriptedLlm, Text

KEY = "not-a-real-key"
PRIVATE = "Project " + "Heron"
RED = {"names": ["red"]}


class Colours(Reply):
    names: list[str] = Field(max_length=3)


@pytest.fixture
def server():
    with ScriptedLlm() as scripted:
        yield scripted


@pytest.fixture
def connect(server):
    opened = []

    def open_models(provider="openai", **settings):
        opened.append(Llms(LlmSettings(**server.settings(provider=provider), llm_small_key=KEY, **settings)))
        return opened[-1]

    yield open_models
    for llms in opened:
        llms.close()


def ask(llms, **options):
    return llms.small.ask("Name colours.", PRIVATE, Colours, **options)


def test_no_model_is_used_unless_one_is_named():
    llms = Llms(LlmSettings(llm_small_key=KEY))
    assert (llms.small, llms.large, llms.usage) == (None, None, {})


@pytest.mark.parametrize(
    ("settings", "named"),
    [({}, "SMALL_URL"), ({"llm_small_url": "localhost:11434"}, "SMALL_URL"), ({"llm_small_key": "a\nb"}, "SMALL_KEY")],
)
def test_a_wrong_setting_is_named_at_start(settings, named):
    with pytest.raises(Misconfigured, match=named):
        Llms(LlmSettings(llm_small_model="m", **settings))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_reply_is_validated_and_its_tokens_are_counted_by_role(server, connect, provider):
    server.script("Colours", RED)
    llms = connect(provider)
    assert ask(llms) == Colours(names=["red"])
    assert llms.usage == {"small": Usage(1, 0, INPUT_TOKENS, OUTPUT_TOKENS), "large": Usage()}
    assert server.calls[0].schema["additionalProperties"] is False


def test_the_request_is_the_one_that_anthropics_own_client_sends(server, connect):
    server.script("Colours", RED)
    ask(connect("anthropic"))
    ours = server.calls[0]
    with anthropic.Anthropic(api_key=KEY, base_url=server.url.removesuffix("/v1")) as official:
        parsed = official.messages.parse(
            model="scripted",
            max_tokens=4096,
            system="Name colours.",
            messages=[{"role": "user", "content": PRIVATE}],
            output_format=Colours,
        )
    theirs = server.calls[1]
    assert parsed.parsed_output == Colours(names=["red"])
    del theirs.schema["properties"]["names"]["description"]  # where it notes the limit that the API cannot take
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["authorization"] == theirs.headers["authorization"]
    assert ours.headers["anthropic-version"] <= theirs.headers["anthropic-version"]


def test_the_request_does_not_depend_on_the_host_name():
    question = Question("m", "", "", "Colours", {}, 99)
    hosted, local = OpenAiWire(None, KEY), OpenAiWire("http://localhost:11434/", None)
    assert hosted.body(question) == local.body(question)
    assert (hosted.headers, local.headers) == ({"Authorization": f"Bearer {KEY}"}, {})
    assert local.url == "http://localhost:11434/v1/chat/completions"


def test_json_after_thinking_or_in_a_fence_is_read(server, connect):
    server.script("Colours", Text('<think>{}</think>\n```json\n{"names": ["red"]}\n```'))
    assert ask(connect()).names == ["red"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Text(f'{{"names": ["{PRIVATE}', cut_off=True), "cut off at its token limit"),
        (Text(f'{{"names": ["{PRIVATE}'), "invalid JSON"),
        ({"names": PRIVATE}, "does not fit the schema"),
        (Text(""), "empty reply"),
        (Http(200), "empty reply"),
        (Http(200, body=f"<html>{PRIVATE}".encode()), "another protocol"),
        (Http(401, body=f"Bad key {KEY}".encode()), "DAICHO_LLM_SMALL_KEY"),
    ],
)
def test_a_bad_reply_is_a_failure_that_names_the_cause_and_quotes_nothing(server, connect, provider, step, cause):
    server.script("Colours", step)
    llms = connect(provider)
    with pytest.raises(LlmFailed, match=cause) as raised:
        ask(llms)
    logged = "".join(traceback.format_exception(raised.value))
    assert PRIVATE not in logged
    assert KEY not in logged
    assert (len(server.calls), llms.usage["small"].failures) == (1, 1)


def test_a_429_and_a_dropped_connection_are_tried_again(server, connect):
    server.script("Colours", Http(429, {"Retry-After": 0}), None, RED)
    assert ask(connect()).names == ["red"]
    assert len(server.calls) == 3


def test_retries_are_bounded(server, connect):
    server.script("Colours", Http(503, {"Retry-After": 0}))
    with pytest.raises(LlmFailed, match="HTTP 503"):
        ask(connect(llm_retries=3))
    assert len(server.calls) == 4


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_passed_on_and_holds_back_other_calls(server, connect, as_date):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=900), usegmt=True)
    server.script("Colours", Http(429, {"Retry-After": later if as_date else 900}), RED)
    llms = connect()
    for _ in range(2):
        with pytest.raises(LlmFailed) as raised:
            ask(llms)
        assert 800 < raised.value.retry_after <= 900
    assert len(server.calls) == 1


def test_a_silent_server_times_out(server, connect):
    server.script("Colours", Hang())
    with pytest.raises(LlmFailed, match="in time"):
        ask(connect(), timeout=0.1)


def test_no_more_calls_are_in_flight_than_allowed(server, connect):
    release, arrived = threading.Event(), threading.Semaphore(0)
    server.script("Colours", lambda _: arrived.release() or Hang(release, RED))
    llms = connect(llm_concurrency=2)
    with ThreadPoolExecutor(5) as pool:
        replies = [pool.submit(ask, llms) for _ in range(5)]
        assert arrived.acquire(timeout=30) and arrived.acquire(timeout=30)
        try:
            with pytest.raises(LlmFailed, match="busy"):
                ask(llms, timeout=0.1)
        finally:
            release.set()
    assert [reply.result().names for reply in replies] == [["red"]] * 5
    assert server.most_at_once == 2
