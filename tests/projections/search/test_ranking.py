from dataclasses import replace

import pytest

from daicho.projections.search.reranking import reranked
from tests.projections.search.building import NOW, day, ids, index_of, memory, message, search

MOST_PRAISED = 0.35  # the highest that `ranking_weight` goes
QUESTION = message("question", "Which hotel did you book?")
ANSWER = message("answer", "The Okura, near the station.")


def test_an_answer_is_found_by_the_words_of_its_question():
    first, second = search(index_of(QUESTION, ANSWER), "hotel")
    assert (first.entry, first.channels) == (QUESTION, ("message",))
    assert (second.entry, second.channels) == (ANSWER, ("neighbour",))


@pytest.mark.parametrize("elsewhere", [{"session_id": "other"}, {"domain": "other"}, {"session_id": None}])
def test_terms_are_not_lent_across_sessions_or_domains(elsewhere):
    assert ids(index_of(QUESTION, replace(ANSWER, **elsewhere)), "hotel") == ["question"]


def test_a_removed_or_hidden_message_lends_nothing():
    index = index_of(replace(QUESTION, until=day(2, 1)), ANSWER)
    assert ids(index, "hotel") == []
    index.add(QUESTION)
    assert "answer" in ids(index, "hotel")
    index.remove("question")
    assert ids(index, "hotel") == []


def test_the_turn_that_holds_a_rare_word_outranks_its_neighbours():
    index = index_of(
        message("before", "I have been looking at my logs all day, and I cannot make out what went wrong with them."),
        message("holder", "That is ERR4127.", role="assistant"),
        message("after", "Thanks, I will look into it and tell you what I find when I have had my lunch."),
    )
    assert ids(index, "ERR4127")[0] == "holder"


def test_a_named_speaker_comes_first():
    index = index_of(*(message(name, "I play the cello", speaker=name, session_id=name) for name in ("Ana", "Ben")))
    assert ids(index, "What does Ana play?") == ["Ana", "Ben"]
    assert ids(index, "What does Ben play?") == ["Ben", "Ana"]
    assert ids(index, "What did Ana say?") == ["Ana"]


def test_i_means_the_user():
    index = index_of(*(message(role, "Use tabs", role=role, session_id=role) for role in ("user", "assistant")))
    assert ids(index, "Do I use tabs?") == ["user", "assistant"]
    assert ids(index, "What did you say about tabs?") == ["assistant", "user"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy on 3 March 2025", "march"),
        ("deploy yesterday", "recent"),
        ("deploy in November", "november"),
        ("2025年3月のdeploy", "march"),
        ("去年のdeploy", "november"),
    ],
)
def test_a_date_in_the_query_steers_the_ranking(query, expected):
    times = {"november": day(11, 5, 2024), "march": day(3, 3), "recent": day(6, 19), "later": day(7, 9)}
    assert ids(index_of(*(memory(id, "The deploy failed", at=at) for id, at in times.items())), query)[0] == expected


@pytest.mark.parametrize(
    ("query", "other", "wanted"),
    [
        ("Which novel did I read three weeks ago?", "I caught a cold three weeks ago", "That novel was long and sad"),
        ("先々週の旅は?", "先々週は風邪だった", "旅の写真を整理した"),
    ],
)
def test_the_words_of_a_date_count_for_little_where_they_meant_other_days(query, other, wanted):
    index = index_of(memory("wanted", wanted, at=day(2, 1)), memory("other", other, at=day(2, 2)))
    assert ids(index, query)[0] == "wanted"


def test_the_words_of_a_date_count_where_they_mean_the_same_days():
    index = index_of(
        memory("lately", "We moved the piano upstairs three weeks ago", at=day(6, 19)),
        memory("long ago", "We moved three weeks ago", at=day(2, 1)),
        memory("undated", "We moved the desk", at=day(6, 15)),
    )
    assert ids(index, "What did we move three weeks ago?")[0] == "lately"


