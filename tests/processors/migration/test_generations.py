import json
import shutil
import threading

import pytest
from typer.testing import CliRunner

import daicho
from daicho.cli import application
from daicho.errors import Conflict, Forbidden, Invalid
from tests.processors.migration.driving import actions, contents, hashing, reaches, settled_diff, under_load
from tests.producers.extraction.replies import checks, draft, drafts, labels
from tests.support.inspection import files_holding
from tests.support.nodes import eventually
from tests.support.scripted_llm import ScriptedLlm
from tests.support.stand_ins import HashingEmbedder

VECTORS = {"embedder": "first-32", "embedders": hashing}


class Opposite(HashingEmbedder):
    """Another model, whose vectors are nowhere near the first's."""

    def embed(self, texts):
        return -super().embed(texts)


def found(client, query):
    return [hit.content for hit in client.recall(query).hits]


def folders(node):
    return [path for path in (node.data / "read-models").iterdir() if path.is_dir()]


def test_all_four_stages_and_the_way_back_drop_no_request(ledger, start_node):
    node = start_node(**ledger, **VECTORS)
    operator = node.client("admin", "operator")
    with under_load(node, ["depot"]) as some_more:
        some_more()
        assert operator.migrate_generation(embedder="second-48").kind == "generation"
        reaches(operator, "parallel-read")
        eventually(lambda: operator.migration().diff.compared >= 4)
        for step, embedder in [
            (lambda: operator.cut_over(max_loss=1), "second-48"),
            (operator.roll_back, "first-32"),
            (lambda: operator.cut_over(max_loss=1), "second-48"),
            (operator.retire_migration, "second-48"),
        ]:
            step()
            some_more()
            assert operator.status().embedder == embedder
    assert (operator.migration().stage, len(folders(node))) == (None, 1)
    assert actions(node) == ["begun", "cut_over", "rolled_back", "cut_over", "retired"]


def test_a_cut_over_after_a_roll_back_waits_for_the_newest_vectors(start_node):
    second = HashingEmbedder(48, refused={"late"})
    node = start_node(embedder="first-32", embedders=lambda s: second if s.embedder == "second-48" else hashing(s))
    operator, alice = node.client("admin", "operator"), node.client()
    alice.remember("The crate arrived")
    operator.migrate_generation(embedder="second-48")
    reaches(operator, "parallel-read")
    operator.probe_migration()
    operator.cut_over(max_loss=1)
    alice.remember("The parcel is late")
    operator.roll_back()
    reaches(operator, "shadow-write")

    threading.Timer(0.5, second.refused.clear).start()
    assert operator.cut_over(max_loss=1).stage == "cut-over"
    assert operator.status().pending_vectors == 0


def test_the_diff_shows_a_loss_and_the_cut_over_refuses_it(node):
    operator, alice = node.client("admin", "operator"), node.client()
    lost = alice.remember("Deployments are frozen on Fridays").memory
    alice.remember("The office is in Sendai")
    node.client("dormant").remember("The printer is on floor two")
    operator.migrate_generation(tokenizer="plain")
    reaches(operator, "parallel-read")
    with pytest.raises(Conflict, match="no recall has been compared"):
        operator.cut_over()

    assert found(alice, "deployment") == [lost.content]
    alice.recall("Sendai")
    diff = settled_diff(operator)
    assert (diff.compared, diff.shared, diff.old_only, diff.new_only, diff.overlap, diff.loss) == (2, 1, 1, 0, 0.5, 0.5)
    assert (diff.worst[0].query, diff.worst[0].old_only[0].excerpt) == (None, None)
    operator.grant("admin", "alice", role="reader")
    [worst] = operator.migration_diff().worst
    assert (worst.identity, worst.query, worst.old_only[0].excerpt) == ("alice", "deployment", lost.content)
    assert diff.old_latency.p50_ms > 0
    metrics = node.http("admin", "operator").get("/metrics").text
    assert 'daicho_migration_hits_total{side="old_only"} 1.0' in metrics
    assert "daicho_migration_loss_ratio 0.5" in metrics

    assert diff.not_compared == ["dormant"]
    assert operator.probe_migration().identities == 1
    diff = operator.migration_diff()
    assert (diff.not_compared, diff.probes.shared, diff.compared) == ([], 1, 2)

    with pytest.raises(Conflict, match=r"loses 50\.0%.*limit is 20\.0%"):
        operator.cut_over()
    with pytest.raises(Conflict, match="cut over first"):
        operator.retire_migration()
    assert found(alice, "deployment") == [lost.content]
    operator.cut_over(force=True)
    assert found(alice, "deployment") == []
    assert settled_diff(operator).old_only == 3  # the old side is still the one that is being left
    with pytest.raises(Conflict, match="roll back first"):
        operator.abort_migration()
    operator.roll_back()
    operator.abort_migration()
    assert (found(alice, "deployment"), len(folders(node))) == ([lost.content], 1)


def test_an_erasure_reaches_the_candidate_and_the_diff(any_node):
    operator, alice = any_node.client("admin", "operator"), any_node.client()
    secret = alice.remember("The project is called Quetzals").memory
    operator.migrate_generation(tokenizer="plain")
    reaches(operator, "parallel-read")
    alice.recall("Quetzal")
    operator.grant("admin", "alice", role="reader")
    assert settled_diff(operator).model_dump_json().count("Quetzal") == 2
    for projection in any_node.node.storage.generations.both:
        projection.generation.commit()
    assert {path.parents[2] for path in files_holding(any_node.data, "Quetzal")} == set(folders(any_node))

    alice.erase(secret.id, now=True)
    assert "Quetzal" not in operator.migration_diff().model_dump_json()
    assert files_holding(any_node.data, "Quetzal") == []
    alice.remember("Lunches are at noon")
    eventually(lambda: alice.recall("lunch") and operator.migration().diff.compared > 1)


