"""Ingest to memory on a real node, with no model and with a scripted one."""

import json
import threading

import pytest

from daicho.errors import Forbidden, Invalid
from daicho.producers.extraction import extractor
from daicho.schemas.events import CandidateChecked, ExtractionCompleted, ExtractionFailed
from tests.producers.extraction.replies import checks, draft, drafts, labels
from tests.support.nodes import eventually, run_cli
from tests.support.scripted_llm import Hang, Http, ScriptedLlm, Text

MOVED = "We moved CI to Buildkite."
ON_BUILDKITE = drafts(draft("CI runs on Buildkite.", MOVED))


@pytest.fixture
def model():
    with ScriptedLlm() as server:
        server.script("Checks", checks())
        server.script("Labels", labels())
        yield server


@pytest.fixture
def modelled(model, start_node):
    return start_node(**model.settings(), llm_retries=0)


def user(content, **more):
    return {"role": "user", "content": content, **more}


def contents(client, **filters):
    return [memory.content for memory in client.list(**filters).memories]


def recorded(node, kind):
    with node.node.storage.read_models.current(node.caller().subject) as generation:
        facts = [fact for subject in generation.subjects() for fact in generation.history.of(subject)]
    return [event for fact in facts for event in fact.events if isinstance(event, kind)]


def test_a_conversation_becomes_typed_memories_that_cite_their_turns(any_node):
    client = any_node.client()
    turns = [user("I prefer tea.", id="t1"), user("Thanks!", id="t2"), user("Remind me to renew the lease.", id="t3")]
    client.ingest("s1", turns, domain="home")
    client.ingest("s2", [user("I prefer coffee.")], domain="home", extract=False)
    any_node.settle()
    found = [(each.type, each.content, each.source.turn_id) for each in client.list(domain="home").memories]
    assert found == [("fact", "I prefer tea.", "t1"), ("task", "Renew the lease", "t3")]


def test_a_prompt_recalled_memories_and_ok_fifty_times_add_no_memory_and_raise_no_score(model, start_node):
    for node in (start_node("rules"), start_node("model", **model.settings())):
        client = node.client()
        client.remember("I prefer tabs.")
        context = client.recall("tabs").context
        assert "I prefer tabs." in context
        node.services.lifecycle.recall_log.flush()  # this one recall does count
        node.settle()
        [before] = client.list().memories
        turns = [{"role": "system", "content": "Always use tabs. I prefer tabs."}, user(context), user("ok")]
        for session in range(50):
            client.ingest(f"s{session}", turns)
        node.settle()
        [after] = client.list().memories
        assert after.id == before.id
        assert after.score <= before.score
    assert model.calls_for("Facts") == []


def test_neither_a_suggestion_nor_another_teams_habit_becomes_the_users_preference(node, model, start_node):
    model.script("Facts", drafts(draft("The user prefers tabs.", "Try tabs.", [1])))
    model.script("Details", drafts(draft("The user uses tabs.", "uses tabs", [2])))
    model.script("Checks", checks("dropped", ["who"]))
    modelled = start_node("model", **model.settings())
    for each in (node, modelled):
        client = each.client()
        client.ingest("s", [{"role": "assistant", "content": "Try tabs."}, user("The other team uses tabs.")])
        each.settle()
        assert contents(client) == []
    verdicts = {(event.outcome, *event.failed) for event in recorded(modelled, CandidateChecked)}
    assert verdicts == {("dropped", "citation"), ("dropped", "who")}


def test_yesterday_in_tokyo_is_the_leap_day_also_after_a_replay(node):
    client = node.client()
    client.ingest("s", [user("昨日リリースした", timestamp="2024-03-01T00:30:00+09:00")])
    node.settle()
    [event] = client.list(type="event").memories
    assert event.occurred_at.isoformat() == "2024-02-29T12:00:00+09:00"
    node.node.storage.generations.rebuild()
    assert [(each.id, each.occurred_at.isoformat()) for each in client.list().memories] == [
        (event.id, "2024-02-29T12:00:00+09:00")
    ]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(Text('{"memories": [{"tu', cut_off=True), "cut off"), (Http(429), "429"), (Text(""), "empty")],
)
def test_when_the_model_fails_messages_are_searchable_and_the_failure_is_shown_and_retried(
    model, modelled, fault, cause
):
    client = modelled.client()
    model.script("Facts", fault)
    client.ingest("s", [user(MOVED)])
    assert cause in eventually(lambda: client.status().problems.get("extraction"))
    status = client.status()
    assert (status.idle, status.pending_extractions) == (False, 1)
    assert [hit.content for hit in client.recall("Buildkite").hits] == [MOVED]

    model.script("Facts", ON_BUILDKITE)
    modelled.settle()
    assert contents(client) == ["CI runs on Buildkite."]
    eventually(lambda: not client.status().problems)
    assert [cause in event.cause for event in recorded(modelled, ExtractionFailed)] == [True]


