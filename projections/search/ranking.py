"""Scores every row for a query."""

from dataclasses import dataclass

import numpy as np

from daicho.projections.search.corpus import Corpus
from daicho.projections.search.lookup import attribute_labels, labels_in
from daicho.projections.search.query import Query
from daicho.projections.search.rows import Mask, Scores
from daicho.settings.recall import RecallSettings
from daicho.text.languages import can_read
from daicho.text.tokens import is_weak, terms


@dataclass(frozen=True, slots=True)
class Ranking:
    """The rows that each channel found, and the parts of every row's score."""

    channels: dict[str, Mask]
    parts: dict[str, Scores]


def rank(corpus: Corpus, query: Query, settings: RecallSettings) -> Ranking:
    rows, size = corpus.rows, len(corpus.rows)
    visible = rows.visible(query)
    key = np.zeros(size, np.bool_)
    for label in attribute_labels(query.attributes or {}):
        visible &= np.isin(rows.first[:size], corpus.labels.rows(label))
        key = visible.copy()
    if not visible.any():
        return Ranking({}, {})
    for label in labels_in(query.text):
        if label in corpus.labels:
            key[corpus.labels.rows(label)] = True
    asked = list(dict.fromkeys(terms(query.text, corpus.stem)))
    keyword = np.zeros(size)
    norm = 1.2 * (0.25 + 0.75 * rows.length[:size] / max(rows.length[:size][visible].mean(), 1))
    for term in [term for term in asked if not is_weak(term)] or asked:
        counts = np.bincount(corpus.words.rows(term), minlength=size) * visible
        held = np.count_nonzero(counts)
        keyword += np.log(1 + (visible.sum() - held + 0.5) / (held + 0.5)) * counts / (counts + norm)
    messages = rows.labels.among(rows.kind[:size], ["message"])
    channels = {"keyword": (keyword > 0) & ~messages, "message": (keyword > 0) & messages, "key": key & visible}
    parts = {"keyword": keyword / max(keyword.max(), 1e-9), "key": key * 1.0, "standing": 0.1 * rows.weight[:size]}
    if query.vector is not None and can_read(query.languages, query.text):
        cosines, present = corpus.vectors.cosines(query.vector, size)
        channels["vector"] = visible & present & (cosines >= settings.min_similarity)
        parts["vector"] = cosines
    return Ranking(channels, parts)
