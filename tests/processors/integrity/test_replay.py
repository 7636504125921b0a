"""A replay gives the live state again: of everything, of one identity, or of a past time."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from daicho.errors import Conflict, NotFound
from daicho.schemas.wire.operations import BackupRequest
from tests.support.harm import NOTES, change_rows, contents, fill, operator_of, repaired
from tests.support.inspection import files_holding, openable_text
from tests.support.nodes import FakeClock


def test_a_replay_equals_the_live_state_in_place_and_in_another_folder(any_node, cli, tmp_path):
    alice, _ = fill(any_node)
    first, second, _ = alice.list().memories
    alice.forget(first.id)
    alice.erase(second.id, now=True)
    alice.ingest("s1", [{"role": "user", "content": "Hello there"}])
    any_node.settle()
    operator = operator_of(any_node)
    before = operator.status().generation

    whole, one = operator.replay(), operator.replay(only="alice")

    assert operator.status().generation != before
    assert (whole.matches, whole.identities, whole.live_digest) == (True, 2, whole.digest)
    assert (one.matches, one.identities, one.live_digest) == (True, 1, one.digest)
    assert one.digest != whole.digest
    for name, replayed, options in [("all", whole, []), ("one", one, ["--identity", "alice"])]:
        copy = json.loads(cli("replay", "--data", any_node.data, "--into", tmp_path / name, "--json", *options))
        assert (copy["digest"], copy["records"]) == (replayed.digest, replayed.records)
    assert files_holding(tmp_path / "all", "pager")
    assert not files_holding(tmp_path / "one", "pager")
    assert operator.quarantine().entries == []
    with pytest.raises(NotFound):
        operator.replay(only="nobody")


@pytest.mark.parametrize("only", [None, "alice"])
def test_a_replay_that_differs_says_so_and_replaces_the_read_models(stopped, start_node, only):
    change_rows(stopped.data, "DELETE FROM records WHERE contains(content, '8443')")
    node = start_node()
    operator = operator_of(node)

    replayed = operator.replay(only=only)

    assert not replayed.matches
    assert replayed.digest != replayed.live_digest
    assert contents(node.client("alice")) == NOTES
    assert repaired(operator)


def test_a_past_state_has_what_was_forgotten_since_but_not_what_was_erased(ledger, start_node, cli, tmp_path):
    node = start_node(**ledger, clock=(clock := FakeClock()))
    alice, _ = fill(node)
    then = clock.now
    clock.advance(hours=1)
    first, second, _ = alice.list().memories
    alice.forget(first.id)
    alice.remember("The launch is in May")
    node.node.erasing.eraser.worker.stop()  # so that the erased key is still there to be copied
    alice.erase(second.id)
    options = ["--url", node.url, "--key", node.key("ops", "operator"), "--until", then.isoformat()]

    cli("replay", *options, "--into", tmp_path / "past")

    past = start_node("past", clock=clock)
    assert contents(past.client("alice")) == [NOTES[0], NOTES[2]]
    assert NOTES[1] not in openable_text(past)
    with pytest.raises(Conflict, match="not empty"):
        cli("replay", *options, "--into", node.data)
    cli("replay", *options, status=2)


def test_with_no_other_option_replay_and_verify_work_with_and_without_a_node(stopped, cli, start_node):
    alone = cli("replay", "--data", stopped.data)
    assert "It equals what was being served." in alone
    assert "intact" in cli("verify", "--data", stopped.data)
    start_node()
    assert cli("replay", "--data", stopped.data) == alone
    assert "intact" in cli("verify", "--data", stopped.data)


def test_a_replay_into_a_folder_starts_again_after_a_crash(stopped, cli, tmp_path):
    done = cli("replay", "--data", stopped.data, "--into", tmp_path / "copy")
    (tmp_path / "copy" / "unfinished-replay").mkdir()
    assert cli("replay", "--data", stopped.data, "--into", tmp_path / "copy") == done


@contextmanager
def churn(client):
    """Writes and erasures, for as long as the block lasts."""
    stop = threading.Event()

    def work():
        count = 0
        while not stop.wait(0.05):
            memory = client.remember(f"Rack {(count := count + 1)} is full").memory
            if count % 2:
                client.erase(memory.id)
        return count

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            stop.set()
        assert working.result()


def test_writes_and_erasures_meanwhile_raise_no_false_alarm(any_node):
    fill(any_node)
    operator = operator_of(any_node)
    with churn(any_node.client("carol")):
        assert operator.replay().matches
        assert operator.replay(only="alice").matches
        assert operator.verify().findings == []
    assert operator.quarantine().entries == []


def test_an_erasure_whose_keys_still_stand_is_no_damage(stopped, start_node):
    node = start_node()
    node.node.erasing.eraser.worker.stop()
    (alice := node.client("alice")).erase(alice.list().memories[0].id)
    node.client("bob").erase(everything=True)
    assert (operator := operator_of(node)).verify().findings == []
    assert operator.replay().matches


def test_progress_is_listed_while_an_operation_runs(stopped, start_node):
    node = start_node()
    caller, long_requests = node.caller("ops", "operator"), node.services.operations.long_requests
    chunks = node.services.operations.backup(caller, BackupRequest())
    next(chunks)

    [listed] = operator_of(node).operations().operations
    assert listed.name == "backup"
    assert listed.done == listed.total > len(NOTES)
    assert node.client("alice").operations().operations == []
    list(chunks)
    assert long_requests.list(caller).operations == []
