"""Hands a job to mem0's environment and reads its result."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.datasets import Conversation, Turn
from daicho.settings.recall import ENGLISH_EMBEDDER

_MODEL_FILES = ("onnx/model_quantized.onnx", "tokenizer_config.json", "special_tokens_map.json", "tokenizer.json")


@dataclass(frozen=True, slots=True)
class PeerRun:
    """What mem0 did, over all the conversations in order."""

    add_seconds: float
    search_seconds: list[float]
    found: list[list[str]]
    remembers_per_second: float


def run_mem0(
    python: Path, conversations: Sequence[Conversation], remembers: Sequence[str] = (), clients: int = 1
) -> PeerRun:
    model = ENGLISH_EMBEDDER
    for file in _MODEL_FILES:
        hf_hub_download(model, file)
    job = {
        "model": str(Path(hf_hub_download(model, "config.json")).parent),
        "conversations": [
            {
                "id": conversation.id,
                "turns": [(turn.id, _best_showing(turn)) for turn in conversation.turns],
                "questions": [question.text for question in conversation.questions],
            }
            for conversation in conversations
        ],
        "remembers": list(remembers),
        "clients": clients,
    }
    with tempfile.TemporaryDirectory() as folder:
        job_file, result_file = Path(folder, "job.json"), Path(folder, "result.json")
        job_file.write_text(json.dumps(job))
        command = [str(python), "-P", str(Path(__file__).with_name("mem0_peer.py")), str(job_file), str(result_file)]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise SystemExit(f"mem0 failed:\n{run.stderr[-2000:]}")
        result = json.loads(result_file.read_text())
    runs = result["conversations"]
    return PeerRun(
        add_seconds=sum(run["add_seconds"] for run in runs),
        search_seconds=[seconds for run in runs for seconds in run["search_seconds"]],
        found=[ids for run in runs for ids in run["found"]],
        remembers_per_second=result["remembers_per_second"],
    )


def _best_showing(turn: Turn) -> str:
    """mem0 has no field for a speaker or a date, and finds more with them in the text."""
    date = f"[{turn.timestamp:%d %B %Y}] " if turn.timestamp else ""
    return f"{date}{turn.name or turn.role}: {turn.content}"