@pytest.mark.parametrize("fusion", ["score", "rank"])
@pytest.mark.parametrize("type", ["fact", "instruction"])
@pytest.mark.parametrize(("good", "bad"), [(0.1, -0.5), (MOST_PRAISED, -1.0), (1.0, -1.0)])
def test_well_rated_memories_outrank_a_newer_twin_that_is_badly_rated(fusion, type, good, bad):
    twins = [memory(f"good{number}", "Staging uses a port", type=type, weight=good) for number in range(5)]
    twins.append(memory("bad", "Staging uses a port", type=type, weight=bad, at=day(2, 1)))
    index = index_of(*twins, memory("best", "Staging port 8443 is behind the proxy"), fusion=fusion)
    assert ids(index, "staging port 8443 proxy")[-1] == "bad"


def test_no_praise_lifts_a_memory_over_a_better_match_but_blame_sinks_one():
    liked = memory("liked", "Staging is slow", weight=MOST_PRAISED)
    exact = memory("exact", "Staging port is 8443")
    assert ids(index_of(liked, exact, memory("plain", "Staging is down")), "staging port") == [
        "exact",
        "liked",
        "plain",
    ]
    assert ids(index_of(liked, replace(exact, weight=-1.0)), "staging port") == ["liked", "exact"]


@pytest.mark.parametrize(("until", "shown"), [(None, "bad"), (day(3, 1), "said")])
def test_a_badly_rated_memory_does_not_come_back_on_top_as_its_message(until, shown):
    fields = {"at": day(2, 1), "session_id": "t"}
    index = index_of(
        message("earlier", "The deploy window is Thursday"),
        message("said", "The deploy window is Tuesday", **fields),
        memory("bad", "The deploy window is Tuesday", cites=("said",), weight=-0.5, until=until, **fields),
    )
    assert ids(index, "deploy window") == ["earlier", shown]


def test_a_reranker_that_can_hardly_tell_twins_apart_leaves_their_order():
    matches = search(index_of(memory("good", "Tea at 3"), memory("bad", "Tea at 4", weight=-0.09)), "tea")
    assert [match.entry.id for match in reranked(matches, [7.0, 7.02])] == ["good", "bad"]
    assert [match.entry.id for match in reranked(matches, [-7.0, 7.1])] == ["bad", "good"]


def test_a_standing_instruction_is_lifted_but_not_above_the_best_hit():
    facts = [memory(f"fact{number}", f"Report {number} shows the sales chart") for number in range(20)]
    facts += [memory(f"other{number}", "Lunch is at noon") for number in range(100)]
    rule = memory("rule", "Label both axes of any chart", type="instruction")
    query = "Draw the sales chart for the report, using report 7"
    assert "rule" not in ids(index_of(replace(rule, type="fact"), *facts), query)
    found = ids(index_of(rule, *facts), query)
    assert found[0] == "fact7"
    assert "rule" in found


@pytest.mark.parametrize("make", [memory, message])
def test_only_a_few_preferences_are_lifted_and_not_for_a_question_about_the_past(make):
    facts = [memory(f"fact{number}", f"Report {number} shows the sales chart") for number in range(20)]
    facts += [memory(f"other{number}", "Lunch is at noon") for number in range(100)]
    tastes = [make(f"taste{n}", f"I prefer a sales chart in s{n}", session_id=f"s{n}") for n in range(12)]
    index = index_of(*tastes, *facts)
    found = ids(index, "Draw the sales chart for the report, using report 7")
    assert found[0] == "fact7"
    assert [id for id in found if id.startswith("taste")] == ["taste11", "taste10", "taste9"]
    assert all(id.startswith("fact") for id in ids(index, "Did report 7 have a sales chart?"))


@pytest.mark.parametrize(
    ("query", "embedded"),
    [
        ("Where is Ana's cello?", "Where is my cello?"),
        ("Has Ana met Carl?", "Has I met Carl?"),
        ("Who is Ana?", "Who is Ana?"),
        ("Is the support desk open?", "Is the support desk open?"),
    ],
)
def test_a_speakers_name_is_kept_from_the_embedder_unless_it_is_all_that_is_asked(query, embedded):
    index = index_of(message("a", "Hello", speaker="Ana"), message("b", "Hello", speaker="Support"))
    assert index.text_to_embed(query, NOW) == embedded


