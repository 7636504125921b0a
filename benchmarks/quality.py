"""How much of each question's evidence a real server recalls: `python -m benchmarks.quality [DATA]`."""

import argparse
import base64
import secrets
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.bm25 import Bm25
from benchmarks.datasets import LOADERS, SHIPPED, Conversation, Question, folder_of
from benchmarks.peer import run_mem0
from benchmarks.served import Caller, Server, served
from dev.kafka import Kafka
from dev.postgres import Postgres

_CUTOFF = dict.fromkeys(LOADERS, 10) | {"jsquad": 1}
_SESSIONS = 5
_HITS_FOR_SESSIONS = 100  # enough to reach five distinct sessions
_EXPLAINED = 60
_VARIANTS = {"extraction off": {"extraction": "false"}, "vectors off": {"embedder": "none"}}

Hits = list[dict[str, Any]]
Figures = dict[str, dict[str, float]]  # by table, then by row


def recall_at(k: int, questions: Sequence[Question], found: Iterable[Sequence[str]]) -> float:
    """The mean percentage of a question's evidence among the first k distinct turn ids."""
    return 100 * fmean(
        len(question.evidence.intersection(list(dict.fromkeys(ids))[:k])) / len(question.evidence)
        for question, ids in zip(questions, found, strict=True)
    )


def correction_first(questions: Sequence[Question], found: Iterable[Sequence[str]]) -> float:
    """The percentage of questions about a changed fact whose first hit on that fact is the present answer."""
    return 100 * fmean(
        next((id for id in ids if id in question.evidence | question.stale), None) in question.evidence
        for question, ids in zip(questions, found, strict=True)
        if question.category == "change"
    )


def all_sessions_at(k: int, questions: Sequence[Question], found: Iterable[Sequence[str]]) -> float:
    """The percentage of questions that have all their evidence sessions among the first k distinct sessions."""
    return 100 * fmean(
        question.sessions.issubset(list(dict.fromkeys(sessions))[:k])
        for question, sessions in zip(questions, found, strict=True)
    )


def load(server: Server, conversations: Sequence[Conversation]) -> list[str]:
    """Ingests each conversation as an identity of its own, and returns their keys once all is indexed."""
    keys = [server.key(conversation.id) for conversation in conversations]
    for key, conversation in zip(keys, conversations, strict=True):
        Caller(server, key).ingest(conversation)
    for key in keys:
        Caller(server, key).wait_until_idle()
    return keys


def ask(server: Server, keys: Sequence[str], conversations: Sequence[Conversation], **request: object) -> list[Hits]:
    """Each question's hits."""
    hits = []
    for key, conversation in zip(keys, conversations, strict=True):
        caller = Caller(server, key)
        hits += [caller.call("/v1/recall", {"query": q.text, **request})["hits"] for q in conversation.questions]
    return hits


def found_with(conversations: Sequence[Conversation], settings: dict[str, str]) -> list[list[str]]:
    """Each question's turn ids, from a new node with these settings."""
    with served(**settings) as server:
        return [_turn_ids(hits) for hits in ask(server, load(server, conversations), conversations)]


def measure(name: str, conversations: Sequence[Conversation], options: argparse.Namespace) -> Figures:
    k = _CUTOFF[name]
    questions = [question for conversation in conversations for question in conversation.questions]
    baselines = [(Bm25(conversation.turns), conversation.questions) for conversation in conversations]
    found = {"BM25": [bm25.search(q.text, k) for bm25, asked in baselines for q in asked]}
    if options.mem0 and name == "locomo":
        found["mem0"] = run_mem0(options.mem0, conversations).found
    others = {}
    with tempfile.TemporaryDirectory() as folder:
        with served(Path(folder)) as server:
            keys = load(server, conversations)
            found["Daicho"] = [_turn_ids(hits) for hits in ask(server, keys, conversations)]
            if any(question.category == "change" for question in questions):
                others["Correction first"] = correction_first(questions, found["Daicho"])
            if any(question.sessions for question in questions):
                many = ask(server, keys, conversations, limit=_HITS_FOR_SESSIONS, max_tokens=0)
                sessions = ([hit["session_id"] for hit in hits] for hits in many)
                others["All evidence sessions in the top five"] = all_sessions_at(_SESSIONS, questions, sessions)
            request = {"limit": _EXPLAINED, "explain": True, "max_tokens": 0}
            explained = ask(server, keys, conversations, **request) if options.signals else []
        if options.variants:
            with served(Path(folder), fusion="rank") as server:
                found["Daicho, rank fusion"] = [_turn_ids(hits) for hits in ask(server, keys, conversations)]
    for label, settings in _VARIANTS.items() if options.variants else ():
        found[f"Daicho, {label}"] = found_with(conversations, settings)
    return {
        "System": {label: recall_at(k, questions, ids) for label, ids in found.items()},
        "Other measure": others,
        "Kind of question": _by_category(k, questions, found["Daicho"]),
        "Gain from": _gains(k, questions, explained),
    }


