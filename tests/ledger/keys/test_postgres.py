import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from daicho.errors import Misconfigured, Unavailable
from daicho.ledger.keys.postgres import PostgresKeyStore
from daicho.ledger.keys.store import StoredKey
from dev.pgbouncer import PgBouncer
from dev.process import NotInstalled, free_port
from tests.support.servers import missing, own_postgres


@pytest.fixture(scope="module")
def server():
    with own_postgres() as server:
        yield server


def refusal(kind, url):
    with pytest.raises(kind) as caught:
        PostgresKeyStore(url)
    assert "\n" not in str(caught.value)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_keys_and_pooled_connections_survive_a_crash(server):
    keys = [StoredKey(f"k{n}", "s", 0, b"key") for n in range(40)]
    with closing(PostgresKeyStore(server.url)) as store, ThreadPoolExecutor(8) as pool:
        list(pool.map(store.add_keys, [[key] for key in keys]))
        server.kill()
        server.start()
        assert store.claim("after the crash", b"x") == b"x"
        assert list(pool.map(lambda key: store.keys([key.id])[key.id], keys)) == keys


@pytest.mark.parametrize(("fault", "cure"), [("stop", "start"), ("pause", "resume")])
def test_calls_fail_during_an_outage_and_work_after_it(server, fault, cure):
    with closing(PostgresKeyStore(server.url, timeout=1.5)) as store:
        store.claim("ledger", b"x")
        getattr(server, fault)()
        try:
            with pytest.raises(Unavailable, match=rf"key store at 127.0.0.1:{server.port}.* within 1.5 s"):
                store.setting("ledger")
        finally:
            getattr(server, cure)()
        assert store.setting("ledger") == b"x"


def test_behind_pgbouncer_statements_work_and_no_setting_reaches_another_client(server):
    try:
        bouncer = PgBouncer(server.url, connections=1)
    except NotInstalled as error:
        missing(str(error))
    with bouncer, closing(PostgresKeyStore(bouncer.url)) as store, ThreadPoolExecutor(4) as pool:
        keys = [StoredKey(f"pooled{n}", "s", 0, b"key") for n in range(40)]
        list(pool.map(store.add_keys, [[key] for key in keys]))
        assert list(pool.map(lambda key: store.keys([key.id])[key.id], keys)) == keys
        with psycopg.connect(bouncer.url) as other:
            assert other.execute("SHOW statement_timeout").fetchall() == [("0",)]
        wrong = bouncer.url.replace(urlsplit(server.url).password, "sesame")
        assert "authentication failed" in refusal(Misconfigured, wrong)


def test_a_wrong_password_or_database_is_named(server):
    password = urlsplit(server.url).password
    assert "password authentication failed" in refusal(Misconfigured, server.url.replace(password, "sesame"))
    assert '"postgres_absent" does not exist' in refusal(Misconfigured, server.url + "_absent")


def test_a_server_that_is_not_there_is_named():
    address = f"127.0.0.1:{free_port()}"
    assert address in refusal(Unavailable, f"postgresql://daicho:sesame@{address}/daicho")


@pytest.mark.parametrize(
    "url",
    [
        "daicho:sesame@ADDRESS/daicho",
        "mysql://daicho:sesame@ADDRESS/daicho",
        "postgresql://daicho:open@sesame@ADDRESS/daicho",
        "postgresql://daicho:open/sesame@ADDRESS/daicho",
        "postgresql://daicho:sesame%zz@ADDRESS/daicho",
        "postgresql://daicho:sesame@ADDRESS/daicho?colour=blue",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(server, url):
    assert "not a PostgreSQL URL" in refusal(Misconfigured, url.replace("ADDRESS", f"127.0.0.1:{server.port}"))
