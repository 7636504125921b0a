"""What a later sitting finds: its branch's handoff, the open issues, and the instructions that matter most."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from daicho.errors import NotFound
from daicho.producers.importing.files import Options, import_files
from tests.support.nodes import Running

FLAKY, SLOW = "test_checkout is flaky under load", "The invoice export takes an hour"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("resuming"))
    yield running
    running.close()


@pytest.fixture
def memory(node):
    return node.client(secrets.token_hex(4))


def issues(memory, branch):
    return re.findall(r"- Known issue.*?: (.*)", memory.briefing(branch=branch).context)


def test_each_branch_keeps_its_own_handoff_and_a_new_one_starts_from_the_latest(memory):
    memory.handoff("Old walrus work.", branch="a")
    memory.handoff("Heron work.", branch="b", commit="bbbb222", checks={"heron": True})
    memory.handoff("Walrus work.", branch="a", commit="aaaa111")

    assert [memory.briefing(branch=name).commit for name in ("a", "b", "c", None)] == [
        "aaaa111",
        "bbbb222",
        "aaaa111",
        "aaaa111",
    ]
    assert "heron" not in memory.briefing(branch="a").context.lower()
    assert ["another branch" in memory.briefing(branch=name).context for name in "ac"] == [False, True]
    assert "Heron work." in memory.recall("heron work").context
    first = memory.handoffs(limit=1)
    listed = [*first.handoffs, *memory.handoffs(cursor=first.cursor).handoffs]
    assert [(each.summary, each.version) for each in listed] == [("Walrus work.", 2), ("Heron work.", 1)]


def test_a_handoff_that_names_no_branch_counts_for_every_branch(memory):
    memory.handoff("Older.", branch="a")
    memory.handoff("Newer.")
    assert "Newer." in memory.briefing(branch="a").context


def test_a_handoff_of_the_first_release_goes_on_as_its_branchs(memory):
    old = memory.put_document("handoffs", "handoff", "Old.", attributes={"branch": "main", "known_issues": [FLAKY]})
    memory.handoff("Elsewhere.", branch="b")
    new = memory.handoff("New.", branch="main").handoff
    assert (new.id, new.version, new.known_issues) == (old.document.id, 2, [FLAKY])


def test_a_known_issue_stays_on_every_branch_until_any_closes_it(memory):
    memory.handoff("One.", branch="main", known_issues=[FLAKY])
    memory.handoff("Two.", branch="fix", known_issues=[SLOW])
    memory.handoff("Three.", branch="main", known_issues=[])
    assert [issues(memory, name) for name in ("main", "fix")] == [[FLAKY, SLOW], [SLOW, FLAKY]]

    assert memory.handoff("Four.", branch="fix", closed_issues="flaky test_checkout").open_issues == [SLOW]
    for branch in ("fix", "main", "fix"):
        memory.handoff("Later.", branch=branch)
        assert issues(memory, "main") == [SLOW]

    assert memory.handoff("Back.", branch="main", known_issues=FLAKY, done=SLOW).open_issues == [FLAKY]
    memory.handoff("Last.", branch="fix")
    assert issues(memory, "fix") == [FLAKY]


def test_words_that_fit_two_issues_close_neither(memory):
    memory.handoff(known_issues=["請求書の出力が遅い", "請求書の合計がずれる"])
    assert len(memory.handoff(closed_issues="請求書").open_issues) == 2
    assert memory.handoff(closed_issues="請求書の合計").open_issues == ["請求書の出力が遅い"]


def test_handoffs_at_the_same_moment_lose_no_issue(memory):
    found = [f"Fault {n} in the parser" for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: memory.handoff(known_issues=found[n], branch="ab"[n % 2]), range(6)))
    assert sorted(issues(memory, "a")) == found


def test_a_retry_is_still_a_retry_after_an_issue_has_been_added(memory):
    memory.handoff("First.", idempotency_key="k")
    memory.handoff("Second.", known_issues=FLAKY)
    memory.handoff("First.", idempotency_key="k")
    assert memory.handoffs().handoffs[0].summary == "Second."


def test_a_decision_that_replaces_another_takes_its_place_and_its_topic(memory):
    first = memory.record_decision("Use Jenkins.", "We have it.", key="ci").decision
    memory.handoff("Moved.", decisions=[{"what": "Use Buildkite.", "why": "Quicker.", "supersedes": first.id}])
    assert re.findall(r"Use \w+\.", memory.briefing().context) == ["Use Buildkite."]
    memory.record_decision("Use Actions.", "Cheaper.", key="ci")
    assert [each.what for each in memory.decisions().decisions] == ["Use Actions."]

    with pytest.raises(NotFound):
        memory.handoff("Never stored.", decisions=[{"what": "A.", "why": "B.", "supersedes": "doc_none"}])
    assert memory.handoffs().handoffs[0].summary == "Moved."


@pytest.mark.parametrize(
    ("older", "newer", "rejected", "is_replaced"),
    [
        ("Store prices as floats.", "Store prices as whole cents.", ["Floats: sums drift"], True),
        ("We deploy on Heroku.", "We moved deployment from Heroku to Fly.io.", [], True),
        ("Use REST for the public API.", "Replace REST with gRPC for the public API.", [], True),
        ("認証はJWTで行う。", "認証はJWTではなくセッションで行う。", [], True),
        ("Use SQLite for the queue.", "Use Redis for the cache.", ["SQLite"], False),
        ("Use Jenkins for CI.", "Run CI on every pull request.", [], False),
        ("Build with Vite, not webpack.", "Test with Vite, not webpack.", [], False),
    ],
)
def test_a_decision_that_gives_up_an_earlier_choice_marks_it(memory, older, newer, rejected, is_replaced):
    memory.record_decision(older, "It was simple.")
    id = memory.record_decision(newer, "We learnt more.", rejected=rejected).decision.id
    context = memory.briefing().context
    assert context.index(newer) < context.index(older)
    assert (f"[may be outdated by {id}] {older}" in context) == is_replaced


def test_a_long_rules_file_gives_its_bans_and_its_top_in_order_and_crowds_out_no_said_rule(memory, tmp_path):
    rules = [f"Always run check {n} of the payment suite before merging." for n in range(194)]
    rules[90], rules[150] = "Never run check 90 in production.", "本番で check 150 を実行しないでください。"
    memory.remember("Keep replies short.", type="instruction")
    (path := tmp_path / "CLAUDE.md").write_text("".join(f"- {rule}\n" for rule in rules))
    import_files(lambda: memory, [path], Options())

    context = memory.briefing().context

    shown = [int(number) for number in re.findall(r"check (\d+)", context)]
    assert 20 < len(shown) < 194
    assert shown[:20] == [90, 150, *range(18)]
    assert shown[2:] == sorted(shown[2:])
    assert "Keep replies short." in context
    assert "outdated" not in context


def test_a_line_added_to_a_file_outdates_none_of_its_others(memory, tmp_path):
    path = tmp_path / "CLAUDE.md"
    for versions in ([14], [14, 16]):
        path.write_text("".join(f"- Test every migration on PostgreSQL {version}.\n" for version in versions))
        import_files(lambda: memory, [path], Options())
    context = memory.briefing().context
    assert (context.count("PostgreSQL"), "outdated" in context) == (2, False)


def test_what_a_later_memory_appears_to_change_comes_after_it_and_is_marked(memory):
    memory.remember("The staging database is PostgreSQL 14.")
    memory.remember("The staging database is PostgreSQL 16.")
    lines = [line for line in memory.briefing().context.splitlines() if "PostgreSQL" in line]
    assert "16" in lines[0].split()[-1]
    assert ["outdated" in line for line in lines] in ([False], [False, True])


def test_the_handoffs_time_is_given_in_the_readers_zone(memory):
    when = memory.handoff("Done.").handoff.recorded_at
    assert f"{(when.hour + 9) % 24:02}:{when:%M} UTC+09:00" in memory.briefing(utc_offset=540).context
