"""What recall, the briefing and the profile do when a fact changes and nobody says so."""

from contextlib import ExitStack

import pytest

from daicho.errors import Unavailable
from tests.support.nodes import Running

MOVES = [
    ("I live in Portland.", "I moved to Denver last week.", "Where do I live?"),
    ("横浜に住んでいます。", "先週、福岡に引っ越しました。", "どこに住んでいますか？"),
]
RESTATED = [
    ("The staging database is PostgreSQL 14.", "The staging database is PostgreSQL 16.", "staging database", "fact"),
    ("Age 34", "Age 35", "How old am I?", "fact"),
    ("Always answer in French.", "From now on, answer in English.", "Which language do I answer in?", "instruction"),
]
BOTH_TRUE = [
    ("横浜に住んでいます。", "マンションに住んでいます。", "どこに住んでいますか？"),
    ("I have a cat called Miso.", "I also have a dog called Bruno.", "What pets do I have?"),
    ("The staging database is PostgreSQL 14.", "The staging database is backed up nightly.", "staging database"),
]
OLD, NEW = RESTATED[0][:2]


@pytest.fixture(scope="module")
def site(tmp_path_factory, with_multilingual):
    node = Running(tmp_path_factory.mktemp("changes") / "data", **with_multilingual)
    yield node
    node.close()


@pytest.fixture
def memory(site, request):
    memory = site.client(str(abs(hash(request.node.name))))
    for other in ("The printer is on the second floor.", "会議は水曜日です。"):
        memory.remember(other, occurred_at="2025-03-01T00:00Z")
    site.settle()
    return memory


def remember_both(memory, older, newer, **options):
    first = memory.remember(older, occurred_at="2025-01-01T00:00Z", **options)
    return first.memory, memory.remember(newer, occurred_at="2025-06-01T00:00Z", **options)


def marked(recalled):
    return [(hit.content, hit.outdated) for hit in recalled.hits]


@pytest.mark.parametrize(("older", "newer", "query", "type"), [*((*each, "fact") for each in MOVES), *RESTATED])
def test_a_correction_comes_first_everywhere_and_its_writer_is_asked(site, memory, older, newer, query, type):
    old, reply = remember_both(memory, older, newer, type=type)
    site.settle()

    assert [(each.id, each.content) for each in reply.related] == [(old.id, older)]
    recalled = memory.recall(query)
    assert marked(recalled)[:2] == [(newer, False), (older, True)]
    assert marked(memory.recall(query, limit=1)) == [(newer, False)]
    for context in (recalled.context, memory.briefing().context, memory.profile().context):
        assert context.index(newer) < context.index(older)
        assert "outdated" in context[context.index(newer) :]
    assert marked(memory.recall(query, as_of="2025-02-01T00:00Z")) == [(older, False)]


@pytest.mark.parametrize(("older", "newer", "query"), MOVES)
def test_a_correction_comes_first_in_a_conversation(site, memory, older, newer, query):
    for month, text in enumerate((older, newer), 1):
        memory.ingest(
            f"s{month}", [{"role": "user", "id": str(month), "content": text, "timestamp": f"2025-0{month}-09"}]
        )
    site.settle()

    turns = [id for hit in memory.recall(query).hits for id in hit.turn_ids]
    assert turns[0] == "2"


@pytest.mark.parametrize(("older", "newer", "query"), BOTH_TRUE)
def test_two_facts_that_are_both_true_stay_unmarked(site, memory, older, newer, query):
    remember_both(memory, older, newer)
    site.settle()

    assert set(marked(memory.recall(query))) >= {(older, False), (newer, False)}
    assert memory.possible_changes().changes == []


@pytest.mark.parametrize("query", ["quota", "What is the quota?"])
def test_an_unrelated_later_memory_does_not_come_first(site, memory, query):
    remember_both(memory, "The quota is 80.", "Staging listens on 8443.")
    site.settle()

    assert marked(memory.recall(query))[0] == ("The quota is 80.", False)


def test_the_words_alone_find_a_restated_value(node):
    memory = node.client()
    old, reply = remember_both(memory, OLD, NEW)

    assert [each.id for each in reply.related] == [old.id]
    assert marked(memory.recall("Is staging on PostgreSQL 14?")) == [(NEW, False), (OLD, True)]
    assert memory.remember("The staging database is PostgreSQL 17.", related=False).related == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"domain": "a"}, {"domain": "b"}),
        ({"key": "db.blue"}, {"key": "db.green"}),
        ({"attributes": {"region": "eu"}}, {"attributes": {"region": "us"}}),
        ({}, {"occurred_at": "2999-01-01T00:00Z"}),
        ({}, {"type": "task"}),
    ],
)
def test_nothing_is_marked_by_what_its_writer_kept_apart_or_what_is_not_true_yet(node, first, second):
    memory = node.client()
    memory.remember(OLD, **first)
    memory.remember(NEW, **second)

    assert sorted(marked(memory.recall("staging database", domain="*"))) == [(OLD, False), (NEW, False)]
    assert memory.possible_changes(domain="*").changes == []


