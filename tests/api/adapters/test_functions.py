import asyncio
import json

import jsonschema
import pytest
from anthropic.types import ToolUseBlock

import daicho
from daicho.api.adapters.functions import anthropic_tools, dispatch, dispatch_async, openai_tools
from daicho.errors import Invalid


def chat_call(name, arguments):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}


def test_each_style_has_the_same_valid_schemas_and_none_takes_an_identity():
    schemas = {tool["name"]: tool["input_schema"] for tool in anthropic_tools()}
    assert schemas == {tool["function"]["name"]: tool["function"]["parameters"] for tool in openai_tools()}
    assert schemas == {tool["name"]: tool["parameters"] for tool in openai_tools(responses=True)}
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
        assert not {"identity", "identities"} & set(schema["properties"])


def test_what_is_written_in_one_style_is_recalled_in_the_others(node):
    client = node.client(role="agent")
    stored = dispatch(client, chat_call("remember", '{"content": "The kiln fires at dawn"}'), domain="studio")
    assert (stored["role"], stored["tool_call_id"], json.loads(stored["content"])["status"]) == (
        "tool",
        "call_1",
        "stored",
    )

    block = ToolUseBlock(type="tool_use", id="toolu_1", name="recall", input={"query": "kiln", "domain": "studio"})
    found = dispatch(client, block)
    assert (found["tool_use_id"], found["is_error"], "fires at dawn" in found["content"]) == ("toolu_1", False, True)

    async def respond():
        async with daicho.connect_async(node.url, node.key()) as memory:
            call = {"type": "function_call", "call_id": "c", "name": "recall", "arguments": '{"query": "kiln"}'}
            return await dispatch_async(memory, call, domain="studio")

    assert "fires at dawn" in asyncio.run(respond())["output"]


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("remember", '{"content": "Maybe it is DNS"}', "guess"),
        ("remember", '{"content": "Ask desk@example.com"}', "masked"),
        ("remember", '{"content": "cut of', "JSON object"),
        ("recall", '{"query": "x", "identity": "bob"}', "credential"),
        ("erase", "{}", "no such tool"),
    ],
)
def test_the_model_is_told_of_a_refusal_or_its_own_mistake(node, name, arguments, told):
    assert told in dispatch(node.client(), chat_call(name, arguments))["content"]


def test_a_pinned_domain_is_all_that_the_model_can_reach(node):
    client = node.client()
    theirs = client.remember("Ken's locker code word is plum.", domain="user:b").memory.id

    def told(name, **arguments):
        return dispatch(client, chat_call(name, json.dumps(arguments)), domain="user:あ", pin_domain=True)["content"]

    told("remember", content="Mika's locker is blue.", domain="user:b")
    for domain in ("*", "user:b", ["user:b", "user:あ"]):
        for found in (told("recall", query="locker", domain=domain), told("list_memories", domain=domain)):
            assert ("is blue" in found, "plum" in found) == (True, False)
    by_id = [
        told("get_memory", id=theirs),
        told("forget", id=theirs),
        told("feedback", memory_ids=[theirs], outcome=-1),
        told("remember", content="The locker is gone.", supersedes=theirs),
    ]
    assert [text for text in by_id if "not-found" not in text] == []
    assert [memory.id for memory in client.list(domain="user:b").memories] == [theirs]
    for domain in (None, "*"):
        with pytest.raises(Invalid, match="pin_domain"):
            dispatch(client, chat_call("recall", "{}"), domain=domain, pin_domain=True)
