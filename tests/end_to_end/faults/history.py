"""What clients did and saw during a fault run, and the rules that it must satisfy."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

ADDING = ("remember", "set", "ingest", "publish")


@dataclass
class Operation:
    """One request with all its retries. Every text that is written is unique; a forget or an erasure names one."""

    kind: str
    identity: str
    text: str = ""
    key: str | None = None
    began: float = 0
    acknowledged: float = math.inf
    attempts: int = 0
    served: list[tuple[str | None, str]] = field(default_factory=list)
    """The keys and texts that a `list` or a `recall` gave."""
    refusal: str | None = None
    unavailable: list[tuple[float, str]] = field(default_factory=list)
    """When each attempt that got a 503 began, and what it was told."""


def violations(history, exports):
    """Each broken rule, as `rule: detail`. `exports[node][identity]` are an export's lines, or None if it failed.

    The node named "replay" read the ledger from its start after the run.
    """
    found = [f"refused: {op.kind} got {op.refusal}" for op in history if op.refusal]
    for identity, lines in exports["replay"].items():
        own = [op for op in history if op.identity == identity]
        found += _in_reads(own)
        found += _at_the_end(own, lines or [])
        found += [
            f"diverged: {node} and a replay, on {identity}" for node in exports if exports[node][identity] != lines
        ]
    return found


def _in_reads(history):
    hidden = [op for op in history if op.kind in ("forget", "erase")]
    hiding = {op.text: op.began for op in hidden}
    for read in (op for op in history if op.kind in ("list", "recall") and op.acknowledged < math.inf):
        texts = {text for _, text in read.served}
        for op in hidden:
            if op.acknowledged < read.began and op.text in texts:
                yield f"served after {op.kind}: {op.text}"
        if read.kind == "list":
            for op in history:
                due = op.kind == "remember" and op.acknowledged < read.began
                if due and op.text not in texts and hiding.get(op.text, math.inf) > read.acknowledged:
                    yield f"stale read: {op.text}"
            yield from _on_keys(history, read.served, read.began)


def _on_keys(history, current, time):
    """A key that has been set has one value, and not one that was replaced before `time`."""
    writes = defaultdict(list)
    for op in history:
        if op.kind == "set":
            writes[op.key].append(op)
    for key, sets in writes.items():
        values = [text for each, text in current if each == key]
        newest = max((op.began for op in sets if op.acknowledged < time), default=None)
        if len(values) > 1 or (newest is not None and not values):
            yield f"not one value: {key} has {values}"
        elif newest is not None and any(op.text in values and op.acknowledged < newest for op in sets):
            yield f"stale read: {key} is {values[0]}"


def _at_the_end(history, lines):
    held = Counter(line["content"] for line in lines)
    current = [(line["key"], line["content"]) for line in lines if line.get("state") == "current"]
    erasing = {op.text for op in history if op.kind == "erase"}
    yield from (f"doubled: {text}" for text, count in held.items() if count > 1)
    for op in (op for op in history if op.acknowledged < math.inf):
        if op.kind in ADDING and not held[op.text] and op.text not in erasing:
            yield f"lost: {op.text}"
        if (op.kind == "erase" and held[op.text]) or (op.kind == "forget" and (None, op.text) in current):
            yield f"served after {op.kind}: {op.text}"
    yield from _on_keys(history, current, math.inf)
