"""Only the sensitive sentences of an item wait for consent, and readers are told that something does."""

import pytest

from daicho.errors import Conflict
from daicho.projections.changes.wording import read
from tests.support.nodes import FakeClock

JOB, PAY = "I start June 15 as a staff engineer.", "My salary is $185k."
ALLERGY = "I'm allergic to peanuts."


def recalled(client, query, **options):
    return [hit.content for hit in client.recall(query, **options).hits]


def test_only_the_sensitive_sentence_of_a_memory_is_held_and_consent_puts_it_back(node):
    owner, agent = node.client(), node.client(role="agent")

    reply = agent.remember(f"{JOB} {PAY} The office is in Leeds.")

    assert (reply.status, reply.reasons) == ("stored", ["sensitive:finance"])
    assert recalled(agent, "staff engineer") == [f"{JOB} [WITHHELD] The office is in Leeds."]
    assert "185" not in agent.proposals().model_dump_json() + agent.history(reply.memory.id).model_dump_json()
    [held] = owner.proposals().proposals
    assert (held.id, held.content, held.part_of) == (reply.proposal_id, PAY, reply.memory.id)

    assert owner.consent(held.id).item_id == reply.memory.id
    node.restart()
    assert recalled(agent, "salary") == [f"{JOB} {PAY} The office is in Leeds."]
    assert owner.proposals().proposals == []
    assert agent.recall("salary").withheld == {}


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (f"The kiln is blue. {PAY}", "The kiln is blue. [WITHHELD]"),
        ("窯は青です。私の年収は600万円です。", "窯は青です。[WITHHELD]"),
    ],
)
def test_a_message_is_held_by_sentence_once_however_often_it_is_sent(node, text, rest):
    owner, talk = node.client(), [{"role": "user", "content": text}]

    first, again = (owner.ingest("chat", talk, extract=False) for _ in range(2))

    assert (first.accepted, first.held, again.duplicates, again.held) == (1, 1, 1, 0)
    assert recalled(owner, text[:8]) == [rest]
    [held] = owner.proposals().proposals
    owner.consent(held.id)
    assert owner.ingest("chat", talk, extract=False).duplicates == 1
    assert recalled(owner, text[:8]) == [text]


def test_a_handoff_keeps_its_other_lines(node):
    owner = node.client()

    reply = owner.handoff("Moved the parser to streams.", next_steps=["Ken has asthma.", "Profile the lexer."])

    briefing = owner.briefing()
    assert reply.handoff.next_steps == ["[WITHHELD]", "Profile the lexer."]
    assert "Profile the lexer." in briefing.context
    assert "asthma" not in briefing.context
    owner.consent(reply.proposal_id)
    assert "Ken has asthma." in owner.briefing().context


def test_a_sentence_that_is_declined_or_never_answered_is_erased_and_the_rest_stays(start_node):
    clock = FakeClock()
    node = start_node(clock=clock)
    owner = node.client()
    declined, ignored = owner.remember(f"{JOB} {PAY}"), owner.remember(f"The canteen is upstairs. {ALLERGY}")

    owner.consent(declined.proposal_id, allow=False)
    clock.advance(days=8)
    node.node.erasing.retention.sweep()

    assert owner.proposals().proposals == []
    assert owner.get(declined.memory.id).content == f"{JOB} [WITHHELD]"
    assert owner.get(ignored.memory.id).content == "The canteen is upstairs. [WITHHELD]"


def test_a_sentence_goes_with_its_item_and_cannot_be_put_into_a_rewritten_one(node):
    owner = node.client()
    erased, rewritten = owner.remember(f"{JOB} {PAY}"), owner.remember(f"The canteen is upstairs. {ALLERGY}")

    owner.erase(erased.memory.id)
    owner.update(rewritten.memory.id, content="The canteen is downstairs.")

    assert [each.content for each in owner.proposals().proposals] == [ALLERGY]
    with pytest.raises(Conflict):
        owner.consent(rewritten.proposal_id)


def test_readers_are_told_what_kind_of_thing_is_withheld_in_their_domains_whatever_they_ask(node):
    owner = node.client()
    owner.remember(ALLERGY)
    owner.remember(ALLERGY)
    owner.remember(PAY, domain="work")

    for reply in (owner.recall("allergies"), owner.recall("trains"), owner.profile(), owner.briefing()):
        assert reply.withheld == {"health": 1}
        assert "1 health item" in reply.context
        assert "peanuts" not in reply.context
    assert owner.recall("pay", domain="*").withheld == {"health": 1, "finance": 1}
    assert node.client(domains=["work"]).recall("pay", domain="*").withheld == {"finance": 1}
    assert owner.recall("allergies", max_tokens=5).tokens <= 5


