"""What the console asks of the routes. No browser is needed."""

import shutil

import pytest

from daicho.errors import Conflict, Forbidden, Invalid, NotFound
from tests.api.console.driving import days_ago, turns
from tests.processors.migration.driving import hashing


def test_a_list_finds_all_the_words_in_any_case_or_width(memory):
    memory.remember("Staging listens on 8443", key="port.web")
    memory.remember("請求書の締め日は毎月20日です")
    pinned = memory.remember("Staging is rebuilt 100% nightly").memory
    memory.update(pinned.id, pinned=True)

    def found(**filters):
        return [each.content[:10] for each in memory.list(**filters).memories]

    assert found(contains="STAGING") == ["Staging li", "Staging is"]
    assert found(contains="８４４３ staging") == found(contains="port.w") == found(contains="s", pinned=False)
    assert found(contains="port.w") == ["Staging li"]
    assert found(contains="%") == found(pinned=True) == ["Staging is"]
    assert found(contains="締め日　２０日") == ["請求書の締め日は毎月"]
    assert found(contains="staging production") == []


def test_domains_are_listed_with_their_current_memories_and_only_to_those_who_may_use_them(shared, identity, memory):
    memory.remember("The quota is 30", key="quota", domain="lab", occurred_at="2024-02-01T00:00:00Z")
    memory.remember("The quota is 80", key="quota", domain="lab")
    memory.ingest("s", [{"role": "system", "content": "Be brief"}, *turns("Hello")], domain="chat", extract=False)
    memory.put_document("notes", "plan", "Wait", domain="lab", searchable=False)
    memory.remember("The audit is in March", domain="finance")
    memory.erase(domain="finance")

    domains = memory.domains().domains
    assert [(each.name, each.memories) for each in domains] == [("chat", 0), ("lab", 1)]
    assert [(each.messages, each.documents) for each in domains] == [(2, 0), (0, 1)]
    assert domains[1].since.year == 2024
    assert [each.name for each in shared.client(identity, domains=["chat"]).domains().domains] == ["chat"]
    assert shared.client("stranger").domains().domains == []


def test_moments_follow_the_items_that_the_caller_may_recall(shared, identity, memory):
    for year in (1900, 2020, 2021, 2022):
        memory.remember(f"The roof was mended in {year}", occurred_at=f"{year}-06-01T00:00:00Z")
    memory.remember(
        "The lease ran", occurred_at="2010-01-01T00:00:00Z", expires_at="2011-01-01T00:00:00Z", domain="law"
    )
    memory.forget(memory.remember("The well was dug", occurred_at="1800-01-01T00:00:00Z").memory.id)
    memory.remember("The move is planned", occurred_at=days_ago(-30))

    def years(client, **query):
        return [moment.year for moment in client.moments(**query).moments]

    assert years(memory) == [1900, 2020, 2021, 2022]
    assert years(memory, limit=2) == [1900, 2022]
    assert years(shared.client(identity, domains=["law"]), domain="*") == [2010, 2011]
    assert years(shared.client("stranger")) == []


def test_messages_are_searched_backwards_by_page_and_forgotten_ones_only_when_asked_for(memory):
    memory.ingest("s", turns("Tea one", "Coffee", "Tea two", "ＴＥＡ three"), extract=False)
    memory.ingest("s", turns("Tea elsewhere"), domain="other", extract=False)
    first, coffee, _, last = memory.messages().messages
    memory.forget(coffee.id)

    page = memory.messages(contains="tea", newest_first=True, limit=2)
    rest = memory.messages(contains="tea", newest_first=True, cursor=page.cursor)
    assert [each.content for each in page.messages + rest.messages] == ["ＴＥＡ three", "Tea two", "Tea one"]
    assert [each.id for each in memory.messages(state="forgotten").messages] == [coffee.id]
    assert [(each.messages, each.opening) for each in memory.sessions(state="forgotten").sessions] == [(1, "Coffee")]

    around = memory.conversation(last.id, limit=2)
    assert (around.messages, around.offset, around.total, around.earlier) == ([last], 2, 3, first.id)
    whole = memory.conversation(coffee.id, forgotten=True)
    assert [each.forgotten for each in whole.messages] == [False, True, False, False]
    with pytest.raises(NotFound, match="forgotten"):
        memory.conversation(coffee.id)


def test_a_deleted_document_comes_back_unless_its_name_is_taken(shared, memory):
    id = memory.put_document("notes", "plan", "Fire the kiln").document.id
    memory.delete_document(id)
    usurper = memory.put_document("notes", "plan", "Glaze the pots").document.id
    assert [each.id for each in memory.list_documents("notes", name="plan", state="forgotten").documents] == [id]
    with pytest.raises(Conflict, match="name"):
        memory.restore_document(id)

    memory.delete_document(usurper)
    memory.restore_document(id)
    assert len({version.updated_at for version in memory.document_history(id).versions}) == 1
    assert [hit.id for hit in memory.recall("kiln").hits] == [id]
    assert memory.put_document("notes", "plan", "Cool the kiln").document.id == id


def test_a_key_limited_to_a_domain_is_told_only_of_the_recalls_within_it(shared, identity, memory):
    memory.remember("The kiln is hot", domain="lab")
    memory.remember("The kiln cost too much", domain="finance")
    own = memory.recall("kiln", domain="lab")
    for domain in ("finance", "finance", "*", "nowhere"):
        memory.recall("kiln", domain=domain)
    limited = shared.client(identity, "operator", domains=["lab"])

    health = limited.health()
    assert (health.recalls, health.tokens_per_recall, sum(day.recalls for day in health.series)) == (1, own.tokens, 1)
    assert memory.health().recalls == 5
    with pytest.raises(Forbidden):
        limited.overall_health()


def test_a_dry_report_records_nothing_and_a_bad_cursor_is_refused(memory):
    id = memory.remember("The retro is on Thursday").memory.id
    for _ in range(2):
        assert memory.feedback(memory_ids=[id], outcome=-1).fading == []
    score = memory.get(id).score

    assert memory.feedback(memory_ids=[id], outcome=-1, dry_run=True).fading == [id]
    assert memory.get(id).score == score
    with pytest.raises(Invalid, match="cursor"):
        memory.consolidations(cursor="x")


def test_a_restored_document_is_found_by_meaning_even_if_the_node_was_rebuilt_meanwhile(start_node):
    node = start_node(embedder="hashing-32", embedders=hashing)
    memory = node.client()
    id = memory.put_document("notes", "plan", "Fire the kiln").document.id
    memory.delete_document(id)
    node.stop()
    shutil.rmtree(node.data / "read-models")
    node.start()
    node.settle()

    memory.restore_document(id)
    node.settle()
    assert "vector" in memory.recall("fire the kiln").hits[0].channels
