from datetime import UTC, datetime

import pytest

from daicho.projections.fold.state import Message
from daicho.schemas.payloads import MessagePayload


@pytest.mark.parametrize("content", ["{ok}", "締め日は20日です。\u2028\x00" * 200])
def test_a_message_unpacks_to_what_was_said_in_its_own_zone(content):
    at = datetime.fromisoformat("2024-03-01T00:30:00.000001+09:00")
    said = MessagePayload(content=content, role="user", domain="d", session_id="s", author="a", timestamp=at)

    message = Message.of("msg_1", said, "key_1", datetime.now(UTC), "none")

    assert message.payload == said
    assert message.payload.timestamp.isoformat() == message.said_at.isoformat() == at.isoformat()
    assert len(message.packed) < 512
