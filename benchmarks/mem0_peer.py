"""Runs mem0 at its best on one job, in an environment of its own: `python mem0_peer.py JOB.json RESULT.json`.

It imports nothing of Daicho. The job names the model's folder, so that both systems run the same file.
"""

import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(Path(sys.argv[1]).parent / "mem0"), "HF_HUB_OFFLINE": "1"}

import spacy
from fastembed import SparseTextEmbedding, TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory
from mem0.embeddings import fastembed as provider
from spacy.lang.en.stop_words import STOP_WORDS

MODEL = "local/all-MiniLM-L6-v2"


def open_memory(folder: str, model_folder: str) -> Memory:
    config = {
        "embedder": {"provider": "fastembed", "config": {"model": MODEL, "embedding_dims": 384}},
        "vector_store": {
            "provider": "qdrant",
            "config": {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384},
        },
        # mem0 builds a client for an LLM even when, as here, it never calls one.
        "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9/v1"}},
        "history_db_path": f"{folder}/history.db",
    }
    provider.TextEmbedding = lambda model_name: TextEmbedding(model_name, specific_model_path=model_folder)
    memory = Memory.from_config(config)
    Path(folder, "english.txt").write_text("\n".join(sorted(STOP_WORDS)))
    memory.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder)
    memory.add("Warm up the models.", user_id="warm", infer=False)
    memory.search("models", filters={"user_id": "warm"})
    return memory


def add_turns(memory: Memory, conversation: dict[str, Any]) -> float:
    user = conversation["id"]
    started = time.perf_counter()
    for id, text in conversation["turns"]:
        memory.add(text, user_id=user, metadata={"turn": id}, infer=False)
    return time.perf_counter() - started


def ask(memory: Memory, conversation: dict[str, Any]) -> dict[str, Any]:
    user = conversation["id"]
    found, search_seconds = [], []
    for question in conversation["questions"]:
        started = time.perf_counter()
        results = memory.search(question, filters={"user_id": user}, top_k=10)["results"]
        search_seconds.append(time.perf_counter() - started)
        found.append([result["metadata"]["turn"] for result in results])
    return {"search_seconds": search_seconds, "found": found}


def remember(memory: Memory, texts: list[str], clients: int) -> float:
    """Memories stored a second. Local Qdrant is not made for threads, so an add that fails is only left uncounted."""

    def add(text: str) -> bool:
        try:
            return bool(memory.add(text, user_id="singles", infer=False)["results"])
        except Exception:
            return False

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        stored = sum(pool.map(add, texts))
    return stored / (time.perf_counter() - started)


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    if not spacy.util.is_package("en_core_web_sm"):
        sys.exit("mem0's keyword stage needs spaCy's en_core_web_sm in this environment.")
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, model_file="onnx/model_quantized.onnx"
    )
    result: dict[str, Any] = {"conversations": [], "remembers_per_second": 0}
    with tempfile.TemporaryDirectory() as folder:
        memory = open_memory(folder, job["model"])
        added = [add_turns(memory, conversation) for conversation in job["conversations"]]
        for seconds, conversation in zip(added, job["conversations"], strict=True):
            result["conversations"].append({"add_seconds": seconds} | ask(memory, conversation))
    if texts := job["remembers"]:
        for clients in (1, job["clients"]):  # whichever suits it better
            with tempfile.TemporaryDirectory() as folder:
                rate = remember(open_memory(folder, job["model"]), texts, clients)
                result["remembers_per_second"] = max(result["remembers_per_second"], rate)
    Path(sys.argv[2]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
