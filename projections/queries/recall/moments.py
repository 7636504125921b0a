"""The times at which a recall of the past begins to give something else."""

from datetime import UTC, datetime, timedelta

import numpy as np

from daicho.auth.callers import Caller
from daicho.ledger.clock import BEGINNING
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.domains import Moments, MomentsRequest

_EPOCH = datetime.fromtimestamp(0, UTC)


def moments_of(read_models: ReadModels, caller: Caller, request: MomentsRequest) -> Moments:
    """When items were said, became true or ended. Of more than `limit`, an even selection is given, with the first."""
    domains = caller.readable(request.domain)
    with read_models.reading(caller.subject) as working_set:
        rows, now = working_set.index.corpus.rows, read_models.now(working_set.state)
        since, until = rows.since[: len(rows)], rows.until[: len(rows)]
        shown = rows.alive[: len(rows)] & (until > BEGINNING.timestamp())  # what is forgotten ends at the beginning
        if domains is not None:
            shown &= rows.labels.among(rows.domain[: len(rows)], domains)
        times = np.unique(np.concatenate([since[shown], until[shown]]))
    times = times[times <= now.timestamp()]
    chosen = times[np.linspace(0, len(times) - 1, min(request.limit, len(times))).round().astype(np.intp)]
    return Moments(moments=list(map(time_of, chosen.tolist())))


def time_of(timestamp: float) -> datetime:
    """Not `fromtimestamp`, which on Windows refuses the years before 1970."""
    return _EPOCH + timedelta(seconds=timestamp)
