"""Replica sets are rebalanced, crashed and cut apart under load. `make faults` runs the seeded batches."""

import random
import time
from contextlib import closing

import pytest

from tests.end_to_end.faults.load import MIX, Load
from tests.end_to_end.faults.replica_site import RECOVERY_SECONDS, ReplicaSite
from tests.end_to_end.faults.test_faults import LONGER_THAN_A_SESSION, await_progress, check
from tests.support.inspection import openable_text
from tests.support.nodes import eventually
from tests.support.servers import own_network

REBALANCES = ["rebalance", "restart_node", "erase_during_a_rebalance", "crash_during_a_rebalance"]
CUTS = ["cut_node_from_brokers", "cut_node_from_nodes", "isolate_node", "cut_during_a_rebalance"]
CUTS += ["cut_broker_from_brokers", "strand_node_with_broker"]
CRASHES = ["kill_node", "pause_node", "lose_read_models", "kill_all_nodes"]
CRASHES += ["kill_broker", "pause_broker", "lose_a_disk", "crash_postgres"]
BATCH = [*REBALANCES, *CUTS, *CRASHES, "erase_during_a_rebalance", "strand_node_with_broker"]


def survive(site, faults, seed, pace, lull):
    site.enrol()
    with Load(site.urls, site.keys, site.publishers, seed, pace, lull) as load:
        site.load = load
        load.hurry(5)
        await_progress(load, 6)
        for fault in faults:
            began = time.monotonic()
            getattr(site, fault)()
            load.hurry(2)
            await_progress(load, 2)
            print(f"{fault}: {len(load.acknowledged(began))} answers in {time.monotonic() - began:.0f} s", flush=True)
        load.hurry(RECOVERY_SECONDS)
        eventually(lambda: load.purged and {op.kind for op in load.acknowledged()} == set(MIX), RECOVERY_SECONDS)
    eventually(site.is_settled, RECOVERY_SECONDS)
    eventually(site.is_quiet, RECOVERY_SECONDS)

    erased, kept = ({op.text for op in load.acknowledged() if op.kind == kind} for kind in ("erase", "set"))
    load.purged |= erased
    with site.replay() as replay:
        found = check(site, load, replay)
        openable = openable_text(replay)
    assert site.check_files() & kept
    assert found + site.violations == []
    assert {text for text in erased | kept if text in openable} == kept
    assert [name for name in site.running if site.nodes[name].process.poll() is not None] == []


@pytest.mark.timeout(1200)
def test_a_set_on_one_broker_survives_a_rebalance_and_a_cut(tmp_path):
    with own_network() as network, closing(ReplicaSite(tmp_path, network, 1, 1, random.Random(0), False)) as site:
        survive(site, ["erase_during_a_rebalance", "cut_during_a_rebalance"], seed=0, pace=0.5, lull=3)


@pytest.mark.faults
@pytest.mark.timeout(2400)
@pytest.mark.parametrize("seed", range(1, 6), ids="seed-{}-of-5".format)
def test_sets_on_three_brokers_survive_a_batch_of_faults(tmp_path, seed):
    chance = random.Random(seed)
    faults, copies = chance.sample(BATCH, len(BATCH)), seed % 2 == 0
    with (
        own_network() as network,
        closing(ReplicaSite(tmp_path, network, 3, LONGER_THAN_A_SESSION, chance, copies)) as site,
    ):
        survive(site, faults, seed, pace=0.8, lull=6)