@pytest.mark.parametrize(
    ("query", "embedded"),
    [
        ("Which book did I finish last week?", "Which book did I finish ?"),
        ("去年読んだ本は何?", "読んだ本は何?"),
        ("What is the plan for next week?", "What is the plan for next week?"),
        ("Who is on call today?", "Who is on call today?"),
        ("Where did we swim last summer?", "Where did we swim last summer?"),
        ("Which class is on Friday?", "Which class is on Friday?"),
        ("yesterday", "yesterday"),
    ],
)
def test_a_date_that_only_counts_back_from_now_is_kept_from_the_embedder(query, embedded):
    assert index_of(QUESTION).text_to_embed(query, NOW) == embedded


def test_a_memory_and_the_message_that_it_restates_take_one_place():
    said = message("said", "Well, I prefer green tea. The kettle is broken, though.")
    index = index_of(said, memory("kept", "The user prefers green tea", cites=("said",), session_id="s"))
    assert ids(index, "green tea") == ["kept"]
    assert ids(index, "tea kettle") == ["said"]


def test_a_memory_that_says_more_than_its_source_has_its_own_place():
    index = index_of(
        message("said", "Yes, tea."), memory("kept", "Orders Sencha tea from Uji monthly", cites=("said",))
    )
    assert sorted(ids(index, "tea")) == ["kept", "said"]


@pytest.mark.parametrize("fusion", ["score", "rank"])
def test_the_parts_add_up_to_the_score(embedder, fusion):
    index = index_of(QUESTION, ANSWER, memory("m", "Hotels are booked by Ana"), embedder=embedder, fusion=fusion)
    matches = search(index, "hotel booking", vector=embedder.embed_query("hotel booking"))
    assert len(matches) == 3
    assert [sum(match.parts.values()) for match in matches] == pytest.approx([m.score for m in matches], abs=1e-5)


def test_a_paraphrase_is_found_by_vector_and_noise_is_not(embedder):
    index = index_of(memory("dog", "I own a dog"), memory("backups", "Backups run at 02:00"), embedder=embedder)
    (match,) = search(index, "any pets?", vector=embedder.embed_query("any pets?"))
    assert (match.entry.id, match.channels) == ("dog", ("vector",))
    for noise in ("quantum chromodynamics", "zxqv wkjh"):
        assert ids(index, noise, vector=embedder.embed_query(noise)) == []


@pytest.mark.parametrize("query", ["?!", "🙂"])
def test_a_query_with_no_word_is_near_nothing(embedder, query):
    index = index_of(memory("a", "Thanks!"), memory("b", "黒猫を飼っている"), embedder=embedder)
    assert ids(index, query, vector=embedder.embed_query(query)) == []


def test_an_english_model_has_no_say_in_a_japanese_query(embedder):
    index = index_of(memory("a", "請求書の締め日は毎月20日です"), embedder=embedder)
    query = "好きな動物について教えて"
    assert ids(index, query, vector=embedder.embed_query(query), languages=frozenset({"*"})) == ["a"]
    assert ids(index, query, vector=embedder.embed_query(query), languages=embedder.languages) == []


def test_an_imagined_answer_finds_what_the_query_does_not(embedder):
    index = index_of(memory("a", "I am allergic to peanuts"), embedder=embedder)
    (match,) = search(index, "caveats", hyde=embedder.embed_query("The user has a nut allergy"))
    assert match.channels == ("hyde",)


