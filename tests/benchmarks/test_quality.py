import json
import subprocess
import sys

import pytest

from benchmarks.datasets import Question, load_beam, load_locomo
from benchmarks.quality import recall_at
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
