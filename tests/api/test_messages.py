TALK = [
    {"id": "1", "role": "user", "name": "Mika", "content": "The kiln cracked on firing day."},
    {"id": "2", "role": "assistant", "content": "Which shelf was it?"},
    {"role": "user", "content": [{"type": "text", "text": "The bottom shelf."}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": []},
]


def test_messages_are_kept_once_however_often_they_are_sent(any_node):
    memory = any_node.client()
    first = memory.ingest("s1", TALK)
    any_node.restart()
    again = memory.ingest("s1", TALK)

    assert (first.accepted, first.duplicates, first.skipped) == (3, 0, 1)
    assert (again.accepted, again.duplicates) == (0, 3)
    hit = memory.recall("kiln", after=again.position).hits[0]
    assert (hit.kind, hit.session_id, hit.turn_ids) == ("message", "s1", ["1"])
    assert memory.get_message(hit.id).name == "Mika"


def test_a_known_turn_with_new_content_is_a_revision(node):
    memory = node.client()
    memory.ingest("s1", [{"id": "1", "role": "user", "content": "The venue is the east hall"}])
    revised = memory.ingest("s1", [{"id": "1", "role": "user", "content": "The venue is the west hall"}])

    assert revised.accepted == 1
    assert [hit.content for hit in memory.recall("venue hall").hits] == ["The venue is the west hall"]


def test_a_turn_that_is_twice_in_one_request_is_kept_once(node):
    reply = node.client().ingest("s1", [TALK[0], TALK[0]])
    assert (reply.accepted, reply.duplicates) == (1, 1)


def test_the_same_turn_in_another_session_domain_or_identity_is_another_message(node):
    node.client().ingest("s1", TALK)
    assert node.client().ingest("s2", TALK).accepted == 3
    assert node.client().ingest("s1", TALK, domain="other").accepted == 3
    assert node.client("bob").ingest("s1", TALK).accepted == 3


def test_a_dry_run_counts_and_stores_nothing(node):
    reply = node.client().ingest("s1", TALK, dry_run=True)
    assert (reply.accepted, reply.position) == (3, None)
    assert node.client().recall("kiln").hits == []


def test_a_message_can_be_forgotten_and_sending_it_again_does_not_bring_it_back(node):
    memory = node.client()
    memory.ingest("s1", TALK[:1])
    memory.forget(memory.recall("kiln").hits[0].id)
    memory.ingest("s1", TALK[:1])
    assert memory.recall("kiln").hits == []


def test_a_tool_call_with_no_content_is_skipped(node):
    reply = node.client().ingest(
        "s", [{"role": "user", "content": "List them"}, {"role": "assistant", "tool_calls": []}]
    )
    assert (reply.accepted, reply.skipped) == (1, 1)
