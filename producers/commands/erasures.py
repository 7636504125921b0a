"""The commands that erase. They hide at once; the eraser then destroys the keys and purges the files."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from daicho.auth.callers import Caller
from daicho.errors import Conflict, NotFound
from daicho.ledger.keys.vault import Vault
from daicho.producers.commands import erasure_scope
from daicho.producers.commands.erasure_preview import counts_of, fingerprint, preview
from daicho.producers.commands.erasure_scope import Scope
from daicho.producers.commands.refusals import noted
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import Erasure
from daicho.projections.queries import views
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import AccessRefused, ErasureRequested, MemoryRestored
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Note
from daicho.schemas.wire.privacy import Erased, EraseRequest, ErasureReceipt, ErasureReceipts
from daicho.schemas.words import ALL_DOMAINS, ErasureScope

_IDS_PER_RECORD = 10_000


def erasure(
    working_set: WorkingSet,
    vault: Vault,
    scope: ErasureScope,
    ids: set[str],
    erasure_id: str | None = None,
    domain: str | None = None,
) -> Decision:
    """Erase these items. A memory that only an erased summary stood in for comes back."""
    reached = {domain} if domain else erasure_scope.domains_of(working_set, ids)
    ids = ids | erasure_scope.unstored_turns(working_set.state, ids)
    request = ErasureRequested(
        erasure_id=erasure_id or new_id("era"),
        scope=scope,
        item_ids=tuple(sorted(ids)),
        domains=tuple(sorted(vault.domain_tokens(working_set.subject, working_set.state.epoch, reached))),
    )
    uncovered = sorted(working_set.lookup.merged_into(ids))
    return Decision([request, *(MemoryRestored(item_id=id) for id in uncovered if id not in ids)])


class Erasures:
    def __init__(self, writer: Writer, read_models: ReadModels, vault: Vault) -> None:
        self._writer = writer
        self._read_models = read_models
        self._vault = vault

    def erase(self, caller: Caller, request: EraseRequest) -> Erased:
        """Hide at once. The eraser, which calls this, sees to `request.now`."""
        caller.require("owner", ALL_DOMAINS if request.everything else request.domain)
        # The id is the same in every epoch, or a retry would erase what was written since.
        parts = (caller.subject, caller.actor, caller.idempotency_key or new_id("req"), request.model_dump_json())
        command_id = self._vault.command_id("erase", *parts)
        erasure_id = f"era_{command_id[:24]}"
        with self._read_models.reading(caller.subject) as working_set:
            receipt = working_set.receipt(command_id)
            taken = {} if receipt else _named(caller, working_set, request)
            if request.dry_run:
                return preview(working_set, caller, taken, is_everything=request.everything)
            counts, known = counts_of(working_set.state, taken), working_set.state.next_offset
        if receipt is None:
            scope: ErasureScope = "item" if request.id else "session" if request.session_id else "domain"
            ids = set() if request.everything else set(taken)
            if scope == "domain" and request.domain:
                ids |= self._refusals_naming(caller, request.domain)
            check = partial(_check_preview, caller, request) if request.preview else None
            scope = "identity" if request.everything else scope
            receipt = self.take(caller, scope, ids, command_id, erasure_id, known, request.domain, check)
            self._take_latecomers(caller, ids, known)
        return Erased(erasure_id=erasure_id, counts=counts, items=[], position=str(receipt.position))

    def receipts(self, caller: Caller) -> ErasureReceipts:
        with self._read_models.reading(caller.subject) as working_set:
            return ErasureReceipts(erasures=self._shown(caller, working_set, working_set.state.erasures.values()))

    def receipt(self, caller: Caller, id: str) -> ErasureReceipt:
        with self._read_models.reading(caller.subject) as working_set:
            for shown in self._shown(caller, working_set, filter(None, [working_set.state.erasures.get(id)])):
                return shown
        raise NotFound("there is no such erasure")

    def take(
        self,
        caller: Caller,
        scope: ErasureScope,
        ids: set[str],
        command_id: str | None = None,
        erasure_id: str | None = None,
        known: int | None = None,
        domain: str | None = None,
        check: Callable[[WorkingSet], None] | None = None,
    ) -> Receipt:
        """Erase these ids, and what has been drawn from them since the offset `known`.

        A long list is split among several erasures, of which the last has the id given. `check` runs in the
        identity's line of writes, before anything is erased, and may refuse.
        """
        ordered = sorted(ids)
        *earlier, last = [set(ordered[n : n + _IDS_PER_RECORD]) for n in range(0, max(len(ids), 1), _IDS_PER_RECORD)]

        def run(id: str, part: set[str], name: str | None) -> Receipt:
            def decide(working_set: WorkingSet, now: datetime) -> Decision:
                if check and part is (earlier or [last])[0]:
                    check(working_set)
                late = set() if known is None else erasure_scope.latecomers(working_set, part, known)
                return erasure(working_set, self._vault, scope, part | late, name, domain)

            return self._writer.run(caller, Command(id, decide, "checked" if check else "forced"))

        for part in earlier:
            run(new_id("cmd"), part, None)
        return run(command_id or new_id("cmd"), last, erasure_id)

    def take_stragglers(self, caller: Caller) -> bool:
        """Erase what others added to an item between the look at it and its erasure, and say if there was any."""
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            ids = state.stragglers | erasure_scope.dependants(working_set, set(state.erased))
        if ids:
            self.take(caller, "item", ids)
        return bool(ids)

    def _take_latecomers(self, caller: Caller, gone: set[str], known: int) -> None:
        """Another node may have drawn on a message up to the moment of its erasure, but not since."""
        with self._read_models.reading(caller.subject) as working_set:
            ids = erasure_scope.latecomers(working_set, gone, known)
        if ids:
            self.take(caller, "item", ids)

    def _refusals_naming(self, caller: Caller, domain: str) -> set[str]:
        """The notes in which the audit trail says that a key was refused this domain."""
        refusal = AccessRefused(cause="domain")
        facts = self._read_models.history(caller.subject, Selection(types=["AccessRefused"]))
        notes = {fact.item_id: fact.payload for fact in facts if fact.item_id and fact.events[0] == refusal}
        return {id for id, note in notes.items() if isinstance(note, Note) and note.content == noted(domain)}

    def _shown(self, caller: Caller, working_set: WorkingSet, erasures: Iterable[Erasure]) -> list[ErasureReceipt]:
        """A key that is limited to domains is shown the erasures that kept within them."""
        found = list(erasures)
        if caller.domains is not None and found:
            allowed = self._vault.domain_tokens(caller.subject, working_set.state.epoch, caller.domains)
            found = [each for each in found if each.domains and allowed.issuperset(each.domains)]
        return list(map(views.erasure_view, found))


def _named(caller: Caller, working_set: WorkingSet, request: EraseRequest) -> Scope:
    if request.id is None:
        domains = frozenset([request.domain]) if request.domain else caller.domains
        return erasure_scope.of_place(working_set, domains, request.session_id)
    item = working_set.state.item(request.id)
    if item is None or not caller.sees(item.domain):
        raise NotFound("there is no such memory, message, document or proposal")
    return erasure_scope.of_item(working_set, request.id)


def _check_preview(caller: Caller, request: EraseRequest, working_set: WorkingSet) -> None:
    if request.preview != fingerprint(working_set.state, _named(caller, working_set, request)):
        raise Conflict("preview: what would go has changed since that dry run, so nothing was erased; look again")