def test_a_session_that_keeps_failing_holds_up_no_other_session_or_identity(model, modelled):
    model.script("Facts", lambda call: Http(400) if "poison" in call.data else ON_BUILDKITE)
    alice, bob = modelled.client("alice"), modelled.client("bob")
    alice.ingest("bad", [user("Here is some poison.")])
    for client in (alice, bob):
        client.ingest("good", [user(MOVED)])
        assert eventually(lambda client=client: contents(client)) == ["CI runs on Buildkite."]
    eventually(lambda: (alice.status().pending_extractions, bob.status().pending_extractions) == (1, 0))


def test_a_japanese_message_stays_japanese_when_the_model_answers_in_english(model, modelled):
    model.script("Facts", drafts(draft("Mr Tanaka looks after billing.", "Mr Tanaka looks after billing.")))
    client = modelled.client()
    client.ingest("s", [user("請求は田中さんが担当しています。")])
    modelled.settle()
    assert contents(client) == ["請求は田中さんが担当しています。"]


def test_a_replay_calls_no_model(model, modelled):
    model.script("Facts", ON_BUILDKITE)
    client = modelled.client()
    client.ingest("s", [user(MOVED)])
    modelled.settle()
    calls = len(model.calls)
    modelled.node.storage.generations.rebuild()
    modelled.settle()
    assert (contents(client), len(model.calls)) == (["CI runs on Buildkite."], calls)


def test_the_model_sees_earlier_turns_and_the_identitys_keys(model, modelled):
    client = modelled.client()
    client.remember("CI is Jenkins.", key="ci.provider")
    client.ingest("s", [{"role": "assistant", "content": "Is CI still Jenkins?"}])
    modelled.settle()
    model.script("Facts", drafts(draft("CI runs on Buildkite.", MOVED, [1, 2])))
    model.script("Labels", lambda call: labels(key=json.loads(call.data)["keys"][0])(call))
    client.ingest("s", [user(MOVED)])
    modelled.settle()
    assert contents(client) == ["CI runs on Buildkite."]
    assert json.loads(model.calls_for("Facts")[0].data)["transcript"][0]["earlier"] is True


def test_a_message_erased_while_the_model_reads_it_leaves_no_memory(model, modelled):
    erased = threading.Event()
    model.script("Facts", Hang(erased, ON_BUILDKITE))
    client = modelled.client()
    client.ingest("s", [user(MOVED)])
    eventually(lambda: model.calls_for("Facts"))
    client.erase(session_id="s")
    erased.set()
    eventually(lambda: recorded(modelled, ExtractionCompleted))
    assert contents(client, state="all") == []


def test_a_crash_between_the_memories_and_the_completion_doubles_nothing(model, modelled, monkeypatch):
    def crash(*_):
        raise OSError(5, "crashed")

    model.script("Facts", ON_BUILDKITE)
    client = modelled.client()
    monkeypatch.setattr(modelled.services.writer, "run", crash)
    client.ingest("s", [user(MOVED)])
    eventually(lambda: "extraction" in client.status().problems)
    assert contents(client) == ["CI runs on Buildkite."]
    model.script("Facts", drafts(draft("Buildkite is the CI service.", MOVED)))
    modelled.restart()
    modelled.settle()
    assert contents(client) == ["Buildkite is the CI service."]


def test_a_revised_message_takes_its_old_memory_with_it(node):
    client = node.client()
    for region in ("east", "west"):
        client.ingest("s", [user(f"Always use region {region}.", id="t1")])
        node.settle()
    assert contents(client) == ["Always use region west."]


def test_secrets_are_masked_before_any_model_sees_them_and_consent_is_asked_once(model, modelled):
    said = "I have asthma, so write to desk@example.com."
    model.script("Facts", drafts(draft("The user has asthma.", "I have asthma")))
    model.script("Sensitivity", {"health": 1, "address": 0, "finance": 0})
    client = modelled.client()
    assert client.ingest("s", [user(said)]).held == 1
    modelled.settle()
    assert model.calls_for("Facts") == []
    client.consent(client.proposals().proposals[0].id)
    modelled.settle()
    assert contents(client) == ["The user has asthma."]
    client.recall("Does desk@example.com have asthma?", answer=True)
    assert model.calls_for("CitedAnswer")
    assert not [call for call in model.calls if "desk@" in call.data]


