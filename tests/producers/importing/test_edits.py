"""Importing a Markdown file again after it was edited."""

from contextlib import closing
from itertools import count

import pytest

from daicho.errors import Invalid
from daicho.producers.importing.files import Options, import_files
from tests.support.nodes import Running

NPM, PNPM, LINT, TABS = "Use npm", "Use pnpm", "Lint before a commit", "Indent with tabs"
_identities = count()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with closing(Running(tmp_path_factory.mktemp("edits") / "data")) as node:
        yield node


@pytest.fixture
def client(shared):
    return shared.client(f"editor-{next(_identities)}")


@pytest.fixture
def save(client, write):
    """Writes a file, with a bullet for each line that is not a heading, and imports it."""

    def save(*lines, name="CLAUDE.md", **options):
        path = write(name, "".join(f"{line}\n" if line[0] == "#" else f"- {line}\n" for line in lines))
        report = import_files(lambda: client, [path], Options(**options))
        save.warnings = report.warnings
        counts = {name: getattr(report, name) for name in ("stored", "superseded", "forgotten", "restored", "held")}
        return {name: number for name, number in counts.items() if number}

    return save


def ids(client, state="current", **filters):
    return {memory.content: memory.id for memory in client.list(state=state, **filters).memories}


def test_a_changed_line_supersedes_and_a_removed_one_is_forgotten_as_the_dry_run_said(client, save):
    save(NPM, LINT, TABS)
    assert list(ids(client)) == [NPM, LINT, TABS]
    before = list(client.export())
    preview = save(PNPM, TABS, "Deploy on Mondays", dry_run=True)
    assert list(client.export()) == before
    assert save(PNPM, TABS, "Deploy on Mondays") == preview == {"stored": 2, "superseded": 1, "forgotten": 1}
    assert (list(ids(client, "superseded")), list(ids(client, "forgotten"))) == ([NPM], [LINT])
    assert client.get(ids(client, "superseded")[NPM]).superseded_by == ids(client)[PNPM]
    assert save(PNPM, TABS, "Deploy on Mondays") == {}


def test_lines_that_come_back_are_the_same_memories_again(client, save):
    save(NPM, LINT)
    first = ids(client)
    save(PNPM)
    assert save(NPM, LINT) == {"restored": 2, "superseded": 1}
    assert ids(client) == first
    assert save(NPM, LINT, PNPM) == {"restored": 1}


def test_a_line_may_move_within_its_section_or_to_another_or_lose_its_full_stop(client, save):
    save("# Tools", f"{NPM}.", LINT, "# Style", TABS)
    assert save("# Tools", LINT, NPM, "# Style", TABS) == {}
    assert save("# Tools", NPM, "# Style", TABS, LINT) == {"stored": 1, "superseded": 1}
    assert set(ids(client)) == {f"Tools: {NPM}.", f"Style: {TABS}", f"Style: {LINT}"}


def test_what_the_user_restored_forgot_or_erased_stays_so(client, save):
    save(NPM, LINT, TABS)
    known = ids(client)
    client.forget(known[LINT])
    client.erase(known[TABS])
    assert save("Deploy on Mondays") == {"stored": 1, "forgotten": 1}
    client.restore(known[NPM])
    assert save("Deploy on Mondays") == save("Deploy on Mondays", NPM, LINT, TABS) == {}
    assert save(LINT, TABS, name="moved/CLAUDE.md") == {}
    assert set(ids(client)) == {NPM, "Deploy on Mondays"}


def test_a_correction_outlasts_the_same_line_and_its_removal_but_not_a_later_change(client, save):
    save(NPM, LINT)
    known = ids(client)
    client.update(known[NPM], content="Use yarn")
    client.update(known[LINT], content="Lint and test before a commit")
    assert save(NPM, LINT) == {}
    assert save(PNPM) == {"stored": 1, "superseded": 1}
    assert set(ids(client)) == {PNPM, "Lint and test before a commit"}
    assert known[LINT] in save.warnings[0]


