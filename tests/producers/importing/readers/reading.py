"""Short ways to run the readers on a sample or on a few bytes."""

import json
from collections import Counter
from pathlib import Path

from daicho.producers.importing.readers import formats
from daicho.producers.importing.readers.items import BadLine, Hints, Memory, Message, Skipped
from daicho.producers.importing.readers.sources import Source

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read(name, data=None, **hints):
    data = sample(name) if data is None else data
    return list(formats.read(Source.of_bytes(name, data.encode() if isinstance(data, str) else data), Hints(**hints)))


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def kept(items):
    return [item for item in items if isinstance(item, Message | Memory)]


def texts(items):
    return [item.text if isinstance(item, Message) else item.content for item in kept(items)]


def bad_lines(items):
    return [item.line for item in items if isinstance(item, BadLine)]


def skips(items):
    return Counter(item.reason for item in items if isinstance(item, Skipped) for _ in range(item.count))
