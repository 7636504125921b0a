"""Ingest: raw messages go into the ledger, one record each, and sending them again changes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from hashlib import sha256

from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.ledger.keys.vault import Vault
from daicho.producers.gate import withholding
from daicho.producers.gate.answers import answer_of, screened_text
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_size
from daicho.producers.gate.prompts import Prompt
from daicho.producers.gate.submission import Submission
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.writer import Writer
from daicho.projections.fold.fact import Receipt
from daicho.projections.fold.state import Message, State
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import WriteProposed
from daicho.schemas.ids import new_id
from daicho.schemas.payloads import Item, MessagePayload
from daicho.schemas.wire.messages import Ingested, IngestRequest, Notice, Turn
from daicho.schemas.words import Extraction, is_sensitive
from daicho.settings.all import Settings
from daicho.text.masks import comparable


def turn_token(vault: Vault, subject: str, epoch: int, domain: str, session_id: str, *turn: object) -> str:
    """A message's id. It outlives the message, so that a transcript sent again can't revive an erased turn."""
    return "msg_" + vault.token(subject, epoch, domain, session_id, *turn)


def message_id(vault: Vault, subject: str, epoch: int, said: MessagePayload) -> str:
    """A screened message is known by its turn id or, if it has none, by what was said and when."""
    what = (said.role, said.timestamp and said.timestamp.timestamp(), said.content, said.name)
    return turn_token(vault, subject, epoch, said.domain, said.session_id, *([said.turn_id] if said.turn_id else what))


def own_id(state: State, id: str, said: MessagePayload) -> str:
    """Two turns with no turn id that differ only in a masked address are two messages, so the later gets another id."""
    first = state.messages.get(id) if said.tokens and not said.turn_id else None
    if (
        first is None
        or not comparable(first.payload.tokens, said.tokens)
        or set(first.payload.tokens) <= set(said.tokens)
    ):
        return id
    return "msg_" + sha256(" ".join([id, *said.tokens]).encode()).hexdigest()[: len(id.removeprefix("msg_"))]


class Messages:
    def __init__(self, writer: Writer, vault: Vault, gate: Gate, settings: Settings) -> None:
        self._writer = writer
        self._vault = vault
        self._gate = gate
        self._settings = settings

    def ingest(self, caller: Caller, request: IngestRequest) -> Ingested:
        caller.require("agent", request.domain)
        spoken = self._spoken(request)
        epoch = self._writer.epoch(caller)
        commands, answering = [], []
        prompt = None
        for turn in spoken.values():
            submission = self._submit(caller, epoch, request, turn, prompt if turn.role == "assistant" else None)
            if turn.role == "user":
                prompt = submission.findings.as_prompt
            touches = frozenset([submission.asked.item_id])
            command = Command(new_id("cmd"), partial(self._decide, submission), "free", touches)
            if submission.findings.sentences and not request.dry_run:
                commands.append(withholding.holding(command))
            answering.append(len(commands))
            commands.append(command)
        if request.dry_run:
            return _summary(request, list(spoken), self._writer.preview(caller, commands), None)
        receipts = self._writer.run_all(caller, commands)
        position = str(max(receipt.position for receipt in receipts))
        return _summary(request, list(spoken), [receipts[at] for at in answering], position)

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

    def _submit(
        self, caller: Caller, epoch: int, request: IngestRequest, turn: Turn, prompt: Prompt | None
    ) -> Submission[MessagePayload]:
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
        screened, findings = self._gate.screen_fields(MessagePayload, vars(payload), prompt=prompt)
        payload = payload.model_copy(update=screened)
        extract: Extraction = "lessons" if request.lessons else "memories"
        asked = WriteProposed(
            item_id=message_id(self._vault, caller.subject, epoch, payload),
            kind="message",
            extract=extract if request.extract and self._settings.extraction else "none",
        )
        return Submission(payload, asked, findings, by_sentence=True)

    def _decide(
        self, submission: Submission[MessagePayload], working_set: WorkingSet, now: datetime
    ) -> Decision | None:
        """None for a message that was sent before. A known turn with new content is a revision."""
        state, said = working_set.state, self._gate.keyed(working_set, submission)
        id = own_id(state, submission.asked.item_id, said)
        if id in state.erased:
            return None
        known = state.messages.get(id)
        if known and _says(known, said):
            return None
        if id != submission.asked.item_id:
            submission = replace(submission, asked=submission.asked.model_copy(update={"item_id": id}))
        if not known and answer_of(first := self._gate.judge(working_set, now, submission)).status == "stored":
            return first
        # What is held has an id of its own, so that it can be erased while another version of its turn stays.
        asked = submission.asked.model_copy(update={"item_id": new_id("prp"), "revises": id})
        decision = self._gate.judge(working_set, now, replace(submission, asked=asked))
        verdict = answer_of(decision).status
        if verdict == "stored":  # Its withheld sentences were asked about when it first came.
            return None if known and isinstance(decision.payload, Item) and _says(known, decision.payload) else decision
        earlier = filter(None, [state.proposals.get(id), *working_set.lookup.revising(id)])
        is_repeat = any(each.answer.verdict == verdict and each.item.content in (said.content, "") for each in earlier)
        return None if is_repeat else decision


def _says(known: Message, said: Item) -> bool:
    """A message from an older release or another identity can't show that its address was another."""
    payload = known.payload
    same_contacts = payload.tokens == said.tokens or not comparable(payload.tokens, said.tokens)
    return payload.content == said.content and same_contacts


def _summary(
    request: IngestRequest, indexes: list[int], outcomes: Sequence[Receipt | Decision | None], position: str | None
) -> Ingested:
    answered = {index: outcome for index, outcome in zip(indexes, outcomes, strict=True) if outcome and outcome.item_id}
    answers = {index: answer_of(outcome) for index, outcome in answered.items()}
    counts = Counter(answer.status for answer in answers.values())
    return Ingested(
        accepted=counts["stored"],
        duplicates=len(indexes) - len(answers),
        held=sum(each.status != "rejected" and any(map(is_sensitive, each.reasons)) for each in answers.values()),
        rejected=counts["rejected"],
        skipped=len(request.messages) - len(indexes),
        notices=[
            Notice(**each._asdict(), index=index, screened=screened_text(answered[index]))
            for index, each in answers.items()
            if each.reasons
        ],
        position=position,
    )