def test_a_line_stays_forgotten_or_corrected_when_its_heading_is_renamed(client, save):
    save("# Tools", NPM, LINT, TABS)
    known = ids(client)
    client.forget(known[f"Tools: {LINT}"])
    client.update(known[f"Tools: {NPM}"], content="Use yarn")
    for _ in range(2):
        save("# Habits", NPM, LINT, TABS)
        assert set(ids(client)) == {"Use yarn", f"Habits: {TABS}"}


def test_an_erased_line_does_not_come_back_with_a_lead_in(client, save, write):
    save(NPM, LINT, name="notes.md")
    client.erase(ids(client)[NPM])
    import_files(lambda: client, [write("notes.md", f"Always do these.\n- {NPM}\n- {LINT}\n")], Options())
    assert list(ids(client)) == [f"Always do these: {LINT}"]


def test_other_files_other_domains_and_memories_that_no_file_stored_are_left_alone(client, save):
    client.remember(TABS, type="instruction")
    client.import_lines([{"kind": "statement", "content": LINT, "type": "instruction", "session_id": "CLAUDE.md"}])
    save(NPM, LINT, TABS)
    save(NPM, domain="other")
    assert save("Deploy on Mondays", name="elsewhere/CLAUDE.md") == {"stored": 1}
    assert save("Squash merges") == {"stored": 1, "forgotten": 1}
    assert set(ids(client)) == {TABS, LINT, "Deploy on Mondays", "Squash merges"}
    assert list(ids(client, domain="other")) == [NPM]


def test_a_line_in_two_files_stays_until_both_have_lost_it(client, save):
    save(NPM, LINT)
    save(NPM, TABS, name="AGENTS.md")
    assert save(LINT) == {}
    assert save(TABS, name="AGENTS.md") == {"forgotten": 1}
    assert save(NPM, TABS, name="AGENTS.md") == {"restored": 1}


def test_a_link_to_a_file_is_that_file(client, save, write, tmp_path):
    save(NPM)
    (tmp_path / "AGENTS.md").symlink_to(write("CLAUDE.md", f"- {PNPM}\n"))
    assert import_files(lambda: client, [tmp_path / "AGENTS.md"], Options()).superseded == 1


def test_an_emptied_file_forgets_its_lines_and_is_otherwise_an_error(client, save):
    save(NPM)
    assert save("# Rules") == {"forgotten": 1}
    with pytest.raises(Invalid, match="nothing under"):
        save("# Rules")


def test_a_damaged_file_retires_nothing(client, save, tmp_path):
    save("締め日は20日です", NPM)
    (tmp_path / "CLAUDE.md").write_bytes("- 締め日は20日です\n".encode() + b"- Use n\xffm\n")
    report = import_files(lambda: client, [tmp_path / "CLAUDE.md"], Options())
    assert (report.bad, len(ids(client)), "not forgotten" in report.warnings[0]) == (1, 2, True)


def test_a_line_that_waited_for_consent_follows_its_file_too(client, save):
    assert save("I was diagnosed with diabetes", NPM, name="notes.md") == {"stored": 1, "held": 1}
    client.consent(client.proposals(status="needs_consent").proposals[0].id, allow=True)
    assert save(NPM, name="notes.md") == {"forgotten": 1}


def test_a_rules_file_is_not_judged_for_guesses_but_is_for_secrets(client, save):
    lines = ("I think the cache is probably stale after a rebase", "The card is 4111 1111 1111 1111")
    assert save(*lines, name="notes.md") == {}
    assert save(*lines) == {"stored": 1}
    assert list(ids(client)) == [lines[0]]


def test_a_table_of_local_times_is_the_same_in_another_zone(client, write, in_zone):
    path = write("n.csv", "text,type,date\nShipped,event,2026-06-01 18:00\n")
    in_zone("America/Los_Angeles")
    import_files(lambda: client, [path], Options())
    assert client.list().memories[0].occurred_at.isoformat() == "2026-06-01T18:00:00-07:00"
    in_zone("UTC")
    assert import_files(lambda: client, [path], Options()).duplicate == 1