def test_a_correction_that_is_forgotten_or_filtered_out_is_not_brought_in(node):
    memory = node.client()
    _, reply = remember_both(memory, OLD, NEW)

    assert marked(memory.recall("staging", until="2025-03-01T00:00Z")) == [(OLD, False)]
    memory.forget(reply.memory.id)
    assert marked(memory.recall("staging")) == [(OLD, False)]


def test_one_speaker_does_not_outdate_another(node):
    memory = node.client()
    for month, (name, size) in enumerate([("Ana", 38), ("Ben", 44)], 1):
        turn = {"role": "user", "name": name, "content": f"My shoe size is {size}.", "timestamp": f"2025-0{month}-01"}
        memory.ingest(name, [turn], extract=False)

    assert [hit.outdated for hit in memory.recall("shoe size").hits] == [False, False]


@pytest.mark.parametrize(
    ("cities", "now", "before"),
    [
        (["I live in Perth.", "I live in Hobart.", "Home is Darwin."], "Where do I live?", "Where did I live before?"),
        (["札幌に住んでいる。", "那覇に住んでいる。", "家は松本だ。"], "どこに住んでいる？", "前はどこに住んでいた？"),
    ],
)
def test_a_question_about_the_past_finds_what_was_superseded_below_what_replaced_it(node, cities, now, before):
    memory = node.client()
    ids = [memory.remember(city, key="home").memory.id for city in cities]

    assert not set(cities[:2]) & {hit.content for hit in memory.recall(now).hits}
    assert marked(memory.recall(before)) == [(cities[2], False), (cities[1], True), (cities[0], True)]
    memory.forget(ids[0])
    assert marked(memory.recall(before)) == [(cities[2], False), (cities[1], True)]


def test_while_many_write_at_once_a_writer_is_still_told_of_memories_that_share_its_words(node):
    memory, relations = node.client(), node.services.memories._relations
    for text, options in ((OLD, {"domain": "other"}), ("Lunch is at noon.", {}), (OLD, {"type": "task"})):
        memory.remember(text, **options)
    old = memory.remember(OLD).memory.id

    with ExitStack() as writes:
        for _ in range(16):
            writes.enter_context(relations.writing())
        assert [each.id for each in memory.remember(NEW).related] == [old]


def test_remember_answers_by_words_while_the_embedder_cannot_be_loaded(start_node):
    def unavailable(settings):
        raise Unavailable("there is no network")

    old, reply = remember_both(start_node(embedder="absent", embedders=unavailable).client(), OLD, NEW)

    assert [each.id for each in reply.related] == [old.id]


def test_with_no_vectors_a_later_memory_that_shares_no_word_is_no_correction(start_node):
    memory = start_node().client("few")
    remember_both(memory, "The quota is 80.", "Staging listens on 8443.")

    assert marked(memory.recall("quota")) == [("The quota is 80.", False)]


def numbered(form, *fillings):
    return [form.format(*each.split()) for each in fillings]


LOOK_UPS = [
    (["The cache speaks TLS", "The cache is cleared nightly", "The cache runs on Redis"], "TLS"),
    ([f"Parcel p{n}x left the depot" for n in range(6)], "Parcel p0x left the depot"),
    (numbered("Ticket OPS-{} is assigned to {}.", "10 Ann", "11 Bob", "12 Cho"), "Who has OPS-10?"),
    (numbered("Invoice {} for Acme is {} euros.", "4400 100", "4401 135", "4402 170"), "invoice 4400"),
    (numbered("The owner of the {} repo is {}.", "web Ann", "ios Bob", "docs Cho"), "Who owns the web repo?"),
    (numbered("{}さんの内線は{}です。", "佐藤 201", "鈴木 202", "高橋 203"), "佐藤さんの内線は？"),
]


@pytest.mark.parametrize("by_meaning", [True, False])
@pytest.mark.parametrize(("facts", "query"), LOOK_UPS)
def test_later_facts_of_the_same_form_leave_the_one_that_was_asked_for_first(request, by_meaning, facts, query):
    node = request.getfixturevalue("site" if by_meaning else "node")
    memory = node.client(str(abs(hash(query))))
    for month, fact in enumerate(facts, 1):
        memory.remember(fact, occurred_at=f"2025-0{month}-01T00:00Z")
    node.settle()

    hits = marked(memory.recall(query))
    assert hits[0][0] == facts[0]
    assert not any(outdated for _, outdated in hits)


@pytest.mark.parametrize(
    ("older", "newer", "is_related"),
    [
        ("Host db-1 has 16 GB of memory.", "Host db-2 has 32 GB of memory.", False),
        ("注文A-301は入金待ちです。", "注文A-355は入金待ちです。", False),
        ("Host db-1 has 16 GB of memory.", "Host db-1 has 32 GB of memory.", True),
        ("db-1 is the primary database.", "db-2 is the primary database.", True),
    ],
)
def test_a_statement_about_another_identifier_changes_nothing(node, older, newer, is_related):
    _, reply = remember_both(node.client(), older, newer)

    assert bool(reply.related) == is_related
