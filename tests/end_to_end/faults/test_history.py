"""Each rule of the fault suite catches what it is for."""

import math

import pytest

from tests.end_to_end.faults.history import Operation, violations


def op(kind, text, began, key=None, served=(), took=1):
    return Operation(kind, "ann", text, key, began, began + took, served=list(served))


def line(text, key=None, state="current"):
    return {"content": text, "key": key, "state": state}


WRITE, ERASE = op("remember", "a", 0), op("erase", "a", 2)
SETS = [op("set", "1", 0, "k"), op("set", "2", 2, "k")]
SETTLED = [line("1", "k", "superseded"), line("2", "k")]


@pytest.mark.parametrize(
    ("history", "lines", "rule"),
    [
        ([WRITE], [line("a")], None),
        ([WRITE], [], "lost"),
        ([op("remember", "a", 0, took=math.inf)], [], None),
        ([WRITE], [line("a"), line("a")], "doubled"),
        ([WRITE, op("list", "", 2)], [line("a")], "stale read"),
        ([WRITE, ERASE], [line("a", state="forgotten")], "served after erase"),
        ([WRITE, ERASE, op("recall", "a", 4, served=[(None, "a")])], [], "served after erase"),
        ([WRITE, ERASE, op("recall", "a", 2.5, served=[(None, "a")]), op("list", "", 2.5)], [], None),
        ([WRITE, op("forget", "a", 2)], [line("a")], "served after forget"),
        (SETS, SETTLED, None),
        (SETS, [line("1", "k"), line("2", "k")], "not one value"),
        ([*SETS, op("list", "", 4)], SETTLED, "not one value"),
        ([*SETS, op("list", "", 4, served=[("k", "1")])], SETTLED, "stale read"),
    ],
)
def test_a_history_breaks_the_rule_that_it_should(history, lines, rule):
    found = violations(history, {"replay": {"ann": lines}, "a": {"ann": lines}})
    assert [each.partition(":")[0] for each in found] == ([rule] if rule else [])


def test_a_node_that_differs_from_a_replay_or_does_not_answer_is_named():
    exports = {"replay": {"ann": [line("a")]}, "a": {"ann": []}, "b": {"ann": None}}
    assert violations([WRITE], exports) == [f"diverged: {node} and a replay, on ann" for node in "ab"]