def test_a_memory_is_found_by_the_questions_that_it_answers():
    (match,) = search(index_of(memory("a", "Kyoto, since 2019", questions=("Where does Ana live?",))), "live")
    assert match.passage == "Kyoto, since 2019"


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("打ち合わせは水曜日です", "打合せ"),
        ("申込みは金曜日まで", "申し込み"),
        ("Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.", "9fceb02"),
        ("Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.", "what did 9fceb02d0a change?"),
        ("Fixed in 482910375ae598e95dc970b74767f19372d61af8.", "what did 48291037 change?"),
        ("Fixed in 9fceb02.", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
    ],
)
def test_another_way_to_write_a_word_or_a_hash_finds_it(stored, query):
    assert ids(index_of(memory("a", stored), memory("b", "Fixed in 9fcea71.")), query) == ["a"]


def test_a_number_does_not_find_another_that_starts_alike():
    assert ids(index_of(memory("a", "Order 4829103"), memory("b", "Order 48291038")), "48291037") == []


def test_a_rule_applies_to_a_request_that_says_in_order_to():
    facts = [memory(f"fact{number}", f"Refactor {number} made lint pass") for number in range(20)]
    index = index_of(memory("rule", "Never silence lint with a comment", type="instruction"), *facts)
    assert "rule" in ids(index, "Refactor this in order to pass lint")


CHAT = [
    "What should I read next?",
    "Do you have any tips for sleeping better?",
    "Which phone do I have to get for the new app?",
    "The train was late again this morning, and I missed the first meeting.",
    "My sister is visiting in June, so I need to clear out the spare room.",
    "I spent the whole weekend repainting the kitchen a pale green.",
    "The quarterly report is due on Friday, and the figures still don't add up.",
    "We tried the new ramen place by the station, and it was too salty.",
    "I have started running three times a week before work.",
    "Our landlord is raising the rent by five per cent.",
    "Biscuit chewed through another lead on our walk, the silly spaniel.",
    "I never eat anything with gluten in it.",
    "ok 7719",
    "The dentist says that I need a crown on the back left molar.",
]


@pytest.fixture(scope="module")
def ask(multilingual):
    index = index_of(*(message(text, text, session_id=text) for text in CHAT), embedder=multilingual)

    def ask(query):
        vectors = {"vector": multilingual.embed_query(query), "any_question": multilingual.any_question(query)}
        return ids(index, query, limit=4, languages=multilingual.languages, **vectors)

    return ask


@pytest.mark.parametrize(
    ("query", "word"), [("Do I have pets?", "Biscuit"), ("犬を飼っている？", "Biscuit"), ("What was 7719?", "7719")]
)
def test_a_statement_comes_before_stored_questions_and_a_rare_word_before_all(ask, query, word):
    assert word in ask(query)[0]


def test_in_a_short_conversation_a_turn_comes_before_the_one_beside_it(multilingual):
    turns = message("cats", "猫を二匹飼っています。"), message("meeting", "打ち合わせは水曜日です")
    vectors = {"vector": multilingual.embed_query("ペットは？"), "languages": multilingual.languages}
    assert ids(index_of(*turns, embedder=multilingual), "ペットは？", **vectors)[0] == "cats"


def test_a_request_finds_the_preference_that_bears_on_it_with_no_word_in_common(ask):
    assert "I never eat anything with gluten in it." in ask("Suggest a birthday cake recipe")


def test_among_very_many_matches_those_with_the_rarest_words_and_the_newest_are_scored(monkeypatch):
    monkeypatch.setattr("daicho.projections.search.channels.keywords._MOST_ROWS", 3)
    index = index_of(memory("rare", "Port of the gateway"), *(memory(str(n), "Port is open") for n in range(9)))
    assert ids(index, "gateway port") == ["rare", "8", "7"]


def test_a_count_gives_each_conversation_a_place_before_one_has_many():
    others = [message(f"other{n}", "The weather is fine", session_id=f"other{n}") for n in range(500)]
    again = [message(f"again{n}", f"I saw the museum, room {n}", session_id="first") for n in range(6)]
    once = message("once", "I saw the big old museum, room 9", session_id="second")
    index = index_of(*others, *again, once)

    assert "once" in ids(index, "How many museums have I seen?", limit=4)
    assert "once" not in ids(index, "Which museum have I seen?", limit=4)
