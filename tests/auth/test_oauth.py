"""OAuth access tokens, from an issuer on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

import daicho
from daicho.auth.jwks import SigningKeys
from daicho.errors import Forbidden, Misconfigured, Unauthenticated, Unavailable
from daicho.settings.all import load_settings
from tests.support.inspection import entries_of
from tests.support.nodes import Running

RSA = rsa.generate_private_key(65537, 2048)
CURVE = ec.generate_private_key(ec.SECP256R1())
PUBLIC = {
    "rsa": jwt.algorithms.RSAAlgorithm.to_jwk(RSA.public_key(), as_dict=True) | {"kid": "rsa"},
    "ec": jwt.algorithms.ECAlgorithm.to_jwk(CURVE.public_key(), as_dict=True) | {"kid": "ec"},
}


class Issuer(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.fetches += self.path == "/keys"
        pages = {
            "/.well-known/oauth-authorization-server": {"issuer": server.url, "jwks_uri": f"{server.url}/keys"},
            "/keys": {"keys": server.keys},
        }
        self.send_response(503 if server.down else 200 if self.path in pages else 404)
        self.end_headers()
        self.wfile.write(json.dumps(pages.get(self.path)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.url, server.keys = f"http://127.0.0.1:{server.server_port}", list(PUBLIC.values())
        server.fetches, server.down = 0, False
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def trusting(issuer, tmp_path_factory):
    node = Running(tmp_path_factory.mktemp("oauth") / "data", oauth_issuer=issuer.url, oauth_audience="daicho")
    yield node
    node.close()


@pytest.fixture
def client(issuer, trusting):
    def connect(key=RSA, algorithm="RS256", kid="rsa", **changes):
        claims = {"iss": issuer.url, "aud": ["daicho", "mail"], "sub": "ann@example.com", "exp": time.time() + 600}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return daicho.connect(trusting.url, jwt.encode(claims, key, algorithm, {"kid": kid}))

    return connect


def test_each_subject_has_a_memory_of_its_own_and_no_name_stands_in_the_ledger(client, trusting):
    client().remember("The van is blue.")
    assert len(client(CURVE, "ES256", "ec").list().memories) == 1
    assert len(trusting.client("ann@example.com").list().memories) == 1
    assert client(sub="bob").list().memories == []
    assert not any(b"ann@" in entry.value for entry in entries_of(trusting.node.log))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"exp": 1_000_000}, "expired"),
        ({"exp": None}, "lacks"),
        ({"sub": None}, "lacks"),
        ({"nbf": time.time() + 9000}, "not valid yet"),
        ({"aud": "mail"}, "another audience"),
        ({"iss": "http://127.0.0.1"}, "another issuer"),
        ({"sub": "a\0b"}, "printable"),
        ({"key": rsa.generate_private_key(65537, 2048)}, "not signed by"),
        ({"kid": "ec"}, "not signed by"),
        ({"key": None, "algorithm": "none"}, "must be signed"),
        ({"key": "s" * 32, "algorithm": "HS256"}, "must be signed"),
    ],
)
def test_a_token_that_fails_a_check_is_refused_with_the_cause(client, change, cause):
    with pytest.raises(Unauthenticated, match=cause):
        client(**change).list()


def test_a_scope_can_lower_the_role_and_never_raise_it(client):
    scopes = [None, "openid daicho:reader", "daicho:owner", "daicho:operator"]
    assert [client(scope=scope).status().role for scope in scopes] == ["agent", "reader", "agent", "agent"]
    with pytest.raises(Forbidden):
        client(scope="daicho:operator").keys()


def test_keys_follow_a_rotation_outlast_a_short_outage_and_are_seldom_fetched(issuer, monkeypatch):
    now = [0.0]
    keys = SigningKeys(issuer.url, None, lambda: now[0])
    monkeypatch.setattr(issuer, "keys", [PUBLIC["rsa"]])
    before = issuer.fetches
    assert keys.matching("rsa", "RS256")
    issuer.keys = [PUBLIC["ec"]]
    assert not any(keys.matching("ec", "ES256") for _ in range(20))
    assert issuer.fetches == before + 1
    now[0] = 5
    assert keys.matching("ec", "ES256")
    assert not keys.matching("rsa", "RS256")

    monkeypatch.setattr(issuer, "down", True)
    now[0] = 1000
    assert keys.matching("ec", "ES256")
    now[0] = 5000
    with pytest.raises(Unavailable, match="status 503"):
        keys.matching("ec", "ES256")


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"oauth_issuer": "https://id.example"}, "DAICHO_OAUTH_AUDIENCE"),
        ({"oauth_audience": "daicho"}, "DAICHO_OAUTH_ISSUER"),
        ({"oauth_issuer": "a", "oauth_audience": "b", "oauth_jwks_url": "http://id.example/keys"}, "https"),
        ({"oauth_role": "operator"}, "DAICHO_OAUTH_ROLE"),
    ],
)
def test_settings_that_would_be_unsafe_are_refused(settings, fix):
    with pytest.raises(Misconfigured, match=fix):
        load_settings(**settings)