def compare_logs(conversation: Conversation) -> bool:
    """Prints recall@10 on the embedded ledger and on throw-away Kafka and PostgreSQL servers. True if they agree."""
    embedded = found_with([conversation], {})
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder)) as kafka, Postgres() as postgres:
        master_key = base64.b64encode(secrets.token_bytes(32)).decode()
        settings = {"kafka": kafka.bootstrap, "keystore": postgres.url, "master_key": master_key}
        clustered = found_with([conversation], settings)
    figures = [recall_at(10, conversation.questions, found) for found in (embedded, clustered)]
    alike = sum(one == other for one, other in zip(embedded, clustered, strict=True))
    print("| Conversation | Embedded | Kafka and PostgreSQL | Questions with the same turns in the same order |")
    print("|---|--:|--:|--:|")
    print(f"| {conversation.id} | {figures[0]:.1f} | {figures[1]:.1f} | {alike} of {len(embedded)} |")
    return figures[0] == figures[1]


def tables(columns: dict[str, Figures]) -> str:
    """The figures of each set, side by side in Markdown."""
    lines = []
    for title in next(iter(columns.values())):
        if labels := dict.fromkeys(label for figures in columns.values() for label in figures[title]):
            lines += ["", f"| {title} | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
        for label in labels:
            cells = (f"{rows[title][label]:.1f}" if label in rows[title] else "" for rows in columns.values())
            lines.append(f"| {label} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _by_category(k: int, questions: Sequence[Question], found: Sequence[Sequence[str]]) -> dict[str, float]:
    figures = {}
    for category in sorted({question.category for question in questions}):
        chosen = [number for number, question in enumerate(questions) if question.category == category]
        figures[category] = recall_at(k, [questions[n] for n in chosen], [found[n] for n in chosen])
    return figures


def _gains(k: int, questions: Sequence[Question], explained: Sequence[Hits]) -> dict[str, float]:
    """What recall loses when one part is taken out of each score, and the hits are sorted again."""
    signals = sorted({part for hits in explained for hit in hits for part in hit["explanation"]})
    whole = recall_at(k, questions, map(_turn_ids, explained)) if signals else 0.0
    return {signal: whole - recall_at(k, questions, (_without(signal, h) for h in explained)) for signal in signals}


def _turn_ids(hits: Hits) -> list[str]:
    return [id for hit in hits for id in hit["turn_ids"]]


def _without(signal: str, hits: Hits) -> list[str]:
    return _turn_ids(sorted(hits, key=lambda hit: hit["explanation"].get(signal, 0) - hit["score"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", default=SHIPPED, help="holds everyday/, longmemeval/, locomo/, beam/ or jsquad/"
    )
    parser.add_argument("--sets", nargs="+", choices=list(LOADERS), help="by default, all that the folder holds")
    parser.add_argument("--quick", action="store_true", help="only the first conversation of each set")
    parser.add_argument("--signals", action="store_true", help="also measure what each part of the score adds")
    parser.add_argument("--variants", action="store_true", help="also rank fusion, extraction off and vectors off")
    parser.add_argument("--mem0", type=Path, metavar="PYTHON", help="also mem0 on LoCoMo, with this interpreter")
    parser.add_argument("--kafka", action="store_true", help="only compare the two ledgers, on one LoCoMo conversation")
    options = parser.parse_args()
    if options.kafka:
        agree = compare_logs(LOADERS["locomo"](options.data / "locomo")[0])
        raise SystemExit(0 if agree else "The two ledgers disagree.")
    columns = {}
    for name in options.sets or [name for name in LOADERS if folder_of(options.data, name).is_dir()] or LOADERS:
        conversations = LOADERS[name](folder_of(options.data, name))[: 1 if options.quick else None]
        asked = sum(len(conversation.questions) for conversation in conversations)
        columns[f"{name}, recall@{_CUTOFF[name]} of {asked}"] = measure(name, conversations, options)
    print(tables(columns))


if __name__ == "__main__":
    main()
