"""Runs the fold on a shard: reads the items that some records concern, evolves them, and notes each new version."""

from collections.abc import Collection, Iterator, Mapping, MutableMapping, Sequence
from copy import copy
from dataclasses import fields
from typing import Any, NamedTuple

from daicho.errors import Damaged
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import Entry, Position
from daicho.ledger.log.chain import next_link
from daicho.projections.fold.admission import Head, Outcome, admit
from daicho.projections.fold.evolve import evolve
from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import State, Summary
from daicho.projections.search.corpus.analysis import analyse
from daicho.projections.search.corpus.entry import Listing
from daicho.projections.store.catalogue import Cursor
from daicho.projections.store.entries import entry_of
from daicho.projections.store.files.versions import (
    KINDS,
    NO_PAYLOAD,
    Held,
    Place,
    gone_version,
    item_version,
    standing_of,
)
from daicho.projections.store.own_writes import OwnWrite, OwnWrites
from daicho.projections.store.shard import Shard
from daicho.projections.store.staging import Change, Folded
from daicho.projections.store.working.lookup import labels_of
from daicho.schemas.codec import decode_record
from daicho.schemas.events import ErasureRequested
from daicho.schemas.payloads import Payload
from daicho.schemas.record import Record

_LARGE = 16_384  # characters; a larger item is read only when it is needed, and is not kept
_BYTES_PER_RECORD = 2500
_BYTES_PER_CHANGE = 1500
_SUMMARY = [each.name for each in fields(Summary)]


class Incoming(NamedTuple):
    """A record of the ledger, and the hash chain after it."""

    position: Position
    record: Record
    link: bytes
    own: OwnWrite | None


def chained(
    entries: Sequence[Entry], cursors: Mapping[int, Cursor], own_writes: OwnWrites, only: Collection[str] | None = None
) -> tuple[list[Incoming], dict[int, Cursor]]:
    """The entries that follow these cursors, decoded, and the cursors after them. `only` names the subjects wanted."""
    after, incoming = dict(cursors), []
    for entry in entries:
        link = next_link(after.get(entry.position.partition, Cursor()).link, entry.value)
        after[entry.position.partition] = Cursor(entry.position.offset + 1, link)
        if only is None or entry.key in only:
            own = own_writes.find(entry.value)
            incoming.append(Incoming(entry.position, own.record if own else _decode(entry), link, own))
    return incoming, after


def admitted(shard: Shard, batch: Sequence[Incoming]) -> list[Outcome]:
    """Which of a shard's next records apply."""
    summaries = shard.summaries({each.record.subject for each in batch})
    heads = {subject: Head(summary.epoch, summary.version) for subject, summary in summaries.items()}
    applied = set(shard.receipts((each.record.subject, each.record.command_id) for each in batch))
    outcomes = []
    for _, record, *_ in batch:
        name = record.subject, record.command_id
        outcome, heads[record.subject] = admit(heads.get(record.subject, Head()), record, name in applied)
        if outcome == "applied":
            applied.add(name)
        outcomes.append(outcome)
    return outcomes


def opened(batch: Sequence[Incoming], outcomes: Sequence[Outcome], vault: Vault) -> list[Fact]:
    """The records as facts, with the payloads of those that apply."""
    paired = list(zip(batch, outcomes, strict=True))
    payloads = iter(vault.open([each.record for each, outcome in paired if outcome == "applied" and not each.own]))
    facts = []
    for (position, record, link, own), outcome in paired:
        payload = None if outcome != "applied" else own.payload if own else next(payloads)
        facts.append(fact := Fact.of(position, record, outcome, payload, link))
        if outcome == "applied" and any(isinstance(e, ErasureRequested) and e.scope == "identity" for e in fact.events):
            vault.drop_epochs(fact.subject, fact.epoch)
    return facts


def fold(shard: Shard, facts: Sequence[Fact], stem: bool) -> list[Folded]:
    """What a shard's next facts make of its identities. The shard is not changed."""
    applied = [fact for fact in facts if fact.outcome == "applied"]
    names = {(fact.subject, id) for fact in applied for id in _ids_in(fact)}
    erased = {
        (f.subject, id) for f in applied for e in f.events if isinstance(e, ErasureRequested) for id in e.item_ids
    }
    newest = shard.newest(names)
    wanted = [
        n
        for n, (version, *_) in enumerate(newest)
        if version.standing and version.size <= _LARGE and (version.subject, version.id) not in erased
    ]
    summaries = shard.summaries({fact.subject for fact in facts})
    wanted = [n for n in wanted if newest[n].version.epoch == summaries[newest[n].version.subject].epoch]
    for n, item in zip(wanted, shard.items([newest[n] for n in wanted]), strict=True):
        newest[n] = newest[n]._replace(item=item)

    identities = {
        subject: _Identity(shard, subject, summaries.get(subject) or Summary(), stem)
        for subject in {fact.subject for fact in facts}
    }
    for subject, id in names:
        identities[subject].newest[id] = {}
    for change in newest:
        identities[change.version.subject].newest[change.version.id][change.version.kind] = change
    for fact in facts:
        identities[fact.subject].take(fact)
    return [identity.result() for identity in identities.values()]


