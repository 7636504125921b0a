"""How much of each question's evidence a real server recalls: `python -m benchmarks.quality DATA`."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.bm25 import Bm25
from benchmarks.datasets import LOADERS, Conversation, Question
from benchmarks.peer import run_mem0
from benchmarks.served import Caller, served

_CUTOFF = {"locomo": 10, "beam": 10, "jsquad": 1}
_EXPLAINED = 60

Hits = list[dict[str, Any]]


def recall_at(k: int, questions: Sequence[Question], found: Iterable[Sequence[str]]) -> float:
    """The mean percentage of a question's evidence among the first k distinct turn ids."""
    return 100 * fmean(
        len(question.evidence.intersection(list(dict.fromkeys(ids))[:k])) / len(question.evidence)
        for question, ids in zip(questions, found, strict=True)
    )


def ask(conversations: Sequence[Conversation], explain: bool, **settings: str) -> tuple[list[Hits], list[Hits]]:
    """Each question's default hits and, if asked for, a longer list with the parts of each score."""
    plain, explained = [], []
    with served(**settings) as server:
        for conversation in conversations:
            caller = Caller(server, server.key(conversation.id))
            caller.ingest(conversation)
            caller.wait_until_idle()
            for question in conversation.questions:
                plain.append(caller.call("/v1/recall", {"query": question.text})["hits"])
                if explain:
                    request = {"query": question.text, "limit": _EXPLAINED, "explain": True, "max_tokens": 0}
                    explained.append(caller.call("/v1/recall", request)["hits"])
    return plain, explained


def measure(name: str, conversations: Sequence[Conversation], options: argparse.Namespace) -> dict[str, float]:
    k = _CUTOFF[name]
    questions = [question for conversation in conversations for question in conversation.questions]
    baselines = [(Bm25(conversation.turns), conversation.questions) for conversation in conversations]
    figures = {"BM25": recall_at(k, questions, (bm25.search(q.text, k) for bm25, asked in baselines for q in asked))}
    if options.mem0 and name == "locomo":
        figures["mem0"] = recall_at(k, questions, run_mem0(options.mem0, conversations).found)
    plain, explained = ask(conversations, options.signals)
    found = [_turn_ids(hits) for hits in plain]
    figures["Daicho"] = recall_at(k, questions, found)
    if options.variants:
        for label, settings in (("rank fusion", {"fusion": "rank"}), ("vectors off", {"embedder": "none"})):
            hits, _ = ask(conversations, False, **settings)
            figures[f"Daicho, {label}"] = recall_at(k, questions, map(_turn_ids, hits))
    for category in sorted({question.category for question in questions}):
        chosen = [number for number, question in enumerate(questions) if question.category == category]
        figures[f"category: {category}"] = recall_at(k, [questions[n] for n in chosen], [found[n] for n in chosen])
    whole = recall_at(k, questions, map(_turn_ids, explained)) if explained else 0.0
    for signal in sorted({part for hits in explained for hit in hits for part in hit["explanation"]}):
        figures[f"gain from: {signal}"] = whole - recall_at(k, questions, (_without(signal, h) for h in explained))
    return figures


def _turn_ids(hits: Hits) -> list[str]:
    return [id for hit in hits for id in hit["turn_ids"]]


def _without(signal: str, hits: Hits) -> list[str]:
    return _turn_ids(sorted(hits, key=lambda hit: hit["explanation"].get(signal, 0) - hit["score"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/, beam/ and jsquad/")
    parser.add_argument("--sets", nargs="+", choices=list(LOADERS), default=list(LOADERS))
    parser.add_argument("--quick", action="store_true", help="only the first conversation of each set")
    parser.add_argument("--signals", action="store_true", help="also measure what each part of the score adds")
    parser.add_argument("--variants", action="store_true", help="also measure rank fusion, and vectors off")
    parser.add_argument(
        "--mem0", type=Path, metavar="PYTHON", help="also measure mem0 on LoCoMo, with this interpreter"
    )
    options = parser.parse_args()
    for name in options.sets:
        conversations = LOADERS[name](options.data / name)[: 1 if options.quick else None]
        print(f"\n{name}: recall@{_CUTOFF[name]} of {sum(len(c.questions) for c in conversations)} questions")
        for label, figure in measure(name, conversations, options).items():
            print(f"  {label:<42}{figure:6.1f}", flush=True)


if __name__ == "__main__":
    main()
