import pytest

from daicho.projections.changes.stated import replacements_in

REPLACES = [
    ("I live in Portland.", "I moved from Portland to Denver last week."),
    ("CI runs on Jenkins.", "We switched CI from Jenkins to Buildkite."),
    ("The upload limit is 10 MB.", "The upload limit was raised from 10 MB to 25 MB."),
    ("The user uses Vim.", "The user switched from Vim to Helix."),
    ("We use Redis.", "We replaced Redis with Valkey."),
    ("Use npm.", "From now on, use pnpm instead of npm."),
    ("I drink coffee.", "I no longer drink coffee."),
    ("The stand-up is at 9:30.", "The stand-up moved from 9:30 to 10:00."),
    ("横浜に住んでいます。", "先週、横浜から福岡に引っ越しました。"),
    ("CIはJenkinsを使っている。", "CIをJenkinsからBuildkiteに移行した。"),
    ("定例は月曜です。", "定例は月曜から水曜に変わりました。"),
]
LEAVES = [
    ("I am from Portland.", "I moved from Portland to Denver."),
    ("I work in Portland.", "I moved from Portland to Denver."),
    ("I lived in Portland.", "I moved from Portland to Denver."),
    ("I live in Portland.", "My sister moved from Portland to Denver."),
    ("I live in Portland.", "They moved from Portland to Denver."),
    ("I live in Portland.", "I moved from Portland to Denver for the summer."),
    ("I live in Portland.", "I never moved from Portland to Denver."),
    ("I live in Portland.", "I flew from Portland to Denver."),
    ("I live in Portland.", "Have I moved from Portland to Denver?"),
    ("I live in Portland. I have two cats.", "I moved from Portland to Denver."),
    ("Mobile CI runs on Jenkins.", "We switched CI from Jenkins to Buildkite."),
    ("CI runs on Jenkins.", "We switched mobile CI from Jenkins to Buildkite."),
    ("CI runs on Jenkins.", "We switched some of CI from Jenkins to Buildkite."),
    ("CI runs on Jenkins.", "We almost switched CI from Jenkins to Buildkite."),
    ("CI doesn't run on Jenkins.", "We switched CI from Jenkins to Buildkite."),
    ("Use npm.", "Use pnpm instead of npm in the monorepo."),
    ("Use npm.", "Never use pnpm instead of npm."),
    ("I drink coffee.", "I no longer drink coffee after lunch."),
    ("I drink coffee.", "I no longer drink only coffee."),
    ("I no longer drink coffee.", "I no longer drink coffee now."),
    ("The limit is 10 MB.", "The limit was raised from 1 MB to 10 MB."),
    ("横浜に住んでいます。", "いとこが横浜から福岡に引っ越しました。"),
    ("横浜に住んでいました。", "横浜から福岡に引っ越しました。"),
    ("横浜に住んでいます。", "横浜から福岡に引っ越したい。"),
    ("CIはJenkinsを使っている。", "CIをJenkinsからBuildkiteに移行する予定だ。"),
    ("CIはJenkinsを使っている。", "モバイルのCIをJenkinsからBuildkiteに移行した。"),
]


@pytest.mark.parametrize(("older", "newer"), REPLACES + LEAVES)
def test_a_statement_ends_only_what_it_plainly_says_that_it_replaces(older, newer):
    assert any(each.ends(older) for each in replacements_in(newer)) == ((older, newer) in REPLACES)


def test_such_a_statement_supersedes_what_came_before_it_in_its_domain(node):
    memory, (older, newer) = node.client(), REPLACES[1]
    old = memory.remember(older, occurred_at="2025-01-01T00:00Z").memory
    memory.remember(older, domain="other")

    assert memory.remember(newer, type="event", occurred_at="2024-01-01T00:00Z").superseded == []
    assert memory.remember(newer, type="task").superseded == []
    assert memory.remember(newer).superseded == [old.id]
    assert older in memory.recall("CI", as_of="2025-02-01T00:00Z").context
    memory.restore(old.id)
    assert memory.get(old.id).state == "current"
