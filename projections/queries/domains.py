"""Which domains an identity has anything in."""

from collections import Counter
from datetime import datetime
from itertools import chain

from daicho.auth.callers import Caller
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.domains import DomainSummaries, DomainSummary


def domains_of(read_models: ReadModels, caller: Caller) -> DomainSummaries:
    """Those that the caller may use. A domain whose memories are all forgotten is listed, and an erased one is not."""
    since: dict[str, datetime] = {}
    with read_models.reading(caller.subject) as working_set:
        state = working_set.state
        now = read_models.now(state)
        current = Counter(each.statement.domain for each in state.memories.values() if each.state(now) == "current")
        for domain, at in chain(
            ((memory.statement.domain, memory.since) for memory in state.memories.values()),
            ((message.domain, message.said_at) for message in state.messages.values()),
            ((document.payload.domain, document.created_at) for document in state.documents.values()),
        ):
            if domain not in since or at < since[domain]:
                since[domain] = at
    names = sorted(filter(caller.sees, since))
    return DomainSummaries(domains=[DomainSummary(name=n, memories=current[n], since=since[n]) for n in names])
