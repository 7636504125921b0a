"""Reads an identity's pending messages, and sends what it finds through the write gate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from daicho.auth.callers import Caller, processor
from daicho.errors import Invalid
from daicho.ledger.keys.vault import Vault
from daicho.models.llm.client import Llm, LlmFailed, LlmRefused, LlmUnusable
from daicho.producers.commands.keys import record_action
from daicho.producers.extraction import backlog, recording
from daicho.producers.extraction.backlog import Batch, Session
from daicho.producers.extraction.candidates import Candidate, Turn
from daicho.producers.extraction.comparing import Comparisons
from daicho.producers.extraction.pipeline import extract_with_model
from daicho.producers.extraction.rules import extract_by_rules
from daicho.producers.gate.answers import answer_of
from daicho.producers.gate.gate import Gate
from daicho.producers.writer.command import Command
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.state import Message
from daicho.projections.store.holders import Holders
from daicho.projections.store.jobs import is_comparison
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import ExtractionFailed, ExtractionRequested, WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Statement
from daicho.schemas.wire.extraction import Reextracting, ReextractRequest
from daicho.schemas.words import ALL_DOMAINS
from daicho.settings.all import Settings

_JOBS_AT_ONCE = 1000
_MOST_UNUSABLE_REPLIES = 8


class Extractor:
    """Any number of threads may share it, each working on an identity of its own."""

    def __init__(
        self,
        writer: Writer,
        read_models: ReadModels,
        vault: Vault,
        holders: Holders,
        gate: Gate,
        llm: Llm | None,
        comparisons: Comparisons,
        settings: Settings,
    ) -> None:
        self.name = f"llm:{llm.model}" if llm else "rules"
        self._writer = writer
        self._read_models = read_models
        self._vault = vault
        self._queue_everywhere = holders.of_all("reextract", self._queue_all)
        self._gate = gate
        self._llm = llm
        self._comparisons = comparisons
        self._longest = settings.max_memory_chars
        # One of the model's slots is left for the writes and recalls that somebody is waiting on.
        self._calls = ThreadPoolExecutor(max(1, settings.llm_concurrency - 1), "daicho-llm")
        self._failures: dict[str, Counter[Session]] = {}
        self._unusable: Counter[str] = Counter()
        """By the id of a pending batch's first message."""

    def extract_pending(self, subject: str) -> bool:
        """Deal with the next batch of an identity's messages, and of its memories to compare; False if none.

        Raises a DaichoError when the model or the ledger fails, and the messages then stay pending. What the model
        refuses is not sent to it again: the rules read it, unless it has been read before.
        """
        with self._read_models.current(subject) as generation:
            if not (waiting := generation.jobs("extract", subject, _JOBS_AT_ONCE)):
                self._failures.pop(subject, None)
                return False
            jobs = backlog.bounded([job for job in waiting if not is_comparison(job)])
            with generation.working_set(subject).held() as working_set:
                if self._llm:
                    batch = backlog.one_session(working_set, jobs, self._failures.get(subject, {}))
                else:
                    batch = backlog.everything(working_set, jobs)
        try:
            if jobs:
                self._extract(processor("extraction", subject), batch)
        finally:  # so that a session which keeps failing holds up no comparison
            self._comparisons.compare(subject, list(filter(is_comparison, waiting)))
        return True

    def _extract(self, caller: Caller, batch: Batch) -> None:
        try:
            candidates, reader = self._read(batch), self.name
        except LlmFailed as failure:
            self._note_failure(caller, batch, failure)
            if not self._is_final(batch, failure):
                raise
            unread = [message for message in batch.messages if message.extracted_by is None]
            candidates, reader = extract_by_rules(_turns(unread)), "rules"
        self._record(caller, batch, candidates, reader)
        for message in batch.messages:
            self._unusable.pop(message.id, None)

    def reextract(self, caller: Caller, request: ReextractRequest) -> Reextracting:
        """Queue the messages that the rules or another model read, to be read by the present one."""
        caller.require("operator", ALL_DOMAINS)
        if self._llm is None:
            raise Invalid("re-extraction needs an LLM, and the node has none (DAICHO_LLM_SMALL_MODEL)")
        if request.all_identities:
            count = sum(self._queue_everywhere(caller.actor, request.dry_run))
        else:
            count = self._queue(processor(caller.actor, caller.subject), request.dry_run)
        if not request.dry_run:
            record_action(self._writer, caller.actor, "extraction.requested", messages=str(count), extractor=self.name)
        return Reextracting(messages=count, extractor=self.name)

    def close(self) -> None:
        self._calls.shutdown(wait=False, cancel_futures=True)

    def _queue_all(self, partitions: Sequence[int], actor: str, dry_run: bool) -> int:
        with self._read_models.live() as generation:
            subjects = generation.subjects(partitions)
        return sum(self._queue(processor(actor, subject), dry_run) for subject in subjects)

    def _queue(self, caller: Caller, dry_run: bool) -> int:
        with self._read_models.current(caller.subject) as generation:
            queued = {job.name for job in generation.jobs("extract", caller.subject, 2**31)}
            with generation.working_set(caller.subject, keep=False).held() as working_set:
                stale = [
                    (message.id, message.revision)
                    for message in working_set.state.messages.values()
                    if message.extracted_by not in (None, self.name) and message.revision not in queued
                ]
        for start in range(0, 0 if dry_run else len(stale), _JOBS_AT_ONCE):
            ids, revisions = zip(*stale[start : start + _JOBS_AT_ONCE], strict=True)
            self._writer.record(caller, ExtractionRequested(message_ids=ids, revisions=revisions))
        return len(stale)

    def _read(self, batch: Batch) -> list[Candidate]:
        if self._llm is None:
            return extract_by_rules(_turns(batch.messages))
        return extract_with_model(
            self._llm,
            self._calls,
            _turns(batch.messages),
            earlier=_turns(batch.earlier),
            keys=batch.keys,
            known=batch.known,
            lessons=any(message.extract == "lessons" for message in batch.messages),
        )

    def _record(self, caller: Caller, batch: Batch, candidates: Sequence[Candidate], reader: str) -> None:
        messages = {message.id: message for message in (*batch.earlier, *batch.messages)}
        dropped = [each for each in candidates if each.verdict == "dropped"]
        proposed = [each for each in candidates if each.verdict != "dropped" and len(each.content) <= self._longest]
        commands = [self._proposal(caller, batch, each, [messages[id] for id in each.cites]) for each in proposed]
        kept = defaultdict(list)
        for candidate, receipt in zip(
            proposed, self._writer.run_all(caller, commands) if commands else [], strict=True
        ):
            if id := answer_of(receipt).item_id:
                kept[candidate.cites[0]].append(id)
        # The rules always read a message alike, so only a model's or an older reading can have left anything behind.
        changes = batch.has_memories or bool(self._llm and proposed)
        self._writer.run(caller, recording.completing(reader, batch.jobs, batch.messages, kept, dropped, changes))

    def _proposal(self, caller: Caller, batch: Batch, candidate: Candidate, cited: Sequence[Message]) -> Command:
        source, said = cited[0], cited[0].payload
        undated = said.timestamp is None and candidate.occurred_at == source.said_at
        statement = Statement(
            content=candidate.content,
            type=candidate.type,
            domain=said.domain,
            key=candidate.key,
            attributes={},
            occurred_at=None if undated else candidate.occurred_at,
            author=said.author,
            origin="extracted",
            session_id=said.session_id,
            turn_ids=tuple(turn_id for message in cited if (turn_id := message.payload.turn_id)),
            request_id=caller.request_id,
            summary=candidate.summary,
            questions=candidate.questions,
            written_at=source.created_at,  # so that a late reading supersedes nothing that was written meanwhile
        )
        asked = WriteProposed(item_id=new_id("mem"), kind="memory", cites=candidate.cites)
        submission = self._gate.submit(statement, asked)
        if submission.findings.categories:  # what the owner allowed in a message is not asked about again
            text = "\n".join(message.payload.content for message in cited)
            submission = self._gate.submit(statement, asked, self._gate.categories_of(text))
        id = self._vault.command_id("extract", caller.subject, batch.epoch, source.revision, candidate.content)
        return recording.proposing(id, self._gate, submission, candidate, cited)

    def _is_final(self, batch: Batch, failure: LlmFailed) -> bool:
        """A model that declines in prose, as local ones do, is known only by its doing so every time."""
        if isinstance(failure, LlmUnusable):
            self._unusable[batch.messages[0].id] += 1
        return isinstance(failure, LlmRefused) or self._unusable[batch.messages[0].id] >= _MOST_UNUSABLE_REPLIES

    def _note_failure(self, caller: Caller, batch: Batch, failure: LlmFailed) -> None:
        """Recorded once for each batch and cause, however often it is retried."""
        if batch.session:
            self._failures.setdefault(caller.subject, Counter())[batch.session] += 1
        ids = tuple(message.id for message in batch.messages)
        event = ExtractionFailed(message_ids=ids, extractor=self.name, cause=str(failure))
        id = self._vault.command_id("extract", caller.subject, batch.jobs[0].log_offset, ids[0], event.cause)
        self._writer.record(caller, event, id=id)


def _turns(messages: Sequence[Message]) -> list[Turn]:
    unpacked = ((message, message.payload) for message in messages)
    return [Turn(message.id, said.role, said.content, message.said_at, said.name) for message, said in unpacked]
