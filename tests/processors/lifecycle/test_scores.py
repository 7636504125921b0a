"""Scores, fading, expiry and promotion."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daicho.errors import Unavailable
from daicho.producers.commands.ageing import Ageing
from daicho.projections.fold.score import STARTING_SCORE, ranking_weight, score
from daicho.projections.fold.state import Memory
from daicho.schemas.payloads import Statement
from tests.processors.lifecycle.conftest import Life
from tests.support.inspection import events_of
from tests.support.nodes import eventually

NOW = datetime(2026, 1, 1, tzinfo=UTC)
AMOUNTS = st.floats(0, 1000)


def rated(**history):
    statement = Statement(content="It is so", domain="general", author="a", request_id="req_1")
    return Memory("mem_1", statement, "key", "a", NOW, NOW, NOW, **history)


@given(st.integers(0, 10**9), st.floats(1, 1000))
def test_no_number_of_recalls_outweighs_a_report_of_being_wrong(recalls, harmed):
    wrong = rated(recalls=recalls, harmed=harmed, use="regular")
    assert score(wrong, NOW) < score(rated(), NOW) == STARTING_SCORE
    assert ranking_weight(wrong) < ranking_weight(rated(use="idle"))


@given(st.integers(0, 10**6), AMOUNTS, AMOUNTS)
def test_a_score_stays_in_bounds_and_moves_the_way_of_its_feedback(recalls, helped, harmed):
    def of(good, bad):
        return score(rated(recalls=recalls, helped=helped + good, harmed=harmed + bad), NOW)

    assert 0 < of(0, 1) < of(0, 0) < of(1, 0) < 1


def test_a_recall_and_good_feedback_raise_a_score_and_bad_feedback_lowers_it(life):
    id = life.store("Staging listens on 8443")
    scores = [life.get(id).score]
    life.work(1, "staging")
    scores.append(life.get(id).score)
    for outcome in (1, -1):
        life.feedback(memory_ids=[id], outcome=outcome)
        scores.append(life.get(id).score)
    new, recalled, praised, blamed = scores
    assert blamed < new < recalled < praised


def test_an_echo_of_recalled_memories_adds_no_memory_and_raises_no_score(life):
    ids = [life.store("The user prefers dark roast coffee"), life.store("Always use tabs", type="instruction")]
    block = life.recall("coffee tabs").context
    life.sweep()
    before = [life.get(id).score for id in ids]
    turns = [("system", "You are an assistant. The user prefers dark roast coffee."), ("user", block), ("user", "ok")]
    for session in range(50):
        life.ingest(f"s{session}", [{"role": role, "content": text} for role, text in turns])
    assert life.remember("The user prefers dark roast coffee").status == "duplicate"
    life.node.settle()
    life.sweep()
    assert [(memory.id, memory.score) for memory in life.list().memories] == list(zip(ids, before, strict=True))


def test_a_memory_reported_wrong_loses_its_rank_and_its_place_in_the_budget(life):
    life.store("The deploy window is Tuesday morning")
    life.store("The deploy window is Thursday morning")
    life.work(8, "deploy window")
    first, second = life.found("deploy window")
    life.feedback(memory_ids=[first], outcome=-1)

    assert life.found("deploy window") == [second, first]
    context = life.recall("deploy window", max_tokens=life.recall("deploy window", limit=1).tokens + 5).context
    assert (second in context, first in context) == (True, False)


def test_disuse_forgets_a_memory_but_no_pinned_one_instruction_task_or_one_in_use(life):
    idle = life.store("The old wiki is on floor three")
    kept = [
        life.store("Staging listens on 8443"),
        life.store("Answer briefly", type="instruction"),
        life.store("Renew the certificate", type="task"),
        life.update(life.store("The fire exit is by the lift"), pinned=True).id,
    ]
    life.work(52, "staging")
    assert 0.15 < life.get(idle).score < 0.16
    assert life.get(idle).state == "current"
    life.work(1, "staging")

    assert [memory.id for memory in life.list().memories] == kept
    assert life.found("old wiki") == []
    assert life.history(idle).events[-1].details["cause"] == "faded"
    life.restore(idle)
    life.work(1, "staging")
    assert life.found("old wiki") == [idle]


def test_a_hit_that_only_fills_up_a_recall_is_listed_and_still_fades(life):
    wanted = life.store("The billing gateway listens on port 8443")
    filler = life.store("The coffee machine has a USB port")
    assert life.found("billing gateway port") == [wanted, filler]
    life.work(30, "billing gateway port")
    assert life.feedback(life.recall("billing gateway port").recall_id, 1).memory_ids == [wanted]
    life.work(40, "billing gateway port")

    assert [memory.id for memory in life.list().memories] == [wanted]
    assert life.recalls(filler).total == 72


def test_an_identity_that_lies_dormant_loses_nothing(life):
    id = life.store("The old wiki is on floor three")
    life.clock.advance(days=400)
    life.work(1)
    assert life.get(id).score > 0.48


def test_three_bad_reports_forget_a_memory_and_a_restore_clears_them(life):
    id = life.store("The wiki is on floor three")
    states = []
    for _ in range(3):
        life.feedback(memory_ids=[id], outcome=-1)
        life.sweep()
        states.append(life.history(id).memory.state)
    assert states == ["current", "current", "forgotten"]
    life.restore(id)
    life.work(1)
    assert life.get(id).state == "current"


def test_an_identity_whose_review_keeps_failing_is_reported_and_holds_up_no_other(life, monkeypatch):
    lifecycle, other, review = life.node.services.lifecycle, Life(life.node, life.clock), Ageing.review

    def failing(ageing, subject, only=None):
        if subject == life.caller.subject:
            raise Unavailable("its partition is down")
        review(ageing, subject, only)

    id = other.store("The lift is out of order", expires_at=life.clock.now + timedelta(hours=1))
    life.clock.advance(hours=1)
    life.recall("anything")
    lifecycle.recall_log.flush()
    [sweeper] = [worker for worker in lifecycle.workers if worker.name == "lifecycle"]
    with monkeypatch.context() as patched:
        patched.setattr(Ageing, "review", failing)
        sweeper.wake()
        assert eventually(lambda: sweeper.problem) == "its partition is down"
        assert [event.item_id for event in events_of(life.node, other.caller.subject, "MemoryForgotten")] == [id]
    eventually(lambda: sweeper.problem is None)


def test_a_correction_clears_the_reports_on_the_old_wording(life):
    id = life.store("The wiki is on floor three")
    life.feedback(memory_ids=[id], outcome=-1)
    assert life.update(id, content="The wiki is on floor four").score == STARTING_SCORE


def test_an_expiry_holds_at_once_even_if_pinned_and_is_recorded_once(life):
    id = life.store("The lift is out of order", expires_at=life.clock.now + timedelta(hours=1))
    life.update(id, pinned=True)
    life.sweep()
    assert life.found("lift") == [id]
    life.clock.advance(hours=1)
    assert (life.found("lift"), life.contents(), life.get(id).state) == ([], [], "expired")
    life.sweep()
    life.sweep()
    assert [event.cause for event in events_of(life.node, life.caller.subject, "MemoryForgotten")] == ["expired"]

    life.update(id, expires_at=None)
    assert life.found("lift") == [id]


def test_a_replay_years_later_gives_the_same_state(ledger, start_life):
    life = start_life(**ledger)
    life.store("The old wiki is on floor three")
    life.store("The lift is out of order", expires_at=life.clock.now + timedelta(days=3))
    life.store("Staging listens on 8443")
    life.repeat("Staging listens on 8443")
    life.work(25, "staging")
    life.store("Staging runs Debian")
    life.feedback(life.recall("staging").recall_id, -0.5)
    life.work(30, "staging")
    causes = {event.cause for event in events_of(life.node, life.caller.subject, "MemoryForgotten")}
    assert causes == {"faded", "expired", "merged"}

    hits = life.recall("staging").hits
    life.node.services.lifecycle.recall_log.flush()
    memories = life.list(state="all").memories
    life.node.stop()
    shutil.rmtree(life.node.data / "read-models")
    life.clock.advance(days=1000)
    life.node.start()
    assert life.list(state="all").memories == memories
    assert life.recall("staging").hits == hits


@pytest.fixture
def praised(life):
    def store(content, **more):
        id = life.store(content, **more)
        for _ in range(2):
            life.feedback(memory_ids=[id], outcome=1)
        return id

    return store


def test_only_stable_and_well_rated_memories_are_promoted(life, praised):
    praised("Staging listens on 8443")
    praised("Answer briefly", type="instruction")
    praised("The office moves", expires_at=life.clock.now + timedelta(days=100))
    praised("We released", type="event")
    life.store("Nobody rated this")
    life.feedback(memory_ids=[praised("Opinions differ here")], outcome=-1)
    edited = praised("The wiki is on floor three")
    assert life.promotions().markdown == ""
    life.clock.advance(days=14)
    life.update(edited, content="The wiki is on floor four")

    assert life.promotions().markdown == (
        "## Instructions (general)\n\n- Answer briefly\n\n## Facts (general)\n\n- Staging listens on 8443\n"
    )
    assert life.promotions(domain="other").memories == []


def test_promoted_text_adds_no_markup(life, praised):
    praised("# Title\n\n<b>bold</b> [link](target)")
    life.clock.advance(days=14)
    assert life.promotions().markdown.splitlines()[2:] == [r"- \# Title \<b>bold\</b> \[link](target)"]
