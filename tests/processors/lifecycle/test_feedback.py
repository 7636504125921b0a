"""The record of recalls, and the feedback that it carries to memories."""

import pytest

from daicho.api.tools import run_tool
from daicho.errors import Conflict, Forbidden, NotFound, Unavailable
from daicho.producers.commands.recall_log import RecallLog
from daicho.projections.store.holders import Holders
from daicho.schemas.ids import new_id
from daicho.schemas.wire.recall import Recalled, RecallRequest
from tests.processors.lifecycle.conftest import Life
from tests.support.clusters import new_cluster
from tests.support.inspection import entries_of, events_of, openable_text


def test_a_recall_is_recorded_with_its_ids_and_tokens_and_without_its_query(life):
    id = life.store("Staging listens on 8443")
    recalled = life.recall("staging Quillfeather")
    [use] = life.recalls(id).recalls

    assert (use.recall_id, use.rank, use.tokens, use.outcome) == (recalled.recall_id, 1, recalled.tokens, None)
    assert "Quillfeather" not in openable_text(life.node)
    assert not any(b"Quillfeather" in entry.value for entry in entries_of(life.node.node.storage.log))


def test_only_an_owner_can_recall_without_a_record_and_never_through_a_tool(life):
    id = life.store("Backups run at 02:00")
    tried, real = life.recall("backups", dry_run=True), life.recall("backups")
    assert tried.hits == real.hits != []
    with pytest.raises(NotFound):
        life.feedback(tried.recall_id, 1)
    with pytest.raises(Forbidden, match="owner"):
        life.node.client(life.identity, "agent").recall("backups", dry_run=True)
    outcome = run_tool(life.send, "recall", {"query": "backups", "dry_run": True})
    assert (outcome.is_error, "dry_run" in outcome.text) == (True, True)
    assert [use.recall_id for use in life.recalls(id).recalls] == [real.recall_id]


def test_feedback_straight_after_a_recall_reaches_its_hits_and_the_first_most(life):
    for fact in ("Staging listens on 8443", "Staging runs Debian", "Lunch is at noon"):
        life.store(fact)
    recalled = life.recall("staging")
    first, second = [hit.id for hit in recalled.hits]

    assert life.feedback(recalled.recall_id, -1).memory_ids == [first, second]
    assert [life.recalls(id).recalls[0].outcome for id in (first, second)] == [-1, -0.5]
    assert life.get(first).score < life.get(second).score < 0.5
    assert life.list().memories[2].score == 0.5


def test_feedback_on_a_message_reaches_the_memory_drawn_from_it(life):
    life.ingest("s", [{"id": "1", "role": "user", "content": "We looked at the kiln today"}], extract=False)
    id = life.store("The oven is repaired", source={"session_id": "s", "turn_id": "1"})
    assert life.feedback(life.recall("kiln", kind="message").recall_id, 1).memory_ids == [id]


def test_a_retried_report_counts_once(life):
    id = life.store("Staging listens on 8443")
    for _ in range(3):
        life.feedback(memory_ids=[id], outcome=-1, idempotency_key="report-1")
    assert life.get(id).score == 0.25


def test_feedback_reaches_only_what_the_caller_may_write(life):
    id = life.store("Staging listens on 8443")
    recall_id = life.recall("staging").recall_id
    stranger = Life(life.node, life.clock)
    limited = life.node.client(life.identity, "agent", domains=["other"])
    for client, about in [
        (stranger, {"recall_id": recall_id}),
        (stranger, {"memory_ids": [id]}),
        (limited, {"memory_ids": [id]}),
        (life, {"memory_ids": [id, "mem_unknown"]}),
    ]:
        with pytest.raises(NotFound):
            client.feedback(**about, outcome=-1)
    with pytest.raises(NotFound):
        stranger.recalls(id)
    with pytest.raises(Forbidden):
        life.node.client(life.identity, "reader").feedback(recall_id, -1)
    assert limited.feedback(recall_id, -1).memory_ids == []
    assert life.get(id).score > 0.5


