"""The recall verb: checks the request, searches, and tells those who watch recalls."""

from collections.abc import Callable

from daicho.errors import Invalid
from daicho.ledger.access import Caller
from daicho.producers.limits import check_attributes, check_size
from daicho.projections.recall import Recaller
from daicho.schemas.wire.recall import Recalled, RecallRequest
from daicho.settings.limits import LimitSettings

Observer = Callable[[Caller, RecallRequest, Recalled], None]
"""Called on the request's path, so it must only queue."""


class Recalls:
    def __init__(self, recaller: Recaller, limits: LimitSettings) -> None:
        self.observers: list[Observer] = []
        self._recaller = recaller
        self._limits = limits

    def recall(self, caller: Caller, request: RecallRequest) -> Recalled:
        check_size("query", len(request.query), self._limits, "max_query_chars")
        check_attributes(request.attributes, self._limits)
        if request.answer:
            raise Invalid("answer: this needs a large LLM, and the node has none (DAICHO_LLM_LARGE_MODEL)")
        recalled = self._recaller.recall(caller, request)
        for observe in self.observers:
            observe(caller, request, recalled)
        return recalled
