"""Carries the other system's rows into the ledger, through the same gate as any write."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from daicho.auth.callers import Caller, processor
from daicho.errors import Conflict, Invalid, NotFound
from daicho.ledger.keys.links import Link
from daicho.processors.migration.pairing import ACTOR, Pairing, caller_for, is_reworded, is_withdrawn
from daicho.processors.migration.sources.source import Row
from daicho.producers.commands.erasures import Erasures
from daicho.producers.commands.memories import Memories
from daicho.producers.gate.answers import answer_of
from daicho.producers.gate.gate import Gate, touches
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.gate.repeats import repeated_memory
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.fields import IdentityName, parse
from daicho.schemas.wire.memories import RememberRequest, UpdateRequest
from daicho.settings.all import Settings

_IDENTITY: TypeAdapter[str] = TypeAdapter(IdentityName)
_PARALLEL_IDENTITIES = 8  # appends that wait together share one sync
_FEW_MISSING = 10
_EDITED = "Changed in the old system"
_DELETED = "No longer in the old system"


@dataclass(frozen=True)
class Writes:
    """The commands that a migration calls."""

    writer: Writer
    gate: Gate
    memories: Memories
    erasures: Erasures
    subject_of: Callable[[str], str]


@dataclass
class _Batch:
    """What one identity's rows of a page call for."""

    caller: Caller
    epoch: int
    put: list[Link] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    proposed: list[tuple[Link, RememberRequest]] = field(default_factory=list)


