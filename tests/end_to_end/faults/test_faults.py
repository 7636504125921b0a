"""Brokers, nodes and PostgreSQL are harmed under load, and the history is checked. `make faults` runs the long ones."""

import time
from collections import Counter
from contextlib import closing

import pytest

from tests.end_to_end.faults.history import violations
from tests.end_to_end.faults.load import MIX, Load
from tests.end_to_end.faults.site import Site
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import eventually

RECOVERY_SECONDS = 180
LONGER_THAN_A_SESSION = 8  # Kafka gives up on a broker after 4 s here, and on a member of a group after 6 s.


def await_progress(load, each):
    """Every identity has so many more requests answered."""
    since = time.monotonic()

    def served():
        counts = Counter(op.identity for op in load.acknowledged(since))
        return all(counts[identity] >= each for identity in load.identities)

    eventually(served, RECOVERY_SECONDS)


def start_load(site):
    site.enrol()
    return Load(site.urls, site.keys, site.publishers)


def survive(site, faults, answers):
    """Each identity gets so many `answers` after each fault, and twice as many before the first."""
    with start_load(site) as load:
        await_progress(load, 2 * answers)
        for fault in faults:
            began = time.monotonic()
            fault()
            await_progress(load, answers)
            print(f"{fault.__name__}: {len(load.acknowledged(began))} answers in {time.monotonic() - began:.0f} s")
        eventually(lambda: {op.kind for op in load.acknowledged()} == set(MIX))
    eventually(site.is_quiet, RECOVERY_SECONDS)

    with site.replay() as replay:
        assert check(site, load, replay) == []
        openable = openable_text(replay)
    erased, kept = ([op.text for op in load.acknowledged() if op.kind == kind] for kind in ("erase", "set"))
    assert [text for text in [*erased, kept[0]] if text in openable] == [kept[0]]
    for node in site.nodes.values():
        assert node.process.poll() is None
        node.kill()
        assert [text for text in (erased[0], erased[-1], kept[0]) if files_holding(node.data, text)] == [kept[0]]
    assert any(op.attempts > 1 for op in load.acknowledged())


def check(site, load, replay):
    urls = {name: node.url for name, node in site.nodes.items() if node.url in site.urls} | {"replay": replay.url}
    found = violations(load.history, {name: site.exports(url) for name, url in urls.items()})
    answered = load.acknowledged()
    print(f"{len(answered)} answered, {sum(op.attempts > 1 for op in answered)} of them after retries:", end=" ")
    print(dict(Counter(op.kind for op in answered)))
    print("violations:", dict(Counter(each.partition(":")[0] for each in found)) or "none")
    return found


@pytest.mark.timeout(1200)
@pytest.mark.slow
def test_nothing_acknowledged_is_lost_with_one_broker(tmp_path):
    with closing(Site(tmp_path, brokers=1, outage=0.5)) as site:
        faults = [site.kill_broker, site.kill_node, site.pause_broker, site.pause_node, site.crash_postgres]
        survive(site, faults, answers=4)


@pytest.mark.faults
@pytest.mark.timeout(1800)
def test_nothing_acknowledged_is_lost_with_three_brokers(tmp_path):
    with closing(Site(tmp_path, brokers=3, outage=LONGER_THAN_A_SESSION)) as site:
        one_at_a_time = [site.kill_broker, site.kill_node, site.pause_broker, site.pause_node, site.restart_postgres]
        worse = [site.lose_a_disk, site.crash_postgres, site.kill_all_nodes, site.kill_all_brokers]
        survive(site, one_at_a_time + worse, answers=10)


@pytest.mark.faults
@pytest.mark.timeout(1200)
def test_the_suite_finds_the_loss_when_the_topic_has_one_replica(tmp_path):
    with closing(Site(tmp_path, brokers=3, outage=1, replicas=1)) as site:
        with start_load(site) as load:
            await_progress(load, 20)
            site.lose_a_disk()
        with site.replay() as replay:
            rules = {each.partition(":")[0] for each in check(site, load, replay)}
        assert {"lost", "diverged"} <= rules
        assert "has one replica" in site.nodes["a"].log.read_text()
