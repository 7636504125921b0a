"""What every key store promises, whichever back end holds it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import psycopg
import pytest

from daicho.errors import Damaged, Misconfigured, Unavailable
from daicho.ledger.keys.links import Link
from daicho.ledger.keys.postgres import PostgresKeyStore
from daicho.ledger.keys.sqlite import SqliteKeyStore
from daicho.ledger.keys.statements import FORMATS, PAGE
from daicho.ledger.keys.store import Credential, Grant, PrefixGrant, StoredKey

NOON = datetime(2026, 3, 1, 12, 0, 0, 123456, tzinfo=UTC)
CREDENTIAL = Credential("c1", b"\x00\xffhash", "support", "agent", None, "laptop", NOON)
AWKWARD = "台帳 '; DROP TABLE daicho_keys; -- ? %s \" \\ 🙂"


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request, tmp_path):
    """`open` gives another handle on one store, as another node would have; `sql` goes behind its back."""
    if request.param == "sqlite":
        kind, where = SqliteKeyStore, tmp_path / "keys.db"
    else:
        kind, where = PostgresKeyStore, request.getfixturevalue("postgres_url")

    def sql(statement):
        with closing((sqlite3 if kind is SqliteKeyStore else psycopg).connect(where)) as connection:
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
            return rows

    with ExitStack() as opened:
        yield SimpleNamespace(open=lambda: opened.enter_context(closing(kind(where))), sql=sql, kind=kind)


@pytest.fixture
def store(backend):
    return backend.open()


def test_the_first_claim_of_a_setting_or_a_subject_stands(store):
    assert (store.setting("ledger"), store.subject(AWKWARD)) == (None, None)
    assert [store.claim("ledger", value) for value in (b"\x00one", b"two")] == [b"\x00one"] * 2
    assert store.claim("empty", b"") == b""
    assert store.settings() == {"ledger": b"\x00one", "empty": b""}
    assert [store.claim_subject(AWKWARD, subject) for subject in ("s1", "s2")] == ["s1"] * 2
    assert (store.claim_subject("Ann", "s3"), store.claim_subject("ann", "s4")) == ("s3", "s4")
    assert store.subjects() == {AWKWARD: "s1", "Ann": "s3", "ann": "s4"}


def test_a_setting_is_swapped_only_from_what_was_expected_and_a_repeat_agrees(store):
    steps = [(None, b"one"), (b"one", b""), (b"", b"\x00two"), (b"\x00two", None)]
    for expected, value in steps:
        assert not store.swap_setting("choice", b"never", b"other")
        assert store.setting("choice") == expected
        assert [store.swap_setting("choice", expected, value) for _ in range(2)] == [True, True]
        assert store.setting("choice") == value
    store.claim("choice", b"taken")
    assert not any(store.swap_setting("choice", *step) for step in [*steps, (None, None)])


def test_of_nodes_that_swap_one_value_together_one_wins(backend, store):
    store.claim("choice", b"old")
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lambda node: backend.open().swap_setting("choice", b"old", bytes([node])), range(6)))
    assert (won.count(True), store.setting("choice")) == (1, bytes([won.index(True)]))


def test_settings_are_listed_by_prefix(store):
    for name in ("node", "node.a", "node.台", "node_b", "nodes"):
        store.claim(name, b"x")
    assert list(store.settings("node.")) == ["node.a", "node.台"]


def test_nodes_that_start_together_agree_on_one_claim(backend):
    def start(node):
        store = backend.open()
        return store.claim("ledger", bytes([node])), store.claim_subject("ann", f"s{node}")

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(start, range(6)))) == 1
    assert backend.sql("SELECT version FROM daicho_format") == [(len(FORMATS),)]


def test_keys_come_back_on_another_node_and_a_taken_id_keeps_what_it_has(backend, store):
    first, second = StoredKey("k1", "s", 0, b"\x00first"), StoredKey("k2", "s", 3, b"second")
    store.add_keys([])
    store.add_keys([first, first._replace(wrapped=b"a repeat")])
    store.add_keys([StoredKey("k1", "other", 1, b"a usurper"), second])
    store.add_keys([StoredKey("k2", "s", 3, None, "a late tombstone")])
    assert backend.open().keys({"k1", "k2", "absent", AWKWARD}) == {"k1": first, "k2": second}
    assert store.keys([]) == {}


def test_a_destroyed_key_leaves_a_tombstone_that_nothing_changes(backend, store):
    doomed, kept = StoredKey("k1", "s", 0, b"doomed"), StoredKey("k2", "s", 0, b"kept")
    store.add_keys([doomed, kept])
    store.destroy([], "nothing")
    store.destroy(["k1", "absent"], "first")
    store.destroy(["k1"], "second")
    store.add_keys([doomed])
    assert store.keys(["k1", "k2", "absent"]) == {"k1": StoredKey("k1", "s", 0, None, "first"), "k2": kept}
    assert {wrapped for (wrapped,) in backend.sql("SELECT wrapped FROM daicho_keys")} & {b"doomed", b"kept"} == {
        b"kept"
    }


def test_a_tombstone_can_be_copied_in_from_another_store(store):
    tombstone = StoredKey("k1", "s", 2, None, "erasure")
    store.add_keys([tombstone])
    store.add_keys([StoredKey("k1", "s", 2, b"revived")])
    assert list(store.all_keys()) == [tombstone]


def test_destroying_epochs_spares_later_epochs_and_other_subjects(store):
    store.add_keys([StoredKey(f"{subject}{epoch}", subject, epoch, b"key") for subject in "ab" for epoch in range(3)])
    store.destroy(["a0"], "earlier")
    store.destroy_epochs("a", 1, "identity")
    assert {key.id: key.erased_by for key in store.all_keys() if key.wrapped is None} == {
        "a0": "earlier",
        "a1": "identity",
    }


def test_more_keys_than_a_page_are_all_found_streamed_and_destroyed(store):
    keys = [StoredKey(f"{'aB_-'[n % 4]}{n}", "s", 0, n.to_bytes(4)) for n in range(PAGE + 7)]
    store.add_keys(keys)
    assert store.keys([key.id for key in keys] + [f"absent{n}" for n in range(70_000)]) == {k.id: k for k in keys}
    assert list(store.all_keys()) == sorted(keys)
    store.destroy_epochs("s", 0, "erasure")
    assert [key.erased_by for key in store.all_keys()] == ["erasure"] * len(keys)


def test_writers_of_overlapping_batches_all_succeed(backend):
    keys = [StoredKey(f"k{n}", "s", 0, b"key") for n in range(300)]
    stores = [backend.open(), backend.open()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: stores[n // 2].add_keys(keys[:: 1 if n % 2 else -1]), range(4)))
    assert list(stores[0].all_keys()) == sorted(keys)


def test_credentials_come_back_whole_and_oldest_first(store):
    tokyo = (NOON - timedelta(hours=1)).astimezone(timezone(timedelta(hours=9)))
    limited = replace(CREDENTIAL, id="c2", domains=("a,b", AWKWARD), label=AWKWARD, created_at=tokyo, revoked_at=NOON)
    no_domains = replace(CREDENTIAL, id="c3", domains=())
    for credential in (CREDENTIAL, limited, no_domains, replace(CREDENTIAL, role="operator")):
        store.add_credential(credential)
    assert store.credentials() == [limited, CREDENTIAL, no_domains]
    assert (store.credential("c2"), store.credential("C2")) == (limited, None)


def test_a_revocation_holds_on_every_node_and_keeps_its_first_time(backend, store):
    other = backend.open()
    store.add_credential(CREDENTIAL)
    assert other.credential("c1").revoked_at is None
    assert store.revoke("c1", NOON) and store.revoke("c1", NOON + timedelta(days=1))
    assert other.credential("c1").revoked_at == NOON
    assert not store.revoke("absent", NOON)


def test_a_grant_is_put_replaced_and_removed(store):
    for grant in (Grant("bot", "team", "reader"), Grant("bot", "team", "agent"), Grant("bot", "lab", "reader")):
        store.put_grant(grant)
    assert (store.grant("bot", "team"), store.grant("team", "bot")) == (Grant("bot", "team", "agent"), None)
    assert store.remove_grant("bot", "team") and not store.remove_grant("bot", "team")
    assert store.grants() == [Grant("bot", "lab", "reader")]


def test_a_prefix_grant_keeps_its_id_when_its_role_changes(store):
    store.put_prefix_grant(PrefixGrant("bot", AWKWARD, "reader", "p1"))
    store.put_prefix_grant(PrefixGrant("bot", AWKWARD, "owner", "p2"))
    store.put_prefix_grant(other := PrefixGrant("app", "user:", "agent", "p3"))
    assert store.prefix_grants("bot") == [PrefixGrant("bot", AWKWARD, "owner", "p1")]
    assert store.remove_prefix_grant("bot", AWKWARD) and not store.remove_prefix_grant("bot", AWKWARD)
    assert (store.prefix_grants(), store.grants()) == ([other], [])


def test_names_stream_in_order_of_code_points_across_pages(store, monkeypatch):
    monkeypatch.setattr("daicho.ledger.keys.sql._NAMES_PER_PAGE", 3)
    names = sorted(["B", "a", "a b", "a-", "ab", "é", "台", "ｚ", "🙂"])
    for name in reversed(names):
        store.claim_subject(name, f"s-{name}")
    for first, name in enumerate(names):
        assert list(store.subjects_from(name)) == [(each, f"s-{each}") for each in names[first:]]


def test_subjects_are_traced_back_to_their_names(store):
    for name in ("a", "台", "c"):
        store.claim_subject(name, f"s-{name}")
    assert (store.names({"s-a", "s-台", "unknown"}), store.names([])) == ({"s-a": "a", "s-台": "台"}, {})


def test_a_store_of_the_first_format_is_upgraded_whole(backend):
    dialect = backend.kind.dialect
    for sql in FORMATS[0]:
        backend.sql(sql.format(id=dialect.id_type, bytes=dialect.bytes_type))
    backend.sql("INSERT INTO daicho_grants VALUES ('bot', 'team', 'agent')")
    backend.sql("INSERT INTO daicho_credentials VALUES ('old', 'x', 'bot', 'agent', NULL, '', '2026-01-01', NULL)")

    store = backend.open()
    store.add_credential(replace(CREDENTIAL, requires_identity=True))

    assert [(each.id, each.requires_identity) for each in store.credentials()] == [("old", False), ("c1", True)]
    assert (backend.open().grants(), store.prefix_grants()) == ([Grant("bot", "team", "agent")], [])


def test_a_store_of_a_newer_format_is_refused(backend, store):
    backend.sql("UPDATE daicho_format SET version = 99")
    with pytest.raises(Misconfigured, match=r"format 99.*upgrade"):
        backend.open()


def test_a_lost_table_is_damage_and_not_an_empty_store(backend, store):
    backend.sql("DROP TABLE daicho_keys")
    with pytest.raises(Damaged, match="restore"):
        backend.open().keys(["k1"])


def test_a_closed_store_is_unavailable(store):
    store.close()
    with pytest.raises(Unavailable, match="closed"):
        store.credential("c1")
    with pytest.raises(Unavailable, match="closed"):
        store.claim("ledger", b"x")


def test_links_are_put_replaced_found_and_cleared(store):
    tea, odd = Link("1", "s", "m1", "d1", "stored"), Link(AWKWARD, "t", None, "d2", "invalid", "a\nb")
    for _ in range(2):
        store.links.change([tea._replace(verdict="proposing"), tea, odd, tea._replace(key="2")])
        store.links.change(drop=["2"], seen=["1"], in_pass=3)
    tea = tea._replace(seen=3)
    assert store.links.of_keys(["1", "2", AWKWARD]) == {"1": tea, AWKWARD: odd}
    assert store.links.of_items("s", ["m1"]) == store.links.of_items("s", None) == [tea]
    assert store.links.unseen(3) == store.links.standing("invalid", "rejected") == [odd]
    assert store.links.counts() == ({"stored": 1, "invalid": 1}, {"a": 1, "b": 1})
    assert list(store.links.pages()) == [[tea, odd]]
    store.links.clear()
    assert store.links.subjects() == set()
