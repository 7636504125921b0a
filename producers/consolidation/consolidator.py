"""The consolidation verbs: preview, run, list and undo."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from itertools import islice

from cachetools import LRUCache

from daicho.auth.callers import Caller
from daicho.errors import Invalid, NotFound
from daicho.models.llm.client import Llm, LlmFailed
from daicho.models.llm.summary import sum_up
from daicho.producers.consolidation.effort import STRONG, USUAL, Effort
from daicho.producers.consolidation.faithfulness import covered
from daicho.producers.consolidation.merges import can_merge, find_merges
from daicho.producers.consolidation.summaries import find_groups, may_sum_up
from daicho.producers.consolidation.undoing import undoing
from daicho.producers.gate.gate import Gate
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Memory, State
from daicho.projections.queries import views
from daicho.projections.queries.health import Tally, figures
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas import events
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.fields import Written
from daicho.schemas.wire.lifecycle import (
    Consolidated,
    ConsolidateRequest,
    Consolidation,
    ConsolidationPage,
    ListConsolidationsRequest,
)
from daicho.settings.lifecycle import LifecycleSettings

_KEPT_DRAFTS = 2000
_MOST_LOOKED_AT = 20_000  # the newest memories; older ones were looked at when they were new
_MOST_REPEATS = 1000  # of one memory in one run, which keeps its record small

_Revisions = tuple[str, ...]


class Consolidator:
    """Plans on a copy of the state, so no recall waits for it, and checks each step again as it is recorded."""

    def __init__(
        self, writer: Writer, read_models: ReadModels, gate: Gate, llm: Llm | None, settings: LifecycleSettings
    ) -> None:
        self._writer = writer
        self._read_models = read_models
        self._gate = gate
        self._llm = llm
        self._alert_share = settings.unused_alert_share
        # A run then does what its preview showed, and a group that the model could not join is not sent again.
        self._drafts: LRUCache[_Revisions, str] = LRUCache(_KEPT_DRAFTS)
        self._lock = threading.Lock()

    def consolidate(self, caller: Caller, request: ConsolidateRequest, *, summaries: bool = True) -> Consolidated:
        caller.require("agent")
        domains = caller.readable(request.domain)
        with self._read_models.reading(caller.subject) as working_set:
            now, tally = self._read_models.now(working_set.state), Tally.of(working_set)
            standing_in, newest = set(_sources(working_set)), working_set.memories.scan(newest_first=True)
            memories = [
                memory
                for memory in reversed(list(islice(newest, _MOST_LOOKED_AT)))
                if memory.state(now) == "current" and (domains is None or memory.statement.domain in domains)
            ]
        effort = STRONG if figures([tally], now, self._alert_share).alert else USUAL
        done: list[Consolidation] = []
        for keeper, repeats in find_merges(memories, standing_in, now, effort):
            repeats = repeats[:_MOST_REPEATS]
            merge = _view(keeper.id, keeper.statement, repeats, now)
            if _is_wanted(merge, request) and self._carry_out(
                caller, _merging(keeper, repeats, effort), request.dry_run
            ):
                done.append(merge)
            standing_in |= {keeper.id, *(memory.id for memory in repeats)}
        problem = None
        if self._llm and summaries:
            groups = find_groups([memory for memory in memories if memory.id not in standing_in], now, effort)
            try:
                for summary, sources in self._drafted(self._llm, caller.subject, groups, effort):
                    id, statement, command = self._summing_up(caller, summary, sources, effort)
                    summed = _view(None if request.dry_run else id, statement, sources, now)
                    if _is_wanted(summed, request) and self._carry_out(caller, command, request.dry_run):
                        done.append(summed)
            except LlmFailed as failure:
                problem = str(failure)
        return Consolidated(consolidations=done, dry_run=request.dry_run, problem=problem)

    def in_force(self, caller: Caller, request: ListConsolidationsRequest) -> ConsolidationPage:
        domains, start = caller.readable(request.domain), _start(request.cursor)
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            now = self._read_models.now(state)
            found = {
                place: (keeper, sources)
                for id, sources in _sources(working_set).items()
                if (keeper := state.memories.get(id)) and (domains is None or keeper.statement.domain in domains)
                for place in [(max(source.forgotten_at or now for source in sources).timestamp(), id)]
                if start is None or place < start
            }
            places = sorted(found, reverse=True)[: request.limit]
            listed = [
                _view(keeper.id, keeper.statement, sources, now) for keeper, sources in map(found.__getitem__, places)
            ]
        cursor = "{}~{}".format(*places[-1]) if len(found) > request.limit else None
        return ConsolidationPage(consolidations=listed, cursor=cursor)

    def undo(self, caller: Caller, id: str) -> Written:
        """Restore the memories that this one stands in for, and forget it if it is only their summary."""
        caller.require("agent")

        def decide(working_set: WorkingSet, now: datetime) -> Decision:
            state = working_set.state
            keeper = views.find(caller, state, state.memories, id, "consolidation")
            if not (sources := _sources(working_set)[id]):
                raise NotFound("this memory stands in for no others")
            return Decision(undoing(keeper, sources))

        receipt = self._writer.run(caller, Command(self._writer.command_id(caller, "unconsolidate", id), decide))
        return Written(position=str(receipt.position))

    def drop_drafts(self) -> None:
        """Drafts hold users' words, so an erasure takes them, with any that the model is still writing."""
        with self._lock:
            self._drafts = LRUCache(_KEPT_DRAFTS)

    def _carry_out(self, caller: Caller, command: Command, dry_run: bool) -> bool:
        if dry_run:
            return self._writer.preview(caller, [command]) != [None]
        self._writer.run(caller, command)
        with self._read_models.as_folded(caller.subject) as working_set:
            return working_set.receipt(command.id) is not None

    def _drafted(
        self, llm: Llm, subject: str, groups: Iterator[list[Memory]], effort: Effort
    ) -> Iterator[tuple[str, list[Memory]]]:
        """The summaries that pass the check, each with the memories that it covers."""
        budget = effort.most_summaries
        for group in groups:
            revisions, texts = tuple(each.revision for each in group), [each.statement.content for each in group]
            with self._lock:
                drafts = self._drafts
                summary = drafts.get(revisions)
            if summary == "" or not self._still_current(subject, group):
                continue
            summary = summary or sum_up(llm, texts)
            sources = [group[number] for number in covered(summary, texts)]
            sound = len(sources) > 1 and len(summary) < sum(len(each.statement.content) for each in sources)
            with self._lock:
                drafts[revisions] = summary if sound else ""
            if sound:
                yield summary, sources
            if not (budget := budget - 1):
                return

    def _still_current(self, subject: str, group: Sequence[Memory]) -> bool:
        """A run can take minutes, and what was erased or forgotten since it began must not go to the model."""
        with self._read_models.reading(subject) as working_set:
            return sum(not memory.forgotten for memory in _unchanged(working_set.state, group)) == len(group)

    def _summing_up(
        self, caller: Caller, summary: str, sources: Sequence[Memory], effort: Effort
    ) -> tuple[str, Statement, Command]:
        id, model = new_id("mem"), sources[0].statement
        statement = Statement(
            content=summary,
            type=model.type,
            domain=model.domain,
            attributes=model.attributes,
            occurred_at=max(source.since for source in sources),
            author=caller.author,
            origin="consolidated",
            request_id=caller.request_id,
        )
        asked = events.WriteProposed(item_id=id, kind="memory", derived_from=tuple(source.id for source in sources))
        submission = self._gate.submit(statement, asked, scrutiny="again")

        def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
            present = _unchanged(working_set.state, sources)
            if len(present) < len(sources) or not all(may_sum_up(source, now, effort) for source in present):
                return None
            verdict = self._gate.judge(working_set, now, submission)
            if submission.item.content != summary or not any(
                isinstance(e, events.MemoryStored) for e in verdict.events
            ):
                return None
            return Decision([*verdict.events, *_hiding(sources, id)], id, submission.item)

        return id, statement, Command(secrets.token_hex(16), decide)


