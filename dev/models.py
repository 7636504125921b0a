"""Fetches and prepares the embedders that the tests use, so that no test's time limit has to cover that."""

from daicho.models.embedders.loading import load_embedder
from daicho.settings.recall import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, RecallSettings

if __name__ == "__main__":
    for name in (ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER):
        load_embedder(RecallSettings(embedder=name))
