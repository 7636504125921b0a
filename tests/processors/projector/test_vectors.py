import shutil

from daicho.errors import Unavailable
from daicho.processors.projector import indexer
from tests.support.nodes import eventually
from tests.support.stand_ins import HashingEmbedder


def test_what_was_remembered_is_found_by_its_meaning(start_node, with_vectors):
    node = start_node(**with_vectors)
    memory = node.client()
    memory.remember("My puppy keeps chewing the sofa")
    memory.remember("Invoices are due within thirty days")
    node.settle()

    hit = memory.recall("dog damaging furniture").hits[0]
    assert (hit.content, hit.channels) == ("My puppy keeps chewing the sofa", ["vector"])


def test_when_the_embedder_fails_on_one_text_all_are_stored_and_one_vector_is_pending(start_node):
    embedder = HashingEmbedder(refused={"second"})
    node = start_node(embedder="hashing", embedders=lambda settings: embedder)
    memory, places = node.client(), ["first", "second", "third"]
    memory.ingest("s", [{"role": "user", "content": f"The {place} crate arrived"} for place in places], extract=False)

    eventually(lambda: memory.status().pending_vectors == 1)
    assert not memory.status().idle
    found = {hit.content.split()[1]: "vector" in hit.channels for hit in memory.recall("The crate arrived").hits}
    assert found == {"first": True, "second": False, "third": True}

    embedder.refused.clear()
    eventually(lambda: memory.status().idle)


def test_with_no_model_keywords_work_a_warning_says_why_and_vectors_fill_in_later(start_node, caplog):
    def load(settings):
        if not available:
            raise Unavailable("the hub is out of reach")
        return HashingEmbedder()

    available = False
    memory = start_node(embedder="hashing", embedders=load).client()
    memory.remember("The crate arrived")

    assert memory.recall("crate").hits[0].channels == ["keyword"]
    assert "out of reach" in eventually(lambda: memory.status().problems)["vectors"]
    assert "keyword only" in caplog.text
    available = True
    eventually(lambda: memory.status().idle)
    assert "vector" in memory.recall("The crate arrived").hits[0].channels


def test_missing_read_models_rebuild_by_themselves(ledger, start_node):
    node = start_node(**ledger, embedder="hashing", embedders=lambda settings: HashingEmbedder())
    memory = node.client()
    memory.remember("The crate arrived", key="crate")
    memory.remember("The crate left", key="crate")
    before = memory.list(state="all")
    node.stop()
    shutil.rmtree(node.data / "read-models")
    node.start()

    assert memory.list(state="all") == before
    node.settle()
    assert "vector" in memory.recall("The crate left").hits[0].channels


def test_however_many_identities_wait_each_has_its_few_texts_embedded_at_once(start_node, monkeypatch):
    class Counting(HashingEmbedder):
        def embed(self, texts):
            batches.append(sum("crate" in text for text in texts))
            return super().embed(texts)

    def load(settings):
        if not available:
            raise Unavailable("not yet")
        return Counting()

    monkeypatch.setattr(indexer, "_PAGE_JOBS", 1)  # as each one's share is when thousands wait
    monkeypatch.setattr(indexer, "_PAGE_CHARACTERS", 1)
    available, batches = False, []
    node = start_node(embedder="hashing", embedders=load)
    node.client().ingest("s", [{"role": "user", "content": f"crate {n}"} for n in range(20)], extract=False)
    available = True
    eventually(lambda: node.client().status().idle)

    assert [count for count in batches if count] == [20]
