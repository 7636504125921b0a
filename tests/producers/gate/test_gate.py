import pytest

from daicho.errors import Conflict, Forbidden, Invalid
from daicho.projections.store.generation import ends_of
from tests.support.inspection import events_of, files_holding, openable_text
from tests.support.nodes import FakeClock

CARD = "4111 1111 1111 1111"
DIAGNOSIS = "I was diagnosed with type 2 diabetes last year"


def contents(page):
    return [memory.content for memory in page.memories]


def test_a_changed_name_number_or_negation_is_no_duplicate(any_node):
    memory = any_node.client()
    said = ["Backups run at 02:00", "Reports run at 02:00", "Reports run at 03:00", "Reports do not run at 02:00"]
    said += ["Team Kite owns billing", "Team Kite also owns search"]
    assert [memory.remember(each).status for each in said] == ["stored"] * 6
    assert contents(memory.list()) == said


def test_commands_and_names_that_differ_in_one_character_are_no_duplicates(node):
    said = ["Run git branch -d", "Run git branch -D", "Use git add .", "Use git add", "Read userId", "Read userID"]
    assert [node.client().remember(each).status for each in said] == ["stored"] * 6


def test_a_rewording_gets_the_id_of_the_first(node):
    memory = node.client()
    first = memory.remember("The deploy script doesn't need root.")
    again = memory.remember("the deploy script does not need root")
    assert (again.status, again.memory.id) == ("duplicate", first.memory.id)


@pytest.mark.parametrize(
    "difference",
    [{"domain": "other"}, {"type": "event"}, {"key": "disk"}, {"attributes": {"host": "db2"}}],
)
def test_the_same_words_with_something_new_about_them_are_no_duplicate(node, difference):
    node.client().remember("The disk filled up", attributes={"host": "db1"})
    assert node.client().remember("The disk filled up", **difference).status == "stored"


def test_the_same_event_on_another_day_is_another_event(node):
    days = ["2026-03-01T09:00Z", "2026-03-02T09:00Z", "2026-03-01T18:00+09:00"]
    replies = [node.client().remember("The backup failed", type="event", occurred_at=day) for day in days]
    assert [reply.status for reply in replies] == ["stored", "stored", "duplicate"]


@pytest.mark.parametrize("guess", ["Maybe the cache is stale", "原因はたぶんキャッシュかもしれない"])
def test_a_guess_is_refused_and_can_be_reviewed(node, guess):
    memory = node.client(role="agent")
    reply = memory.remember(guess)

    assert (reply.status, reply.memory, reply.reasons) == ("rejected", None, ["uncertain"])
    assert memory.recall(guess).hits == []
    assert [(each.content, each.reasons) for each in memory.proposals().proposals] == [(guess, ["uncertain"])]
    assert [e.verdict for e in events_of(node, node.caller().subject, "VerdictReached")] == ["rejected"]


def test_a_dry_run_gives_the_verdict_and_stores_nothing(node):
    memory = node.client()
    stored = memory.remember("The gate is blue").memory
    node.services.keys.reconcile()
    before = ends_of(node.node.storage.log)
    said = ["The fence is red", "the gate is blue", "Maybe it is green", DIAGNOSIS]
    replies = [memory.remember(each, dry_run=True) for each in said]

    assert [reply.status for reply in replies] == ["stored", "duplicate", "rejected", "needs_consent"]
    assert [reply.memory and reply.memory.id for reply in replies] == [None, stored.id, None, None]
    assert ends_of(node.node.storage.log) == before


def test_contacts_are_masked_before_anything_is_stored(any_node):
    memory, said = any_node.client(), "連絡先はdesk@example.com、０９０－００００－００００です"
    reply = memory.remember(said, attributes={"cc": ["desk@example.com"]}, reason="from desk@example.com")
    ingested = memory.ingest("s", [{"role": "user", "content": said}])
    document = memory.put_document("notes", "contact", said)

    assert reply.memory.content == document.document.content == "連絡先は[EMAIL]、[PHONE]です"
    assert sorted(reply.reasons) == sorted(ingested.notices[0].reasons) == ["masked:email", "masked:phone"]
    opened = openable_text(any_node)
    assert "連絡先は" in opened
    assert "desk@" not in opened
    assert "００００" not in opened


