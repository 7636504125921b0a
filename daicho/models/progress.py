"""How far the loading of a model has come."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Progress:
    """`done` and `total` are bytes while a file is fetched, and layers while the model is prepared.

    `total` is None when it is not known, as while waiting for another process that prepares the same model.
    """

    model: str
    step: Literal["fetching", "preparing", "waiting"]
    done: int = 0
    total: int | None = None

    def __str__(self) -> str:
        if self.step == "waiting":
            return f"waiting for another process to prepare {self.model}"
        if self.step == "fetching":
            of = f" of {self.total / 1e6:.0f}" if self.total else ""
            return f"fetching {self.model}: {self.done / 1e6:.0f}{of} MB"
        return f"preparing {self.model}" + (f": layer {self.done} of {self.total}" if self.total else "")


OnProgress = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """The callback of a caller that shows no progress."""
