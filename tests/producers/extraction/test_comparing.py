"""The small model's verdicts on which memory replaces which."""

import json
import threading

import pytest

from daicho.models.llm.prompts import POINTS
from tests.support.nodes import eventually
from tests.support.scripted_llm import Hang, Http, ScriptedLlm, Text

OLD, NEW = "The staging database is PostgreSQL 14.", "The staging database is PostgreSQL 16."


def says(*verdicts, id=1):
    return {"verdicts": [{"id": id, "verdict": verdict} for verdict in verdicts]}


def recalled(memory, **options):
    return sorted((hit.content, hit.outdated) for hit in memory.recall("staging", kind="memory", **options).hits)


@pytest.fixture
def llm():
    with ScriptedLlm() as server:
        yield server


@pytest.fixture
def node(start_node, llm):
    return start_node(**llm.settings(["small"]), llm_retries=0)


def remember_both(memory):
    return [memory.remember(text, occurred_at=f"2025-0{n}-01T00:00Z").memory.id for n, text in ((1, OLD), (6, NEW))]


def test_a_verdict_of_replaced_is_an_event_that_can_be_undone(node, llm):
    llm.script("Comparisons", says("replaced"))
    old, new = remember_both(memory := node.client())
    node.settle()

    [call] = llm.calls_for("Comparisons")
    assert json.loads(call.data) == {
        "earlier": [{"id": 1, "date": "2025-01-01", "content": OLD}],
        "new": {"date": "2025-06-01", "content": NEW},
    }
    assert (recalled(memory), recalled(memory, as_of="2025-03-01T00:00Z")) == ([(NEW, False)], [(OLD, False)])
    assert memory.history(new).events[-1].details["model"] == "scripted"
    memory.restore(old)
    assert recalled(memory) == [(OLD, False), (NEW, False)]


@pytest.mark.parametrize(
    ("reply", "is_marked"),
    [
        (says("both_true"), False),
        (says("unsure"), True),
        (says("replaced", "both_true"), True),
        (says("replaced", id=0), True),
    ],
)
def test_any_other_verdict_hides_nothing(node, llm, reply, is_marked):
    llm.script("Comparisons", reply)
    remember_both(memory := node.client())
    node.settle()

    assert recalled(memory) == [(OLD, is_marked), (NEW, False)]


def test_while_the_model_fails_the_write_is_stored_and_the_comparison_outlasts_a_restart(node, llm):
    llm.script("Comparisons", Http(500))
    remember_both(memory := node.client())
    eventually(lambda: len(llm.calls_for("Comparisons")) >= 2)
    assert (memory.status().idle, recalled(memory)) == (False, [(OLD, True), (NEW, False)])

    node.stop()
    llm.script("Comparisons", says("replaced"))
    node.start()
    node.settle()
    assert recalled(memory) == [(NEW, False)]


def test_a_model_that_never_answers_in_shape_or_is_taken_away_holds_nothing_up(node, llm):
    llm.script("Comparisons", Text("I would rather not."))
    remember_both(node.client())
    node.settle()
    assert len(llm.calls_for("Comparisons")) == 3

    llm.script("Comparisons", Http(500))
    remember_both(memory := node.client("bob"))
    node.restart(llm_small_model=None)
    node.settle()
    assert recalled(memory) == [(OLD, True), (NEW, False)]


@pytest.mark.parametrize("meanwhile", ["dismiss", "correct", "forget", "erase"])
def test_a_verdict_lapses_if_someone_acts_while_the_model_thinks(node, llm, meanwhile):
    llm.script("Comparisons", Hang(until=(done := threading.Event()), then=says("replaced")))
    old, new = remember_both(memory := node.client())
    eventually(lambda: llm.calls_for("Comparisons"))
    if meanwhile == "dismiss":
        memory.dismiss_change(old, new)
    elif meanwhile == "correct":
        memory.update(old, content="The test database is PostgreSQL 14.")
    else:
        getattr(memory, meanwhile)(new)
    done.set()
    node.settle()

    assert memory.get(old).state == "current"


def test_an_extracted_memory_is_compared_too(node, llm):
    draft = {"turns": [1], "quote": NEW, "content": NEW, "when": "", "upcoming": False}
    passed = dict.fromkeys(POINTS, True) | {"id": 1, "verdict": "passed", "correction": ""}
    label = {"id": 1, "repeats": False, "type": "fact", "key": "", "summary": "", "questions": []}
    llm.script("Facts", {"memories": [draft]})
    llm.script("Checks", {"checks": [passed]})
    llm.script("Labels", {"labels": [label]})
    llm.script("Comparisons", says("replaced"))
    memory = node.client()
    memory.remember(OLD)
    memory.ingest("s", [{"role": "user", "content": NEW}])
    node.settle()

    assert [each.content for each in memory.list().memories] == [NEW]


def test_comparing_can_be_switched_off(start_node, llm):
    node = start_node(**llm.settings(["small"]), llm_compare=False)
    remember_both(node.client())
    node.settle()

    assert llm.calls_for("Comparisons") == []
