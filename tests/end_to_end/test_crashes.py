"""kill -9 at each step of a write, a projection and an erasure."""

import multiprocessing
import os
import pkgutil
import signal
from dataclasses import replace
from itertools import count

import pytest

from daicho.runtime.node import Node
from daicho.schemas.wire.keys import KeyRequest
from daicho.schemas.wire.memories import RememberRequest
from daicho.schemas.wire.privacy import EraseRequest
from daicho.settings.all import Settings
from tests.support.inspection import events_of, files_holding, openable_text
from tests.support.stand_ins import HashingEmbedder

NOTES = 6
MARKER = "Quillfeather"
WRITE_STEPS = [
    ("daicho.ledger.keys.sqlite:SqliteKeyStore", "add_keys"),
    ("daicho.ledger.log.sqlite:SqliteLog", "append"),
    ("daicho.projections.store.generation:Generation", "fold"),
    ("daicho.projections.store.files.shard_file:ShardFile", "write"),
    ("daicho.projections.store.catalogue:Catalogue", "save"),
    ("daicho.projections.store.files.vector_store:VectorStore", "flush"),
]
ERASURE_STEPS = [
    ("daicho.ledger.log.sqlite:SqliteLog", "append"),
    ("daicho.ledger.keys.sqlite:SqliteKeyStore", "destroy"),
    ("daicho.projections.store.upkeep.copying", "copy_survivors"),
    ("daicho.projections.store.catalogue:Catalogue", "put"),
    ("daicho.processors.erasure.eraser:Eraser", "_record"),
]

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["daicho.runtime.node", "tests.support.inspection", "pytest"])


def options(step):
    return {"embedder": "hashing" if step[1] in ("flush", "write") else "none"}


def die_at(step, when):
    owner = pkgutil.resolve_name(step[0])
    original = getattr(owner, step[1])

    def dying(*arguments, **options):
        if when == "after":
            original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, step[1], dying)


def remember(services, caller, number):
    request = RememberRequest(content=f"{MARKER} note {number} is filed")
    return services.memories.remember(replace(caller, idempotency_key=f"note-{number}"), request)


def write_until_killed(data, key, step, when, acknowledged):
    node = Node(Settings(data=data, **options(step)), embedders=lambda _: HashingEmbedder()).start()
    caller = node.services.authenticator.authenticate(key)
    for number in count():
        if number == 2:
            die_at(step, when)
        if number == NOTES:
            node.settle(60)
            node.close()
            return
        remember(node.services, caller, number)
        acknowledged.value = number + 1


def erase_until_killed(data, key, step, when, id):
    node = Node(Settings(data=data, embedder="none")).start()
    caller = node.services.authenticator.authenticate(key)
    die_at(step, when)
    node.services.eraser.erase(caller, EraseRequest(id=id, now=True))


def killed(target, *arguments):
    process = PROCESSES.Process(target=target, args=arguments)
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


def stopped_with_key(node):
    key = node.services.keys.create(node.caller("ops", "operator"), KeyRequest(holder="alice", role="owner")).key
    node.services.keys.reconcile()
    node.stop()
    return key


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", WRITE_STEPS, ids=lambda step: step[1])
def test_a_kill_loses_no_acknowledged_write_and_applies_none_twice(start_node, step, when):
    node = start_node(**options(step), embedders=lambda _: HashingEmbedder())
    key, acknowledged = stopped_with_key(node), PROCESSES.Value("i", 0, lock=False)
    assert killed(write_until_killed, node.data, key, step, when, acknowledged)

    node.start()
    notes = [f"{MARKER} note {number} is filed" for number in range(NOTES)]
    survivors = [memory.content for memory in node.client().list().memories]
    assert acknowledged.value >= 2
    assert survivors in (notes[: acknowledged.value], notes[: acknowledged.value + 1])

    caller = node.services.authenticator.authenticate(key)
    assert {remember(node.services, caller, number).status for number in range(NOTES)} == {"stored"}
    node.settle()
    assert len(events_of(node, caller.subject, "MemoryStored")) == NOTES
    hits = node.client().recall(f"{MARKER} note is filed").hits
    assert sorted(hit.content for hit in hits) == notes
    assert {"vector" in hit.channels for hit in hits} == {options(step)["embedder"] != "none"}


@pytest.mark.parametrize(
    ("step", "when"),
    [(step, when) for step in ERASURE_STEPS for when in ("before", "after")][1:],
    ids=lambda part: part if isinstance(part, str) else part[1],
)
def test_an_erasure_that_reached_the_ledger_is_finished_after_a_kill(node, step, when):
    id = node.client().remember(f"The code name is {MARKER}").memory.id
    node.client().remember("The canteen shuts at three")
    key = stopped_with_key(node)
    assert files_holding(node.data, MARKER)
    assert killed(erase_until_killed, node.data, key, step, when, id)

    node.start()
    assert [memory.content for memory in node.client().list().memories] == ["The canteen shuts at three"]
    node.settle()
    assert [bool(receipt.completed_at) for receipt in node.client().erasures().erasures] == [True]
    assert MARKER not in openable_text(node)
    node.stop()
    assert not files_holding(node.data, MARKER)
