"""Where one memory came from, and which recalls returned it."""

from daicho.auth.callers import Caller
from daicho.projections.queries import views
from daicho.projections.queries.audit.recall_history import recalls_using
from daicho.projections.queries.audit.trail import audit_event
from daicho.projections.store.history import Selection
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.audit import Provenance


def provenance(read_models: ReadModels, caller: Caller, id: str, limit: int) -> Provenance:
    """Only an owner sees the content of the events, since a proposal among them may be waiting for consent."""
    with read_models.current(caller.subject) as generation:
        with generation.working_set(caller.subject).held() as working_set:
            state = working_set.state
            now = read_models.now(state)
            memory = views.find(caller, state, state.memories, id, "memory")
            cited = [
                message
                for message in map(state.messages.get, memory.cites)
                if message and not message.forgotten and caller.sees(message.payload.domain)
            ]
            sources = [
                views.memory_view(source, now)
                for source in map(state.memories.get, memory.derived_from)
                if source and caller.sees(source.statement.domain)
            ]
            view, messages = views.memory_view(memory, now), list(map(views.message_view, cited))
            extracted = memory.statement.origin == "extracted"
            extractor = next((each.extracted_by for each in cited if extracted and each.extracted_by), None)
        facts = list(
            generation.history.of(caller.subject, Selection(["RecallServed"], without_types=True, mentioning=id))
        )
    uses = recalls_using(read_models, caller, id, limit)
    return Provenance(
        memory=view,
        extractor=extractor,
        messages=messages,
        derived_from=sources,
        events=[
            audit_event(fact, event, caller.identity, caller.has("owner") and caller.sees(domain))
            for fact in facts
            for domain in [getattr(fact.payload, "domain", view.domain)]
            for event in fact.events
            if id in event.mentions()
        ],
        recalls=uses.recalls,
        total_recalls=uses.total,
    )
