from itertools import count

import pytest

from daicho.errors import Forbidden, Invalid, NotFound
from daicho.projections.store.shard import Shard
from daicho.projections.store.working import holdings
from tests.support.nodes import Running, run_cli

NAMES = count()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    node = Running(tmp_path_factory.mktemp("sessions") / "data")
    yield node
    node.close()


@pytest.fixture
def name():
    return f"user{next(NAMES)}"


@pytest.fixture
def memory(site, name):
    return site.client(name)


def turns(day, *texts, hour=9):
    return [
        {"id": f"{hour}.{n}", "role": "user", "content": text, "timestamp": f"2026-03-{day:02}T{hour:02}:{n:02}+09:00"}
        for n, text in enumerate(texts)
    ]


def contents(page):
    return [message.content for message in page.messages]


def test_sessions_are_listed_by_when_they_were_last_spoken_in(memory):
    memory.ingest("long", turns(1, "One.", "Two."))
    memory.ingest("newest", turns(9, "Three."))
    memory.ingest("long", turns(5, "Four.", hour=10))
    memory.ingest("oldest", turns(2, "Five."))

    sessions = memory.sessions().sessions

    assert [(each.session_id, each.messages) for each in sessions] == [("newest", 1), ("long", 3), ("oldest", 1)]
    assert (sessions[1].first_at.isoformat(), sessions[1].last_at.isoformat()) == (
        "2026-03-01T09:00:00+09:00",
        "2026-03-05T10:00:00+09:00",
    )


def test_messages_are_in_the_order_said_with_the_system_prompt_in_its_place(memory):
    memory.ingest("s", turns(1, "Later.", hour=11))
    memory.ingest("s", [{"role": "system", "content": "Be kind."}, *turns(1, "First.", "Second. " * 500)])
    memory.ingest("other", turns(1, "Elsewhere.", hour=10))

    assert contents(memory.messages("s")) == ["Be kind.", "First.", "Second. " * 500, "Later."]
    assert contents(memory.messages())[-2:] == ["Elsewhere.", "Later."]
    assert memory.sessions().sessions[0].messages == 4
    assert memory.messages("unknown").messages == []


def test_pages_give_everything_once_even_at_one_instant_and_across_new_writes(memory):
    same = {"role": "user", "timestamp": "2026-03-01T09:00:00.123457Z"}
    for session in "abcde":
        memory.ingest(session, [same | {"content": f"{session}{n}"} for n in range(5)])

    first = memory.sessions(limit=2)
    memory.ingest("f", turns(9, "New."))
    rest = memory.sessions(limit=3, cursor=first.cursor)
    head = memory.messages("c", limit=3)
    memory.erase(head.messages[-1].id)
    tail = memory.messages("c", limit=3, cursor=head.cursor)

    assert [each.session_id for each in first.sessions + rest.sessions] == list("edcba")
    assert contents(head) + contents(tail) == [f"c{n}" for n in range(5)]
    assert rest.cursor is tail.cursor is None


def test_forgotten_and_held_messages_are_left_out(memory):
    assert memory.ingest("s", turns(1, "Hello.", "I was diagnosed with diabetes.", "Oops.", "Bye.")).held == 1
    memory.forget(memory.messages("s").messages[1].id)

    assert contents(memory.messages("s")) == ["Hello.", "Bye."]
    assert memory.sessions().sessions[0].messages == 2


def test_a_key_sees_and_changes_only_its_domains(site, name, memory):
    memory.ingest("s", [{"role": "system", "content": "Home prompt."}, *turns(1, "At home.")], domain="home")
    memory.ingest("s", turns(2, "At work."), domain="work")
    limited = site.client(name, domains=["work"])

    assert [each.domain for each in memory.sessions(domain="*").sessions] == ["work", "home"]
    assert [(each.domain, each.messages) for each in limited.sessions(domain="*").sessions] == [("work", 1)]
    assert contents(limited.messages("s", domain="*")) == ["At work."]
    for verb in (limited.messages, limited.forget_session, limited.restore_session):
        with pytest.raises(Forbidden):
            verb("s", domain="home")
    limited.forget_session("s", domain="work")
    assert contents(memory.messages("s", domain="*")) == ["Home prompt.", "At home."]


@pytest.mark.parametrize("cursor", ["x", "12", "1_２", "1_" + "9" * 50])
def test_a_bad_cursor_is_named(memory, cursor):
    for verb in (memory.sessions, memory.messages):
        with pytest.raises(Invalid, match="cursor"):
            verb(cursor=cursor)


def test_a_page_of_a_large_identity_reads_little_more_than_its_own_text(node, monkeypatch):
    memory = node.client()
    for session in "abc":
        memory.ingest(session, turns(1, *(f"Line {n}." for n in range(50))), extract=False)
    node.restart()
    read, items = [], Shard.items
    monkeypatch.setattr(holdings, "_SMALL", 0)
    monkeypatch.setattr(Shard, "items", lambda shard, changes: read.extend(changes) or items(shard, changes))

    page = memory.messages("b", limit=5)

    assert {message.id for message in page.messages} <= {change.version.id for change in read}
    assert len(read) < 25


def test_a_forgotten_conversation_takes_its_memories_and_comes_back_as_it_was(site, memory):
    memory.ingest("a/b", turns(1, "I prefer green tea.", "A slip.", "I prefer window seats."))
    memory.ingest("kept", turns(2, "I prefer trains."))
    site.settle()
    memory.forget(memory.messages("a/b").messages[1].id)
    memory.update(memory.list(contains="window").memories[0].id, pinned=True)

    forgotten = memory.forget_session("a/b")

    assert (forgotten.messages, forgotten.memories) == (2, 1)
    assert [each.session_id for each in memory.sessions().sessions] == ["kept"]
    assert {each.content for each in memory.list().memories} == {"I prefer window seats.", "I prefer trains."}
    assert memory.recall("green tea").hits == []
    assert memory.forget_session("a/b").messages == 0

    restored = memory.restore_session("a/b")

    assert (restored.messages, restored.memories) == (2, 1)
    assert contents(memory.messages("a/b")) == ["I prefer green tea.", "I prefer window seats."]
    with pytest.raises(NotFound, match="session"):
        memory.forget_session("a/b", domain="work")


def test_a_conversation_longer_than_one_record_is_forgotten_whole(memory):
    memory.ingest("s", [{"role": "user", "content": f"Line {n}."} for n in range(250)], extract=False)

    assert memory.forget_session("s").messages == 250
    assert memory.messages("s").messages == []


def test_the_commands_list_and_print_conversations(site, name, memory):
    memory.ingest("trip", turns(1, "Two\nlines.", "Bye."))
    place = ("--url", site.url, "--key", site.key(name))

    assert run_cli("sessions", *place).stdout == "2026-03-01 09:01     2 messages  general  trip\n"
    assert run_cli("messages", "trip", "--limit", 1, *place).stdout == "2026-03-01 09:00  user: Two\n  lines.\n"
