"""Converted models give the figures that their makers print on their model cards."""

import numpy as np
import pytest

from daicho.errors import Unavailable
from daicho.models.reranker import Reranker


def test_granite_gives_the_cosines_of_its_card(multilingual):
    queries = [
        "What is the tallest mountain in Japan?",
        "Wer hat das Lied Achy Breaky Heart geschrieben?",
        "ドイツの首都はどこですか？",
    ]
    passages = [
        "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。",
        "Achy Breaky Heart is a country song written by Don Von Tress. Originally titled Don't Tell My Heart and "
        "performed by The Marcy Brothers in 1991.",
        "Berlin ist die Hauptstadt und ein Land der Bundesrepublik Deutschland. Die Stadt ist mit rund 3,7 Millionen "
        "Einwohnern die bevölkerungsreichste Kommune Deutschlands.",
    ]
    cosines = np.array([multilingual.embed_query(query) for query in queries]) @ multilingual.embed(passages).T
    published = [[0.8869, 0.6658, 0.7213], [0.6792, 0.9577, 0.6420], [0.7534, 0.6771, 0.9112]]
    assert cosines == pytest.approx(np.array(published), abs=0.005)
    assert multilingual.languages == {"*"}


def test_the_english_reranker_gives_the_scores_of_its_card():
    reranker = Reranker("cross-encoder/ms-marco-MiniLM-L6-v2")
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    assert reranker.score("How many people live in Berlin?", passages) == pytest.approx([8.607, -4.320], abs=0.15)
    assert (reranker.languages, reranker.score("Anything", [])) == ({"en"}, [])


def test_an_embedder_is_refused_as_a_reranker(embedder):
    with pytest.raises(Unavailable, match="is no reranker"):
        Reranker(embedder.name)
