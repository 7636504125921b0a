"""Run by `make test-torch`."""

import numpy as np
import pytest

from daicho.models.embedders.loading import load_embedder
from daicho.settings.recall import RecallSettings
from tests.projections.search.building import ids, index_of, memory

pytestmark = [pytest.mark.torch, pytest.mark.timeout(900)]  # the first run downloads the models

MULTILINGUAL = "sentence-transformers:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def test_the_multilingual_model_finds_japanese_by_meaning_and_across_languages():
    embedder = load_embedder(RecallSettings(embedder=MULTILINGUAL))
    assert (embedder.dimensions, embedder.languages) == (384, {"*"})
    assert np.linalg.norm(embedder.embed(["犬", ""]), axis=1) == pytest.approx(1, abs=1e-5)
    index = index_of(
        memory("dog", "犬を飼っています"), memory("bill", "請求書の締め日は毎月20日です"), embedder=embedder
    )
    for query, expected in [("ペットはいる？", "dog"), ("When are invoices due?", "bill")]:
        assert ids(index, query) == []
        assert ids(index, query, vector=embedder.embed_query(query), languages=embedder.languages)[0] == expected


def test_a_converted_model_gives_the_vectors_that_torch_gives():
    texts = ["犬を飼っています", "When are invoices due?", "A long text. " * 100]
    converted = load_embedder(RecallSettings(embedder=MULTILINGUAL.partition(":")[2])).embed(texts)
    assert (converted * load_embedder(RecallSettings(embedder=MULTILINGUAL)).embed(texts)).sum(axis=1).min() > 0.995
