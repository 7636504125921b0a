from benchmarks.changes import Pair, figures, load_pairs, outcomes
from benchmarks.datasets import SHIPPED
from dev.changes.fit import groups


def test_each_figure_counts_what_the_node_did(node):
    pairs = [
        Pair("en", "replaces", "CI runs on Jenkins.", "We switched CI from Jenkins to Buildkite.", "CI"),
        Pair(
            "en",
            "replaces",
            "The staging database is PostgreSQL 14.",
            "The staging database is PostgreSQL 16.",
            "staging",
        ),
        Pair("en", "replaces", "Lunch is at noon.", "Ravi bought skis.", "lunch"),
        Pair("en", "replaces", "Parking is free.", "Maybe parking costs money.", "parking"),
        Pair("en", "both", "I like sushi.", "I also like ramen.", "What do I like?"),
        Pair("en", "both", "We use Redis.", "We replaced Redis with Valkey.", "Redis"),
    ]
    http = node.http()

    def call(path, body=None):
        return http.request("POST" if body else "GET", path, json=body).json()

    found = figures(outcomes(call, pairs, node.settle))

    assert [list(table.values()) for table in found.values()] == [[50, 50, 50], [50, 100]]


def test_the_model_was_not_fitted_on_the_pairs_that_measure_it():
    fitted = {tuple(line[1:3]) for lines in groups() for line in lines}
    pairs = load_pairs(SHIPPED)

    assert {pair.relation for pair in pairs} == {"replaces", "both"}
    assert fitted.isdisjoint((pair.first, pair.second) for pair in pairs)
