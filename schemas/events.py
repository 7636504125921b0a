"""The events. They stand in clear text, so they hold ids, times and rule names, and never a user's words.

A class's name is its stored name. An event that stores or updates an item refers to its record's sealed payload.
"""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from daicho.schemas.words import ErasureScope, Extraction, ForgetCause, ItemKind, Use, Verdict


class Event(BaseModel):
    """The base of all events."""

    model_config = ConfigDict(frozen=True)

    def mentions(self) -> tuple[str, ...]:
        """The items in whose history this event belongs."""
        return ()


class ItemEvent(Event):
    """An event about one memory, message, document or proposal."""

    item_id: str

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id,)


class WriteProposed(ItemEvent):
    """Someone asked to store the payload: as a new item, or as a new version of `revises`.

    `file` is a token for the file that has it as a line, if memory follows that file's edits.
    """

    kind: ItemKind
    revises: str | None = None
    supersedes: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()
    extract: Extraction = "none"
    file: str | None = None
    gaps: tuple[int, ...] = ()
    """If the payload is only the sentences withheld from `revises`: the number of each one's gap there."""

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id, self.revises) if self.revises else (self.item_id,)


class VerdictReached(ItemEvent):
    """The gate answered a proposal. `reasons` are rule ids."""

    verdict: Verdict
    reasons: tuple[str, ...] = ()
    duplicate_of: str | None = None
    held_until: datetime | None = None
    held_id: str | None = None
    """The proposal in which some of the item's sentences wait for consent."""

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id, self.duplicate_of) if self.duplicate_of else (self.item_id,)


class ConsentGiven(ItemEvent):
    """The owner released a held proposal."""


class StandingConsentChanged(Event):
    """The owner set the categories that need no asking."""

    categories: tuple[str, ...]


class MemoryStored(ItemEvent):
    """A memory began. It rests on the messages that it cites, and sums up the memories that it is derived from."""

    cites: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()


class MemoryUpdated(ItemEvent):
    """A memory was corrected."""


class MemorySuperseded(ItemEvent):
    """A memory stopped being true at `until`, in favour of `by`."""

    by: str
    until: datetime
    explicit: bool = False

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id, self.by)


class SupersessionUndone(ItemEvent):
    """A superseded memory is current again."""


class ChangeDismissed(ItemEvent):
    """A memory stays true beside `by`, which only appeared to change it."""

    by: str

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id, self.by)


class ComparisonRequested(ItemEvent):
    """A new memory is to be compared with its nearest ones by the small model."""


class ComparisonCompleted(ItemEvent):
    """The verdicts are this record's other events. `model` is None if there was nothing to ask, or no answer."""

    model: str | None = None


class MemoryForgotten(ItemEvent):
    """A memory or message was hidden. A merged one names the memory that stands in for it."""

    cause: ForgetCause = "asked"
    merged_into: str | None = None
    with_session: bool = False

    def mentions(self) -> tuple[str, ...]:
        return (self.item_id, self.merged_into) if self.merged_into else (self.item_id,)


class MemoryRestored(ItemEvent):
    """A forget was undone."""


class FileLineChanged(ItemEvent):
    """A file that was imported again has gained or lost the line that this memory says."""

    file: str
    present: bool


class PinChanged(ItemEvent):
    """A memory was pinned or unpinned."""

    pinned: bool


class UseAssessed(ItemEvent):
    """A memory fell idle, or came into regular use. Ranking follows this, so a recall never reorders the next."""

    use: Use


class TaskStateChanged(ItemEvent):
    """A task was closed or reopened. `at` is when, if that happened elsewhere."""

    closed: bool
    at: datetime | None = None


class MessageStored(ItemEvent):
    """A raw message arrived, or a new version of a known one."""

    extract: Extraction = "none"


class DocumentWritten(ItemEvent):
    """A document began, changed or was renamed."""


class DocumentDeleted(ItemEvent):
    """A document was hidden. Its versions stay until it is erased."""


class CandidateChecked(ItemEvent):
    """An extracted candidate was checked against its source turns; `failed` names the points that it missed."""

    outcome: Literal["passed", "corrected", "dropped"]
    failed: tuple[str, ...] = ()


class ExtractionRequested(Event):
    """An operator asked for these versions of messages to be read again."""

    message_ids: tuple[str, ...]
    revisions: tuple[str, ...]


class ExtractionCompleted(Event):
    """`extractor` has read these messages, each in the version that `revisions` names by the id of its key."""

    message_ids: tuple[str, ...]
    revisions: tuple[str, ...]
    extractor: str


class ExtractionFailed(Event):
    """An attempt at these messages failed, and will be made again."""

    message_ids: tuple[str, ...]
    extractor: str
    cause: str


class RecallServed(Event):
    """A recall returned these items, of which the last `weak_hits` only filled it up. The query is not kept."""

    recall_id: str
    item_ids: tuple[str, ...]
    tokens: int
    weak_hits: int = 0

    def mentions(self) -> tuple[str, ...]:
        return (self.recall_id, *self.item_ids)


class FeedbackGiven(Event):
    """These memories helped (up to 1) or harmed (down to -1)."""

    item_ids: tuple[str, ...]
    outcome: float
    recall_id: str | None = None

    def mentions(self) -> tuple[str, ...]:
        return self.item_ids


class FeedbackWithdrawn(ItemEvent):
    """The report at the position `report`, which gave this memory `outcome`, no longer counts for it."""

    report: str
    outcome: float


class ErasureRequested(Event):
    """These items are gone from here on. With the scope `identity`, so is all else of the record's epoch."""

    erasure_id: str
    scope: ErasureScope
    item_ids: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    """Keyed tokens of the domains that it reached, so that a key limited to others is not shown its receipt."""

    def mentions(self) -> tuple[str, ...]:
        return self.item_ids


class ErasurePurged(Event):
    """The keys of an erasure are destroyed, and no file of this node holds its text."""

    erasure_id: str
    node_id: str


class ErasureCompleted(Event):
    """Every node has purged or been retired."""

    erasure_id: str


class InboxCommandHandled(Event):
    """A record from an inbox topic was carried out or refused. `reasons` are rule ids or problem codes."""

    outcome: str
    reasons: tuple[str, ...] = ()
    item_ids: tuple[str, ...] = ()


class AccessRefused(Event):
    """A credential asked for what it may not have. The payload says what.

    With a `count` and no payload, it stands for so many refusals that were not recorded one by one.
    """

    cause: str
    count: int = 1


class LedgerCreated(Event):
    """The first record, which fixes the ledger's id, format and partition count."""

    ledger_id: str
    format: int
    partitions: int


class NodeJoined(Event):
    """A node keeps read models of this ledger, so erasures wait for it."""

    node_id: str


class NodeRetired(Event):
    """An operator declared a node's files gone, so erasures no longer wait for it."""

    node_id: str


class RowQuarantined(Event):
    """A node found its copy of the record at this position damaged, and set it aside."""

    node_id: str
    store: str
    position: str


class OperatorActed(Event):
    """An operator's action, such as `key.revoked`, with the ids that it concerned."""

    action: str
    details: dict[str, str]


def _leaves(base: type[Event]) -> list[type[Event]]:
    return [leaf for child in base.__subclasses__() for leaf in _leaves(child) or [child]]


EVENT_TYPES: dict[str, type[Event]] = {kind.__name__: kind for kind in _leaves(Event)}
