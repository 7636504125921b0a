"""A cluster's speed, in one run on a broker and a database of its own: `python -m benchmarks.cluster`."""

import argparse
import base64
import os
import random
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from io import BytesIO
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psycopg
from confluent_kafka import Consumer, TopicPartition
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastavro import schemaless_reader

from benchmarks.served import Caller, served
from daicho.auth.callers import processor
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.keys.vault import identity_key_id
from daicho.projections.store.generation import ends_of
from daicho.runtime.node import Node
from daicho.runtime.stores import open_key_store
from daicho.schemas.codec import known_schemas
from daicho.schemas.wire.messages import IngestRequest
from daicho.settings.all import Settings, load_settings
from dev.kafka import Kafka
from dev.postgres import Postgres

_IDENTITIES = 20
_BATCH = 500
_ROUNDS = 3
_RECALL_MESSAGES = 1000
_SAMPLES = 300
_SERVICES = ("billing", "search", "checkout", "ledger", "mailer", "gateway", "scheduler", "archive")
_TROUBLES = ("timed out", "ran out of memory", "lost its lease", "was rolled back", "doubled its latency", "restarted")


def messages(first: int, count: int) -> list[dict[str, str]]:
    chance = random.Random(first)
    return [
        {
            "role": "user",
            "id": str(n),
            "content": f"The {chance.choice(_SERVICES)} service {chance.choice(_TROUBLES)} on host {n % 97} after "
            f"release {n}, and the {chance.choice(_SERVICES)} team asked for a report on the cause by Friday.",
        }
        for n in range(first, first + count)
    ]


def question(n: int) -> str:
    return f"Why has the {_SERVICES[n % 8]} service {_TROUBLES[n % 6]} on host {n % 97}?"


def fill(settings: Settings, records: int) -> int:
    """Write messages, each a sealed record of its own, and return how many records the ledger has."""
    with Node(settings) as node:
        node.start()
        for number, first in enumerate(range(0, records, _BATCH)):
            caller = processor("benchmark", node.services.authenticator.subject_of(f"user{number % _IDENTITIES}"))
            request = {"session_id": f"s{number}", "messages": messages(first, _BATCH), "extract": False}
            node.services.messages.ingest(caller, IngestRequest.model_validate(request))
        return sum(ends_of(node.storage.log).values())


def node_seconds(settings: Settings) -> float:
    """From the start of a node with no read models until all the facts are committed to DuckDB."""
    with Node(settings) as node:
        started = time.perf_counter()
        node.start()
        with node.storage.read_models.live() as generation:
            generation.commit()
        return time.perf_counter() - started


def bare_seconds(settings: Settings, records: int, master: bytes) -> float:
    """Consume, decode the Avro, fetch and unwrap the keys, decrypt, and decode the payload. Nothing is kept."""
    config: dict[str, Any] = {
        "bootstrap.servers": settings.kafka,
        "group.id": "bare",
        "enable.auto.commit": False,
        "fetch.queue.backoff.ms": 5,
    }
    with closing(open_key_store(settings)) as keys, closing(Consumer(config)) as consumer:
        wrappers: dict[str, AESGCM] = {}
        started = time.perf_counter()
        consumer.assign([TopicPartition(settings.kafka_topic, n, 0) for n in range(settings.kafka_partitions)])
        while records > 0:
            batch = [_decode(message.value() or b"") for message in consumer.consume(min(records, 2000), 1)]
            records -= len(batch)
            _open([record for record in batch if record["sealed"]], keys, AESGCM(master), wrappers)
        return time.perf_counter() - started


def _open(records: Sequence[Any], keys: KeyStore, master: AESGCM, wrappers: dict[str, AESGCM]) -> None:
    stored = keys.keys([record["sealed"]["key_id"] for record in records])
    for record in records:
        subject, sealed = record["subject"], record["sealed"]
        if subject not in wrappers:
            id = identity_key_id(subject, record["epoch"])
            wrappers[subject] = AESGCM(_decrypt(master, keys.keys([id])[id].wrapped or b"", id)[:32])
        key = _decrypt(wrappers[subject], stored[sealed["key_id"]].wrapped or b"", sealed["key_id"])
        _decode(_decrypt(AESGCM(key), sealed["ciphertext"], f"{subject}/{sealed['item_id']}"))


