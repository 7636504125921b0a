"""What models really send, and what Claude Code really shows them."""

import json

import anyio
import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

from daicho.api.tools import run_tool


def test_blanks_are_absent_and_lists_sent_as_json_text_are_lists(node):
    send = node.client().send
    for domain in ("a", '["b"]'):
        run_tool(send, "remember", {"content": "[1, 2] kilns", "domain": domain, "attributes": '{"n": 2}', "key": " "})

    hits = run_tool(send, "recall", {"query": "kilns", "domain": '["a","b"]', "since": "", "type": []}).result["hits"]
    handed = run_tool(send, "handoff", {"summary": '["x"]', "next": '["A", "B"]', "done": "[WIP] C", "domain": ""}, "a")

    assert sorted((hit["domain"], hit["content"]) for hit in hits) == [(name, "[1, 2] kilns") for name in "ab"]
    expected = {"summary": '["x"]', "next_steps": ["A", "B"], "done": ["[WIP] C"], "domain": "a"}
    assert handed.result["handoff"].items() >= expected.items()
    assert "one domain" in run_tool(send, "remember", {"content": "Kilns.", "domain": '["a","b"]'}).text
    assert "content" in run_tool(send, "remember", {"content": ""}).text


def test_a_decision_may_name_the_one_that_it_replaces_in_a_list(node):
    client, decision = node.client(), {"type": "decision", "why": "It suits us."}
    old = run_tool(client.send, "remember", decision | {"content": "Use npm."}).result["decision"]["id"]
    run_tool(client.send, "remember", decision | {"content": "Use pnpm.", "supersedes": json.dumps([old])})
    assert [each.what for each in client.decisions().decisions] == ["Use pnpm."]


def test_claude_code_gets_text_alone_and_a_program_keeps_the_structured_result(node):
    node.client().remember("The kiln is in Mashiko.")

    async def shapes(name, query="", **headers):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {node.key()}", **headers}) as http:
            transport = streamable_http_client(f"{node.url}/mcp{query}", http_client=http)
            async with Client(transport, client_info=types.Implementation(name=name, version="1")) as client:
                result = await client.call_tool("recall", {"query": "kiln"})
                assert result.content[0].text.startswith("<memories")
                return bool((await client.list_tools()).tools[0].output_schema), bool(result.structured_content)

    async def each():
        return [
            await shapes("program"),
            await shapes("claude-code"),
            await shapes("program", "?text_only=true"),
            await shapes("program", **{"User-Agent": "claude-code/2.1.358"}),
        ]

    assert anyio.run(each) == [(True, True), *[(False, False)] * 3]
