"""The change feed has no gap and no repeat, whatever happens between two pages."""

import asyncio
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import pytest

import daicho
from daicho.errors import Forbidden, Invalid, Overloaded, Unauthenticated
from daicho.schemas.wire.cursors import from_cursor, to_cursor
from tests.support.nodes import DAICHO, Running, environment, eventually


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    node = Running(tmp_path_factory.mktemp("changes") / "data", max_concurrent_requests=8)
    yield node
    node.close()


def drained(client, cursor=None, **options):
    """The types and ids of all that is left, and the cursor after it."""
    seen = []
    while True:
        page = client.changes(cursor, **options)
        seen, cursor = seen + [(change.type, change.id) for change in page.changes], page.cursor
        if not page.more:
            return seen, cursor


def test_every_change_to_an_item_comes_in_order_with_no_content(shared):
    mika = shared.client("mika")
    old = mika.remember("CI is Jenkins.", key="ci").memory.id
    new = mika.remember("CI is Buildkite.", key="ci").memory.id
    shared.client("ken").remember("CI is Drone.")
    mika.update(new, content="CI is Buildkite now.")
    mika.recall("CI")
    mika.forget(new)
    mika.restore(new)
    held = mika.remember("I was diagnosed with diabetes.").proposal_id
    document = mika.put_document("notes", "plan", "Wait.").document.id
    mika.delete_document(document)
    released = mika.consent(held).item_id
    mika.erase(document)
    erasure = mika.erase(everything=True, now=True).erasure_id

    seen, _ = drained(mika)

    assert [each for each in seen if each[1] != old] == [
        ("MemoryStored", new),
        ("MemoryUpdated", new),
        ("MemoryForgotten", new),
        ("MemoryRestored", new),
        ("DocumentWritten", document),
        ("DocumentDeleted", document),
        ("MemoryStored", released),
        ("ItemErased", document),
        ("IdentityErased", erasure),
    ]
    assert [kind for kind, id in seen if id == old][:2] == ["MemoryStored", "MemorySuperseded"]
    assert "Buildkite" not in mika.changes().model_dump_json()
    assert drained(mika, limit=1)[0] == seen
    assert [drained(mika, change.cursor)[0] for change in mika.changes().changes] == [
        seen[at + 1 :] for at in range(len(seen))
    ]


def test_a_cursor_survives_a_restart_and_a_rebuild(any_node):
    mika = any_node.client("mika")
    mika.ingest("s", [{"role": "user", "content": f"Turn {n}."} for n in range(5)], extract=False)
    mika.erase(session_id="s")
    whole, _ = drained(mika)
    first = mika.changes(limit=7)  # which ends within the erasure's one record

    any_node.stop()
    shutil.rmtree(any_node.data / "read-models")
    any_node.start()
    later = mika.remember("The desk is oak.").memory.id

    assert drained(mika, first.cursor)[0] == [*whole[7:], ("MemoryStored", later)]
    assert len(whole) == 10


def test_another_node_takes_the_cursor_of_a_feed_over_many_partitions(cluster):
    a, b = cluster.start("a"), cluster.start("b")
    a.client("ops", "operator").grant_prefix("app", "user:")
    apps = [node.client("app", requires_identity=True) for node in (a, b)]
    ids = [apps[n % 2].for_identity(f"user:{n % 8}").remember(f"Note {n} is filed.").memory.id for n in range(16)]
    a.client("outsider").remember("The desk is oak.")

    seen, cursor = [], None
    for turn in range(7):
        page = apps[turn % 2].changes(cursor, limit=3, prefix="user:")
        seen, cursor = seen + page.changes, page.cursor

    by_user = sorted(seen, key=lambda change: change.identity)
    assert [(each.identity, each.id) for each in by_user] == [
        (f"user:{n}", ids[n + k]) for n in range(8) for k in (0, 8)
    ]


def test_a_key_limited_to_a_domain_follows_that_domain_and_its_erasures(shared):
    owner, limited = shared.client("limits"), shared.client("limits", "reader", domains=["a"])
    kept, gone, _, other = (owner.remember(f"Note {n} is filed.", domain=d).memory.id for n, d in enumerate("aabb"))
    seen, cursor = drained(limited)
    assert seen == [("MemoryStored", kept), ("MemoryStored", gone)]

    owner.erase(other)
    owner.erase(gone, now=True)

    assert drained(limited, cursor)[0] == [("ItemErased", gone)]
    assert drained(limited)[0] == [("MemoryStored", kept), ("ItemErased", gone)]

    erasure = owner.erase(everything=True).erasure_id
    assert drained(limited, cursor)[0] == [("IdentityErased", erasure)]


def test_now_passes_over_what_has_happened_so_far(shared):
    mika = shared.client("late")
    cursors = [mika.changes("now").cursor]
    first = mika.remember("Note 1 is filed.").memory.id
    cursors.append(mika.changes("now").cursor)
    second = mika.remember("Note 2 is filed.").memory.id

    assert [[id for _, id in drained(mika, cursor)[0]] for cursor in cursors] == [[first, second], [second]]


def test_a_follower_from_now_gets_what_is_written_before_its_loop_starts(shared):
    mika = shared.client("eager")
    mika.remember("Note 1 is filed.")
    following = mika.follow("now")
    second = mika.remember("Note 2 is filed.").memory.id

    assert next(following).id == second
    with pytest.raises(Invalid, match=r"^cursor: "):
        mika.follow("abc")


