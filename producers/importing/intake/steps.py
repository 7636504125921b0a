"""What the import of every kind of line shares: ids that are the same on each run, and remembered verdicts."""

import secrets
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from daicho.auth.callers import Caller
from daicho.ledger.keys.vault import Vault
from daicho.producers.gate import withholding
from daicho.producers.gate.answers import answer_of
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision, Mode
from daicho.projections.fold.state import State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import ConsentGiven, Event, MemoryForgotten
from daicho.schemas.payloads import Item, Note
from daicho.schemas.wire.transfer import Forgetting, LineVerdict
from daicho.settings.all import Settings

Outcome = tuple[LineVerdict | None, Decision | None]
"""What to tell the caller, where a step has a say, and what to record."""


@dataclass(frozen=True)
class Context:
    """One request's caller, and what its lines need."""

    caller: Caller
    epoch: int
    vault: Vault
    gate: Gate
    settings: Settings
    dry_run: bool
    preview: Callable[[Sequence[Command]], object]
    """Decides commands on the present state, and records nothing."""

    def id(self, prefix: str, *parts: object) -> str:
        """An id that only this identity can derive. It outlives an erasure, so importing again revives nothing."""
        return f"{prefix}_{self.vault.token(self.caller.subject, self.epoch, 'import', *parts)[:24]}"

    def file_token(self, domain: str, file: str) -> str:
        """Stands for one file in one domain, in events that are in clear text."""
        return self.id("file", domain, file)

    def memory_id(self, state: State, exported: str) -> str:
        """The id here of a memory in an export, which may have been made from this very identity."""
        return exported if holds(state, exported) else self.id("mem", exported)

    def judge(
        self, working_set: WorkingSet, now: datetime, submission: Submission[Item], consented: bool = False
    ) -> Outcome:
        """The gate's verdict. One that it has given before is not recorded again.

        `consented` is an owner's answer from an export. It stands only where this node would have asked the owner.
        """
        answered = consented and submission.findings.categories and self.settings.sensitive == "ask"
        if answered:
            submission = replace(submission, findings=replace(submission.findings, categories=()))
        decision = self.gate.judge(working_set, now, submission)
        answer = answer_of(decision)
        if answered and answer.status == "stored":
            decision = replace(decision, events=[ConsentGiven(item_id=submission.asked.item_id), *decision.events])
        id = decision.item_id if answer.status == "stored" else answer.item_id or decision.item_id
        earlier = working_set.state.proposals.get(submission.asked.item_id)
        repeated = earlier and answer.status != "stored" and answer.status in (earlier.answer.verdict, "needs_consent")
        reasons = [reason for reason in answer.reasons if reason != "duplicate"]
        return LineVerdict(status=answer.status, reasons=reasons, id=id), None if repeated else decision

    def forgetting(self, state: State, id: str, how: Forgetting) -> Decision:
        merged_into = self.memory_id(state, how.merged_into) if how.merged_into else None
        note = Note(content=self.gate.mask(how.reason).text, author=how.author)
        return Decision([MemoryForgotten(item_id=id, cause=how.cause, merged_into=merged_into)], id, note)


class Step:
    """One record's worth of a line. `verdict` is that of its last decision, which is the one that applied."""

    def __init__(
        self,
        decide: Callable[[WorkingSet, datetime], Outcome],
        touches: frozenset[Hashable] | None,
        mode: Mode = "checked",
        id: str | None = None,
    ) -> None:
        self.verdict: LineVerdict | None = None
        self._decide = decide
        self.command = Command(id or secrets.token_hex(16), self._noting_verdict, mode, touches)

    def _noting_verdict(self, working_set: WorkingSet, now: datetime) -> Decision | None:
        self.verdict, decision = self._decide(working_set, now)
        return decision


def by_sentence(context: Context, submission: Submission[Item], step: Step) -> list[Step]:
    """The step, after one that records the sentences that it withholds."""
    if context.dry_run or not submission.findings.sentences:
        return [step]
    holding = withholding.holding(step.command)
    return [Step(lambda working_set, now: (None, holding.decide(working_set, now)), holding.touches), step]


def holds(state: State, id: str) -> bool:
    """Whether the identity has this item, or had it and erased it."""
    return id in state.memories or id in state.messages or id in state.documents or id in state.erased


def duplicate(id: str | None, decision: Decision | None = None) -> Outcome:
    return LineVerdict(status="duplicate", id=id), decision


def with_events(decision: Decision, events: Sequence[Event]) -> Decision:
    return replace(decision, events=[*decision.events, *events])