def _decode(entry: Entry) -> Record:
    try:
        record = decode_record(entry.value)
    except Damaged as damage:
        raise type(damage)(f"the record at {entry.position} can't be read: {damage}") from None
    if record.subject != entry.key:
        raise Damaged(f"the record at {entry.position} is filed under another identity's key")
    return record


def _ids_in(fact: Fact) -> Iterator[str]:
    """The items that the fold is likely to ask for. It can read any other, at the cost of a query."""
    yield from filter(None, [fact.item_id])
    for event in fact.events:
        yield from event.mentions()
        yield from getattr(event, "message_ids", ())


class _Identity:
    """One identity's state during one batch."""

    def __init__(self, shard: Shard, subject: str, summary: Summary, stem: bool) -> None:
        self.newest: dict[str, dict[str, Change]] = {}
        """The last version of each item that has been asked about, by id and kind."""
        self.touched: dict[tuple[str, str], Held | None] = {}
        """What the present record has read or written, by kind and id. None stands for an item that it removed."""
        self._shard = shard
        self._stem = stem
        self._folded = Folded(subject, summary)
        holdings: dict[str, Any] = {kind.holding: _Draft(self, name) for name, kind in KINDS.items()}
        self._state = State(**{name: copy(getattr(summary, name)) for name in _SUMMARY}, **holdings)

    def take(self, fact: Fact) -> None:
        self._folded.facts.append(fact)
        self._folded.size += _BYTES_PER_RECORD + (4 * len(fact.payload.content) if fact.payload else 0)
        if fact.outcome != "applied":
            return
        evolve(self._state, fact)
        place = Place(fact.position.offset, fact.subject, self._state.epoch)
        for (kind, id), item in self.touched.items():
            if change := self._change(place, kind, id, item, fact.payload):
                self.newest.setdefault(id, {})[kind] = change
                self._folded.changes.append(change)
                self._folded.size += _BYTES_PER_CHANGE
        self.touched = {}

    def result(self) -> Folded:
        self._folded.summary = Summary(**{name: getattr(self._state, name) for name in _SUMMARY})
        return self._folded

    def current(self, kind: str, id: str) -> Change | None:
        """An item's version before the present record, unless it is gone."""
        if id not in self.newest:
            self.newest[id] = {each.version.kind: each for each in self._shard.newest([(self._folded.subject, id)])}
        change = self.newest[id].get(kind)
        if (
            change
            and change.version.standing
            and (change.version.epoch == self._state.epoch or KINDS[kind].outlasts_epoch)
        ):
            return change
        return None

    def read(self, change: Change) -> Held:
        """A copy, which the fold may change."""
        return copy(change.item) if change.item else self._shard.items([change])[0]

    def _change(self, place: Place, kind: str, id: str, item: Held | None, payload: Payload | None) -> Change | None:
        before = self.current(kind, id)
        if item is None:
            return Change(gone_version(place, kind, id), None, None, True) if before else None
        standing, field = standing_of(kind, item), KINDS[kind].payload
        is_new_text = field is not None and getattr(item, field) is payload
        if before and not is_new_text and standing == before.version.standing:
            return None
        if is_new_text and payload:
            wordings = payload.content, str(getattr(payload, "attributes", "")), *getattr(item, "earlier_wordings", ())
            text = place.log_offset, sum(map(len, wordings))
        else:
            text = (before.version.payload_offset, before.version.size) if before else (NO_PAYLOAD, 0)
        entry, labels = entry_of(item), labels_of(item)
        version = item_version(place, kind, item, standing, text, labels, Listing.of(entry) if entry else None)
        analysis = analyse(entry, self._stem) if entry and is_new_text else None
        # A later record of this batch could not read from the shard a payload that came in it.
        is_kept = text[1] <= _LARGE or text[0] >= self._shard.next_offset
        return Change(version, item if is_kept else None, analysis, not before or labels != before.version.lookup)


class _Draft(MutableMapping[str, Held]):
    """One kind of item, as the fold sees it. The fold asks for items by id, and never lists them."""

    def __init__(self, identity: _Identity, kind: str) -> None:
        self._identity = identity
        self._kind = kind

    def __contains__(self, id: object) -> bool:
        key = self._kind, str(id)
        touched = self._identity.touched
        return (touched[key] if key in touched else self._identity.current(*key)) is not None

    def get(self, id: str, default: Any = None) -> Any:
        key, touched = (self._kind, id), self._identity.touched
        if key not in touched and (change := self._identity.current(*key)):
            touched[key] = self._identity.read(change)
        return touched.get(key) or default

    def __getitem__(self, id: str) -> Held:
        if (item := self.get(id)) is None:
            raise KeyError(id)
        return item  # type: ignore[no-any-return]

    def __setitem__(self, id: str, item: Held) -> None:
        self._identity.touched[self._kind, id] = item

    def __delitem__(self, id: str) -> None:
        self._identity.touched[self._kind, id] = None

    def clear(self) -> None:
        """Only the end of an epoch clears a holding, and the versions of an earlier epoch do not count."""
        touched = self._identity.touched
        for key in [key for key in touched if key[0] == self._kind]:
            del touched[key]

    def __iter__(self) -> Iterator[str]:
        raise TypeError("the fold does not list items")

    def __len__(self) -> int:
        raise TypeError("the fold does not list items")