def test_a_bad_report_is_refused_with_its_cause(life):
    http = life.node.http(life.identity)
    for body, status, named in [
        ({"outcome": 1}, 422, "recall_id"),
        ({"recall_id": "rec_1"}, 422, "outcome"),
        ({"recall_id": "rec_1", "outcome": 2}, 422, "outcome"),
        ({"recall_id": "no such thing", "outcome": 1}, 404, "recall_id"),
    ]:
        reply = http.post("/v1/feedback", json=body)
        assert (reply.status_code, named in reply.text) == (status, True)


def test_the_last_recalls_are_recorded_at_a_stop(start_life):
    life = start_life()
    id = life.store("Staging listens on 8443")
    life.node.services.lifecycle.workers[0].stop()
    life.recall("staging")
    life.node.restart()
    assert life.recalls(id).total == 1


def test_one_node_takes_feedback_on_a_recall_that_another_has_just_served(kafka, kafka_admin, postgres, tmp_path):
    with new_cluster(kafka, kafka_admin, postgres, tmp_path) as cluster:
        a, b = cluster.start("a").client(), cluster.start("b").client()
        id = a.remember("Staging listens on 8443").memory.id
        assert b.feedback(a.recall("staging").recall_id, -1).memory_ids == [id]
        assert a.get(id).score == 0.25


class TimingOut:
    """A writer whose appends for one subject land, and are then reported as timed out."""

    def __init__(self, writer, subject):
        self.writer, self.subject = writer, subject

    def run(self, caller, command):
        self.writer.run(caller, command)
        if caller.subject == self.subject:
            raise Unavailable("timed out")


def observe(log, life):
    log.observe(life.caller, RecallRequest(query="q"), Recalled(recall_id=new_id("rec"), hits=[], context="", tokens=0))


def recorded(life):
    return len(events_of(life.node, life.caller.subject, "RecallServed"))


def test_a_failing_append_counts_no_recall_twice_and_holds_up_no_other_identity(life):
    other = Life(life.node, life.clock)
    writer = TimingOut(life.node.services.writer, life.caller.subject)
    log = RecallLog(writer, Holders(life.node.node.storage.log))
    observe(log, life)
    observe(log, other)
    for _ in range(2):
        with pytest.raises(Unavailable):
            log.flush()
    assert recorded(other) == 1
    writer.subject = None
    log.flush()
    assert recorded(life) == 1


def test_a_full_queue_drops_and_counts_and_has_room_again_once_flushed(life):
    log = RecallLog(life.node.services.writer, Holders(life.node.node.storage.log), most_ids=2)
    for _ in range(2):
        for _ in range(3):
            observe(log, life)
        log.flush()
    assert (recorded(life), log.dropped) == (4, 2)


def test_a_report_is_withdrawn_once_and_the_others_stand(life):
    id = life.store("Staging listens on 8443")
    life.feedback(memory_ids=[id], outcome=-1)
    before = life.get(id).score
    report = life.feedback(life.recall("staging").recall_id, -1)
    life.withdraw_feedback(id, report.position)
    for position in (report.position, "nowhere"):
        with pytest.raises(Conflict, match="position"):
            life.withdraw_feedback(id, position)

    assert life.get(id).score == before
    assert [use.outcome for use in life.recalls(id).recalls] == [None]


def test_a_report_that_a_correction_has_cleared_can_not_cancel_a_later_one(life):
    id = life.store("Staging listens on 8443")
    cleared = life.feedback(memory_ids=[id], outcome=-1)
    life.update(id, content="Staging listens on 9443")
    life.feedback(memory_ids=[id], outcome=-1)

    with pytest.raises(Conflict, match="corrected"):
        life.withdraw_feedback(id, cleared.position)
    assert life.get(id).score == 0.25
