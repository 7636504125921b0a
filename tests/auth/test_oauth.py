"""OAuth access tokens, from an issuer on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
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
    assert not any(b"ann@" in entry.value for entry in entries_of(trusting.node.storage.log))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"exp": 1_000_000}, "expired"),
        ({"exp": None}, "lacks"),
        ({"sub": None}, "lacks"),
        ({"nbf": time.time() + 9000}, "not valid yet"),
        ({"aud": "mail"}, "another audience"),
        ({"aud": "daicho-mail"}, "another audience"),
        ({"aud": "mail", "client_id": "daicho"}, "another audience"),
        ({"aud": None, "client_id": "mail"}, "another audience"),
        ({"aud": None}, "lacks"),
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


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        ({"scope": "daicho/reader"}, "reader"),
        ({"scope": "openid https://memory.example.com/daicho:reader"}, "reader"),
        ({"scope": "https://memory.example.com/reader"}, "reader"),
        ({"scope": "mail/owner daicho/reader"}, "reader"),
        ({"scope": "mail/reader daicho:agent"}, "agent"),
        ({"roles": ["Daicho.Reader"]}, "reader"),
        ({"scp": "daicho:agent", "roles": ["daicho:reader"]}, "reader"),
        ({"roles": ["daicho:operator", {"odd": 1}]}, "agent"),
        ({"aud": None, "client_id": "daicho", "scope": "daicho/reader"}, "reader"),
    ],
)
def test_the_role_is_read_as_cognito_and_entra_write_it(client, claims, role):
    assert client(**claims).status().role == role


def test_a_token_with_no_key_id_or_with_another_padding_is_checked_too(issuer, trusting):
    claims = {"iss": issuer.url, "aud": "daicho", "sub": "ann", "exp": time.time() + 600}
    for token in (jwt.encode(claims, CURVE, "ES256"), jwt.encode(claims, RSA, "PS256", {"kid": "rsa"})):
        assert daicho.connect(trusting.url, token).status().identity == "ann"


def test_clients_are_told_which_scope_to_ask_for(trusting):
    assert 'scope="daicho:agent"' in httpx.post(f"{trusting.url}/mcp").headers["www-authenticate"]
    metadata = httpx.get(f"{trusting.url}/.well-known/oauth-protected-resource/mcp").json()
    assert metadata["scopes_supported"] == ["daicho:agent"]
    entra = load_settings(oauth_issuer="https://id.example", oauth_audience="a", oauth_scopes="api://a/daicho:agent b")
    assert entra.scopes_to_ask_for() == ["api://a/daicho:agent", "b"]


def test_keys_follow_a_rotation_outlast_a_short_outage_and_are_seldom_fetched(issuer, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    for module in ("daicho.auth.jwks", "jwt.jwks_client", "jwt.jwk_set_cache", "jwt.api_jwk"):
        monkeypatch.setattr(f"{module}.time", clock)
    keys = SigningKeys(issuer.url, None)
    monkeypatch.setattr(issuer, "keys", [PUBLIC["rsa"]])
    before = issuer.fetches
    assert keys.matching("rsa")
    issuer.keys = [PUBLIC["ec"]]
    assert not any(keys.matching("ec") for _ in range(20))
    assert issuer.fetches == before + 1
    clock.now = 5
    assert keys.matching("ec")
    assert not keys.matching("rsa")

    monkeypatch.setattr(issuer, "down", True)
    clock.now = 1000
    assert keys.matching("ec")
    clock.now = 5000
    with pytest.raises(Unavailable, match="503"):
        keys.matching("ec")


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"oauth_issuer": "https://id.example"}, "DAICHO_OAUTH_AUDIENCE"),
        ({"oauth_audience": "daicho"}, "DAICHO_OAUTH_ISSUER"),
        ({"oauth_issuer": "a", "oauth_audience": "b", "oauth_jwks_url": "http://id.example/keys"}, "https"),
        ({"oauth_scopes": 'a" b="c'}, "DAICHO_OAUTH_SCOPES"),
        ({"oauth_role": "operator"}, "DAICHO_OAUTH_ROLE"),
    ],
)
def test_settings_that_would_be_unsafe_are_refused(settings, fix):
    with pytest.raises(Misconfigured, match=fix):
        load_settings(**settings)
