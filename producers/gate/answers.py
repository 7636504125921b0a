"""Reads the gate's answer out of a receipt or a dry run, in the words of a reply."""

from typing import NamedTuple

from daicho.errors import Invalid
from daicho.producers.writer.command import Decision
from daicho.projections.fold.fact import Receipt
from daicho.schemas.events import VerdictReached
from daicho.schemas.payloads import Item
from daicho.schemas.words import Verdict


class Answer(NamedTuple):
    """`item_id` is what was stored or repeated; `proposal_id` what was refused or held, if only some sentences."""

    status: Verdict
    reasons: list[str]
    item_id: str | None
    proposal_id: str | None
    position: str | None


def answer_of(outcome: Receipt | Decision) -> Answer:
    """A decision that was only previewed names nothing new, since nothing new exists."""
    if isinstance(outcome, Receipt):
        verdict, own_id, position = outcome.verdict, outcome.item_id, str(outcome.position)
    else:
        verdict = next((event for event in outcome.events if isinstance(event, VerdictReached)), None)
        own_id = position = None
    if verdict is None:
        return Answer("stored", [], own_id, None, position)
    reasons = list(verdict.reasons)
    held_id = verdict.held_id if isinstance(outcome, Receipt) else None
    if verdict.verdict == "stored":
        return Answer("stored", reasons, own_id, held_id, position)
    if verdict.verdict != "duplicate":
        return Answer(verdict.verdict, reasons, None, own_id, position)
    if "duplicate" in reasons:
        return Answer("duplicate", reasons, verdict.duplicate_of, held_id, position)
    return Answer("needs_consent", reasons, None, verdict.duplicate_of, position)  # it repeats one that is held


def screened_text(outcome: Receipt | Decision) -> str | None:
    """What a dry run shows: the text as it would be kept."""
    return outcome.payload.content if isinstance(outcome, Decision) and isinstance(outcome.payload, Item) else None


def key_reused() -> Invalid:
    return Invalid("Idempotency-Key: it was already used for a different request")
