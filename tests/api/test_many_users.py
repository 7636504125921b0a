"""One backend key, with a prefix grant, acts for many users."""

import asyncio
import json
import re
import shlex
from types import SimpleNamespace

import pytest

import daicho
from daicho.errors import Forbidden, Invalid, NotFound
from tests.support.inspection import entries_of, openable_text
from tests.support.nodes import Running, run_cli


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    node = Running(tmp_path_factory.mktemp("users") / "data")
    yield node
    node.close()


@pytest.fixture
def site(shared, request):
    """A backend of this test's own, which owns the names that start with `prefix`."""
    holder = re.sub(r"\W", "-", request.node.name)[-60:]
    operator, prefix = shared.client("ops", "operator"), f"{holder}:"
    operator.grant_prefix(holder, prefix, role="owner")
    backend = shared.client(holder)
    return SimpleNamespace(
        node=shared,
        operator=operator,
        holder=holder,
        prefix=prefix,
        backend=backend,
        user=lambda name: backend.for_identity(f"{prefix}{name}"),
        listed=lambda client=backend, **query: [
            each.identity.removeprefix(prefix) for each in client.identities(**query).identities
        ],
    )


def test_a_user_is_created_by_its_first_write_and_sees_only_its_own(site):
    id = site.user(1).remember("Mika takes green tea.").memory.id
    site.user("二").ingest("s", [{"role": "user", "content": "Ken takes black tea."}], extract=False)

    assert [hit.id for hit in site.user(1).recall("tea").hits] == [id]
    assert site.user(1).get(id).author == site.holder
    assert site.backend.recall("tea").hits == []
    with pytest.raises(NotFound):
        site.user("二").get(id)
    assert site.listed() == ["1", "二"]


def test_reading_as_a_name_that_holds_nothing_creates_nothing(node):
    node.client("ops", "operator").grant_prefix("app", "user:", role="owner")
    nobody = node.client("app").for_identity("user:404")

    def stored():
        node.services.lifecycle.recall_log.flush()
        node.services.keys.reconcile()
        return (
            node.node.storage.keys.subjects(),
            len(list(node.node.storage.keys.all_keys())),
            len(entries_of(node.node.storage.log)),
        )

    before = stored()
    with daicho.open(node.data, "typo") as local:
        for client in (nobody, local):
            assert client.recall("tea").hits == client.list().memories == client.list_documents().documents == []
            assert list(client.export()) == []
            client.briefing()
            assert client.changes(wait=0.01).changes == client.table("memories").to_pylist() == []
            client.remember("Mika takes green tea.", dry_run=True)
            for refused in (lambda each: each.forget("mem_0"), lambda each: each.remember("")):
                with pytest.raises((NotFound, Invalid)):
                    refused(client)
    assert stored() == before


def test_feedback_on_a_new_users_first_empty_recall_is_taken(site):
    first = site.user(1).recall("tea")
    assert site.user(1).feedback(first.recall_id, outcome=1).memory_ids == []
    site.user(1).remember("Mika takes green tea.")
    assert site.user(1).feedback(first.recall_id, outcome=1).memory_ids == []
    with pytest.raises(NotFound):
        site.user(2).feedback(first.recall_id, outcome=1)


@pytest.mark.parametrize(
    ("prefix", "outside"), [("a%", "ab"), ("a_", "ab1"), ("a*", "ab"), ("Ab", "ab"), ("a\\", "ab"), ("abc", "ab")]
)
def test_a_prefix_is_plain_text(site, prefix, outside):
    site.operator.grant_prefix(site.holder, prefix)
    site.backend.for_identity(f"{prefix}1").list()
    with pytest.raises(Forbidden):
        site.backend.for_identity(outside).list()


def test_a_star_in_a_plain_grant_is_a_name(site):
    site.operator.grant(site.holder, "member:*")
    with pytest.raises(Forbidden):
        site.backend.for_identity("member:1").list()


