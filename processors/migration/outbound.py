"""Carries the ledger's memories, corrections, forgets and erasures to the other system.

It compares an identity's state with its links, so the work survives a crash without a queue on disk.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from daicho.ledger.keys.links import Link
from daicho.processors.migration.pairing import Pairing, is_reworded, is_withdrawn
from daicho.processors.migration.sources.source import Row, WriteRefused
from daicho.projections.fold.state import Memory, State
from daicho.projections.store.read_models import ReadModels


@dataclass
class _Work:
    delete: list[str] = field(default_factory=list)
    unlink: list[str] = field(default_factory=list)
    relink: list[Link] = field(default_factory=list)
    rewrite: list[tuple[Link, str, int]] = field(default_factory=list)
    insert: list[tuple[Row, str, int]] = field(default_factory=list)
    left: set[str] = field(default_factory=set)
    """The memories that must wait for the next pass over the other system."""


@dataclass(frozen=True)
class Pushed:
    left: set[str]
    refusal: WriteRefused | None = None


class Outbound:
    """`take` lets the other system's version of a row win."""

    def __init__(self, pairing: Pairing, read_models: ReadModels, take: Callable[[Sequence[Row]], object]) -> None:
        self._pairing = pairing
        self._links = pairing.links
        self._source = pairing.source
        self._read_models = read_models
        self._take = take

    def push(self, identity: str, subject: str, ids: Collection[str] | None) -> Pushed:
        """Bring these items' rows up to date, or all of the identity's. One refused row holds up no other."""
        if not self._source.holds(identity):
            return Pushed(set())
        with self._read_models.current(subject) as generation:
            spared = generation.working_set(subject, keep=False)
            with spared.held() as working_set:
                state = working_set.state
                epoch, must_clear = state.epoch, self._pairing.must_clear(subject, state)
                work = _Work() if must_clear else self._plan(identity, subject, state, ids)
        if must_clear:
            self._source.clear(identity)
            self._links.clear(subject, epoch)
            self._links.table.shred()
            return self.push(identity, subject, None)
        if work.delete:
            self._source.delete(work.delete)
        if work.delete or work.unlink or work.relink:
            self._links.change(work.relink, [*work.delete, *work.unlink])
            self._links.table.shred()
        return self._write(identity, subject, work)

    def _plan(self, identity: str, subject: str, state: State, ids: Collection[str] | None) -> _Work:
        work, now = _Work(), self._read_models.now(state)
        linked: defaultdict[str, list[Link]] = defaultdict(list)
        for link in self._links.table.of_items(subject, ids):
            linked[link.item_id or ""].append(link)
        for id, links in linked.items():
            lapsed = id in state.erased and state.erased[id].scope == "retention"
            for link in links if id else ():
                _follow(work, state, now, link, lapsed)
        for id in state.memories if ids is None else ids:
            memory = state.memories.get(id)
            if memory and id not in linked and self._is_to_send(memory, now):
                said = memory.statement
                row = Row("", identity, said.domain, said.content, dict(said.attributes), memory.since)
                work.insert.append((row, id, memory.version))
        return work

    def _is_to_send(self, memory: Memory, now: datetime) -> bool:
        """What the ledger held before the migration stays its own, even if an earlier one brought it in."""
        if memory.state(now) != "current" or memory.statement.origin == "consolidated":
            return False
        return memory.updated_at >= self._links.plan.started_at

    def _write(self, identity: str, subject: str, work: _Work) -> Pushed:
        refusal = None
        for link, content, version in work.rewrite:
            try:
                self._rewrite(identity, link, content, version)
            except WriteRefused as failure:
                refusal = failure
                work.left.add(link.item_id or "")
        for row, id, version in work.insert:
            if not self._source.holds(identity, row.domain):
                continue
            sending = Link(self._pairing.sending_key(row), subject, id, "", "sending", version=version)
            try:
                # Until the backfill is done, the row may be there already.
                if self._links.plan.backfilled and not self._links.table.of_keys([sending.key]):
                    self._send(sending, lambda: self._source.insert(row))  # noqa: B023
                    continue
            except WriteRefused as failure:
                refusal = failure
            work.left.add(id)
        return Pushed(work.left, refusal)

    def _rewrite(self, identity: str, link: Link, content: str, version: int) -> None:
        for row in self._source.get([link.key]):  # if it has gone, the next pass forgets the memory
            theirs_wins = self._pairing.digest(row) != link.digest and not self._links.plan.cut_over
            if theirs_wins or row.identity != identity:
                self._take([row])
                return
            wanted = Row("", row.identity, row.domain, content)
            sending = Link(self._pairing.sending_key(wanted), link.subject, link.item_id, "", "sending", "", version)
            self._send(sending, lambda: self._source.rewrite(row, content), link.key)  # noqa: B023

    def _send(self, sending: Link, write: Callable[[], Row], *replaced: str) -> None:
        self._links.change([sending])
        try:
            row = write()
        except WriteRefused:
            self._links.change(drop=[sending.key])
            raise
        written = sending._replace(key=row.key, digest=self._pairing.digest(row), verdict="written")
        self._links.change([written], [sending.key, *replaced])


def _follow(work: _Work, state: State, now: datetime, link: Link, lapsed: bool) -> None:
    """What one link needs, now that its item stands as it does."""
    id = link.item_id or ""
    memory, proposal = state.memories.get(id), state.proposals.get(id)
    if link.verdict == "sending":
        work.left.add(id)
    elif link.verdict == "gone":
        return
    elif lapsed:  # nobody answered the request for consent, which is no reason to delete the original
        work.relink.append(link._replace(item_id=None))
    elif id in state.erased or (memory and is_withdrawn(memory, now)):
        work.delete.append(link.key)
    elif link.verdict == "proposing":
        return
    elif memory and link.version > memory.version:  # restored from a backup that lacks the row's last edit
        work.relink.append(link._replace(digest="", version=memory.version))
    elif memory and is_reworded(memory, link):
        work.rewrite.append((link, memory.statement.content, memory.version))
    elif memory and link.verdict == "needs_consent":
        work.relink.append(link._replace(verdict="stored", reasons=""))
    elif proposal and (repeated := state.memories.get(proposal.answer.duplicate_of or "")):
        work.relink.append(
            link._replace(item_id=repeated.id, verdict="duplicate", reasons="", version=repeated.version)
        )
    elif not (memory or proposal):  # the ledger was restored from a backup, so the row must come in again
        work.unlink.append(link.key)
