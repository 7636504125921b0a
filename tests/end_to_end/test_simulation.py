"""A seeded simulation: two nodes race on one ledger, while acknowledgements get lost and nodes lose their files."""

import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from daicho.errors import Conflict, NotFound, Unavailable
from daicho.projections.store.files.versions import KINDS
from daicho.schemas.wire.memories import RememberRequest, UpdateRequest
from daicho.schemas.wire.messages import IngestRequest
from daicho.schemas.wire.privacy import EraseRequest

IDENTITIES = ["alice", "bob"]
ROUNDS, WRITERS, ACTIONS = 3, 4, 12


def make_unreliable(log, chance):
    """An append may be lost, land with no acknowledgement, or land twice."""
    append = log.append

    def unreliable(records):
        fate = chance.random()
        if fate < 0.04:
            raise Unavailable("lost on the way there")
        positions = append(records)
        if fate < 0.10:
            raise Unavailable("lost on the way back")
        return append(records) if fate < 0.16 else positions

    log.append = unreliable


class World:
    def __init__(self, nodes, seed):
        self.nodes, self.seed = nodes, seed
        self.callers = [nodes[0].caller(identity) for identity in IDENTITIES]
        self.stored = {caller.subject: {} for caller in self.callers}

    def act(self, writer):
        chance = random.Random(f"{self.seed}/{writer}")
        for number in range(ACTIONS):
            caller = replace(chance.choice(self.callers), idempotency_key=f"{writer}/{number}")
            action = self._choose(chance, caller)
            with suppress(NotFound, Conflict):
                self._until_answered(chance, action)
                if chance.random() < 0.2:
                    self._until_answered(chance, action)

    def _until_answered(self, chance, action):
        while True:
            with suppress(Unavailable):
                return action(chance.choice(self.nodes).services)

    def _choose(self, chance, caller):
        stored, value = self.stored[caller.subject], chance.randrange(8)
        id = chance.choice([*stored.values(), "mem_none"])
        topic, day = chance.choice(["quota", "port", None]), chance.choice([None, 1, 2, 3, 4])
        new = RememberRequest(
            content=f"The {topic} is {value}", key=topic, occurred_at=day and datetime(2026, 1, day, tzinfo=UTC)
        )
        talk = IngestRequest(session_id="s", messages=[{"id": day or 0, "role": "user", "content": f"Saw {value}"}])

        def remember(services):
            reply = services.memories.remember(caller, new)
            if reply.status == "stored" and reply.memory:
                assert stored.setdefault(caller.idempotency_key, reply.memory.id) == reply.memory.id

        return chance.choice(
            [remember] * 6
            + [
                lambda services: services.messages.ingest(caller, talk),
                lambda services: services.memories.update(caller, id, UpdateRequest(attributes={"n": value})),
                lambda services: services.memories.forget(caller, id),
                lambda services: services.memories.forget(caller, id),
                lambda services: services.eraser.erase(caller, EraseRequest(id=id)),
            ]
        )


def state_of(node, subject):
    with node.node.storage.read_models.reading(subject) as working_set:
        state = working_set.state
        holdings = {kind.holding: dict(getattr(state, kind.holding)) for kind in KINDS.values()}
        return replace(state, **holdings)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_live_state_equals_replayed_state(start_node, tmp_path, seed):
    def on_the_same_ledger(name):
        (tmp_path / name).mkdir()
        for precious in ("ledger", "keys"):
            (tmp_path / name / precious).symlink_to(tmp_path / "first" / precious)
        return start_node(name)

    nodes = [start_node("first"), on_the_same_ledger("second")]
    world, chance = World(nodes, seed), random.Random(seed)
    for round in range(ROUNDS):
        crashed = chance.choice(nodes)
        crashed.stop()
        shutil.copytree(crashed.data / "read-models", tmp_path / f"older-{round}")
        crashed.start()
        for node in nodes:
            make_unreliable(node.node.storage.log, random.Random(chance.random()))
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(world.act, [f"{round}/{writer}" for writer in range(WRITERS)]))
        for node in nodes:
            del node.node.storage.log.append
        if round < ROUNDS - 1:  # all that the node had not synced is lost
            crashed.stop()
            shutil.rmtree(crashed.data / "read-models")
            shutil.move(tmp_path / f"older-{round}", crashed.data / "read-models")
            crashed.start()
    for node in nodes * 2:
        node.settle()

    replayed = on_the_same_ledger("replayed")
    for caller in world.callers:
        state = state_of(replayed, caller.subject)
        assert state.memories
        assert [state_of(node, caller.subject) for node in nodes] == [state, state]
        assert set(world.stored[caller.subject].values()) <= state.memories.keys() | state.erased.keys()
        current = Counter(m.statement.key for m in state.memories.values() if m.statement.key and not m.succession)
        assert set(current.values()) <= {1}
    with replayed.node.storage.read_models.live() as generation:
        outcomes = {outcome for (outcome,) in generation.query("SELECT outcome FROM records")}
        assert outcomes >= {"applied", "repeated"}
        twice = "SELECT 1 FROM records WHERE outcome = 'applied' GROUP BY subject, command_id HAVING count(*) > 1"
        assert list(generation.query(twice)) == []
