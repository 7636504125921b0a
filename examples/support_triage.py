"""Support-ticket triage. Each ticket arrives on a new MCP connection, which knows what the earlier ones learned.

Run it with `python examples/support_triage.py`. The calls are those that a model would make.
"""

import asyncio
import os
import sys
import tempfile

from mcp import Client, StdioServerParameters

import daicho

TICKETS = [
    (4127, "CSV export hangs for large workspaces", "The export worker times out after 30 seconds."),
    (4130, "Password reset mail never arrives", "The sender address is on a block list."),
    (4133, "Our CSV export hangs at 99%", "Unknown."),
]


async def triage(data: str, number: int, subject: str, cause: str) -> None:
    command = ["-m", "daicho", "mcp", "--data", data, "--identity", "support", "--domain", "project:support"]
    async with Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))) as agent:
        found = await agent.call_tool("recall", {"query": subject, "limit": 1})
        # Recall gives the nearest ticket, however far that is. Here, sharing words with it stands in for judgement.
        known = [hit for hit in found.structured_content["hits"] if "keyword" in hit["channels"]]
        if known:
            earlier = known[0]["attributes"]["ticket"]
            print(f"{number}: a duplicate of {earlier}. {known[0]['content']}")
            await agent.call_tool("remember", {"content": f"Tickets {earlier} and {number} are the same bug."})
        else:
            print(f"{number}: new, so it is investigated.")
            await agent.call_tool("remember", {"content": f"{subject}. {cause}", "attributes": {"ticket": number}})


with tempfile.TemporaryDirectory() as folder, daicho.open(folder, identity="support") as memory:
    for ticket in TICKETS:
        asyncio.run(triage(folder, *ticket))
    print(memory.recall("Which tickets are the same bug?", domain="project:support", limit=1).hits[0].content)
