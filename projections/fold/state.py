"""What one identity holds. Only the fold changes it."""

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from daicho.ledger.clock import BEGINNING
from daicho.projections.fold.usage import Activity
from daicho.schemas.events import MemoryForgotten, VerdictReached, WriteProposed
from daicho.schemas.payloads import DocumentPayload, Item, MessagePayload, Statement
from daicho.schemas.wire.documents import DocumentState
from daicho.schemas.wire.memories import MemoryState
from daicho.schemas.words import ErasureScope, Extraction, Use


class Succession(NamedTuple):
    """Which memory took over, and when."""

    by: str
    until: datetime
    explicit: bool = False


@dataclass(slots=True)
class Memory:
    """`revision` is the id of its payload's key, and so changes with each version."""

    id: str
    statement: Statement
    revision: str
    actor: str
    created_at: datetime
    updated_at: datetime
    used_at: datetime
    cites: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()
    version: int = 1
    earlier_wordings: tuple[str, ...] = ()
    succession: Succession | None = None
    unchanged_by: tuple[str, ...] = ()
    """The later memories that were found to leave it true."""
    forgotten: MemoryForgotten | None = None
    closed_at: datetime | None = None
    pinned: bool = False
    recalls: int = 0
    helped: float = 0.0
    harmed: float = 0.0
    forgotten_at: datetime | None = None
    restored: bool = False
    use: Use = "occasional"
    days_used: int = 0
    recalled_on: date | None = None
    lapses: tuple[tuple[datetime, datetime], ...] = ()
    """The earlier spans, from one use to the next, in which it came to count as unused."""
    files: tuple[str, ...] = ()
    """The tokens of the imported files that have it as a line. `left_files` is set once the last has lost it."""
    left_files: bool = False
    activity: Activity = field(default_factory=Activity, repr=False, compare=False)
    """Its identity's, shared."""
    arrival: int = 0
    """The offset of the record that began it. Every kind of item has one, and lists are in its order."""

    @property
    def since(self) -> datetime:
        """When it happened or became true."""
        return self.statement.occurred_at or self.created_at

    def state(self, now: datetime) -> MemoryState:
        if self.forgotten and self.forgotten.cause != "expired":
            return "forgotten"
        if self.forgotten or (self.statement.expires_at and self.statement.expires_at <= now):
            return "expired"
        if self.succession and self.succession.until <= now:
            return "superseded"
        return "closed" if self.closed_at else "current"


@dataclass(slots=True)
class Message:
    """`extracted_by` names the extractor that last read this version."""

    id: str
    payload: MessagePayload
    domain: str
    session_id: str
    revision: str
    created_at: datetime
    said_at: datetime
    extract: Extraction = "none"
    extracted_by: str | None = None
    forgotten: MemoryForgotten | None = None
    revised_at: datetime | None = None
    arrival: int = 0

    @classmethod
    def of(cls, id: str, said: MessagePayload, revision: str, created_at: datetime, extract: Extraction) -> "Message":
        return cls(id, said, said.domain, said.session_id, revision, created_at, said.timestamp or created_at, extract)


@dataclass(slots=True)
class Document:
    id: str
    payload: DocumentPayload
    revision: str
    created_at: datetime
    updated_at: datetime
    version: int = 1
    deleted: bool = False
    arrival: int = 0

    def is_live(self, now: datetime) -> bool:
        return not self.deleted and not (self.payload.expires_at and self.payload.expires_at <= now)

    def state(self, now: datetime) -> DocumentState:
        return "current" if self.is_live(now) else "forgotten" if self.deleted else "expired"


@dataclass(slots=True)
class Proposal:
    """A write that the gate did not store: a duplicate, a refusal, or one that waits for consent."""

    id: str
    item: Item
    asked: WriteProposed
    answer: VerdictReached
    at: datetime
    arrival: int = 0


@dataclass(slots=True)
class Erased:
    """All that is left of an item, so that sending it again does not bring it back."""

    id: str
    scope: ErasureScope
    arrival: int = 0


@dataclass(slots=True)
class Erasure:
    """`items` counts the ids that it named."""

    id: str
    scope: ErasureScope
    items: int
    epoch: int
    requested_at: datetime
    domains: tuple[str, ...] = ()
    """Keyed tokens of the domains that it reached."""
    purged_by: tuple[str, ...] = ()
    completed_at: datetime | None = None
    arrival: int = 0


@dataclass(slots=True)
class Summary:
    """An identity's own state, apart from its items. The system subject has one too, of which `nodes` is used."""

    epoch: int = 0
    version: int = 0
    latest: datetime = BEGINNING
    next_offset: int = 0
    """One past its last applied record."""
    standing_consent: frozenset[str] = frozenset()
    stragglers: set[str] = field(default_factory=set)
    """Items that another node wrote as they were being erased. They are hidden, and a further erasure takes them."""
    activity: Activity = field(default_factory=Activity)
    nodes: set[str] = field(default_factory=set)

    def now(self, clock: datetime) -> datetime:
        """The clock's time, but never before a record already made: clocks differ among nodes, and step back."""
        return max(clock, self.latest)


@dataclass(slots=True)
class State(Summary):
    """Each holding is by id, in order of arrival. Listing one reads all its items, so a request should rarely do it."""

    memories: MutableMapping[str, Memory] = field(default_factory=dict)
    messages: MutableMapping[str, Message] = field(default_factory=dict)
    documents: MutableMapping[str, Document] = field(default_factory=dict)
    proposals: MutableMapping[str, Proposal] = field(default_factory=dict)
    erased: MutableMapping[str, Erased] = field(default_factory=dict)
    erasures: MutableMapping[str, Erasure] = field(default_factory=dict)

    def item(self, id: str) -> Item | None:
        """The newest payload of whatever has this id."""
        if memory := self.memories.get(id):
            return memory.statement
        if message := self.messages.get(id):
            return message.payload
        if document := self.documents.get(id):
            return document.payload
        return proposal.item if (proposal := self.proposals.get(id)) else None
