import asyncio
import random
from datetime import UTC, datetime
from typing import TypedDict

import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from daicho.api.adapters import langgraph
from daicho.api.adapters.langgraph import DaichoStore, HeldWarning, MaskedWarning, NotStored
from tests.support.nodes import FakeClock

LABELS = ["a", "ab", 'a", "b', "利用者"]


def generated_op(chance):
    namespace, key = tuple(chance.choices(LABELS, k=chance.randint(1, 2))), chance.choice(["a", "k"])
    number = chance.randint(0, 3)
    value = {"n": number, "inner": {"tags": chance.choices("xy", k=chance.randint(0, 1))}}
    operator = chance.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"])
    filter = chance.choice([None, {"n": number}, {"n": {operator: number}}, {"inner": value["inner"]}])
    condition = MatchCondition(chance.choice(["prefix", "suffix"]), chance.choice([namespace, ("*", namespace[0])]))
    return chance.choice(
        [PutOp(namespace, key, value)] * 3
        + [
            PutOp(namespace, key, None),
            GetOp(namespace, key),
            SearchOp(namespace[: chance.randint(0, 2)], filter, limit=100),
            ListNamespacesOp(chance.choice([(), (condition,)]), chance.choice([None, 1]), 3, chance.randint(0, 1)),
        ]
    )


def comparable(result):
    if hasattr(result, "value"):
        return result.namespace, result.key, result.value
    if result and hasattr(result[0], "value"):  # neither store promises an order
        return sorted(map(comparable, result), key=str)
    return result


@pytest.mark.parametrize("seed", range(3))
def test_it_behaves_as_the_in_memory_store(node, seed):
    ours, theirs, chance = DaichoStore(node.client(role="agent")), InMemoryStore(), random.Random(seed)
    for _ in range(60):
        ops = sorted((generated_op(chance) for _ in range(3)), key=lambda op: isinstance(op, GetOp))
        assert list(map(comparable, ours.batch(ops))) == list(map(comparable, theirs.batch(ops))), ops
        for namespace in [namespace for namespace, items in theirs._data.items() if not items]:
            del theirs._data[namespace]  # it lists a namespace that was merely looked at, or has been emptied
    pages = [item for offset in range(0, 60, 7) for item in ours.search((), limit=7, offset=offset)]
    assert len(pages) > 10
    assert comparable(pages) == comparable(theirs.search((), limit=100))


def test_a_graph_remembers_from_one_run_to_the_next(node):
    class State(TypedDict):
        said: str
        known: list[str]

    def listen(state):
        known = [item.value["text"] for item in get_store().search(("notes",), query=state["said"], limit=1)]
        get_store().put(("notes", "mika"), state["said"], {"text": state["said"]})
        return {"known": known}

    def graph():
        return StateGraph(State).add_node(listen).add_edge(START, "listen").compile(store=DaichoStore(node.client()))

    for said in ("The bus leaves at nine", "The kiln fires at dawn"):
        graph().invoke({"said": said})
    assert asyncio.run(graph().ainvoke({"said": "When is the kiln lit?"}))["known"] == ["The kiln fires at dawn"]


def test_a_query_scores_only_what_is_indexed_in_its_namespace(node):
    store = DaichoStore(node.client())
    store.put(("a",), "hidden", {"text": "kiln"}, index=False)
    store.put(("a",), "found", {"text": "kiln"})
    store.put(("ab",), "elsewhere", {"text": "kiln"})
    found = asyncio.run(store.asearch(("a",), query="kiln"))
    assert [(item.key, item.score is not None) for item in found] == [("found", True), ("hidden", False)]


def test_an_item_lives_for_its_minutes_after_the_last_read(start_node, monkeypatch):
    clock = FakeClock(datetime.now(UTC))
    monkeypatch.setattr(langgraph, "datetime", type("Now", (), {"now": staticmethod(lambda zone: clock())}))
    store = DaichoStore(start_node(clock=clock).client())
    for key in ("read", "unread"):
        store.put(("a",), key, {"n": 1}, ttl=10)
    clock.advance(minutes=8)
    assert store.get(("a",), "read")
    assert store.get(("a",), "unread", refresh_ttl=False)
    clock.advance(minutes=8)
    assert [item.key for item in store.search(("a",))] == ["read"]


def test_the_caller_is_told_what_the_gate_masks_or_refuses_and_the_rest_of_a_batch_is_kept(node):
    store = DaichoStore(node.client())
    with pytest.warns(MaskedWarning, match="email"):
        store.put(("a",), "contact", {"to": "desk@example.com"})
    with pytest.raises(NotStored, match="card"):
        store.batch([PutOp(("a",), "card", {"number": "4111 1111 1111 1111"}), PutOp(("a",), "fine", {"n": 1})])
    assert {item.key: item.value for item in store.search(("a",))} == {"contact": {"to": "[EMAIL]"}, "fine": {"n": 1}}


@pytest.mark.parametrize(
    ("text", "kept"), [("I have asthma.", None), ("I like hills. I have asthma.", {"text": "I like hills. [WITHHELD]"})]
)
def test_a_held_item_raises_unless_a_warning_is_asked_for(node, text, kept):
    owner = node.client()
    with pytest.raises(NotStored, match="sensitive:health"):
        DaichoStore(owner).put(("a",), "raised", {"text": text})
    store = DaichoStore(owner, on_held="warn")

    with pytest.warns(HeldWarning) as warned:
        store.put(("a",), "warned", {"text": text})

    assert getattr(store.get(("a",), "warned"), "value", None) == kept
    owner.consent(warned[0].message.reply.proposal_id)
    assert store.get(("a",), "warned").value == {"text": text}
    with pytest.raises(NotStored, match="card"):
        store.put(("a",), "refused", {"text": "Card 4111 1111 1111 1111"})