def test_the_role_is_the_best_grants_but_no_more_than_the_keys(site):
    site.operator.grant_prefix(site.holder, site.prefix, role="reader")
    site.operator.grant_prefix(site.holder, f"{site.prefix}vip", role="owner")
    agent = site.node.client(site.holder, "agent")

    assert [site.user(name).status().role for name in ("1", "vip1")] == ["reader", "owner"]
    assert agent.for_identity(f"{site.prefix}vip1").status().role == "agent"
    assert site.operator.withdraw_prefix_grant(site.holder, site.prefix).role == "reader"
    with pytest.raises(Forbidden):
        site.user(1).list()
    with pytest.raises(NotFound):
        site.operator.withdraw_prefix_grant(site.holder, site.prefix)


@pytest.mark.parametrize("prefix", ["", " ", "a\n", "a" * 201, None])
def test_a_bad_prefix_is_refused_by_name(site, prefix):
    with pytest.raises(Invalid, match=r"^prefix: "):
        site.operator.grant_prefix(site.holder, prefix)


@pytest.mark.parametrize("name", ["\0", "\n", "a" * 200])
def test_a_bad_name_under_a_good_prefix_is_refused(site, name):
    with pytest.raises(Invalid, match=r"^identity: "):
        site.user(name).remember("Mika takes green tea.")


def test_a_name_with_a_full_width_space_is_told_which_character_is_wrong(site):
    with pytest.raises(Invalid, match=r"^identity: .*unusual spaces \(U\+3000\)"):
        site.user("鈴木\u3000太郎").list()


@pytest.mark.parametrize("name", ["", None, 42])
def test_a_missing_name_never_means_the_backends_own_memory(site, name):
    with pytest.raises(Invalid, match=r"^identity: "):
        site.backend.for_identity(name)


def test_identities_come_in_pages_and_only_those_in_reach_that_hold_something(site):
    for name in "edcba":
        site.user(name).remember(f"The desk is number {ord(name)}.", domain="desks" if name in "ae" else "rooms")
    site.user("c").erase(everything=True)
    site.node.client(f"{site.holder}-stranger").remember("The desk is oak.")
    site.operator.grant(site.holder, f"{site.prefix}b")
    site.operator.grant(site.holder, f"{site.prefix}granted-but-empty")

    first = site.backend.identities(limit=2)
    second = site.backend.identities(limit=2, cursor=first.cursor)
    assert [each.identity[-1] for each in first.identities + second.identities] == list("abde")
    assert second.cursor is None
    assert site.listed(prefix=f"{site.prefix}d") == ["d"]
    assert site.listed(site.node.client(site.holder, "reader", domains=["desks"])) == ["a", "e"]
    assert site.listed(site.operator) == []
    for cursor in ("", "abc", first.cursor[:-1], "é"):
        with pytest.raises(Invalid, match=r"^cursor: "):
            site.backend.identities(cursor=cursor)


