"""Shares a budget of tokens among sections of text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from daicho.projections.search.context import count_tokens


@dataclass
class Section:
    """`blocks` are in order of importance, and each is shown whole or not at all. `total` may count more of them.

    `places` sorts the blocks for showing, if that order is another.
    """

    heading: str
    noun: str
    share: float
    blocks: Sequence[str]
    total: int
    places: Sequence[int] = ()
    chosen: set[int] = field(default_factory=set)

    @property
    def omitted(self) -> int:
        return self.total - len(self.chosen)

    def text(self) -> str:
        shown = sorted(self.chosen, key=lambda at: self.places[at] if self.places else at)
        return "".join([self.heading, *(self.blocks[at] for at in shown)]) if shown else ""


def fill(sections: Sequence[Section], room: int) -> None:
    """Each section first gets its share, so that none crowds out the rest. What remains goes to them in order."""
    costs = [[count_tokens(block) for block in section.blocks] for section in sections]
    whole = max(1.0, sum(section.share for section in sections if section.blocks))
    allowances = [int(section.share / whole * room) for section in sections]
    for section, cost, allowance in zip(sections, costs, allowances, strict=True):
        room -= _take(section, cost, allowance, may_skip=False)
    for section, cost in zip(sections, costs, strict=True):
        room -= _take(section, cost, room, may_skip=True)


def _take(section: Section, costs: Sequence[int], room: int, may_skip: bool) -> int:
    """Choose the blocks that fit, and return their cost."""
    spent = 0
    heading = count_tokens(section.heading)
    for at, cost in enumerate(costs):
        if at in section.chosen:
            continue
        cost += 0 if section.chosen else heading
        if spent + cost <= room:
            section.chosen.add(at)
            spent += cost
        elif not may_skip:
            break
    return spent