def test_a_secret_refuses_a_memory_is_masked_in_a_message_and_is_kept_nowhere(node):
    memory = node.client()
    stored = memory.remember("Billing uses the company card").memory
    refusals = [
        memory.remember(f"The card is {CARD}"),
        memory.remember("Pay with this", attributes={"payment": {"card": CARD}}),
        memory.update(stored.id, content=f"Billing uses {CARD}"),
        memory.put_document("notes", "card", CARD),
    ]
    memory.ingest("s", [{"role": "user", "content": f"Charge {CARD} today"}])
    memory.forget(stored.id, reason=f"it is now {CARD}")

    assert [(each.status, each.reasons) for each in refusals] == [("rejected", ["card"])] * 4
    assert memory.recall("charge").hits[0].content == "Charge [CARD] today"
    assert "1111" not in openable_text(node)
    node.stop()
    assert files_holding(node.data, "Charge [CARD]")
    assert not files_holding(node.data, CARD)


def test_ordinary_numbers_and_words_are_stored_as_written_and_found(any_node):
    memory = any_node.client()
    said = {
        "Order 4111111111111112 shipped": "4111111111111112",
        "Build 202612250001 passed": "202612250001",
        "The launch is in May": "May",
        "Ask Will in IT": "Will IT",
    }
    assert [memory.remember(each).memory.content for each in said] == list(said)
    assert [memory.recall(query).hits[0].content for query in said.values()] == list(said)


def test_each_rule_can_be_set(start_node):
    memory = start_node(privacy_rules="email=refuse,phone=allow,card=mask").client()
    assert memory.remember("Write to desk@example.com").status == "rejected"
    assert memory.ingest("s", [{"role": "user", "content": "Write to desk@example.com"}]).rejected == 1
    assert memory.remember("Call 090-0000-0000").memory.content == "Call 090-0000-0000"
    assert memory.remember(f"Pay with {CARD}").memory.content == "Pay with [CARD]"


def test_a_document_meets_only_the_privacy_stages(node):
    memory = node.client()
    replies = [memory.put_document("notes", name, "Maybe the cache is stale") for name in ("a", "b", "a")]
    assert [(reply.status, reply.document.version) for reply in replies] == [
        ("stored", 1),
        ("stored", 1),
        ("stored", 2),
    ]
    assert memory.put_document("notes", "c", DIAGNOSIS).status == "needs_consent"
    with pytest.raises(Conflict, match="version 2"):
        memory.put_document("notes", "a", "late", if_version=1)


def test_a_sensitive_memory_waits_for_its_owner_and_no_agent_can_consent(any_node):
    agent, owner = any_node.client(role="agent"), any_node.client()
    held = agent.remember(DIAGNOSIS)

    assert (held.status, held.memory, held.reasons) == ("needs_consent", None, ["sensitive:health"])
    assert agent.remember(DIAGNOSIS).proposal_id == held.proposal_id
    assert owner.recall("diabetes").hits == owner.list().memories == []
    assert [each.content for each in agent.proposals().proposals] == [None]
    assert [each.content for each in owner.proposals().proposals] == [DIAGNOSIS]
    for attempt in (lambda: agent.consent(held.proposal_id), lambda: agent.standing_consent(["health"])):
        with pytest.raises(Forbidden):
            attempt()

    released = owner.consent(held.proposal_id)
    assert [hit.id for hit in agent.recall("diabetes").hits] == [released.item_id]
    assert owner.proposals().proposals == []
    assert agent.remember(DIAGNOSIS).status == "duplicate"
    assert agent.update(released.item_id, type="event").status == "stored"


def test_a_sensitive_message_waits_too_and_is_held_once(node):
    memory, talk = node.client(), [{"id": "1", "role": "user", "content": DIAGNOSIS}]
    assert [memory.ingest("s", talk).held for _ in range(2)] == [1, 0]
    assert memory.recall("diabetes").hits == []

    memory.consent(memory.proposals().proposals[0].id)
    assert memory.recall("diabetes").hits[0].turn_ids == ["1"]


