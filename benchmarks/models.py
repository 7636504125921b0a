"""What the default embedder costs a real server, beside MiniLM: `python -m benchmarks.models [DATA]`."""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import psutil

from benchmarks.datasets import LOADERS, SHIPPED, Conversation, folder_of
from benchmarks.quality import tables
from benchmarks.served import Caller, served
from daicho.settings.recall import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER


def cost(embedder: str, conversations: Sequence[Conversation]) -> dict[str, float]:
    """The model is fetched before anything is timed. The start is a restart, with the conversations stored."""
    turns = sum(len(conversation.turns) for conversation in conversations)
    with tempfile.TemporaryDirectory() as folder:
        with served(Path(folder), embedder=embedder) as server:
            keys = [server.key(conversation.id) for conversation in conversations]
            Caller(server, keys[0]).wait_until_idle()
            started, worked = time.perf_counter(), server.cpu_seconds()
            for key, conversation in zip(keys, conversations, strict=True):
                Caller(server, key).ingest(conversation)
            Caller(server, keys[0]).wait_until_idle()
            indexing, indexing_work = time.perf_counter() - started, server.cpu_seconds() - worked
            seconds, worked = [], server.cpu_seconds()
            for key, conversation in zip(keys, conversations, strict=True):
                caller = Caller(server, key)
                for question in conversation.questions:
                    started = time.perf_counter()
                    caller.call("/v1/recall", {"query": question.text})
                    seconds.append(time.perf_counter() - started)
            recall_work, memory = server.cpu_seconds() - worked, psutil.Process(server.pid).memory_info().rss
        started = time.perf_counter()
        with served(Path(folder), embedder=embedder) as server:
            caller = Caller(server, keys[0])
            caller.wait_until_idle()
            caller.call("/v1/recall", {"query": conversations[0].questions[0].text})
            start_up, start_up_work = time.perf_counter() - started, server.cpu_seconds()
    return {
        "Recall p50, ms": 1000 * median(seconds),
        "CPU for a recall, ms": 1000 * recall_work / len(seconds),
        "Turns indexed a second": turns / indexing,
        "CPU to index a turn, ms": 1000 * indexing_work / turns,
        "Resident memory, MB": memory / 1e6,
        "From the start to a recall by meaning, s": start_up,
        "CPU for that start, s": start_up_work,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=SHIPPED, help="the folder that holds the set")
    parser.add_argument("--set", choices=list(LOADERS), default="everyday-en")
    parser.add_argument("--quick", action="store_true", help="only the first conversation")
    parser.add_argument("--embedders", nargs="+", default=[MULTILINGUAL_EMBEDDER, ENGLISH_EMBEDDER])
    options = parser.parse_args()
    conversations = LOADERS[options.set](folder_of(options.data, options.set))[: 1 if options.quick else None]
    print(tables({name: {"Cost": cost(name, conversations)} for name in options.embedders}))


if __name__ == "__main__":
    main()