def test_a_bad_cursor_or_wait_is_refused_by_name(shared):
    mika, ken = shared.client("bad-mika"), shared.client("bad-ken")
    mika.remember("The desk is oak.")
    cursor = mika.changes().cursor
    scope, place = from_cursor("changes", cursor).split()
    forged = [f"{scope} {place}1", f"{scope} 0.99999999.0.0", f"{scope} 0.{'9' * 30}.0.0", f"{scope} x"]

    for bad in ["", "abc", cursor[:-2], "0-1", "é", ken.changes().cursor, *(to_cursor("changes", f) for f in forged)]:
        with pytest.raises(Invalid, match=r"^cursor: "):
            mika.changes(bad)
    for wait in (-1, 61, "nan"):
        with pytest.raises(Invalid, match=r"^wait: "):
            mika.changes(wait=wait)


def test_a_follower_misses_nothing_while_many_users_write(shared):
    shared.client("ops", "operator").grant_prefix("busy", "busy:")
    apps = [shared.client("busy"), shared.client("busy", "reader")]

    def write(user):
        return [apps[0].for_identity(user).remember(f"Note {n} is filed.").memory.id for n in range(4)]

    users = [f"busy:{n}" for n in range(20)]
    with ThreadPoolExecutor(3) as pool:
        written = pool.map(write, users)
        seen = list(islice(apps[1].follow(prefix="busy:"), 80))

    assert [[each.id for each in seen if each.identity == user] for user in users] == list(written)


def test_a_long_run_of_others_changes_gives_short_pages_and_no_gap(shared, monkeypatch):
    monkeypatch.setattr("daicho.projections.queries.audit.change_feed._MOST_EXAMINED", 100)
    shared.client("ops", "operator").grant_prefix("rare", "rare:")
    app = shared.client("rare")
    cursor = app.changes("now", prefix="rare:").cursor
    app.ingest("s", [{"role": "user", "content": f"Turn {n}."} for n in range(250)], extract=False)
    id = app.for_identity("rare:1").remember("The desk is oak.").memory.id

    first = app.changes(cursor, prefix="rare:", limit=5, wait=60)

    assert (first.changes, first.more) == ([], True)
    assert drained(app, first.cursor, prefix="rare:", limit=5)[0] == [("MemoryStored", id)]


@contextmanager
def polling(node, client, count=1, **options):
    """Some long polls, which the node has begun to hold."""
    with ThreadPoolExecutor(count) as pool:
        polls = []
        for _ in range(count):
            polls.append(pool.submit(client.changes, wait=60, **options))
            eventually(lambda: len(polls) == node.host.app.state.throttle.polls)
        yield polls


def test_long_polls_are_bounded_leave_room_for_other_requests_and_end_with_a_change(shared, monkeypatch):
    monkeypatch.setattr("daicho.api.throttle._MOST_POLLS", 40)
    mika = shared.client("waiter")

    with polling(shared, mika, 20) as polls:  # which is more than the node has threads
        with pytest.raises(Overloaded, match="20 long polls"):
            mika.changes(wait=1)
        assert shared.client("other").changes(wait=0.01).changes == mika.changes().changes == []
        id = mika.remember("The desk is oak.").memory.id

    assert {poll.result().changes[0].id for poll in polls} == {id}
    assert mika.changes(polls[0].result().cursor, wait=0.2).changes == []


def test_a_key_or_grant_that_is_withdrawn_during_a_wait_gets_no_change(shared):
    operator = shared.client("ops", "operator")
    operator.grant_prefix("fired", "watched")
    issued = operator.create_key("watched")

    with daicho.connect(shared.url, issued.key) as own, polling(shared, own) as [by_key]:
        operator.revoke_key(issued.id)
        shared.client("watched").remember("The desk is oak.")
    with polling(shared, shared.client("fired"), prefix="watched:") as [by_grant]:
        operator.withdraw_prefix_grant("fired", "watched")
        shared.client("watched:1").remember("The desk is oak.")

    assert [type(poll.exception()) for poll in (by_key, by_grant)] == [Unauthenticated, Forbidden]


def test_a_stopping_node_answers_its_long_polls(node):
    with polling(node, node.client("mika")) as [poll]:
        node.stop()
    assert poll.result().changes == []


def test_a_follower_carries_on_through_a_restart(node):
    mika = node.client("mika")
    ids = [mika.remember("Note 1 is filed.").memory.id]
    following = mika.follow()
    assert next(following).id == ids[0]

    with ThreadPoolExecutor(1) as pool:
        rest = pool.submit(lambda: [change.id for change in islice(following, 2)])
        node.restart()
        ids += [mika.remember(f"Note {number} is filed.").memory.id for number in (2, 3)]
        assert rest.result() == ids[1:]


def test_asyncio_and_the_command_follow_too(shared, cli):
    mika = shared.client("followed")
    first = mika.remember("Note 1 is filed.").memory.id

    async def first_change():
        async with daicho.connect_async(shared.url, shared.key("followed")) as client:
            return await anext(client.follow())

    where = ["--data", str(shared.data), "--identity", "followed"]
    assert asyncio.run(first_change()).id == first
    assert f"followed  MemoryStored  {first}" in cli("changes", *where)
    command = [*DAICHO, "changes", "--follow", "--json", *where]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["id"] == first
            second = mika.remember("Note 2 is filed.").memory.id
            assert json.loads(follower.stdout.readline())["id"] == second
        finally:
            follower.kill()
