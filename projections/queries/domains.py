"""Which domains an identity has anything in. The index's columns answer for most items, so little text is read."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from daicho.auth.callers import Caller
from daicho.projections.queries.recall.moments import time_of
from daicho.projections.queries.sessions import first_rows
from daicho.projections.store.read_models import ReadModels
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.wire.domains import DomainSummaries, DomainSummary


class _Group(NamedTuple):
    """Some items of one kind in one domain."""

    domain: str
    kind: str
    current: int
    since: datetime


def domains_of(read_models: ReadModels, caller: Caller) -> DomainSummaries:
    """Those that the caller may use. A domain whose memories are all forgotten is listed, and an erased one is not."""
    since: dict[str, datetime] = {}
    current: Counter[tuple[str, str]] = Counter()
    with read_models.reading(caller.subject) as working_set:
        for group in _groups(working_set, read_models.now(working_set.state)):
            current[group.domain, group.kind] += group.current
            since[group.domain] = min(group.since, since.get(group.domain, group.since))
    return DomainSummaries(
        domains=[
            DomainSummary(
                name=name,
                memories=current[name, "memory"],
                messages=current[name, "message"],
                documents=current[name, "document"],
                since=since[name],
            )
            for name in sorted(filter(caller.sees, since))
        ]
    )


def _groups(working_set: WorkingSet, now: datetime) -> Iterator[_Group]:
    corpus = working_set.index.corpus
    rows = corpus.rows
    entries = np.flatnonzero(rows.alive[: len(rows)] & first_rows(rows))
    for kind in ("memory", "message"):
        of_kind = entries[rows.labels.among(rows.kind[entries], [kind])]
        of_kind = of_kind[np.argsort(rows.domain[of_kind])]
        labels, starts = np.unique(rows.domain[of_kind], return_index=True)
        for label, its in zip(labels.tolist(), np.split(of_kind, starts)[1:], strict=True):
            current = int((rows.until[its] > now.timestamp()).sum())
            yield _Group(str(rows.labels.value(label)), kind, current, time_of(rows.at[its].min()))
    for prompt in working_set.messages.select([id for id in working_set.messages if id not in corpus.spans]):
        yield _Group(prompt.domain, "message", not prompt.forgotten, prompt.said_at)
    for document in working_set.documents.values():
        yield _Group(document.payload.domain, "document", document.is_live(now), document.created_at)