def test_consent_to_an_old_change_does_not_overwrite_a_newer_one(node):
    memory = node.client()
    id = memory.remember("Kai is away").memory.id
    held = [memory.update(id, content=DIAGNOSIS), memory.put_document("notes", "kai", DIAGNOSIS)]
    memory.update(id, content="Kai is back")
    document = memory.put_document("notes", "kai", "Kai is back").document

    for each in held:
        with pytest.raises(Conflict, match="changed since"):
            memory.consent(each.proposal_id)
    assert memory.get(id).content == memory.get_document(document.id).content == "Kai is back"

    in_turn = [f"Kai has {illness}" for illness in ("asthma", "diabetes")]
    for each in [memory.update(id, content=content) for content in in_turn]:
        memory.consent(each.proposal_id)
    assert [version.content for version in memory.history(id).versions[2:]] == in_turn


def test_consent_to_an_edit_of_a_turn_does_not_undo_a_later_edit(node):
    memory = node.client()
    for content in ("Kai is away", "Kai was diagnosed with diabetes", "Kai is back"):
        memory.ingest("s", [{"id": "1", "role": "user", "content": content}], extract=False)
    [held] = memory.proposals().proposals

    with pytest.raises(Conflict, match="changed since"):
        memory.consent(held.id)
    assert [hit.content for hit in memory.recall("Kai").hits] == ["Kai is back"]


def test_a_held_turn_still_expires_after_it_is_edited_and_is_not_asked_about_again(start_node):
    node = start_node(clock=(clock := FakeClock()))
    memory, talk = node.client(), [{"id": id, "role": "user", "content": DIAGNOSIS} for id in "12"]
    memory.ingest("s", talk)
    clock.advance(days=1)
    assert memory.ingest("s", [talk[0] | {"content": "I was away last year"}]).accepted == 1
    with pytest.raises(Conflict, match="changed since"):
        memory.consent(memory.proposals().proposals[-1].id)
    clock.advance(days=6)
    node.node.erasing.retention.sweep()
    node.settle()

    assert memory.ingest("s", talk[1:]).duplicates == 1
    assert "diabetes" not in openable_text(node)
    assert [hit.content for hit in memory.recall("last year", kind="message").hits] == ["I was away last year"]


@pytest.mark.parametrize("ending", ["declined", "expired"])
def test_what_gets_no_consent_is_erased(start_node, ending):
    node = start_node(clock=(clock := FakeClock()))
    memory = node.client()
    held = memory.remember(DIAGNOSIS)
    kept = memory.consent(memory.remember("My home address is 12 Alder Street, Springfield").proposal_id)
    if ending == "declined":
        memory.consent(held.proposal_id, allow=False)
    else:
        clock.advance(days=7)
        with pytest.raises(Conflict, match="passed"):
            memory.consent(held.proposal_id)
        node.node.erasing.retention.sweep()
    node.settle()

    assert memory.proposals().proposals == []
    assert "diabetes" not in openable_text(node)
    assert "Alder" in memory.get(kept.item_id).content


def test_standing_consent_covers_its_category_alone(node):
    memory = node.client()
    memory.standing_consent(["health"])
    assert memory.remember(DIAGNOSIS).status == "stored"
    assert memory.remember("My home address is 12 Alder Street, Springfield").status == "needs_consent"
    assert node.client("bob").remember(DIAGNOSIS).status == "needs_consent"
    with pytest.raises(Invalid, match="health"):
        memory.standing_consent(["helth"])


@pytest.mark.parametrize(("policy", "status"), [("allow", "stored"), ("refuse", "rejected")])
def test_an_operator_can_choose_no_asking(start_node, policy, status):
    node = start_node(sensitive=policy)
    assert node.client().remember(DIAGNOSIS).status == status
    assert ("diabetes" in openable_text(node)) == (status == "stored")
