"""Ninety invented days of a support team's memory, written through the public routes while a clock is moved."""

import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import daicho
from daicho.api.client import Client
from daicho.api.server import listen
from daicho.runtime.host import Host
from daicho.runtime.node import Node
from daicho.schemas.wire.keys import KeyRequest
from daicho.settings.all import Settings

_DAYS = 90
_MEMORIES: list[tuple[int, str, dict[str, Any]]] = [
    (0, "Releases are built and deployed by Jenkins.", {"key": "ci.provider", "domain": "platform"}),
    (0, "Answer customers in the language that they wrote in.", {"type": "instruction"}),
    (1, "Refunds above 200 euros need a team lead's approval.", {"key": "refund.limit"}),
    (3, "請求書の締め日は毎月20日です。", {"key": "invoice.cutoff", "domain": "billing"}),
    (6, "The old help centre is read-only from this week.", {"type": "event"}),
    (9, "Team Kite owns billing and the invoice service.", {"domain": "billing"}),
    (12, "Staging listens on port 8443.", {"key": "staging.port", "domain": "platform"}),
    (17, "Tickets 4127 and 4133 are the same bug.", {}),
    (22, "Never deploy a release on a Friday afternoon.", {"type": "instruction", "domain": "platform"}),
    (28, "Enterprise tickets get a first reply within two hours.", {"key": "sla.enterprise"}),
    (35, "The search index was rebuilt after the outage.", {"type": "event", "domain": "platform"}),
    (41, "Backups run at 02:00 UTC and are kept for 35 days.", {"key": "backup.schedule", "domain": "platform"}),
    (48, "大阪の倉庫からの出荷は平日の15時までです。", {"key": "shipping.cutoff"}),
    (55, "Releases are built and deployed by Buildkite.", {"key": "ci.provider", "domain": "platform"}),
    (62, "Refunds above 500 euros need a team lead's approval.", {"key": "refund.limit"}),
    (70, "Release 4.2 was rolled back because a migration locked the orders table.", {"type": "event"}),
    (77, "Customers on annual plans are invoiced 30 days before renewal.", {"domain": "billing"}),
    (84, "Add a time-out to the gift card balance call.", {"type": "task", "domain": "platform"}),
    (86, "The gift card service may be overloaded, I think.", {}),
    (87, "The customer on ticket 4210 lives at 42 Maple Street.", {}),
    (88, "The test card is 4111 1111 1111 1111.", {"domain": "billing"}),
    (88, "tickets 4127 and 4133 are the same bug", {}),
]
_CONVERSATION = [
    {"id": "t1", "role": "user", "content": "Checkout times out again, but only for baskets with a gift card."},
    {"id": "t2", "role": "assistant", "content": "Both traces stop in the balance call. When did that start?"},
    {"id": "t3", "role": "user", "content": "Right after we deployed release 4.3 on Tuesday."},
]
_QUESTIONS = ["How are releases deployed?", "refund approval", "請求書の締め日", "enterprise tickets reply", "backups"]


class Sample(NamedTuple):
    url: str
    key: str


@contextmanager
def sample_node(data: Path, **settings: Any) -> Iterator[Sample]:
    """A node that holds the sample, and an operator's key to it."""
    behind = timedelta(days=_DAYS)
    node = Node(Settings(data=data, kafka="", keystore="", **settings), clock=lambda: datetime.now(UTC) - behind)
    with closing(Host(node, listen("127.0.0.1", 0))) as host:
        request = KeyRequest(holder="support", role="operator", label="triage-agent")
        _, key = node.services.authenticator.issue(request, datetime.now(UTC))
        with daicho.connect(host.address.url, key) as memory:
            for day in range(_DAYS + 1):
                behind = timedelta(days=_DAYS - day)
                _live(memory, day)
                node.services.lifecycle.recall_log.flush()
        node.settle(60)
        yield Sample(host.address.url, key)


def _live(memory: Client, day: int) -> None:
    for written_on, content, fields in _MEMORIES:
        if written_on == day:
            memory.remember(content, **fields)
    if day == 83:
        memory.ingest("ticket-4127", _CONVERSATION, extract=False)
        cause = "Checkout has timed out for baskets with a gift card since release 4.3."
        memory.remember(cause, source={"session_id": "ticket-4127", "turn_id": "t1"})
    if day in (80, 85):
        _work(memory, day)
    chance = random.Random(day)
    for question in chance.choices(_QUESTIONS, k=chance.randint(1, 3 + day // 20)):
        recalled = memory.recall(question, domain="*", limit=3)
        if recalled.hits and chance.random() < 0.15:
            memory.feedback(memory_ids=[recalled.hits[0].id], outcome=1)


def _work(memory: Client, day: int) -> None:
    """What a coding agent leaves behind."""
    state = "The time-out is written." if day > 80 else "The time-out is reproduced."
    steps = ["Retry the balance call once", "Deploy to staging"]
    memory.handoff(state, branch="gift-cards", tests="41 pass", next_steps=steps, domain="platform")
    if day == 80:
        why = "A slow balance must not block the basket."
        memory.record_decision("Give the balance call two seconds.", why, rejected="A cache", domain="platform")
        memory.put_document(
            "notes", "runbook.md", "# Checkout\nRestart the gift card service first.", domain="platform"
        )
