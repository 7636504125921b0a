import json

import httpx
import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage, messages_to_dict

from daicho.errors import Invalid
from daicho.schemas.wire.fields import parse
from daicho.schemas.wire.messages import Turn

LANGCHAIN = [
    HumanMessage("Where is the kiln?", name="Noor"),
    AIMessage(["In the yard.", {"type": "reasoning", "reasoning": "Hm"}]),
    ToolMessage("yard", tool_call_id="c1"),
    AIMessageChunk("Anything else?"),
]
SAID = [
    ("user", "Where is the kiln?"),
    ("assistant", "In the yard."),
    ("tool", "yard"),
    ("assistant", "Anything else?"),
]


def stored(client):
    return [(line["role"], line["content"]) for line in client.export() if line["kind"] == "message"]


@pytest.mark.parametrize(
    "messages",
    [LANGCHAIN, messages_to_dict(LANGCHAIN), [each.model_dump() for each in LANGCHAIN], dumpd(LANGCHAIN), SAID],
)
def test_langchain_messages_are_read_however_they_were_saved(messages):
    assert [(turn.role, turn.content) for turn in (parse(Turn, each) for each in messages)] == SAID


def test_vercel_parts_give_their_text_and_not_their_reasoning():
    parts = [{"type": "step-start"}, {"type": "reasoning", "text": "Hm"}, {"type": "text", "text": "At dawn."}]
    turn = parse(Turn, {"id": "m1", "role": "assistant", "parts": parts, "createdAt": "2026-03-01T00:00:00Z"})
    assert (turn.id, turn.content, turn.timestamp.month) == ("m1", "At dawn.", 3)


@pytest.mark.parametrize("message", [{"content": "x"}, {"type": "text", "content": "x"}, {"role": "cat"}, "x", 7])
def test_what_names_no_speaker_is_refused(message):
    with pytest.raises(Invalid):
        parse(Turn, message)


def test_the_client_and_the_route_take_other_shapes_and_half_an_emoji(node):
    client, cut = node.client(), {"role": "user", "content": "Fired \ud83d"}
    client.ingest("s", [*LANGCHAIN, cut], extract=False)
    assert stored(client) == [*SAID, ("user", "Fired \ufffd")]
    body = json.dumps({"session_id": "s", "messages": [*messages_to_dict(LANGCHAIN), cut]})
    headers = {"authorization": f"Bearer {node.key()}", "content-type": "application/json"}
    assert httpx.post(f"{node.url}/v1/ingest", content=body, headers=headers).json()["duplicates"] == 5
