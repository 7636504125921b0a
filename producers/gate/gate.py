"""The one gate on every write: screening, which may be slow and needs no state, then the verdict."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from daicho.producers.gate.guesses import is_guess
from daicho.producers.gate.screen import Screen, Screened
from daicho.producers.gate.submission import Findings, Submission
from daicho.producers.gate.verdicts import judge
from daicho.producers.writer.command import Command, Decision
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement
from daicho.settings.privacy import PrivacySettings
from daicho.text.similarity import normalise_key, signature

_Item = TypeVar("_Item", Statement, MessagePayload, DocumentPayload)


class Gate:
    def __init__(self, screen: Screen, policy: PrivacySettings) -> None:
        self.screen = screen
        self._policy = policy

    def submit(self, item: _Item, asked: WriteProposed, consented: Collection[str] = ()) -> Submission[_Item]:
        """Screen an item. `consented` are the categories that its owner allowed in what it was drawn from."""
        changes, findings = self.screen_fields(type(item), vars(item))
        categories = tuple(category for category in findings.categories if category not in consented)
        return Submission(item.model_copy(update=changes), asked, replace(findings, categories=categories))

    def screen_fields(self, kind: type[Item], fields: dict[str, Any]) -> tuple[dict[str, Any], Findings]:
        """Screen those of an item's fields that are given, and return the ones that it changes."""
        body = self.screen.check(fields.get("content", ""), fields.get("attributes"), raw=kind is MessagePayload)
        changes: dict[str, Any] = {"content": body.text, "attributes": body.attributes}
        masked, refused = list(body.masked), list(body.refused)
        if kind is Statement and is_guess(body.text):
            refused.append("uncertain")
        for name in ("key", "name", "summary", "reason"):
            if fields.get(name):
                label = self.screen.mask(fields[name])
                changes[name] = normalise_key(label.text) or label.text if name == "key" else label.text
                # Masking could make two keys, or two documents' names, into one, and one would replace the other.
                identifies = name == "key" or (name == "name" and kind is DocumentPayload)
                (refused if identifies else masked).extend(_rules(label))
        if fields.get("questions"):
            changes["questions"] = tuple(self.screen.mask(question).text for question in fields["questions"])
        findings = Findings(_distinct(masked), _distinct(refused), body.categories)
        return {name: value for name, value in changes.items() if name in fields}, findings

    def judge(self, working_set: WorkingSet, now: datetime, submission: Submission[Item]) -> Decision:
        return judge(working_set, now, submission, self._policy)

    def command(self, id: str, submission: Submission[Statement]) -> Command:
        """The command that proposes a new memory."""
        return Command(
            id, lambda working_set, now: self.judge(working_set, now, submission), touches=touches(submission)
        )


def touches(submission: Submission[Statement]) -> frozenset[Hashable] | None:
    """A new memory's verdict depends only on those with its wording or its key."""
    statement = submission.item
    if submission.asked.supersedes:
        return None
    key = [("key", statement.domain, statement.key)] if statement.key else []
    return frozenset([("text", statement.domain, signature(statement.content)), *key])


def _rules(screened: Screened) -> tuple[str, ...]:
    return screened.masked + screened.refused


def _distinct(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rules))
