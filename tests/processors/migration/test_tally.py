import pytest

from daicho.processors.migration.move import Answer
from daicho.processors.migration.tally import Comparison, Tally, missed, script_of


def tally_of(*pairs, probe=False):
    tally = Tally()
    for number, (old, new) in enumerate(pairs):
        one = Comparison.of(str(number), "sub", list(old), list(new))
        tally.add(one, "latin", Answer([], 0.001), Answer([], 0.003), probe=probe)
    return tally


def test_losing_the_best_hit_costs_more_than_losing_the_last():
    assert missed(list("abc"), list("bc")) == pytest.approx(4 / 7)
    assert missed(list("abc"), list("ba")) == pytest.approx(1 / 7)
    assert missed(list("abc"), list("cba")) == 0


def test_recalls_that_find_nothing_do_not_hide_a_loss():
    summary = tally_of(("ab", "ab"), ("a", ""), ("", "z"), *[("", "")] * 50).summary()
    assert (summary.compared, summary.shared, summary.old_only, summary.new_only) == (53, 2, 1, 1)
    assert (summary.loss, summary.gain, summary.overlap) == (0.5, 0.5, pytest.approx(1 / 3, abs=1e-4))
    assert (summary.only_old_answered, summary.only_new_answered) == (1, 1)
    assert (summary.old_latency.p50_ms, summary.new_latency.p95_ms) == (1, 3)


def test_the_worst_example_comes_first_and_a_repeat_counts_once():
    tally = tally_of(("ab", "a"), ("cd", "x"), ("cd", "x"), ("e", "e"))
    assert [one.old_only for one in tally.worst] == [["c", "d"], ["b"]]


def test_probes_stay_out_of_the_figures_of_real_recalls():
    summary = tally_of(("a", "a"), probe=True).summary()
    assert (summary.compared, summary.loss, summary.probes.compared, summary.probes.loss) == (0, None, 1, 0)


def test_queries_are_grouped_by_script():
    assert list(map(script_of, ["café hours", "締め日は？", "когда"])) == ["latin", "japanese", "other"]
