"""Short ways to make entries, indexes and queries."""

from datetime import UTC, datetime

from daicho.projections.search.corpus.entry import Entry, texts_to_embed
from daicho.projections.search.index import Query
from daicho.settings.recall import RecallSettings
from tests.projections.search.memory_index import MemoryIndex

NOW = datetime(2025, 6, 20, tzinfo=UTC)


def day(month, number, year=2025):
    return datetime(year, month, number, 12, tzinfo=UTC)


def memory(id, text, **fields):
    return Entry(id, "memory", text, **{"domain": "general", "at": day(1, 1), "type": "fact"} | fields)


def message(id, text, **fields):
    return Entry(
        id, "message", text, **{"domain": "general", "at": day(1, 1), "session_id": "s", "role": "user"} | fields
    )


def index_of(*entries, embedder=None, **settings):
    index = MemoryIndex(RecallSettings(embedder=embedder.name if embedder else "none", **settings))
    for entry in entries:
        file(index, entry, embedder)
    return index


def file(index, entry, embedder=None):
    index.add(entry)
    if embedder:
        index.set_vectors(entry.id, embedder.embed(texts_to_embed(entry.text, entry.speaker, entry.questions)))


def search(index, text, **options):
    return index.search(Query(text, NOW, **options))


def ids(index, text, **options):
    return [match.entry.id for match in search(index, text, **options)]
