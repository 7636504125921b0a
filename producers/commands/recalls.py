"""The recall verb: checks the request, searches, and tells those who watch recalls."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import Caller
from daicho.errors import Invalid
from daicho.models.llm.answer import answer
from daicho.models.llm.client import Llm, Llms
from daicho.models.llm.hyde import imagined_answer
from daicho.producers.commands.recall_log import unrecorded_id
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_attributes, check_size
from daicho.producers.gate.screen import Screened
from daicho.projections.queries.recall.merged import Part, merged, part_of, share_of
from daicho.projections.queries.recall.single import recall_from
from daicho.projections.store.holders import Holders
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.recall import Recalled, RecallRequest
from daicho.settings.all import Settings

Observer = Callable[[Caller, RecallRequest, Recalled], None]
"""Called on the request's path, so it must only queue."""

Revise = Callable[[Caller, RecallRequest, Recalled], Recalled]
"""Lets another system choose the hits, until a migration from it cuts over."""


class Recalls:
    def __init__(
        self,
        read_models: ReadModels,
        holders: Holders,
        settings: Settings,
        llms: Llms,
        gate: Gate,
        authenticator: Authenticator,
        revise: Revise,
        observers: Sequence[Observer],
    ) -> None:
        self._observers = observers
        self._revise = revise
        self._read_models = read_models
        self._on_holder = holders.of_subject("recall", self._of_one)
        self._part_on_holder = holders.of_subject("recall-part", self._part)
        self._settings = settings
        self._gate = gate
        self._authenticator = authenticator
        self._large = llms.large
        self._analyst = llms.small if settings.llm_hyde and settings.embedder != "none" else None

    def recall(self, caller: Caller, request: RecallRequest) -> Recalled:
        names: Sequence[str | None] = request.identities or [None]
        callers = [self._authenticator.act_as(caller, name) for name in dict.fromkeys(names)]
        for each in callers if request.dry_run else ():  # or an agent could hide what it was given
            each.require("owner")
        check_size("query", len(request.query), self._settings, "max_query_chars")
        check_attributes(request.attributes, self._settings)
        if request.answer and not self._large:
            raise Invalid("answer: this needs a large LLM, and the node has none (DAICHO_LLM_LARGE_MODEL)")
        masked = _masked(request, self._gate.mask(request.query))
        recalled = self._of_all(callers, request, self._hyde(caller, masked))
        if request.answer and self._large:
            recalled = self._answered(self._large, masked, recalled)
        return recalled if request.dry_run else self._observed(callers, masked, recalled)

    def _of_all(self, callers: Sequence[Caller], request: RecallRequest, hyde: str | None) -> Recalled:
        """Each identity is searched by itself, and only the results meet."""
        if len(callers) == 1:
            return self._on_holder(callers[0].subject, callers[0], request, hyde)
        return merged([self._part_on_holder(each.subject, each, request, hyde) for each in callers], request)

    def _part(self, subject: str, caller: Caller, request: RecallRequest, hyde: str | None) -> Part:
        return part_of(self._read_models, caller, self._of_one(subject, caller, request, hyde))

    def _of_one(self, subject: str, caller: Caller, request: RecallRequest, hyde: str | None) -> Recalled:
        screened = self._gate.mask(request.query, request.attributes)
        with self._read_models.current(subject, request.after) as generation:
            asked = self._with_tokens(caller, generation.summary(subject).epoch, request, screened)
            own = recall_from(generation, caller, asked, self._read_models.clock(), hyde, screened.text)
        recalled = self._revise(caller, _masked(request, screened), own)
        for hit in recalled.hits:
            hit.identity = caller.identity
        return recalled

    def _with_tokens(self, caller: Caller, epoch: int, request: RecallRequest, screened: Screened) -> RecallRequest:
        """An address or a number is stored only as its token, so that is what a request for one must look for."""
        if screened.contacts is None or caller.is_new:
            return request
        tokens, attributes = self._gate.with_tokens(caller.subject, epoch, screened)
        wanted = attributes if any(screened.contacts.attributes) else request.attributes
        return request.model_copy(update={"query": " ".join([request.query, *tokens]), "attributes": wanted})

    def _observed(self, callers: Sequence[Caller], request: RecallRequest, recalled: Recalled) -> Recalled:
        """Each identity records its own hits, under the one id. A name that has never held anything records nothing."""
        for caller in callers:
            if caller.is_new:
                recalled = recalled.model_copy(update={"recall_id": unrecorded_id(caller.subject)})
                break
        for caller in callers:
            for observe in () if caller.is_new else self._observers:
                observe(caller, request, share_of(caller.identity, recalled))
        return recalled

    def _hyde(self, caller: Caller, request: RecallRequest) -> str | None:
        if not (self._analyst and request.query.strip()):
            return None
        caller.readable(request.domain)  # a request that will be refused costs no tokens
        return imagined_answer(self._analyst, request.query)

    def _answered(self, llm: Llm, request: RecallRequest, recalled: Recalled) -> Recalled:
        """The model sees `context` and no more, so `max_tokens` bounds its prompt too."""
        shown = [hit.id for hit in recalled.hits if hit.id in recalled.context]
        today = (request.as_of or datetime.now(UTC)).date()
        reply = answer(llm, request.query, recalled.context, shown, today)
        return recalled.model_copy(update={"answer": reply.text, "citations": list(reply.citations)})


def _masked(request: RecallRequest, screened: Screened) -> RecallRequest:
    """The request for whatever may send its query to a model, such as the other side of a migration."""
    return request if screened.text == request.query else request.model_copy(update={"query": screened.text})
