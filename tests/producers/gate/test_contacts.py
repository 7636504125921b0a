"""A masked address or number stays different from others, and can be looked up, without being stored."""

import pytest

from tests.support.inspection import openable_text

ANN, BOB = "ann@acme.example", "bob@acme.example"


def found(client, query="", **options):
    return [hit.id for hit in client.recall(query, **options).hits]


def test_memories_that_differ_only_in_an_address_are_two_and_each_is_found_by_its_own(node):
    owner = node.client()

    ann, bob, again = (
        owner.remember("Sign-in was benign.", attributes={"user": who}) for who in (ANN, BOB, ANN.upper())
    )

    assert [each.status for each in (ann, bob, again)] == ["stored", "stored", "duplicate"]
    assert ann.memory.attributes == {"user": "[EMAIL]"}
    node.restart()
    for who, reply in ((ANN, ann), (BOB, bob)):
        assert found(owner, "sign-in", attributes={"user": who}) == [reply.memory.id]
        assert found(owner, who)[0] == reply.memory.id
    assert found(owner, "sign-in", attributes={"user": "eve@acme.example"}) == []
    assert "Sign-in was benign" in openable_text(node)
    assert "acme.example" not in openable_text(node)


@pytest.mark.parametrize("asked", ["090-1234-5678", "+81 90 1234 5678", "０９０-１２３４-５６７８"])
def test_a_phone_number_is_found_however_it_is_written(node, asked):
    owner = node.client()
    wanted, _ = (
        owner.remember(f"The courier's phone is {number}.").memory for number in ("090-1234-5678", "090-8765-4321")
    )

    assert wanted.content == "The courier's phone is [PHONE]."
    assert found(owner, asked)[0] == wanted.id


def test_a_token_is_keyed_to_its_identity_and_a_secret_gets_none(node):
    said = [{"role": "user", "content": f"Write to {ANN}."}, {"role": "user", "content": "My bank PIN is 4471."}]
    tokens = []
    for name in ("alice", "carol"):
        node.client(name).ingest("chat", said, extract=False)
        address, pin = node.client(name).export()
        assert (pin["content"], pin["tokens"]) == ("My bank PIN is [SECRET].", [])
        tokens += address["tokens"]

    assert len(set(tokens)) == 2


def test_correcting_only_the_address_makes_a_new_version(node):
    owner = node.client()
    id = owner.remember(f"Invoices go to {ANN}.").memory.id

    assert owner.update(id, content=f"Invoices go to {BOB}.").version == 2
    assert owner.recall(BOB).hits[0].channels != owner.recall(f"invoices {ANN}").hits[0].channels


def test_a_dry_run_shows_the_text_as_it_would_be_kept(node):
    owner = node.client()

    memory = owner.remember(f"Invoices go to {ANN}. I have asthma.", dry_run=True)
    message = owner.ingest("chat", [{"role": "user", "content": "My bank PIN is 4471."}], dry_run=True)

    assert memory.screened == "Invoices go to [EMAIL]. [WITHHELD]"
    assert message.notices[0].screened == "My bank PIN is [SECRET]."
    assert list(owner.export()) == owner.proposals().proposals == []


def test_a_remote_embedder_is_sent_no_address_secret_or_token_from_a_query(start_node, endpoint):
    server, _ = endpoint
    node = start_node(embedder="openai:tiny", embedder_url=f"http://127.0.0.1:{server.server_port}/v1")
    owner = node.client()
    for user in ("ann", "bob"):
        wanted = owner.remember(f"The login of {user}@acme.example was benign.").memory
    node.settle()

    hits = owner.recall("Login of bob@acme.example, whose PIN is 9182").hits

    assert hits[0].id == wanted.id
    assert server.texts[-1] == "Login of [EMAIL], whose PIN is [SECRET]"
    assert "acme" not in " ".join(server.texts)
