"""A write on its way through the gate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from daicho.producers.gate.prompts import Prompt
from daicho.schemas.events import WriteProposed
from daicho.schemas.payloads import Item

_Item = TypeVar("_Item", bound=Item, covariant=True)


class Contacts(NamedTuple):
    """The addresses and numbers behind an item's masks, in order. They are never stored: tokens are made of them."""

    content: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "Contacts(...)"


@dataclass(frozen=True, slots=True)
class Findings:
    """What screening found: the ids of the rules that masked or refuse, and the sensitive categories."""

    masked: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    sentences: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    """The sensitive sentences, with their categories. It is empty if the item can only be held whole."""
    contacts: Contacts | None = None
    as_prompt: Prompt | None = None


@dataclass(frozen=True, slots=True)
class Submission(Generic[_Item]):
    """An item that has been screened, so that it holds no secret, with what its writer asked for."""

    item: _Item
    asked: WriteProposed
    findings: Findings = field(default_factory=Findings)
    distinct: bool = False
    """It comes from an export, where it was an item of its own, so it is not taken for one worded or named alike."""
    by_sentence: bool = False
    """Its writer runs `withholding.holding` first, so the item can be stored without its sensitive sentences."""