class Inbound:
    """`recheck` is told of subjects whose links the outbound side should look at again."""

    def __init__(
        self,
        pairing: Pairing,
        writes: Writes,
        read_models: ReadModels,
        settings: Settings,
        recheck: Callable[[str], None],
    ) -> None:
        self._pairing = pairing
        self._links = pairing.links
        self._read_models = read_models
        self._settings = settings
        self._writes = writes
        self._recheck = recheck

    def take(self, rows: Sequence[Row]) -> int:
        """Make the ledger agree with rows that have just been read. Returns how many have no usable identity."""
        # 1. Leave aside what has not changed.
        known = self._links.table.of_keys([row.key for row in rows])
        news: defaultdict[str, list[Row]] = defaultdict(list)
        owned = [row for row in rows if _is_identity(row.identity)]
        for row in owned:
            link = known.get(row.key)
            if link is None or link.verdict == "proposing" or link.digest != self._pairing.digest(row):
                news[row.identity or ""].append(row)
        # 2. Save what is about to be proposed, with its id.
        batches = [self._plan(identity, its_rows, known) for identity, its_rows in news.items()]
        put, drop = [link for b in batches for link in b.put], [key for b in batches for key in b.drop]
        self._links.change(put, drop, seen=[row.key for row in owned])
        # 3. Propose it, and save the verdicts.
        if proposing := [batch for batch in batches if batch.proposed]:
            with ThreadPoolExecutor(_PARALLEL_IDENTITIES, "daicho-backfill") as pool:
                self._links.change([link for links in pool.map(self._propose, proposing) for link in links])
        self._forget_gone()
        return len(rows) - len(owned)

    def finish_pass(self, *, force: bool) -> None:
        """Forget the memories of the rows that a whole pass did not meet."""
        unseen = self._links.table.unseen(self._links.plan.passes)
        missing = [link for link in unseen if link.has_row]
        if not force and len(missing) > _FEW_MISSING and 2 * len(missing) > self._links.table.counts()[0].total():
            raise Conflict(
                f"{len(missing):,} rows, most of the old system's, are gone, and their memories have been kept; "
                "if they should be forgotten, run `daicho migrate sync --force`"
            )
        self._links.change(map(_gone, missing), [link.key for link in unseen])
        self._forget_gone()

    def _plan(self, identity: str, rows: list[Row], known: dict[str, Link]) -> _Batch:
        caller = caller_for(identity, self._writes.subject_of(identity))
        with self._read_models.reading(caller.subject) as working_set:
            batch = _Batch(caller, working_set.state.epoch)
            if self._pairing.must_clear(caller.subject, working_set.state):
                self._recheck(caller.subject)
                return batch
        sent = self._links.table.of_keys([self._pairing.sending_key(row) for row in rows])
        for row in rows:
            link, digest = known.get(row.key), self._pairing.digest(row)
            if ours := sent.pop(self._pairing.sending_key(row), None):
                batch.drop.append(ours.key)
                batch.put.append(ours._replace(key=row.key, digest=digest, verdict="written"))
                self._recheck(caller.subject)
                continue
            fresh = Link(row.key, caller.subject, new_id("mem"), digest, "proposing")
            try:
                request = self._request(row)
            except Invalid as fault:
                reason = "invalid:" + re.split(r"\W", str(fault))[0]
                batch.put += [
                    *([_gone(link)] if link else []),
                    fresh._replace(item_id=None, verdict="invalid", reasons=reason),
                ]
                continue
            if link and link.digest == digest:  # a crash came between the two saves
                batch.proposed.append((link, request))
                self._recheck(caller.subject)
            elif link and (kept := self._correct(caller, link, request, digest)):
                batch.put.append(kept)
            else:
                batch.put += [*([_gone(link)] if link else []), fresh]
                batch.proposed.append((fresh, request))
        return batch

    def _request(self, row: Row) -> RememberRequest:
        fields = {"content": row.content, "domain": row.domain, "attributes": row.attributes, "occurred_at": row.at}
        request = parse(RememberRequest, fields)
        check_size("content", len(request.content), self._settings, "max_memory_chars")
        check_attributes(request.attributes, self._settings)
        return request

    def _correct(self, caller: Caller, link: Link, request: RememberRequest, digest: str) -> Link | None:
        """Follow an edit of a row with a new version of its memory. None if the row needs a memory of its own."""
        with self._read_models.reading(link.subject) as working_set:
            state = working_set.state
            memory, now = state.memories.get(link.item_id or ""), self._read_models.now(state)
            if link.item_id in state.erased or (memory and is_withdrawn(memory, now)):
                return link  # its row is about to be deleted
            if memory is None or memory.forgotten or link.subject != caller.subject:
                return None
            if self._links.plan.cut_over and is_reworded(memory, link):
                return link  # both sides changed it, and the ledger is the truth now
            if (
                memory.statement.domain != request.domain
                or len(self._links.table.of_items(link.subject, [memory.id])) > 1
            ):
                return None
        changes = {
            name: value for name in ("content", "attributes", "occurred_at") if (value := getattr(request, name))
        }
        try:
            updated = self._writes.memories.update(caller, memory.id, UpdateRequest(**changes, reason=_EDITED))
        except (Conflict, NotFound):  # forgotten or erased just now
            return link
        if updated.status != "stored":
            return None
        return link._replace(digest=digest, version=updated.version, reasons="\n".join(updated.reasons))

    def _propose(self, batch: _Batch) -> list[Link]:
        commands = [self._command(batch, link, request) for link, request in batch.proposed]
        receipts = self._writes.writer.run_all(batch.caller, commands)
        links = []
        with self._read_models.as_folded(batch.caller.subject) as working_set:
            for (link, _), receipt in zip(batch.proposed, receipts, strict=True):
                if receipt.item_id:
                    answer = answer_of(receipt)
                    id, reasons = answer.item_id or answer.proposal_id, [r for r in answer.reasons if r != "duplicate"]
                    repeated = working_set.state.memories.get(id or "") if answer.status == "duplicate" else None
                    version = repeated.version if repeated else 1
                    links.append(
                        Link(link.key, link.subject, id, link.digest, answer.status, "\n".join(reasons), version)
                    )
        return links

    def _command(self, batch: _Batch, link: Link, request: RememberRequest) -> Command:
        statement = Statement(
            content=request.content,
            domain=request.domain,
            attributes=request.attributes or {},
            occurred_at=request.occurred_at,
            author=ACTOR,
            origin="imported",
            request_id=batch.caller.request_id,
        )
        submission = self._writes.gate.submit(statement, WriteProposed(item_id=link.item_id or "", kind="memory"))

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            if working_set.state.epoch != batch.epoch:  # the identity was erased after the row was read
                return None
            # As the repeat of a memory that was forgotten, a row that has been written anew would be deleted.
            repeated = repeated_memory(working_set, submission.item, now)
            distinct = bool(repeated and repeated.state(now) != "current")
            return self._writes.gate.judge(working_set, now, replace(submission, distinct=distinct))

        return Command(f"{ACTOR}:{link.item_id}", decide, touches=touches(submission))

    def _forget_gone(self) -> None:
        gone = self._links.table.standing("gone")
        for link in gone:
            if link.item_id and not any(
                each.has_row for each in self._links.table.of_items(link.subject, [link.item_id])
            ):
                self._forget(processor(ACTOR, link.subject), link.item_id)
        if gone:
            self._links.change(drop=[link.key for link in gone])

    def _forget(self, caller: Caller, id: str) -> None:
        """A proposal is erased, or consent could still make a memory of it."""
        with self._read_models.reading(caller.subject) as working_set:
            is_proposal = id in working_set.state.proposals
        if is_proposal:
            self._writes.erasures.take(caller, "item", {id})
        else:
            with suppress(NotFound):
                self._writes.memories.forget(caller, id, _DELETED)


def _gone(link: Link) -> Link:
    return link._replace(key=new_id("gone"), verdict="gone")


def _is_identity(name: str | None) -> bool:
    try:
        return bool(_IDENTITY.validate_python(name))
    except ValidationError:
        return False