def test_a_migration_survives_kill_9_and_goes_on_from_the_command_line(serve):
    node = serve()
    key = node.key("admin", "operator")
    with daicho.connect(node.url, key) as operator:
        operator.remember("Deployments are frozen on Fridays")
        operator.migrate_generation(tokenizer="plain")
    node.kill()
    node.start()

    def cli(*arguments):
        done = CliRunner().invoke(application("migrate"), ["migrate", *arguments, "--url", node.url, "--key", key])
        assert done.exit_code == 0, done.exception
        return done.stdout

    assert "identities compared: 1" in cli("probe")
    assert "stage cut-over" in cli("cut-over")
    node.kill()
    node.start()
    roles = [(one["role"], one["tokenizer"]) for one in json.loads(cli("status", "--json"))["generations"]]
    assert roles == [("live", "plain"), ("previous", "stemmed")]
    assert "probes" in cli("diff")
    assert "stage parallel-read" in cli("roll-back")
    assert "no migration is under way" in cli("abort")


def test_a_cut_over_outlasts_the_read_models_and_yields_to_a_changed_setting(start_node):
    node = start_node(**VECTORS)
    operator = node.client("admin", "operator")
    operator.migrate_generation(embedder="second-48", fusion="rank")
    reaches(operator, "parallel-read")
    operator.cut_over()
    operator.retire_migration()
    node.stop()
    shutil.rmtree(node.data / "read-models")
    node.start()
    assert [(one.embedder, one.fusion) for one in operator.migration().generations] == [("second-48", "rank")]
    node.restart(embedder="third-16", min_similarity=0.5)
    assert [(one.embedder, one.min_similarity) for one in operator.migration().generations] == [("third-16", 0.5)]


@pytest.mark.parametrize(
    ("name", "model"), [("second", Opposite(32)), ("second", Opposite(48)), ("first", Opposite(32))]
)
def test_a_start_with_another_embedder_is_noticed_and_rebuilds_with_no_llm_call_and_no_id_changed(
    start_node, name, model
):
    with ScriptedLlm() as llm:
        llm.script("Facts", drafts(draft("CI runs on Buildkite.", "We moved CI to Buildkite.")))
        llm.script("Checks", checks())
        llm.script("Labels", labels())
        node = start_node(embedder="first", embedders=lambda _: HashingEmbedder(32), **llm.settings(), llm_hyde=False)
        alice = node.client()
        alice.ingest("s1", [{"role": "user", "content": "We moved CI to Buildkite."}])
        node.settle()
        [memory], before, calls = alice.list().memories, alice.status().generation, len(llm.calls)
        assert calls

        node.restart(embedder=name, embedders=lambda _: model)
        node.node.storage.generations.warm_up()
        eventually(lambda: alice.status().generation != before)
        node.settle()
        hit = alice.recall(memory.content).hits[0]
        assert (hit.id, "vector" in hit.channels, contents(alice)) == (memory.id, True, [memory.content])
        assert len(llm.calls) == calls
        eventually(lambda: len(folders(node)) == 1)


def test_a_start_with_the_same_embedder_keeps_the_generation(start_node):
    node = start_node(**VECTORS)
    alice = node.client()
    alice.remember("The crate arrived")
    node.settle()
    before = alice.status().generation
    node.restart()
    assert "vector" in alice.recall("The crate arrived").hits[0].channels
    assert alice.status().generation == before


def test_a_candidate_whose_embedder_fails_is_not_cut_over_to(start_node):
    flaky = HashingEmbedder(refused=["Sendai"])
    node = start_node(embedder="first", embedders=lambda s: flaky if s.embedder == "flaky" else HashingEmbedder())
    operator, alice = node.client("admin", "operator"), node.client()
    for floor in ("one", "two", "three"):
        alice.remember(f"Floor {floor} of the Sendai office is open")
    operator.migrate_generation(embedder="flaky")
    eventually(lambda: "candidate vectors" in operator.migration().problems)
    assert operator.migration().generations[1].pending_vectors == 3
    with pytest.raises(Conflict, match="still being built"):
        operator.cut_over(max_loss=1)
    assert len(found(alice, "Sendai")) == 3


def test_bad_requests_are_named_and_start_nothing(start_node):
    node = start_node(**VECTORS)
    operator = node.client("admin", "operator")
    for settings, cause in [
        ({}, "same as the live"),
        ({"embedder": "typo"}, "no such model"),
        ({"fusion": "x"}, "fusion"),
    ]:
        with pytest.raises(Invalid, match=cause):
            operator.migrate_generation(**settings)
    with pytest.raises(Invalid, match="DAICHO_MIGRATE_SOURCE"):
        operator.migrate_from("mcp", into="alice")
    with pytest.raises(Conflict, match="no migration"):
        operator.migration_diff()
    assert len(folders(node)) == 1

    operator.migrate_generation(fusion="rank")
    with pytest.raises(Conflict, match="already under way"):
        operator.migrate_generation(tokenizer="plain")
    for lesser in (node.client(), node.client("admin", "operator", domains=["general"])):
        for verb in (lesser.migration, lesser.migration_diff, lesser.probe_migration, lesser.abort_migration):
            with pytest.raises(Forbidden):
                verb()
