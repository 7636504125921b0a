import json
import re
import subprocess
import sys

from tests.support.nodes import environment
from tests.support.scripted_llm import ScriptedLlm

SAMPLE = {
    "sample_id": "c1",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "Aki", "dia_id": "D1:1", "text": "My dog Mochi is 3."}],
    },
    "qa": [
        {"question": "What is Aki's dog called?", "answer": "Mochi", "evidence": ["D1:1"], "category": 4},
        {"question": "How old is Aki's dog?", "answer": 3, "evidence": ["D1:1"], "category": 2},
    ],
}


def test_accuracy_is_the_share_of_answers_that_the_grader_accepts(tmp_path):
    (tmp_path / "locomo").mkdir()
    (tmp_path / "locomo" / "sample.json").write_text(json.dumps([SAMPLE]))
    with ScriptedLlm() as model:
        model.script(
            "CitedAnswer", lambda c: {"known": True, "answer": "Mochi", "sources": re.findall(r"m\w+_\w+", c.data)}
        )
        model.script("Grade", lambda call: {"correct": json.loads(call.data)["reference"] == "Mochi"})
        command = [sys.executable, "-m", "benchmarks.answers", tmp_path, "--sets", "locomo"]
        done = subprocess.run(command, env=environment(**model.settings(["large"])), capture_output=True, text=True)
    assert re.search(r"all +50.0 +\(2 questions\)", done.stdout), done.stderr
    assert json.loads(model.calls_for("Grade")[1].data)["answer"].startswith(("Mochi [msg_", "Mochi [mem_"))
