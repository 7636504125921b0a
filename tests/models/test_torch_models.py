"""Run by `make test-torch`."""

import numpy as np
import pytest

from daicho.models.embedders.loading import load_embedder
from daicho.models.reranker import Reranker
from daicho.projections.search.reranking import reranked, text_to_rerank
from daicho.settings.recall import RecallSettings
from tests.projections.search.building import ids, index_of, memory, search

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


def test_the_reranker_lifts_the_passage_that_answers():
    reranker = Reranker("cross-encoder/ms-marco-MiniLM-L6-v2")
    query = "How tall is the tower?"
    matches = search(
        index_of(memory("answer", "The tower is 333 metres tall"), memory("echo", "A tall tower needs paint")),
        query,
    )
    assert [match.entry.id for match in matches] == ["echo", "answer"]
    best = reranked(matches, reranker.score(query, [text_to_rerank(match) for match in matches]))[0]
    assert (best.entry.id, reranker.languages) == ("answer", {"en"})
    assert sum(best.parts.values()) == pytest.approx(best.score)
