"""The read models of format 1, and the choices that lay beside them, carry over by themselves."""

import json
import shutil
import threading

import pytest

from daicho.settings.recall import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from dev.promises import FOLDER
from tests.processors.migration.driving import hashing, reaches
from tests.support.harm import operator_of
from tests.support.nodes import FakeClock, eventually, run_cli
from tests.support.stand_ins import HashingEmbedder

DIGEST = "524d819644b5ee41891a7164c0e3c0f3de1af1fda6d09f18192e77088091a431"
"""What `daicho replay` of the release gives for its sample."""
QUESTION = "Which port does the test server use?"


@pytest.fixture
def data(tmp_path):
    shutil.copytree(FOLDER / "format-1" / "data", tmp_path / "data")
    shutil.unpack_archive(FOLDER / "format-1" / "read-models.tar.xz", tmp_path / "data")
    return tmp_path / "data"


def test_an_upgrade_keeps_the_digest_and_the_vectors(data, start_node, embedder):
    class Counting:
        name, languages, dimensions, embed_query = embedder.name, embedder.languages, 384, embedder.embed_query

        def embed(self, texts):
            embedded.extend(texts)
            return embedder.embed(texts)

    embedded = []
    node = start_node(embedder=ENGLISH_EMBEDDER, embedders=lambda settings: Counting(), clock=FakeClock())
    node.settle()

    assert operator_of(node).replay().digest == DIGEST
    assert "vector" in node.client("support").recall(QUESTION).hits[0].channels
    assert embedded == []
    assert not list(data.glob("read-models/*/facts.duckdb"))


def test_a_directory_that_never_chose_a_model_moves_to_the_default_with_no_gap(data, start_node, embedder):
    def load(settings):
        if settings.embedder == ENGLISH_EMBEDDER:
            return embedder
        assert fetched.wait(60)
        return HashingEmbedder()

    fetched = threading.Event()
    node = start_node(embedder=None, embedders=load)
    support = node.client("support")
    try:
        assert "vector" in support.recall(QUESTION).hits[0].channels
        status = support.status()
        assert (status.idle, status.embedder, list(status.loading)) == (
            False,
            ENGLISH_EMBEDDER,
            [MULTILINGUAL_EMBEDDER],
        )
        support.remember("The crate arrived")
    finally:
        fetched.set()

    def has_moved():
        assert "vector" in support.recall("The crate arrived").hits[0].channels
        return support.status().embedder == MULTILINGUAL_EMBEDDER

    eventually(has_moved)
    node.settle()
    assert operator_of(node).migration().stage is None
    eventually(lambda: len(list(data.glob("read-models/*/generation.json"))) == 1)


def test_format_1s_file_of_a_cut_over_is_read_once(data, start_node):
    choice = json.loads((data / "recall.json").read_text())
    choice["chosen"] |= {"embedder": "chosen-16", "fusion": "rank"}
    (data / "recall.json").write_text(json.dumps(choice))
    node = start_node(embedder=None, embedders=hashing)
    node.stop()
    assert not (data / "recall.json").exists()
    shutil.rmtree(data / "read-models")

    node.start()

    assert [(one.embedder, one.fusion) for one in operator_of(node).migration().generations] == [("chosen-16", "rank")]


def test_a_cut_over_survives_a_restore(start_node, tmp_path):
    node = start_node(embedder="first-32", embedders=hashing)
    operator = operator_of(node)
    operator.migrate_generation(embedder="second-48")
    reaches(operator, "parallel-read")
    operator.cut_over()
    assert run_cli("backup", tmp_path / "backup", "--data", node.data).returncode == 0
    assert run_cli("restore", tmp_path / "backup", "--data", tmp_path / "restored").returncode == 0

    restored = start_node("restored", embedder="first-32", embedders=hashing)

    assert restored.client().status().embedder == "second-48"


def test_every_node_follows_a_cut_over(start_node, tmp_path, kafka, kafka_topic):
    options = {"kafka": kafka.bootstrap, "kafka_topic": kafka_topic, "embedder": "first-32", "embedders": hashing}
    first = start_node("first", **options)
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "keys").symlink_to(first.data / "keys")
    second, operator = start_node("second", **options), operator_of(first)
    alice = second.client()
    alice.remember("The crate arrived")
    operator.migrate_generation(embedder="second-48")
    reaches(operator, "parallel-read")

    operator.cut_over(force=True)

    eventually(lambda: alice.status().embedder == "second-48")
    assert "vector" in alice.recall("The crate arrived").hits[0].channels
    first.stop()
    second.stop()
    first.start()
    second.start()
    assert alice.status().embedder == "second-48"
