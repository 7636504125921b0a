"""Half a year of one agent's work on a fake clock, with and without fading: does its memory level off?

Projects start and end, and the agent notes facts about those under way and asks about some of them. It also keeps
asking about lasting facts, some daily and some only every month or two. Both runs get the same seeded workload.
"""

import argparse
import logging
import random
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from daicho.auth.callers import Caller
from daicho.runtime.node import Node
from daicho.schemas.wire.keys import KeyRequest
from daicho.schemas.wire.lifecycle import FeedbackRequest
from daicho.schemas.wire.memories import RememberRequest, UpdateRequest
from daicho.schemas.wire.recall import RecallRequest
from daicho.settings.all import Settings

_START = datetime(2026, 1, 1, 9, tzinfo=UTC)
_PERIOD = 30
_NOTES_A_DAY = 6
_PROJECT_QUESTIONS_A_DAY = 8
_DAYS_BETWEEN_PROJECTS = 3
_ASKED_EVERY = (1, 2, 3, 5, 7, 10, 14, 21, 30, 45)  # days, for two lasting facts each
_EVER_ASKED, _WRONG, _EXPIRING, _RATED = 0.5, 0.05, 0.1, 0.2  # shares of the notes; the last, of the right answers
_PARTS = ("importer", "scheduler", "dashboard", "gateway", "search index", "billing job", "audit log", "mailer")
_TOPICS = (
    ("{} listens on port {n}.", "Which port does {} listen on?"),
    ("{} is maintained by team {word}.", "Which team maintains {}?"),
    ("{} times out after {n} milliseconds.", "What is the timeout of {}?"),
    ("{} is tracked in ticket {n}.", "Which ticket tracks {}?"),
    ("{} is deployed from the branch {word}.", "From which branch is {} deployed?"),
    ("{} writes to the bucket {word}.", "Which bucket does {} write to?"),
)
_INSTRUCTIONS = ("Always answer in British English.", "Never merge on a Friday.")
_PINNED = ("The fire assembly point is the north car park.", "Where do we assemble in a fire?")


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    question: str
    wrong: bool = False
    lasts: int | None = None
    """Days until it expires."""


@dataclass(slots=True)
class Day:
    notes: list[Note] = field(default_factory=list)
    asked: list[Note] = field(default_factory=list)
    rated: set[Note] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Period:
    """The counts are those of its last day, and the means are over all of it."""

    last_day: int
    written: int
    memories: int
    unused_share: float
    tokens_per_recall: float
    asked: int
    found: int


def workload(days: int, seed: int) -> list[Day]:
    chance = random.Random(seed)
    names = ["".join(parts).title() for parts in product(*[["ka", "ro", "mi", "tu", "ze", "lo", "ba", "ni"]] * 3)]
    chance.shuffle(names)

    def notes_on(name: str) -> Iterator[Note]:
        subjects = list(product(_PARTS, _TOPICS))
        for part, (text, question) in chance.sample(subjects, len(subjects)):
            thing = f"{name}'s {part}"
            value = {"n": chance.randrange(1000, 9999), "word": chance.choice(names[-100:]).lower()}
            yield Note(text.format(thing, **value), question.format(thing))

    plan = [Day() for _ in range(days)]
    for name, every in zip(names, _ASKED_EVERY * 2, strict=False):
        plan[0].notes.append(lasting := next(notes_on(name)))
        for day in plan[every::every]:
            day.asked.append(lasting)
    projects: list[tuple[int, Iterator[Note]]] = []
    wanted: list[tuple[int, Note]] = []
    for today, day in enumerate(plan):
        if today % _DAYS_BETWEEN_PROJECTS == 0:
            projects.append((today + chance.randint(10, 40), notes_on(names[20 + len(projects)])))
        wanted = [(until, note) for until, note in wanted if until > today]
        day.asked += [note for _, note in chance.sample(wanted, min(len(wanted), _PROJECT_QUESTIONS_A_DAY))]
        day.rated = {note for note in day.asked if chance.random() < _RATED}
        for end, notes in chance.choices([each for each in projects if each[0] > today], k=_NOTES_A_DAY):
            if plain := next(notes, None):
                lasts = 7 if chance.random() < _EXPIRING else None
                day.notes.append(note := Note(plain.text, plain.question, chance.random() < _WRONG, lasts))
                if chance.random() < _EVER_ASKED:
                    wanted.append((min(end, today + (lasts or days)), note))
    return plan


