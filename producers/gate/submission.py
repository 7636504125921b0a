"""A write on its way through the gate."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from daicho.schemas.events import WriteProposed
from daicho.schemas.payloads import Item

_Item = TypeVar("_Item", bound=Item, covariant=True)


@dataclass(frozen=True, slots=True)
class Findings:
    """What screening found: the ids of the rules that masked or refuse, and the sensitive categories."""

    masked: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Submission(Generic[_Item]):
    """An item that has been screened, so that it holds no secret, with what its writer asked for."""

    item: _Item
    asked: WriteProposed
    findings: Findings = Findings()
    distinct: bool = False
    """It comes from an export, where it was an item of its own, so it is not taken for one worded or named alike."""