def test_one_recall_covers_a_user_and_the_team_within_one_budget(site):
    mika, team = f"{site.prefix}mika", f"{site.holder}-team"
    site.operator.grant(site.holder, team)
    own = site.user("mika").remember("Mika's refund goes to her card.").memory.id
    site.user("ken").remember("Ken's refund goes to his bank.")
    for number in range(12):
        site.backend.for_identity(team).remember(f"A refund of order type {number} takes {number} days.")

    def recall(**options):
        return site.user("mika").recall("refund to her card", identities=[team, mika, team], **options)

    whole = recall(limit=4)
    assert [hit.identity for hit in whole.hits] == [mika, team, team, team]
    assert whole.context.count("<memories>") == 1
    assert whole.context.index(f"[{mika}] Mika's refund") < whole.context.index(f"[{team}] A refund")
    assert 0 < recall(max_tokens=whole.tokens // 2).tokens <= whole.tokens // 2
    assert site.user("mika").feedback(whole.recall_id, outcome=1).memory_ids == [own]
    assert len(site.backend.for_identity(team).feedback(whole.recall_id, outcome=-1).memory_ids) == 3
    with pytest.raises(Forbidden, match="grant add"):
        site.backend.recall("refund", identities=[mika, "stranger"])


def test_erasing_one_user_leaves_the_others(site):
    site.user(1).remember("Mika keeps a quokka.")
    site.user(2).remember("Ken keeps a wombat.")

    receipt = site.user(1).erase(everything=True, now=True)

    assert site.user(1).erasure(receipt.erasure_id).completed_at
    assert [word in openable_text(site.node) for word in ("quokka", "wombat")] == [False, True]
    assert site.listed() == ["2"]
    site.user(1).remember("Mika is back.")
    assert site.listed() == ["1", "2"]


def test_a_key_that_requires_an_identity_refuses_a_request_without_one(site):
    strict = site.node.client(site.holder, requires_identity=True)

    for attempt in (lambda: strict.remember("The desk is oak."), strict.list, lambda: strict.recall("desk")):
        with pytest.raises(Invalid, match=r"^identity: this key must name"):
            attempt()
    strict.for_identity(f"{site.prefix}1").remember("The desk is oak.")
    assert len(strict.recall("desk", identities=[f"{site.prefix}1"]).hits) == 1
    assert strict.for_identity(site.holder).list().memories == []
    assert (site.listed(strict), strict.status().identity) == (["1"], site.holder)
    with pytest.raises(Invalid, match="requires_identity"):
        site.operator.create_key("root", role="operator", requires_identity=True)


def test_the_command_in_a_403_allows_the_call(site):
    def advised(attempt):
        with pytest.raises(Forbidden) as refusal:
            attempt()
        command = shlex.split(re.search("`daicho (.*?)`", str(refusal.value))[1])
        done = run_cli(*command, "--data", site.node.data)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    odd = site.backend.for_identity("o'hara; $(team)")
    advised(odd.list)
    odd.remember("The desk is oak.")

    site.operator.grant(site.holder, "o'hara; $(team)", role="reader")
    advised(lambda: odd.remember("The chair is ash."))
    odd.remember("The chair is ash.")

    reader = site.node.client(site.holder, "reader", domains=["a"])
    with daicho.connect(site.node.url, advised(lambda: reader.remember("The lamp is red.", domain="a"))) as agent:
        agent.remember("The lamp is red.", domain="a")
    with daicho.connect(site.node.url, advised(lambda: reader.list(domain="b"))) as other:
        other.list(domain="b")


def test_a_users_client_shares_connections_and_closing_it_leaves_them_open(site):
    async def story():
        async with daicho.connect_async(site.node.url, site.node.key(site.holder)) as backend:
            async with backend.for_identity(f"{site.prefix}1") as user:
                await user.remember("Mika takes green tea.")
            return await backend.for_identity(f"{site.prefix}1").list()

    def port(client):
        with client.download("/v1/status") as response:
            address = response.extensions["network_stream"].get_extra_info("client_addr")
            response.read()
        return address

    assert len(asyncio.run(story()).memories) == 1
    with site.user(1) as user:
        assert port(user) == port(site.backend)
    assert port(site.user(2)) == port(site.backend)


def test_a_data_directory_needs_no_grants_and_the_commands_list_its_users(node, cli):
    with daicho.open(node.data, "app") as app:
        app.for_identity("user:1").remember("Mika takes green tea.")
        app.for_identity("team").remember("The tea urn is on the left.")
    cli("grant", "add", "app", "user:", "--prefix", "--data", node.data)

    assert cli("identities", "--data", node.data).split() == ["team", "user:1"]
    assert "app may act as any identity that starts with user: (agent)" in cli("grant", "list", "--data", node.data)
    found = json.loads(cli("recall", "tea", "--identity", "user:1", "--also", "team", "--data", node.data, "--json"))
    assert {hit["identity"] for hit in found["hits"]} == {"team", "user:1"}
    operator = node.client("ops", "operator")
    filters = [{"holder": "app"}, {"prefix": "user:"}, {"holder": "team"}, {"prefix": "user"}]
    assert [len(operator.prefix_grants(**each).grants) for each in filters] == [1, 1, 0, 0]
    cli("grant", "remove", "app", "user:", "--prefix", "--data", node.data)
    assert json.loads(cli("grant", "list", "--data", node.data, "--json"))["prefix_grants"] == []
