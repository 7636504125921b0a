from datetime import datetime

import pytest

from daicho.errors import TooLarge
from daicho.ledger.keys.vault import Vault
from daicho.ledger.log import MAX_RECORD_BYTES, Position
from daicho.producers.writer.command import Command, Decision
from daicho.producers.writer.decide import Order
from daicho.producers.writer.queue import Ticket
from daicho.schemas.events import OperatorActed
from tests.support.harm import operator_of
from tests.support.inspection import events_of


@pytest.mark.parametrize("mode", ["checked", "free"])
def test_a_record_that_is_too_large_fails_alone(node, mode):
    def ticket(action):
        decision = Decision([OperatorActed(action=action, details={})])
        return Ticket(Order("test", Command(action[:9], lambda *_: decision, mode, frozenset())))

    subject, tickets = node.caller().subject, [ticket("first"), ticket("x" * MAX_RECORD_BYTES), ticket("last")]

    node.services.writer._commit(subject, None, tickets)

    assert [type(each.error) for each in tickets] == [type(None), TooLarge, type(None)]
    assert isinstance(tickets[2].result.position, Position)
    assert [event.action for event in events_of(node, subject, "OperatorActed")] == ["first", "last"]


def test_a_node_folds_its_own_writes_without_opening_them_and_as_a_replay_would(node, monkeypatch):
    alice, tokyo = node.client(), datetime.fromisoformat("2026-03-01T00:30:00.000001+09:00")
    with monkeypatch.context() as patched:
        patched.setattr(Vault, "_open", lambda *_: 1 / 0)
        alice.remember("The quota is 30", key="quota", occurred_at="2026-01-01T00:00-08:00", attributes={"n": [1.0, 2]})
        alice.remember("The quota is 80", key="quota", occurred_at=tokyo)
        alice.ingest("s", [{"role": "user", "content": "締め日は20日です。\u2028", "timestamp": tokyo}], extract=False)
    before = list(alice.export())

    assert operator_of(node).verify().ok
    assert operator_of(node).replay().matches
    assert list(alice.export()) == before