def test_a_dry_run_of_consent_says_what_it_would_replace_and_whether_it_would_be_recalled(start_node):
    clock = FakeClock()
    owner = start_node(clock=clock).client()
    older = owner.remember("Pay is under review.", key="pay").memory.id
    clock.advance(hours=1)
    held = owner.remember(PAY, key="pay").proposal_id

    would = owner.consent(held, dry_run=True)
    assert (would.superseded, would.recallable, owner.get(older).state) == ([older], True, "current")

    clock.advance(hours=1)
    owner.remember("Pay is agreed.", key="pay")
    assert owner.consent(held, dry_run=True).recallable is False
    done = owner.consent(held)
    assert (done.recallable, done.memory.state) == (False, "superseded")


@pytest.mark.parametrize(
    ("said", "reply", "rest"),
    [
        ("I have epilepsy.", "Sorry to hear about your epilepsy. What next?", "[WITHHELD] What next?"),
        ("My salary is $185,000 now.", "Well done. $185,000 is a great offer!", "Well done. [WITHHELD]"),
        (
            "I live at 42 Maple Street.",
            "I'll send it to 42 Maple Street. It ships today.",
            "[WITHHELD] It ships today.",
        ),
        (
            "そばアレルギーなので気をつけて。",
            "そばアレルギーの件、承知しました。店を探します。",
            "[WITHHELD]店を探します。",
        ),
    ],
)
def test_a_reply_that_repeats_a_held_sentence_waits_too(node, said, reply, rest):
    owner, talk = node.client(), [("user", said), ("assistant", reply)]

    owner.ingest("chat", talk, extract=False)

    assert [each.content for each in owner.messages("chat").messages] == [rest]
    assert owner.ingest("chat", talk, extract=False).duplicates == 2
    for held in owner.proposals().proposals:
        owner.consent(held.id)
    assert {each.content for each in owner.messages("chat").messages} == {said, reply}


def test_a_secret_is_masked_in_the_reply_that_repeats_it_and_no_further(node):
    owner = node.client()
    talk = ["My bank PIN is 4471.", "I won't keep 4471. Your order is 44710.", "Which bus?", "Take the 4471."]

    owner.ingest("chat", list(zip(["user", "assistant"] * 2, talk, strict=True)), extract=False)

    stored = [each.content for each in owner.messages("chat").messages]
    assert stored == ["My bank PIN is [SECRET].", "I won't keep [SECRET]. Your order is 44710.", *talk[2:]]


@pytest.mark.parametrize(
    "line",
    [
        {"kind": "statement", "content": f"{JOB} {PAY}"},
        {"kind": "handoff", "summary": JOB, "next_steps": [PAY]},
    ],
)
def test_an_imported_line_is_held_by_sentence_once_however_often_it_is_sent(node, line):
    owner = node.client()
    assert owner.import_lines([line], dry_run=True).lines[0].status == "stored"
    assert owner.proposals().proposals == []

    first, again = (owner.import_lines([line]).lines[0] for _ in range(2))

    assert (first.status, first.reasons, again.status) == ("stored", ["sensitive:finance"], "duplicate")
    [rest] = recalled(owner, "staff engineer")
    assert JOB in rest and "185" not in rest
    [held] = owner.proposals().proposals
    owner.consent(held.id)
    assert owner.import_lines([line]).lines[0].status == "duplicate"
    assert recalled(owner, "staff engineer") == [rest.replace("[WITHHELD]", PAY)]


def test_an_imported_revision_is_held_by_sentence_and_makes_one_version(node):
    owner = node.client()
    owner.handoff("Started.")
    line = {"kind": "handoff", "summary": JOB, "next_steps": [PAY]}

    assert [owner.import_lines([line]).lines[0].status for _ in range(2)] == ["stored", "duplicate"]

    assert owner.handoffs().handoffs[0].next_steps == ["[WITHHELD]"]
    assert [each.content for each in owner.proposals().proposals] == [PAY]


def test_gaps_and_masks_are_not_words_that_two_facts_share():
    first, second = read("Ann: [EMAIL] [WITHHELD] [SECRET]"), read("Bob: [EMAIL] [WITHHELD 2] [SECRET]")

    assert (first.terms, second.terms) == ({"ann"}, {"bob"})
