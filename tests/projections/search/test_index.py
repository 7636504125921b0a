from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daicho.models.embedders.embedder import unit_rows
from daicho.projections.search.corpus.vectors import Vectors
from daicho.projections.search.index import Query
from tests.projections.search.building import NOW, day, file, ids, index_of, memory, message, search


def test_each_domain_sees_its_own_alone():
    names = ["lab_1", "lab-1", "lab_10"]
    index = index_of(*(memory(name, "The centrifuge is booked", domain=name) for name in names))
    for name in names:
        assert ids(index, "centrifuge", domains=frozenset({name})) == [name]
    assert len(ids(index, "centrifuge")) == 3
    assert ids(index, "centrifuge", domains=frozenset({"lab"})) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("締め日", "invoice"),
        ("２０日", "invoice"),
        ("猫", "cat"),
        ("りんごの値段は", "apple"),
        ("May", "launch"),
        ("Will", "will"),
        ("will", "grammar"),
        ("Who works in IT?", "will"),
        ("4111111111111112", "order"),
        ("buying", "bought"),
        ("cafe", "bought"),
        ("user", "code"),
    ],
)
def test_words_are_found_with_vectors_off(query, expected):
    index = index_of(
        memory("invoice", "請求書の締め日は毎月20日です"),
        memory("cat", "黒猫を飼っている"),
        memory("apple", "りんごが好き"),
        memory("launch", "The launch is in May"),
        memory("will", "Ask Will in IT"),
        memory("grammar", "It may rain, and it will"),
        memory("order", "Order 4111111111111112 shipped"),
        memory("bought", "She bought the café"),
        memory("code", "Call getUserName first"),
    )
    found = ids(index, query)
    assert expected in found[: 2 if query == "will" else 1]


@pytest.mark.parametrize("query", ["Where is the submarine?", "日本の首都はどこですか", "?!", " ", "\0"])
def test_a_query_that_shares_only_grammar_matches_nothing(query):
    assert ids(index_of(memory("a", "The launch is in May"), memory("b", "請求書の締め日は毎月20日です")), query) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("潜水艦はどこにありますか", []),
        ("宇宙ということになりますか", []),
        ("量子力学について教えてください", []),
        ("鈴木さんの血液型は？", []),
        ("パスタ", []),
        ("What is the user's blood type?", []),
        ("ﾊﾟｽﾜｰﾄﾞについて教えて", ["password"]),
        ("サーバ", ["server"]),
        ("Tell me about the user", ["user"]),
    ],
)
def test_an_ending_a_way_of_asking_or_a_scrap_of_a_word_makes_no_match(query, expected):
    index = index_of(
        memory("thanks", "ありがとうございます。会議は大阪で開かれることになりました"),
        memory("password", "パスワードの変え方を教えてもらった"),
        memory("server", "田中さんがサーバーの管理を担当しています"),
        memory("user", "The user lives in Osaka"),
    )
    assert ids(index, query) == expected


def test_the_plain_tokenizer_does_not_stem():
    entry = memory("a", "Backups run nightly")
    assert ids(index_of(entry), "backup") == ["a"]
    assert ids(index_of(entry, tokenizer="plain"), "backup") == []


@pytest.mark.parametrize("fusion", ["score", "rank"])
def test_the_newer_wins_a_tie(fusion):
    index = index_of(*(memory(str(month), "Quota is high", at=day(month, 1)) for month in (2, 5, 3)), fusion=fusion)
    assert ids(index, "quota") == ["5", "3", "2"]


@pytest.mark.parametrize("session", ["s", "later"])
def test_a_correction_outranks_the_turn_that_opened_a_conversation(session):
    index = index_of(
        message("old", "The quota is 30"),
        message("hello", "Hello", session_id=session),
        message("again", "Hello", session_id="s" if session == "later" else "later"),
        message("new", "The quota is 80", session_id=session, at=day(1, 2)),
    )
    assert ids(index, "quota")[:2] == ["new", "old"]


def test_an_entry_is_seen_only_while_it_is_true():
    index = index_of(
        memory("old", "Quota is 30", since=day(2, 1), until=day(6, 1)), memory("new", "Quota is 80", since=day(6, 1))
    )
    assert ids(index, "quota") == ["new"]
    assert ids(index, "quota", as_of=day(3, 1)) == ["old"]
    assert ids(index, "quota", as_of=day(1, 1)) == []


def test_filters_select_by_type_kind_session_and_time():
    index = index_of(
        memory("task", "Renew the lease", type="task", at=day(3, 1)),
        memory("fact", "The lease ends soon", at=day(4, 1)),
        message("said", "Who signed the lease?", at=day(5, 1)),
    )
    assert ids(index, "lease", types=frozenset({"task"})) == ["task"]
    assert ids(index, "lease", kinds=frozenset({"message"})) == ["said"]
    assert ids(index, "lease", session_id="s") == ["said"]
    assert ids(index, "lease", since=day(4, 1), until=day(5, 1)) == ["fact"]


