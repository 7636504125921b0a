"""An identity's holdings as JSON Lines."""

import json
from collections.abc import Iterator

from daicho.ledger.access import Caller
from daicho.projections import views
from daicho.projections.queries import Queries
from daicho.projections.read_models import ReadModels


class Exporter:
    def __init__(self, read_models: ReadModels) -> None:
        self._read_models = read_models

    def lines(self, caller: Caller) -> Iterator[str]:
        caller.require("owner")
        with self._read_models.reading(caller.subject) as working_set:
            state = working_set.state
            messages = [views.message_view(m) for m in state.messages.values() if caller.sees(m.utterance.domain)]
            documents = [views.document_view(d) for d in state.documents.values() if caller.sees(d.manuscript.domain)]
            ids = [memory.id for memory in state.memories.values() if caller.sees(memory.statement.domain)]
        queries = Queries(self._read_models)
        parts = {"message": messages, "document": documents, "memory": (queries.history(caller, id) for id in ids)}
        return (
            json.dumps({"kind": kind} | item.model_dump(mode="json"), ensure_ascii=False) + "\n"
            for kind, items in parts.items()
            for item in items
        )
