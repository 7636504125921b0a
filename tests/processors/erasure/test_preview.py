"""An erasure's preview lists all that will go and the copies that will stay, and can be held to."""

import pytest

from daicho.errors import Conflict, Forbidden, NotFound
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import run_cli

FACT = "Staging listens on 8443."


@pytest.fixture
def owner(node):
    owner = node.client()
    talk = [
        ("user", "Lunch is at noon. Remember that staging listens on 8443."),
        ("assistant", "Noted, port 8443 it is."),
    ]
    owner.ingest("chat", [{"role": role, "content": text} for role, text in talk])
    node.settle()
    return owner


def the_memory(owner):
    return next(each.id for each in owner.list().memories if "8443" in each.content)


def test_a_preview_gives_the_sentence_that_each_item_goes_or_stays_for(node, owner):
    id = the_memory(owner)
    later = [
        ("system", "Be brief. Staging listens on 8443."),
        ("assistant", "Staging now listens on 8443, and the build is green."),
        ("assistant", "Is 8443 open in the firewall for staging?"),
        ("assistant", "Staging listens on 84430."),
    ]
    for number, (role, text) in enumerate(later):
        owner.ingest(f"later-{number}", [{"role": role, "content": text}])
    owner.put_document("files", "ports.md", f"Ports.\n{FACT}", searchable=False)
    owner.remember(FACT, domain="ops")

    preview = owner.erase(id, dry_run=True)

    assert {(each.why, each.sentence) for each in preview.items if each.id != id} == {
        ("source", "Remember that staging listens on 8443."),
        ("echo", "Noted, port 8443 it is."),
        ("copy", FACT),
        ("copy", later[1][1]),
    }
    staying = {("document", FACT), ("other_domain", FACT), ("mention", later[2][1])}
    assert {(each.why, each.sentence) for each in preview.staying} == staying
    limited = node.client(domains=["general"]).erase(id, dry_run=True)
    assert {each.why for each in limited.staying} == {"document", "mention"}

    assert owner.erase(id, preview=preview.preview, now=True).counts == preview.counts == {"memory": 1, "message": 4}
    left = {line["id"] for line in owner.export() if "8443." in line["content"] or "8443 " in line["content"]}
    assert left == {each.id for each in preview.staying}


def test_a_sessions_preview_lists_the_copies_outside_it(owner):
    owner.ingest("other", [{"role": "assistant", "content": FACT}])

    preview = owner.erase(session_id="chat", dry_run=True)

    assert [(each.why, each.sentence) for each in preview.staying] == [("separate", FACT)]


@pytest.mark.parametrize("target", ["id", "session_id", "domain", "everything"])
def test_nothing_is_erased_if_more_would_go_than_was_previewed(owner, target):
    named = {target: {"id": the_memory(owner), "session_id": "chat", "domain": "general", "everything": True}[target]}
    preview = owner.erase(**named, dry_run=True)
    owner.ingest("chat", [{"role": "assistant", "content": FACT}], extract=False)
    before = list(owner.export())

    with pytest.raises(Conflict, match="nothing was erased"):
        owner.erase(**named, preview=preview.preview)

    assert list(owner.export()) == before
    again = owner.erase(**named, dry_run=True)
    assert owner.erase(**named, preview=again.preview).counts == again.counts


def test_a_preview_lists_more_than_a_thousand_items(node):
    owner = node.client()
    for part in range(3):
        owner.ingest("long", [{"role": "tool", "content": f"{part}-{n}"} for n in range(400)], extract=False)

    preview = owner.erase(session_id="long", dry_run=True)

    assert (len(preview.items), preview.staying_is_complete) == (1200, False)


def test_a_pleasantry_in_a_memory_does_not_take_every_message_that_has_it(node):
    owner = node.client()
    id = owner.remember("Deploys are on Fridays. Thanks!").memory.id
    owner.ingest("chat", [{"role": "user", "content": "Thanks!"}])

    assert owner.erase(id, dry_run=True).counts == {"memory": 1}


def test_the_command_line_shows_the_preview_and_takes_it_back(node, owner):
    owner.put_document("files", "ports.md", FACT)
    command = ("erase", the_memory(owner), "--data", node.data, "--identity", "alice")

    shown = run_cli(*command, "--dry-run").stdout

    assert f"these would stay:\n{owner.list_documents('files').documents[0].id}  document  document  {FACT}" in shown
    assert (
        "erased memory: 1, message: 2" in run_cli(*command, "--preview", shown.split("--preview ")[1].split()[0]).stdout
    )


def test_erasing_a_domain_takes_its_name_out_of_the_refusals(node):
    owner, operator = node.client(), node.client("root", "operator")
    owner.remember("The visit is on Monday.", domain="patient:quill")
    operator.grant("app", "alice")
    for refused in (node.client(domains=["billing"]), node.client("app", domains=["billing"]).for_identity("alice")):
        for domain in ("patient:quill", "patient:other"):
            with pytest.raises(Forbidden):
                refused.recall("visit", domain=domain)

    assert owner.erase(domain="patient:quill", now=True).counts == {"memory": 1}

    assert "patient:other" in openable_text(node)
    assert "patient:quill" not in openable_text(node) + node.http().get("/v1/audit").text
    node.stop()
    assert files_holding(node.data, "patient:other")
    assert not files_holding(node.data, "patient:quill")
    node.start()


def test_a_limited_key_is_shown_only_the_receipts_of_its_own_domains(node):
    owner, reader = node.client(), node.client(role="reader", domains=["a"])
    ours, theirs = (owner.erase(owner.remember(FACT, domain=name).memory.id).erasure_id for name in "ab")
    owner.erase(domain="b")

    assert [each.id for each in reader.erasures().erasures] == [ours]
    assert len(owner.erasures().erasures) == 3
    with pytest.raises(NotFound):
        reader.erasure(theirs)
