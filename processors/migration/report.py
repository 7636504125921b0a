"""The diff report. The tally has only ids, so names and text are looked up now, and what was erased is not found."""

import time
from itertools import islice

from daicho.auth.callers import Caller
from daicho.auth.grants import granted_role
from daicho.ledger.keys.store import KeyStore
from daicho.processors.migration.mirror import Mirror
from daicho.processors.migration.move import Move
from daicho.processors.migration.tally import Comparison
from daicho.producers.gate.gate import Gate
from daicho.projections.fold.state import Memory, Message
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.migration import Diff, Example, ExampleHit, Probed, Refusal
from daicho.schemas.wire.recall import RecallRequest
from daicho.schemas.words import ALL_DOMAINS

_EXCERPT = 120
_HITS_SHOWN = 10
_PROBES = 5
_PROBE_CHARACTERS = 200
_PROBING_SECONDS = 5.0


class Reporter:
    def __init__(self, mirror: Mirror, read_models: ReadModels, keys: KeyStore, gate: Gate) -> None:
        self._mirror = mirror
        self._read_models = read_models
        self._keys = keys
        self._gate = gate

    def diff(self, caller: Caller, move: Move, refusals: list[Refusal]) -> Diff:
        """Queries and text are shown only of the identities that the caller may read. Of others, it gets ids."""
        names = self._names()
        tally, queries = self._mirror.snapshot(move)

        def examples(comparisons: list[Comparison]) -> list[Example]:
            found = (self._example(one, names.get(one.subject, ""), queries.get(one.id)) for one in comparisons)
            return [each if self._may_read(caller, each.identity) else _ids_only(each) for each in found]

        return Diff(
            **dict(tally.summary()) | {"queued": self._mirror.summary(move).queued},
            by_script={script: sums.figures() for script, sums in sorted(tally.by_script.items())},
            worst=examples(tally.worst),
            gains=examples(tally.gains),
            not_compared=sorted(names[subject] for subject in move.holders() - tally.subjects if subject in names),
            refusals=refusals,
        )

    def probe(self, move: Move) -> Probed:
        """Compare identities that nobody has recalled for, by a few of their own texts."""
        names, deadline = self._names(), time.monotonic() + _PROBING_SECONDS
        waiting = [each for each in sorted(move.holders() & names.keys()) if not self._mirror.has_compared(move, each)]
        for subject in waiting:
            before = time.monotonic()
            caller = Caller(names[subject], subject, "reader", actor="migration", author="migration")
            for query in self._queries(subject):
                self._mirror.compare(move, caller, RecallRequest(query=query, domain=ALL_DOMAINS), before, probe=True)
            if time.monotonic() > deadline and self._mirror.has_compared(move, subject):
                break
        remaining = sum(not self._mirror.has_compared(move, subject) for subject in waiting)
        return Probed(identities=len(waiting) - remaining, remaining=remaining)

    def _queries(self, subject: str) -> list[str]:
        """An identity whose rows were all refused has no text here, and any query shows what it would lose."""
        with self._read_models.reading(subject) as working_set:
            state = working_set.state
            recallable: dict[str, Memory | Message] = {**state.memories, **state.messages}
            ids = [id for id, item in recallable.items() if not item.forgotten]
            ids += [id for id, document in state.documents.items() if not document.deleted]
            items = map(state.item, islice(ids, 0, None, max(1, len(ids) // _PROBES)))
            texts = [_probe(item.content) for item in items if item]
        return list(filter(None, texts))[:_PROBES] or ["a"]

    def _example(self, one: Comparison, identity: str, query: str | None) -> Example:
        with self._read_models.reading(one.subject) as working_set:
            old_only, new_only = (
                [
                    ExampleHit(id=id, excerpt=item.content[:_EXCERPT] if (item := working_set.state.item(id)) else None)
                    for id in ids[:_HITS_SHOWN]
                ]
                for ids in (one.old_only, one.new_only)
            )
        return Example(
            identity=identity,
            query=query and self._gate.mask(query).text,
            overlap=round(one.overlap, 4),
            loss=round(one.loss, 4),
            old_only=old_only,
            new_only=new_only,
        )

    def _may_read(self, caller: Caller, identity: str) -> bool:
        return identity == caller.identity or granted_role(self._keys, caller.holder, identity) is not None

    def _names(self) -> dict[str, str]:
        return {subject: name for name, subject in self._keys.subjects().items()}


def _ids_only(example: Example) -> Example:
    old, new = ([ExampleHit(id=hit.id, excerpt=None) for hit in hits] for hits in (example.old_only, example.new_only))
    return example.model_copy(update={"query": None, "old_only": old, "new_only": new})


def _probe(text: str) -> str:
    """Without a label in front, which the old side may not hold as part of the text."""
    return (text.partition(": ")[2].strip() or text.strip())[:_PROBE_CHARACTERS]