def _decode(value: bytes) -> Any:
    return schemaless_reader(BytesIO(value[10:]), known_schemas()[value[:10]], None)


def _decrypt(cipher: AESGCM, data: bytes, context: str) -> bytes:
    return cipher.decrypt(data[:12], data[12:], context.encode())


def recall_milliseconds(callers: Sequence[Caller]) -> list[float]:
    """Each node's median. They hold the same messages, and take turns at the same questions."""
    for caller in callers:
        caller.call("/v1/ingest", {"session_id": "s", "messages": messages(0, _RECALL_MESSAGES), "extract": False})
        caller.wait_until_idle()
    taken: list[list[float]] = [[] for _ in callers]
    for n in range(2 * _SAMPLES):
        for caller, times in zip(callers, taken, strict=True):
            started = time.perf_counter()
            if not caller.call("/v1/recall", {"query": question(n)})["hits"]:
                raise SystemExit("A recall found nothing.")
            times.append(1000 * (time.perf_counter() - started))
    return [median(times[_SAMPLES:]) for times in taken]  # The first half warms up the broker's JVM.


def visible_milliseconds(writer: Caller, reader: Caller) -> tuple[list[float], list[float]]:
    """From sending a write: until its reply, and until another node's reply to the first read holds it."""
    acknowledged, visible = [], []
    for n in range(_SAMPLES):
        started = time.perf_counter()
        memory = writer.call("/v1/memories", {"content": f"Unit {n} listens on port {8000 + n}."})["memory"]
        acknowledged.append(1000 * (time.perf_counter() - started))
        reader.call(f"/v1/memories/{memory['id']}")  # A 404 ends the run.
        visible.append(1000 * (time.perf_counter() - started))
    return acknowledged, visible


def _catch_up_row(shared: dict[str, str], folder: Path, records: int) -> str:
    def settings(name: str) -> Settings:
        return load_settings(**shared, data=folder / name, embedder="none")

    total, master = fill(settings("writer"), records), base64.b64decode(shared["master_key"])
    rounds = [
        (bare_seconds(settings("bare"), total, master), node_seconds(settings(f"new{n}"))) for n in range(_ROUNDS)
    ]
    bare, node = (total / median(seconds) for seconds in zip(*rounds, strict=True))
    return (
        f"| Catching up on {total:,} records | {node:,.0f} a second | {bare:,.0f} for the bare loop "
        f"| {node / bare:.2f} |"
    )


def _serving_rows(shared: dict[str, str]) -> None:
    with served() as embedded, served(**shared) as a:
        key = a.key("reader")
        local, remote = recall_milliseconds([Caller(embedded, embedded.key("reader")), Caller(a, key)])
        print(f"| Recall p50 | {remote:.1f} ms | {local:.1f} ms embedded | {remote / local:.2f} |")
        with served(**shared) as b:
            (reader := Caller(b, key)).wait_until_idle()
            timings = visible_milliseconds(Caller(a, key), reader)
    for label, times in zip(("Write until acknowledged", "Write until read on another node"), timings, strict=True):
        print("| {}, p50 and p95 | {:.1f} and {:.1f} ms | | |".format(label, *np.percentile(times, [50, 95])))


def new_ledger(name: str, kafka: Kafka, postgres: Postgres) -> dict[str, str]:
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return {
        "kafka": kafka.bootstrap,
        "kafka_topic": name,
        "keystore": f"{postgres.url.rpartition('/')[0]}/{name}",
        "master_key": base64.b64encode(os.urandom(32)).decode(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=50_000, help="to catch up on; default: %(default)s")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kafka, postgres = stack.enter_context(Kafka(folder / "kafka")), stack.enter_context(Postgres())
        print("| Measure | On Kafka | Against | Ratio |\n|---|---|---|---|")
        print(_catch_up_row(new_ledger("replayed", kafka, postgres), folder, options.records), flush=True)
        _serving_rows(new_ledger("served", kafka, postgres))


if __name__ == "__main__":
    main()
