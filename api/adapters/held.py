"""What an adapter does when the gate holds an item for its owner's consent."""

from typing import Literal, get_args

from daicho.schemas.wire.documents import DocumentPut
from daicho.schemas.words import is_sensitive

OnHeld = Literal["raise", "warn"]


class HeldWarning(UserWarning):
    """An item, or some of its sentences, waits for its owner's consent. `reply` has the proposal's id."""

    def __init__(self, reply: DocumentPut) -> None:
        what = f"part of item {reply.document.id}" if reply.document else "an item"
        super().__init__(f"{what} waits for consent as {reply.proposal_id} ({', '.join(reply.reasons)})")
        self.reply = reply


def checked_choice(on_held: OnHeld) -> OnHeld:
    if on_held not in get_args(OnHeld):
        raise ValueError('on_held must be "raise" or "warn"')
    return on_held


def is_held(reply: DocumentPut) -> bool:
    """Whole, or some of its sentences."""
    return reply.status != "rejected" and any(map(is_sensitive, reply.reasons))
