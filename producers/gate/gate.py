"""The one gate on every write: screening, which may be slow and needs no state, then the verdict."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from daicho.ledger.keys.vault import Vault
from daicho.producers.gate import contacts
from daicho.producers.gate.classifier.weighing import Scrutiny
from daicho.producers.gate.prompts import Prompt
from daicho.producers.gate.screen import Screen, Screened
from daicho.producers.gate.stated_changes import is_news, replacements_of
from daicho.producers.gate.submission import Contacts, Findings, Submission
from daicho.producers.gate.verdicts import judge
from daicho.producers.writer.command import Command, Decision
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import ComparisonRequested, MemoryStored, WriteProposed
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement
from daicho.settings.privacy import PrivacySettings
from daicho.text import masks
from daicho.text.masks import Attributes
from daicho.text.similarity import normalise_key, signature

_Item = TypeVar("_Item", Statement, MessagePayload, DocumentPayload)
_Kept = TypeVar("_Kept", bound=Item)
_TOKEN_LENGTH = 16


class Gate:
    def __init__(self, screen: Screen, policy: PrivacySettings, vault: Vault, *, compares: bool = False) -> None:
        """With `compares`, each new memory is queued for the small model to compare with its nearest ones."""
        self._compares = compares
        self._screen = screen
        self._policy = policy
        self._vault = vault

    def submit(
        self, item: _Item, asked: WriteProposed, consented: Collection[str] = (), scrutiny: Scrutiny = "bulk"
    ) -> Submission[_Item]:
        """Screen an item. `consented` are the categories that its owner allowed in what it was drawn from."""
        changes, findings = self.screen_fields(type(item), vars(item), scrutiny)
        categories = tuple(category for category in findings.categories if category not in consented)
        return Submission(item.model_copy(update=changes), asked, replace(findings, categories=categories))

    def mask(self, text: str, attributes: Attributes | None = None) -> Screened:
        """For text that is kept or passed on without a verdict, such as a reason or a query."""
        return self._screen.mask(text, attributes)

    def categories_of(self, said: str) -> Collection[str]:
        """What is sensitive in a message."""
        return self._screen.check(said, raw=True).categories

    def screen_fields(
        self, kind: type[Item], fields: dict[str, Any], scrutiny: Scrutiny = "bulk", prompt: Prompt | None = None
    ) -> tuple[dict[str, Any], Findings]:
        """Screen those of an item's fields that are given, and return the ones that it changes."""
        text, attributes = fields.get("content", ""), fields.get("attributes")
        body = self._screen.check(
            text, attributes, raw=kind is MessagePayload, guesses=kind is Statement, scrutiny=scrutiny, prompt=prompt
        )
        changes: dict[str, Any] = {"content": body.text, "attributes": body.attributes}
        masked, refused = list(body.masked), list(body.refused)
        if body.is_guess:
            refused.append("uncertain")
        for name in ("key", "name", "summary", "reason"):
            if fields.get(name):
                label = self._screen.mask(fields[name])
                changes[name] = normalise_key(label.text) or label.text if name == "key" else label.text
                # Masking could make two keys, or two documents' names, into one, and one would replace the other.
                identifies = name == "key" or (name == "name" and kind is DocumentPayload)
                (refused if identifies else masked).extend(_rules(label))
        if fields.get("questions"):
            changes["questions"] = tuple(self._screen.mask(question).text for question in fields["questions"])
        findings = Findings(
            _distinct(masked), _distinct(refused), body.categories, body.sentences, body.contacts, body.as_prompt
        )
        return {name: value for name, value in changes.items() if name in fields}, findings

    def judge(self, working_set: WorkingSet, now: datetime, submission: Submission[Item]) -> Decision:
        if (item := self.keyed(working_set, submission)) is not submission.item:
            submission = replace(submission, item=item)
        decision = judge(working_set, now, submission, self._policy)
        if not (self._compares and isinstance(item, Statement) and is_news(item)) or submission.distinct:
            return decision
        asked = [ComparisonRequested(item_id=e.item_id) for e in decision.events if isinstance(e, MemoryStored)]
        return replace(decision, events=[*decision.events, *asked])

    def keyed(self, working_set: WorkingSet, submission: Submission[_Kept]) -> _Kept:
        """The item with the tokens of its masked addresses and numbers."""
        state = working_set.state
        return contacts.keyed(state, submission, partial(self._token, working_set.subject, state.epoch))

    def with_tokens(self, subject: str, epoch: int, screened: Screened) -> tuple[list[str], Attributes]:
        """For a look-up: the tokens of a masked query, and its attributes in the form in which items' are filed."""
        found, tokenise = screened.contacts or Contacts(), partial(self._token, subject, epoch)
        attributes = masks.with_tokens("", screened.attributes, contacts.tokens_of(found.attributes, tokenise))[1]
        return list(filter(None, contacts.tokens_of(found.content, tokenise))), attributes

    def _token(self, subject: str, epoch: int, value: str) -> str:
        issuer = self._vault.token(subject, epoch, "contacts")[: masks.ISSUER_LENGTH]
        return issuer + self._vault.token(subject, epoch, "contact", value)[:_TOKEN_LENGTH]

    def command(self, id: str, submission: Submission[Statement]) -> Command:
        """The command that proposes a new memory."""
        return Command(
            id, lambda working_set, now: self.judge(working_set, now, submission), touches=touches(submission)
        )


def touches(submission: Submission[Statement]) -> frozenset[Hashable] | None:
    """A new memory's verdict depends only on those with its wording or its key, unless it names what it replaces."""
    statement = submission.item
    if submission.asked.supersedes or replacements_of(statement):
        return None
    key = [("key", statement.domain, statement.key)] if statement.key else []
    return frozenset([("text", statement.domain, signature(statement.content)), *key])


def _rules(screened: Screened) -> tuple[str, ...]:
    return screened.masked + screened.refused


def _distinct(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rules))