class Agent:
    """Lives through a workload on a node whose clock it moves."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.now = _START
        # The background sweep is put off, and made at the end of each simulated day.
        self.node = Node(Settings(data=folder, sweep_seconds=86_400, **settings), clock=lambda: self.now).start()
        self._services = self.node.services
        key = self._services.authenticator.issue(KeyRequest(holder="agent", role="agent"), self.now)[1]
        self._caller: Caller = self._services.authenticator.authenticate(key)
        self._ids: dict[Note, str] = {}

    def live(self, plan: list[Day]) -> Iterator[Period]:
        for text in _INSTRUCTIONS:
            self._remember(Note(text, text), type="instruction")
        self._services.memories.update(self._caller, self._remember(Note(*_PINNED)), UpdateRequest(pinned=True))
        tokens: list[int] = []
        found: list[bool] = []
        for number, day in enumerate(plan, 1):
            self.now = _START + timedelta(days=number - 1)
            for note in day.asked:
                size, hit = self._ask(note, note in day.rated)
                tokens.append(size)
                found += [] if note.wrong else [hit]
            for note in day.notes:
                self._remember(note, expires_at=self.now + timedelta(days=note.lasts) if note.lasts else None)
            self.node.settle(60)
            self._services.lifecycle.sweep()
            if number % _PERIOD == 0:
                health = self._services.lifecycle.health_counts.health(self._caller, 1)
                counts = (len(self._ids), health.memories, health.unused_share)
                yield Period(number, *counts, statistics.mean(tokens), len(found), sum(found))
                tokens, found = [], []

    def standing_found(self) -> int:
        """How many of the pinned fact and the instructions, which it never asked for, are still found."""
        return sum(self._ask(note, False)[1] for note in [Note(*_PINNED), *(Note(t, t) for t in _INSTRUCTIONS)])

    def _remember(self, note: Note, **more: Any) -> str:
        stored = self._services.memories.remember(self._caller, RememberRequest(content=note.text, **more)).memory
        assert stored is not None, note
        self._ids[note] = stored.id
        return stored.id

    def _ask(self, note: Note, rate: bool) -> tuple[int, bool]:
        recalled = self._services.recalls.recall(self._caller, RecallRequest(query=note.question))
        hit = self._ids[note] in [each.id for each in recalled.hits]
        if hit and note.wrong:
            self._services.feedback.give(self._caller, FeedbackRequest(memory_ids=[self._ids[note]], outcome=-1))
        elif hit and rate:
            self._services.feedback.give(self._caller, FeedbackRequest(recall_id=recalled.recall_id, outcome=1))
        return recalled.tokens, hit


def run(plan: list[Day], **settings: Any) -> tuple[list[Period], int]:
    """The figures of each 30 days, and `standing_found` at the end."""
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(Path(folder), **settings)
        with agent.node:
            return list(agent.live(plan)), agent.standing_found()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=180, choices=range(30, 721, 30), metavar="30, 60, ...")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--embedder", default=Settings.model_fields["embedder"].default)
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # the table has the unused share, of which the node would warn daily
    plan = workload(options.days, options.seed)
    fading, standing = run(plan, embedder=options.embedder)
    keeping, _ = run(plan, embedder=options.embedder, forget_below=0)
    print("In brackets: the same with fading off.\n")
    print("| Day | Written | Current memories | Unused for 30 days | Tokens per recall | Questions | Answer found |")
    print("|---:|---:|---:|---:|---:|---:|---:|")
    for on, off in zip(fading, keeping, strict=True):
        print(
            f"| {on.last_day} | {on.written:,} | {on.memories:,} ({off.memories:,})"
            f" | {on.unused_share:.0%} ({off.unused_share:.0%})"
            f" | {on.tokens_per_recall:.0f} ({off.tokens_per_recall:.0f}) | {on.asked} | {on.found} ({off.found}) |"
        )
    print(f"\nNever asked for, and still found: {standing} of {1 + len(_INSTRUCTIONS)} pinned facts and instructions.")


if __name__ == "__main__":
    main()
