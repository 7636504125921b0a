"""A real server's speed as ratios to mem0's, in one run on LoCoMo: `python -m benchmarks.speed DATA --mem0 PYTHON`."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile
from pathlib import Path

import numpy as np

from benchmarks.datasets import Conversation, load_locomo
from benchmarks.peer import run_mem0
from benchmarks.served import Caller, Server, served
from daicho.models.embedders.loading import load_embedder
from daicho.projections.search.corpus.entry import texts_to_embed
from daicho.settings.recall import ENGLISH_EMBEDDER, RecallSettings

_CLIENTS = 16
_QUICK_REMEMBERS, _REMEMBERS = 320, 800


def bare_embedder_seconds(name: str, conversations: Sequence[Conversation]) -> float:
    embedder = load_embedder(RecallSettings(embedder=name))
    texts = [text for c in conversations for turn in c.turns for text in texts_to_embed(turn.content, turn.name, ())]
    embedder.embed(texts[:32])
    return _timed(lambda: embedder.embed(texts))


def ingest_seconds(callers: Sequence[Caller], conversations: Sequence[Conversation]) -> tuple[float, float]:
    """Until each conversation's last turn is found by keyword, and until the node is idle. A request is a session."""
    started = time.perf_counter()
    for caller, conversation in zip(callers, conversations, strict=True):
        caller.ingest(conversation)
        last = conversation.turns[-1]
        hits = caller.call("/v1/recall", {"query": last.content, "session_id": last.session_id})["hits"]
        if not any(last.id in hit["turn_ids"] and "message" in hit["channels"] for hit in hits):
            raise SystemExit("An acknowledged turn was not found by keyword.")
    found = time.perf_counter() - started
    for caller in callers:
        caller.wait_until_idle()
    return found, time.perf_counter() - started


def recall_seconds(asked: Iterable[tuple[Caller, str]]) -> list[float]:
    seconds = []
    for caller, question in asked:
        started = time.perf_counter()
        caller.call("/v1/recall", {"query": question})
        seconds.append(time.perf_counter() - started)
    return seconds


def recall_seconds_during_ingest(
    server: Server, asked: Sequence[tuple[Caller, str]], conversations: Sequence[Conversation]
) -> list[float]:
    """Recalls, back to back, for as long as other identities are being ingested and indexed."""
    callers = [Caller(server, server.key(f"bulk-{conversation.id}")) for conversation in conversations]
    with ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(ingest_seconds, callers, conversations)
        seconds = recall_seconds(takewhile(lambda _: not ingest.done(), cycle(asked)))
        ingest.result()
    return seconds


def remembers_per_second(server: Server, texts: Sequence[str]) -> float:
    """Memories stored a second in one identity, by clients that each wait for an answer before the next."""
    key = server.key("singles")

    def client(number: int) -> int:
        caller = Caller(server, key)
        return sum(caller.call("/v1/memories", {"content": t})["status"] == "stored" for t in texts[number::_CLIENTS])

    started = time.perf_counter()
    with ThreadPoolExecutor(_CLIENTS) as pool:
        stored = sum(pool.map(client, range(_CLIENTS)))
    return stored / (time.perf_counter() - started)


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _milliseconds(seconds: Sequence[float], percentile: int) -> float:
    return 1000 * float(np.percentile(seconds, percentile))


def _row(label: str, ours: float, theirs: float, ratio: float) -> None:
    print(f"| {label} | {ours:.1f} | {theirs:.1f} | {ratio:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds locomo/")
    parser.add_argument("--mem0", type=Path, metavar="PYTHON", help="the interpreter of mem0's environment")
    parser.add_argument("--quick", action="store_true", help="only the first conversation")
    parser.add_argument("--embedder", default=ENGLISH_EMBEDDER, help="Daicho's; mem0 always has %(default)s")
    options = parser.parse_args()
    conversations = load_locomo(options.data / "locomo")[: 1 if options.quick else None]
    turns = sum(len(conversation.turns) for conversation in conversations)
    count = _QUICK_REMEMBERS if options.quick else _REMEMBERS
    texts = [f"Service unit-{n} listens on port {8000 + n} and belongs to team {n % 37}." for n in range(count)]

    bare = turns / bare_embedder_seconds(options.embedder, conversations)
    with served(embedder=options.embedder) as server:
        callers = [Caller(server, server.key(conversation.id)) for conversation in conversations]
        callers[0].wait_until_idle()
        callers[0].call("/v1/recall", {"query": "Warm up the model."})
        found, indexed = (turns / seconds for seconds in ingest_seconds(callers, conversations))
        asked = [(caller, q.text) for caller, c in zip(callers, conversations, strict=True) for q in c.questions]
        idle = recall_seconds(asked)
        busy = recall_seconds_during_ingest(server, asked, conversations)
        remembers = remembers_per_second(server, texts)
    p50, idle_p95, busy_p95 = _milliseconds(idle, 50), _milliseconds(idle, 95), _milliseconds(busy, 95)

    peer_p50 = adds = peer_rate = float("nan")
    if options.mem0:
        peer = run_mem0(options.mem0, conversations, texts, _CLIENTS)
        peer_p50, adds = _milliseconds(peer.search_seconds, 50), turns / peer.add_seconds
        peer_rate = peer.remembers_per_second

    print(f"| {turns} turns, {len(asked)} questions | Daicho | Other | Ratio |\n|---|--:|--:|--:|")
    _row("Recall p50 in ms, against mem0", p50, peer_p50, peer_p50 / p50)
    _row("Turns/s until indexed, against mem0", indexed, adds, indexed / adds)
    _row("Turns/s until indexed, against the bare embedder", indexed, bare, indexed / bare)
    _row("Turns/s until found by keyword, against mem0", found, adds, found / adds)
    _row("Remembers/s from 16 clients, against mem0", remembers, peer_rate, remembers / peer_rate)
    _row("Recall p95 in ms during an ingest, against idle", busy_p95, idle_p95, busy_p95 / idle_p95)


if __name__ == "__main__":
    main()
