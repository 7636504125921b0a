import json
import lzma
import subprocess
import sys

import pytest

from benchmarks.datasets import LOADERS, SHIPPED, Question, folder_of, load_beam, load_locomo, load_longmemeval
from benchmarks.quality import all_sessions_at, correction_first, recall_at
from tests.support.nodes import environment

LOCOMO = {
    "sample_id": "c1",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "Aki", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a photo of a kite"}],
        "session_2_date_time": "2:10 pm on 9 May, 2023",
        "session_2": [{"speaker": "Ben", "dia_id": "D2:1", "text": "Lunch was late."}],
    },
    "qa": [
        {"question": "Who has a kite?", "evidence": ["D1:1; D:2:1", "D9:9"], "category": 1},
        {"question": "Who has a boat?", "evidence": ["D1:1"], "category": 5},
        {"question": "Who has a car?", "evidence": ["D9:9"], "category": 4},
    ],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def test_recall_counts_the_first_distinct_turns():
    questions = [Question("", frozenset("ab"), ""), Question("", frozenset("c"), "")]
    assert recall_at(2, questions, ["aab", "abc"]) == 50


def test_a_correction_is_first_only_if_it_is_found_and_no_stale_turn_comes_before_it():
    changed, plain = Question("", frozenset("n"), "change", frozenset("o")), Question("", frozenset("n"), "fact")
    assert correction_first([changed] * 4 + [plain], ["xno", "on", "x", "o", "n"]) == 25


def test_every_evidence_session_must_be_among_the_first_distinct_ones():
    question = Question("", frozenset(), "", sessions=frozenset("ab"))
    assert all_sessions_at(2, [question, question], ["aab", "acb"]) == 50


def test_longmemevals_sessions_are_renamed_and_put_in_order_and_its_abstentions_left_out(tmp_path):
    record = {
        "question_id": "q1",
        "question_type": "single-session-user",
        "question": "What do I fly?",
        "answer_session_ids": ["answer_1"],
        "haystack_session_ids": ["answer_1", "other"],
        "haystack_dates": ["2023/05/21 (Sun) 07:47", "2023/05/20 (Sat) 21:44"],
        "haystack_sessions": [
            [{"role": "user", "content": "A kite.", "has_answer": True}],
            [{"role": "user", "content": "Lunch was late."}],
        ],
    }
    (tmp_path / "s.json.xz").write_bytes(
        lzma.compress(json.dumps([record, record | {"question_id": "q_abs"}]).encode())
    )
    (conversation,) = load_longmemeval(tmp_path)
    assert [(turn.session_id, turn.content) for turn in conversation.turns][1] == ("s2", "A kite.")
    assert (conversation.questions[0].evidence, conversation.questions[0].sessions) == ({"s2.1"}, {"s2"})


@pytest.mark.parametrize("name", ["everyday-en", "everyday-ja"])
def test_the_shipped_histories_label_only_turns_that_they_hold(name):
    for history in LOADERS[name](folder_of(SHIPPED, name)):
        labelled = {id for question in history.questions for id in question.evidence | question.stale}
        assert labelled and labelled <= {turn.id for turn in history.turns}


def test_locomos_malformed_ids_are_repaired_and_its_unanswerable_questions_left_out(tmp_path):
    write(tmp_path / "sample.json", [LOCOMO])
    (conversation,) = load_locomo(tmp_path)
    assert conversation.questions == [Question("Who has a kite?", frozenset({"D1:1", "D2:1"}), "multi-hop")]
    assert conversation.turns[0].content == "Look! a photo of a kite"


def test_beams_sources_may_be_a_list_a_dict_or_absent(tmp_path):
    messages = [{"id": n, "role": "user", "content": f"Note {n} ->-> 1,{n}"} for n in range(3)]
    write(tmp_path / "1" / "chat.json", [{"turns": [messages]}])
    probes = [{"question": "a", "source_chat_ids": ids} for ids in ([0], {"first": [1], "second": [[2]]}, None)]
    write(tmp_path / "1" / "probing_questions" / "probing_questions.json", {"kind": probes})
    (conversation,) = load_beam(tmp_path)
    assert [question.evidence for question in conversation.questions] == [{"0"}, {"1", "2"}]
    assert conversation.turns[0].content == "Note 0"


def test_a_folder_with_no_data_is_named(tmp_path):
    with pytest.raises(SystemExit, match="holds no"):
        load_locomo(tmp_path)


def test_the_benchmark_asks_a_real_server_and_prints_tables(tmp_path):
    write(tmp_path / "locomo" / "sample.json", [LOCOMO])
    command = [sys.executable, "-m", "benchmarks.quality", tmp_path, "--sets", "locomo", "--signals"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    rows = {"| BM25 | 50.0 |", "| Daicho | 50.0 |", "| multi-hop | 50.0 |", "| keyword | 0.0 |"}
    assert rows <= set(done.stdout.splitlines()), done.stderr