def _start(cursor: str | None) -> tuple[float, str] | None:
    """A cursor is the time and the id of a page's last consolidation, so undoing one moves no other."""
    if cursor is None:
        return None
    try:
        time, id = cursor.split("~")
        return float(time), id
    except ValueError:
        raise Invalid("cursor: not one that a page returned") from None


def _is_wanted(consolidation: Consolidation, request: ConsolidateRequest) -> bool:
    return request.only is None or consolidation.plan in request.only


def _merging(keeper: Memory, repeats: Sequence[Memory], effort: Effort) -> Command:
    def decide(working_set: WorkingSet, now: datetime) -> Decision | None:
        present = _unchanged(working_set.state, [keeper, *repeats])
        if len(present) <= len(repeats) or not all(can_merge(each, present[0], now, effort) for each in present[1:]):
            return None
        return Decision(_hiding(repeats, keeper.id))

    return Command(secrets.token_hex(16), decide)


def _unchanged(state: State, planned: Sequence[Memory]) -> list[Memory]:
    """Those memories of a plan that still say what they did, as they stand now."""
    return [now for then in planned if (now := state.memories.get(then.id)) and now.revision == then.revision]


def _hiding(sources: Sequence[Memory], id: str) -> list[events.Event]:
    return [events.MemoryForgotten(item_id=source.id, cause="merged", merged_into=id) for source in sources]


def _sources(working_set: WorkingSet) -> defaultdict[str, list[Memory]]:
    """The hidden memories, by the id of the one that stands in for them."""
    found: defaultdict[str, list[Memory]] = defaultdict(list)
    for memory in working_set.lookup.merged():
        if memory.forgotten and memory.forgotten.merged_into:
            found[memory.forgotten.merged_into].append(memory)
    return found


def _view(id: str | None, statement: Statement, sources: Sequence[Memory], now: datetime) -> Consolidation:
    return Consolidation(
        id=id,
        kind="summary" if statement.origin == "consolidated" else "merge",
        domain=statement.domain,
        content=statement.content,
        sources=[views.memory_view(source, now) for source in sources],
        plan=sha256(repr((statement.content, sorted(source.revision for source in sources))).encode()).hexdigest()[:24],
    )