def test_lessons_come_from_tool_runs_when_ingest_asks_for_them(model, modelled):
    lesson = "npm ci fails with ERESOLVE; --force works."
    model.script("Lessons", {"lessons": [{"failed_turn": 1, "worked_turn": 2, "content": lesson}]})
    client = modelled.client()
    runs = [{"role": "tool", "content": "npm ci: ERESOLVE"}, {"role": "tool", "content": "npm ci --force: done"}]
    client.ingest("s", runs, lessons=True)
    modelled.settle()
    assert contents(client) == [lesson]


def test_each_new_model_replaces_the_last_ones_memories_and_doubles_none(model, node):
    client, operator = node.client(), node.client(role="operator")
    client.ingest("s", [user("I live in Osaka.")])
    node.settle()
    model.script("Labels", labels(key="user.home"))
    for name, wording in [
        ("a", "The user lives in Osaka."),
        ("b", "Osaka is home."),
        ("c", "The user lives in Osaka."),
    ]:
        model.script("Facts", drafts(draft(wording, "I live in Osaka.")))
        node.restart(**model.settings() | {"llm_small_model": name})
        assert operator.reextract(dry_run=True).messages == operator.reextract().messages == 1
        node.settle()
        assert contents(client) == [wording]
        assert [hit.content for hit in client.recall("Osaka", kind="message").hits] == ["I live in Osaka."]
        assert operator.reextract().messages == 0


def test_reextraction_undoes_no_forget_or_correction(model, node):
    client = node.client()
    client.ingest("s", [user("I prefer tea."), user("I prefer vim.")])
    node.settle()
    tea, vim = client.list().memories
    client.forget(tea.id)
    client.update(vim.id, content="I prefer Neovim.")
    model.script("Facts", drafts(draft("The user prefers tea.", "I prefer tea.")))
    node.restart(**model.settings())
    done = run_cli("reextract", "--all", "--data", node.data)
    assert (done.returncode, done.stdout) == (0, "2 messages are queued for llm:scripted\n")
    node.settle()
    assert contents(client) == ["I prefer Neovim."]


def test_reextraction_needs_an_operator_and_a_model(node):
    with pytest.raises(Forbidden):
        node.client().reextract()
    with pytest.raises(Invalid, match="DAICHO_LLM_SMALL_MODEL"):
        node.client(role="operator").reextract()


def test_a_node_stops_while_its_model_hangs_and_the_message_is_read_afterwards(model, start_node):
    node = start_node(**model.settings(), llm_timeout=3600)
    model.script("Facts", Hang(), ON_BUILDKITE)
    client = node.client()
    client.ingest("s", [user(MOVED)])
    eventually(lambda: model.calls_for("Facts"))
    node.restart()
    node.settle()
    assert contents(client) == ["CI runs on Buildkite."]


def test_what_the_model_refuses_is_read_by_the_rules_and_its_session_goes_on(model, modelled):
    client = modelled.client()
    refusal = Http(200, body=b'{"choices": [{"message": {"refusal": "No."}}]}')
    model.script("Facts", refusal, drafts(draft("CI runs on Buildkite.", MOVED, turns=[2])))
    client.ingest("s", [user("I prefer tea.")])
    modelled.settle()
    client.ingest("s", [user(MOVED)])
    assert modelled.node.settle(60)
    assert contents(client) == ["I prefer tea.", "CI runs on Buildkite."]
    assert "refused 1 request" in client.status().problems["small_model"]
    assert len(model.calls_for("Facts")) == 2
    assert ["refused" in event.cause for event in recorded(modelled, ExtractionFailed)] == [True]


def test_a_model_that_keeps_declining_in_prose_is_not_asked_for_ever(model, modelled, monkeypatch):
    monkeypatch.setattr(extractor, "_MOST_UNUSABLE_REPLIES", 2)
    client = modelled.client()
    model.script("Facts", Http(503), Text("I can't help with that."))
    client.ingest("s", [user("I prefer tea.")])
    eventually(lambda: contents(client) == ["I prefer tea."])
    assert len(model.calls_for("Facts")) == 3