def test_attributes_are_matched_exactly_with_or_without_a_query():
    index = index_of(
        memory("a", "A scanner of ours", attributes={"rule": "Port scan", "source": {"ip": "10.0.0.5"}, "port": 22}),
        memory("b", "Blocked at the edge", attributes={"rule": "Port scan", "tags": ["red", "new"]}, at=day(2, 1)),
    )
    assert ids(index, "", attributes={"rule": "Port scan"}) == ["b", "a"]
    assert ids(index, "scanner", attributes={"rule": "Port scan"}) == ["a", "b"]
    assert ids(index, "", attributes={"source": {"ip": "10.0.0.5"}, "port": 22.0}) == ["a"]
    assert ids(index, "", attributes={"tags": "red"}) == ["b"]
    assert ids(index, "", attributes={"port": "22"}) == []
    assert ids(index, "", attributes={"source": {"ip": "10.0.0.50"}}) == []


def test_a_key_or_value_spelled_in_the_query_is_looked_up():
    index = index_of(
        memory("key", "Buildkite", key="ci.provider"),
        memory("value", "A false alarm", attributes={"ip": "10.0.0.5"}),
        memory("words", "Our CI provider sends a CI provider report"),
    )
    for query, expected in [("What is ci.provider?", "key"), ("seen 10.0.0.5 before?", "value")]:
        best = search(index, query)[0]
        assert (best.entry.id, "key" in best.channels) == (expected, True)


def test_a_long_message_appears_once_as_its_best_passage():
    filler = "Nothing of note happened on this line.\n" * 200
    (match,) = search(
        index_of(message("long", f"{filler}The gate code is ZX81.\n{filler}The gate is red.")), "gate code"
    )
    assert "ZX81" in match.passage
    assert len(match.passage) <= 800


def test_vetoed_matches_give_way_to_those_further_down():
    index = index_of(*(memory(str(number), "Tea is served") for number in range(100)))
    matches = index.search(Query("tea", NOW, limit=2), lambda match: int(match.entry.id) < 3)
    assert [match.entry.id for match in matches] == ["2", "1"]


def test_a_replaced_text_loses_its_vectors():
    entry, vector = memory("a", "Tea"), np.array([1, 0], np.float32)
    index = index_of(entry)
    index.set_vectors("a", vector[None])
    index.set_vectors("gone", vector[None])
    assert ids(index, "unrelated", vector=vector) == ["a"]
    index.add(replace(entry, text="Coffee"))
    assert ids(index, "unrelated", vector=vector) == []


def test_many_removals_keep_the_rest_and_their_vectors():
    index = index_of(*(message(str(number), f"note n{number}") for number in range(1500)))
    index.set_vectors("1499", np.array([[1, 0]], np.float32))
    for number in range(1498):
        index.remove(str(number))
    assert len(index) == 2
    assert ids(index, "n1498") == ["1498", "1499"]
    assert ids(index, "other", vector=np.array([1, 0], np.float32)) == ["1499"]


WORDS = st.lists(st.sampled_from(["tea", "rain?", "Ana", "I", "always", "port", "締め日", "x " * 450]), max_size=4)
TEXTS = WORDS.map(" ".join)
IDS = st.sampled_from("abcdefghij")
COMMON = {"session_id": st.sampled_from(["s", "t", None]), "domain": st.sampled_from(["general", "lab"])}
ENTRIES = st.builds(message, IDS, TEXTS, speaker=st.sampled_from(["Ana", None]), **COMMON) | st.builds(
    memory, IDS, TEXTS, key=st.sampled_from(["tea", None]), cites=st.lists(IDS, max_size=1).map(tuple), **COMMON
)


class Letters:
    """A stand-in embedder: the counts of a few letters."""

    name = "letters"

    def embed(self, texts):
        counts = np.array([[text.count(letter) + 0.1 for letter in "taepx"] for text in texts], np.float32)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(ENTRIES | IDS, min_size=8, max_size=30), TEXTS, st.sampled_from(["score", "rank"]))
def test_an_index_built_step_by_step_answers_as_a_fresh_one_does(steps, text, fusion):
    index, present = index_of(fusion=fusion), {}
    for step in steps:
        if isinstance(step, str):
            index.remove(step)
            present.pop(step, None)
        else:
            file(index, step, Letters())
            present[step.id] = step
        search(index, text)
    options = {"vector": Letters().embed([text])[0]}
    stepwise = search(index, text, **options)
    fresh = search(index_of(*present.values(), embedder=Letters(), fusion=fusion), text, **options)
    assert [(m.entry, m.passage, m.channels) for m in stepwise] == [(m.entry, m.passage, m.channels) for m in fresh]
    assert [m.score for m in stepwise] == pytest.approx([m.score for m in fresh], abs=1e-5)


def test_quantised_vectors_give_the_exact_top_ten_of_the_rows_that_may_be_seen():
    draw, size = np.random.default_rng(0), 20_000
    topics = draw.normal(size=(50, 96)) + 3 * draw.normal(size=96)  # one narrow cone, as many models give
    matrix = unit_rows((topics[draw.integers(50, size=size + 20)] + draw.normal(size=(size + 20, 96))).astype("f4"))
    vectors, among = Vectors(most_exact=100), draw.random(size) < 0.5
    for rows in np.array_split(np.arange(size), 400):
        vectors.put(rows, matrix[rows], rows[-1] + 1)

    def best(cosines):
        return set(np.argsort(cosines * among)[-10:])

    found = [best(vectors.cosines(query, size, among)[0]) & best(matrix[:size] @ query) for query in matrix[size:]]
    assert sum(map(len, found)) >= 190
    assert vectors.nbytes < matrix.nbytes / 2
