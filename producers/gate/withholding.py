"""Takes the sensitive sentences out of an item, and puts them back on consent.

The sentences become a proposal of their own, under their own key, and numbered gaps mark their places. That proposal
is recorded first, so an item that has been acknowledged has lost nothing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import NamedTuple, TypeVar, cast

from daicho.auth.callers import Caller
from daicho.producers.gate.submission import Findings
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import Proposal
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.payloads import Item, MessagePayload, attributes_of
from daicho.text.masks import GAP, Attributes, gap, map_texts, texts_in, with_tokens, without_tokens
from daicho.text.regex import regex
from daicho.text.sentences import each_sentence, sentences

_Item = TypeVar("_Item", bound=Item)
_BULLET = regex(r"(?:[-*+•#>]+|[0-9]{1,3}[.)]) +|")
_LABEL = regex(r"(?:- )?[\w ]{1,20}: |")


@dataclass(frozen=True, slots=True)
class PartlyHeld(Decision):
    """The decision on the rest of an item. `held` records its sentences, unless that has been done."""

    held: Decision | None = None


class Parts(NamedTuple):
    """`held` has the newly withheld sentences, one to a line for each of `gaps`. Others may wait in a proposal."""

    rest: Item
    held: Item
    gaps: tuple[int, ...]
    waits_in: str | None


def holding(command: Command) -> Command:
    """The command to run just before one that judges a submission `by_sentence`."""

    def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
        decision = None if working_set.receipt(command.id) else command.decide(working_set, now)
        return decision.held if isinstance(decision, PartlyHeld) else None

    return replace(command, id=f"{command.id}:held", decide=decide)


def carry_out(
    writer: Writer, caller: Caller, command: Command, findings: Findings, dry_run: bool
) -> Receipt | Decision:
    """`Writer.carry_out`, for a submission that may be held by sentence."""
    if findings.sentences and not dry_run:
        return writer.run_all(caller, [holding(command), command])[-1]
    return writer.carry_out(caller, command, dry_run)


def forms(sentence: str) -> tuple[str, str, str]:
    """The sentence without a label such as "- Done: ", without a bullet, and as it stands."""
    return _LABEL.sub("", sentence, count=1), _BULLET.sub("", sentence, count=1), sentence


def sentences_in(item: Item) -> set[str]:
    texts = [item.content, *texts_in(attributes_of(item))]
    return {form for text in texts for sentence in sentences(text) for form in forms(sentence)}


def split(item: Item, sensitive: Iterable[str], pending: Sequence[Proposal]) -> Parts:
    """A sentence that already waits for this item keeps its gap, and no other sentence gets that gap's number."""
    wanted = set(sensitive)
    waiting = {sentence: number for proposal in pending for number, sentence in _held(proposal).items()}
    used = {int(found[1] or 1) for found in GAP.finditer(f"{item.content} {attributes_of(item)}")}
    free = (number for number in count(1) if number not in used and number not in waiting.values())
    taken: dict[str, int] = {}

    def withhold(sentence: str) -> str:
        for form in forms(sentence):
            if without_tokens(form, {})[0] in wanted:
                if form not in taken:
                    taken[form] = waiting.get(form) or next(free)
                return sentence.removesuffix(form) + gap(taken[form])
        return sentence

    rest = _changed(item, lambda text: each_sentence(text, withhold))
    new = {sentence: number for sentence, number in taken.items() if sentence not in waiting}
    earlier = next((each.id for each in pending if not set(each.asked.gaps).isdisjoint(taken.values())), None)
    return Parts(rest, _with_texts(item, "\n".join(new), {}), tuple(new.values()), earlier)


def is_hollow(rest: Item) -> bool:
    """Whether nothing is left of the content but gaps, with their bullets and labels."""
    said = [each for each in sentences(rest.content) if any(map(str.isalnum, each))]
    return bool(said) and all(any(map(GAP.fullmatch, forms(each))) for each in said)


def has_gap_for(proposal: Proposal, item: Item) -> bool:
    """Whether the item still has a gap for one of the proposal's sentences."""
    return any(gap(number) in f"{item.content} {attributes_of(item)}" for number in proposal.asked.gaps)


def restored(item: _Item, proposal: Proposal) -> _Item:
    held = _held(proposal)
    return _changed(item, lambda text: GAP.sub(lambda found: held.get(int(found[1] or 1), found[0]), text))


def _held(proposal: Proposal) -> Mapping[int, str]:
    lines = with_tokens(proposal.item.content, {}, proposal.item.tokens)[0].split("\n")
    return dict(zip(proposal.asked.gaps, lines, strict=False))


def _changed(item: _Item, change: Callable[[str], str]) -> _Item:
    content, attributes = with_tokens(item.content, attributes_of(item), item.tokens)
    return _with_texts(item, change(content), map_texts(attributes, change))


def _with_texts(item: _Item, content: str, attributes: Attributes) -> _Item:
    content, attributes, tokens = without_tokens(content, attributes)
    more = {} if isinstance(item, MessagePayload) else {"attributes": attributes}
    return cast(_Item, item.model_copy(update={"content": content, "tokens": tokens, **more}))
