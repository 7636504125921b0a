"""Recall through a real node."""

import pytest

from daicho.projections.queries.recall.single import recall_from
from daicho.schemas.wire.recall import RecallRequest


def contents(recalled):
    return [hit.content for hit in recalled.hits]


@pytest.mark.parametrize("exact_search_items", [1000, 1, 0])
def test_a_paraphrase_is_found_among_exact_or_quantised_vectors(start_node, with_vectors, exact_search_items):
    node = start_node(**with_vectors, exact_search_items=exact_search_items)
    alice, bob = node.client(), node.client("bob")
    bob.remember("Bob keeps three cats")
    dog = alice.remember("The user owns a dog").memory
    node.settle()
    assert contents(alice.recall("any pets?")) == ["The user owns a dog"]
    alice.remember("Backups run at 02:00")
    node.restart()
    node.settle()
    (hit,) = alice.recall("any pets?").hits
    assert (hit.id, hit.channels) == (dog.id, ["vector"])
    assert alice.recall("quantum chromodynamics").hits == []
    alice.forget(dog.id)
    assert alice.recall("any pets?").hits == []


def test_an_imagined_answer_is_a_channel_of_its_own(start_node, with_vectors):
    node = start_node(**with_vectors)
    node.client().remember("Staging is wiped every night")
    node.settle()
    caller, request, read_models = node.caller(), RecallRequest(query="caveats"), node.node.storage.read_models
    with read_models.current(caller.subject) as generation:
        plain = recall_from(generation, caller, request, read_models.clock())
        imagined = recall_from(generation, caller, request, read_models.clock(), "The staging server is reset nightly")
    assert all(hit.weak for hit in plain.hits)
    assert [("hyde" in hit.channels, hit.weak) for hit in imagined.hits] == [(True, False)]


def test_no_channel_presents_a_superseded_fact_as_current(start_node, with_vectors):
    client = start_node(**with_vectors).client()
    said = {"role": "user", "content": "CI is Jenkins", "id": "t1", "timestamp": "2025-02-01T00:00:00Z"}
    client.ingest("s", [said], extract=False)
    source = {"session_id": "s", "turn_id": "t1"}
    client.remember("CI is Jenkins", key="ci.provider", source=source, occurred_at="2025-02-01T00:00:00Z")
    client.remember("CI moved to Buildkite", key="ci.provider", occurred_at="2025-06-01T00:00:00Z")
    assert contents(client.recall("Which CI, Jenkins?")) == ["CI moved to Buildkite"]
    (then,) = client.recall("Which CI?", as_of="2025-03-01T00:00:00Z").hits
    assert (then.content, then.turn_ids) == ("CI is Jenkins", ["t1"])


def test_the_options_of_a_request_reach_the_search(node):
    client = node.client()
    alert = client.remember("The scanner is ours", attributes={"rule": "Port scan"}).memory
    task = client.remember("Replace the scanner " + "and its very long cable " * 20, type="task").memory
    assert [hit.id for hit in client.recall(attributes={"rule": "Port scan"}).hits] == [alert.id]
    assert [hit.id for hit in client.recall("scanner", type="task").hits] == [task.id]

    recalled = client.recall("scanner", max_tokens=100, explain=True)
    assert len(recalled.hits) == 2
    assert 0 < recalled.tokens <= 100
    assert (alert.id in recalled.context, task.id in recalled.context) == (True, False)
    assert sum(recalled.hits[0].explanation.values()) == pytest.approx(recalled.hits[0].score, abs=1e-4)
    assert task.id in client.recall("scanner", max_tokens=150, form="index").context


def test_the_default_model_finds_by_meaning_in_and_across_languages(start_node, with_multilingual):
    node = start_node(**with_multilingual)
    client = node.client()
    cats, bill = "猫を二匹飼っています。", "The invoice is due on the twentieth."
    for text in (cats, bill, "Backups run at night.", "会議室は三階にあります。"):
        client.remember(text)
    node.settle()
    for query, expected in [("ペットは？", cats), ("Do I have pets?", cats), ("請求書の支払期限は？", bill)]:
        assert contents(client.recall(query))[0] == expected
    assert all(hit.weak for hit in client.recall("quantum chromodynamics").hits)
    assert client.recall("quantum chromodynamics", min_relevance=0.5).hits == []
    assert [(hit.content, hit.weak) for hit in client.recall("invoice", min_relevance=0.5).hits] == [(bill, False)]


def test_a_day_given_as_until_is_included_and_a_time_is_not(node):
    client = node.client()
    client.remember("The audit closed.", type="event", occurred_at="2026-04-30T15:00:00Z")
    ends = ["2026-04-30", "2026-04-29", "2026-04-30T00:00:00Z", "2026-04-30T15:00:00Z"]
    assert [len(client.recall("audit", since="2026-04-29", until=end).hits) for end in ends] == [1, 0, 0, 0]


@pytest.mark.parametrize("vectors", [False, True])
def test_a_memory_reported_wrong_falls_below_one_that_matches_less(start_node, with_multilingual, vectors):
    node = start_node(**with_multilingual if vectors else {})
    client = node.client()
    wrong, right = (client.remember(text).memory.id for text in ("Staging uses port 8080.", "Staging listens on 8443."))
    node.settle()
    client.feedback(memory_ids=[wrong], outcome=-1)
    for query in ("staging port", "Which port does staging use?"):
        assert [hit.id for hit in client.recall(query).hits] == [right, wrong]


def test_paragraphs_that_were_loaded_together_do_not_correct_one_another(start_node, with_multilingual):
    node = start_node(**with_multilingual)
    client = node.client()
    for line, length in (("東", 12), ("西", 18), ("南", 25)):
        text = (
            f"市営地下鉄の{line}線は、中央駅から郊外の住宅地までを結ぶ路線であり、現在の営業距離は{length}キロである。"
        )
        client.ingest(line, [{"role": "user", "content": text}])
    node.settle()
    hits = client.recall("市営地下鉄の東線の営業距離は？", kind="message").hits
    assert "東線" in hits[0].content
    assert not any(hit.outdated for hit in hits)
