"""Ingest: raw messages go into the ledger, one record each, and sending them again changes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.ledger.keys.vault import Vault
from daicho.producers.gate.answers import Answer, answer_of
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_size
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Receipt
from daicho.projections.store.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import MessagePayload
from daicho.schemas.wire.messages import Ingested, IngestRequest, Notice, Turn
from daicho.schemas.words import Extraction
from daicho.settings.all import Settings


def turn_token(vault: Vault, subject: str, epoch: int, domain: str, session_id: str, *turn: object) -> str:
    """A message's id. It outlives the message, so that a transcript sent again can't revive an erased turn."""
    return "msg_" + vault.token(subject, epoch, domain, session_id, *turn)


def message_id(vault: Vault, subject: str, epoch: int, said: MessagePayload) -> str:
    """A screened message is known by its turn id or, if it has none, by what was said and when."""
    what = (said.role, said.timestamp and said.timestamp.timestamp(), said.content, said.name)
    return turn_token(vault, subject, epoch, said.domain, said.session_id, *([said.turn_id] if said.turn_id else what))


class Messages:
    def __init__(self, writer: Writer, gate: Gate, settings: Settings) -> None:
        self._writer = writer
        self._gate = gate
        self._settings = settings

    def ingest(self, caller: Caller, request: IngestRequest) -> Ingested:
        caller.require("agent", request.domain)
        spoken = self._spoken(request)
        epoch = self._writer.epoch(caller)
        commands = []
        for turn in spoken.values():
            submission = self._submit(caller, epoch, request, turn)
            touches = frozenset([submission.asked.item_id])
            commands.append(Command(new_id("cmd"), partial(self._decide, submission), "free", touches))
        if request.dry_run:
            return _summary(request, list(spoken), self._writer.preview(caller, commands), None)
        receipts = self._writer.run_all(caller, commands)
        return _summary(request, list(spoken), receipts, str(max(receipt.position for receipt in receipts)))

    def _spoken(self, request: IngestRequest) -> dict[int, Turn]:
        """The messages that have text, by index. The whole request is checked before any of it is written."""
        check_size("messages", len(request.messages), self._settings, "max_messages")
        if request.lessons and not self._settings.llm_small_model:
            raise Invalid("lessons: this needs an LLM, and the node has none (DAICHO_LLM_SMALL_MODEL)")
        spoken = {index: turn for index, turn in enumerate(request.messages) if turn.content.strip()}
        if not spoken:
            raise Invalid("messages: none of them has any content")
        for index, turn in spoken.items():
            check_size(f"messages.{index}.content", len(turn.content.encode()), self._settings, "max_message_bytes")
        return spoken

    def _submit(self, caller: Caller, epoch: int, request: IngestRequest, turn: Turn) -> Submission[MessagePayload]:
        payload = MessagePayload(
            content=turn.content,
            role=turn.role,
            domain=request.domain,
            session_id=request.session_id,
            turn_id=turn.id,
            name=turn.name,
            timestamp=turn.timestamp,
            author=caller.author,
        )
        screened, findings = self._gate.screen_fields(MessagePayload, vars(payload))
        payload = payload.model_copy(update=screened)
        extract: Extraction = "lessons" if request.lessons else "memories"
        asked = WriteProposed(
            item_id=message_id(self._writer.vault, caller.subject, epoch, payload),
            kind="message",
            extract=extract if request.extract and self._settings.extraction else "none",
        )
        return Submission(payload, asked, findings)

    def _decide(
        self, submission: Submission[MessagePayload], working_set: WorkingSet, now: datetime
    ) -> Decision | None:
        """None for a message that was sent before. A known turn with new content is a revision."""
        state, id, content = working_set.state, submission.asked.item_id, submission.item.content
        if id in state.erased:
            return None
        known = state.messages.get(id)
        if known and known.payload.content == content:
            return None
        if not known and answer_of(first := self._gate.judge(working_set, now, submission)).status == "stored":
            return first
        # What is held has an id of its own, so that it can be erased while another version of its turn stays.
        asked = submission.asked.model_copy(update={"item_id": new_id("prp"), "revises": id})
        decision = self._gate.judge(working_set, now, replace(submission, asked=asked))
        verdict = answer_of(decision).status
        earlier = (each for each in state.proposals.values() if id in (each.id, each.asked.revises))
        if verdict != "stored" and any(
            each.answer.verdict == verdict and each.item.content in (content, "") for each in earlier
        ):
            return None
        return decision


def _summary(
    request: IngestRequest, indexes: list[int], outcomes: Sequence[Receipt | Decision | None], position: str | None
) -> Ingested:
    answers: dict[int, Answer] = {
        index: answer_of(outcome)
        for index, outcome in zip(indexes, outcomes, strict=True)
        if outcome and outcome.item_id
    }
    counts = Counter(answer.status for answer in answers.values())
    return Ingested(
        accepted=counts["stored"],
        duplicates=len(indexes) - len(answers),
        held=counts["needs_consent"],
        rejected=counts["rejected"],
        skipped=len(request.messages) - len(indexes),
        notices=[
            Notice(index=i, status=each.status, reasons=each.reasons) for i, each in answers.items() if each.reasons
        ],
        position=position,
    )
