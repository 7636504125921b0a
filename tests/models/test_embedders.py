import socket
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from daicho.errors import Unavailable
from daicho.models.embedders.loading import load_embedder
from daicho.settings.recall import RecallSettings


def test_the_english_model_puts_like_texts_together(embedder):
    vectors = embedder.embed(["I own a dog", "Backups run at night", "", "long " * 100_000])
    assert (vectors.shape, vectors.dtype, embedder.languages) == ((4, 384), np.float32, {"en"})
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.argmax(vectors @ embedder.embed_query("pets")) == 0
    assert embedder.embed([]).shape == (0, 384)


def test_a_vector_does_not_depend_on_its_batch_mates(embedder):
    assert np.array_equal(embedder.embed(["Tea"])[0], embedder.embed(["A much longer text, about 9 things", "Tea"])[1])


def test_a_cached_model_loads_with_no_network(embedder, monkeypatch):
    calls = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: calls.append(address) or [])
    assert load_embedder(RecallSettings(embedder=embedder.name)).dimensions == embedder.dimensions
    assert calls == []


def test_a_folder_serves_as_a_model(embedder):
    folder = Path(hf_hub_download(embedder.name, "tokenizer.json", local_files_only=True)).parent
    local = load_embedder(RecallSettings(embedder=str(folder), embedder_languages="en, JA"))
    assert np.array_equal(local.embed_query("Tea"), embedder.embed_query("Tea"))
    assert local.languages == {"en", "ja"}


def test_a_folder_with_no_model_or_a_broken_one_is_named(tmp_path):
    with pytest.raises(Unavailable, match=r"holds no model\.onnx"):
        load_embedder(RecallSettings(embedder=str(tmp_path)))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(Unavailable, match="cannot be read"):
        load_embedder(RecallSettings(embedder=str(tmp_path)))


def test_an_endpoint_is_asked_in_batches_and_its_rows_are_put_in_order(endpoint):
    server, remote = endpoint
    vectors = remote.embed(["x" * length for length in range(1, 101)])
    assert remote.dimensions == 2
    assert vectors[:, 0] / vectors[:, 1] == pytest.approx(range(1, 101))
    assert server.seen == [("/v1/embeddings", "Bearer k", "tiny:latest")] * 3


def test_an_endpoints_batch_limit_is_learned_from_its_errors(endpoint):
    server, remote = endpoint
    server.most, texts = 10, ["x" * length for length in range(1, 65)]
    vectors = remote.embed(texts)
    assert vectors[:, 0] / vectors[:, 1] == pytest.approx(range(1, 65))
    server.seen.clear()
    remote.embed(texts)
    assert (len(server.seen), remote.problem) == (8, None)


def test_one_text_that_is_rejected_does_not_shrink_the_batches(endpoint):
    server, remote = endpoint
    with pytest.raises(Unavailable, match="HTTP 400"):
        remote.embed(["x"] * 40 + ["poison"])
    assert "HTTP 400" in remote.problem
    server.seen.clear()
    remote.embed(["x"] * 64)
    assert (len(server.seen), remote.problem) == (1, None)


def test_an_endpoint_that_fails_a_query_shows_in_the_status_and_words_still_find(endpoint, start_node):
    server, remote = endpoint
    node = start_node(embedder=remote.name, embedders=lambda settings: remote)
    memory = node.client()
    memory.remember("The crate arrived")
    node.settle()

    server.spoiled = (401, "")
    assert memory.recall("crate").hits[0].channels == ["keyword"]
    assert "DAICHO_EMBEDDER_KEY" in memory.status().problems["embedder"]
    server.spoiled = None
    memory.recall("the crate")
    assert memory.status().problems == {}


def test_an_endpoint_that_asks_for_a_pause_gets_no_request_during_it(endpoint):
    server, remote = endpoint
    server.seen, server.spoiled, server.retry_after = [], (429, ""), "900"
    for embed in (remote.embed, remote.embed, remote.embed_query):
        with pytest.raises(Unavailable) as failure:
            embed("x")
        assert 800 < failure.value.retry_after <= 900
    assert len(server.seen) == 1


def test_the_route_goes_before_the_query_of_an_azure_url(endpoint):
    server, _ = endpoint
    url = f"http://127.0.0.1:{server.server_port}/openai/deployments/tiny?api-version=2024-10-21"
    load_embedder(RecallSettings(embedder="openai:tiny", embedder_url=url))
    assert server.seen[-1][0] == "/openai/deployments/tiny/embeddings?api-version=2024-10-21"


@pytest.mark.parametrize(
    "spoiled",
    [
        (429, "private"),
        (200, "private"),
        (200, '{"data": []}'),
        (200, '{"data": [{"embedding": [1, 2, 3]}]}'),
        (200, '{"data": [{"embedding": [NaN, 1]}]}'),
    ],
)
def test_a_bad_reply_is_a_failure_that_quotes_nothing(endpoint, spoiled):
    server, remote = endpoint
    server.spoiled = spoiled
    with pytest.raises(Unavailable) as failure:
        remote.embed(["private"])
    assert "private" not in str(failure.value)
