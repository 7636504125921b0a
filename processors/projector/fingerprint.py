"""Tells models apart by what they do, since a folder or an endpoint can keep its name and change its model."""

import json
from pathlib import Path

import numpy as np

from daicho.models.embedders.embedder import Embedder
from daicho.projections.store.manifest import write_whole

FINGERPRINT = "embedder.json"

_SAMPLE = "Every write is kept in a ledger, and recall finds it again."
_SAME = 0.95  # one model's vectors differ a little among processors


def made_the_vectors(embedder: Embedder, folder: Path) -> bool:
    """Whether a generation's vectors are this model's. The first to be asked about is taken to have made them."""
    vector = embedder.embed_query(_SAMPLE)
    try:
        known = np.array(json.loads((folder / FINGERPRINT).read_bytes()), np.float32)
    except (FileNotFoundError, ValueError, TypeError):
        write_whole(folder / FINGERPRINT, json.dumps(vector.tolist()))
        return True
    return known.shape == vector.shape and float(known @ vector) >= _SAME
