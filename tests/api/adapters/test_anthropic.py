import asyncio
import random

import pytest
from anthropic import AsyncAnthropic
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

import daicho
from daicho.api.adapters.anthropic import COLLECTION, AsyncDaichoMemoryTool, DaichoMemoryTool
from daicho.api.adapters.held import HeldWarning
from tests.support.scripted_agent import ScriptedAgent, Use

PATHS = [
    "/memories",
    *(f"/memories/{name}" for name in ["a.md", "b.md", "d", "d/a.md", "d/e/メモ.md", "d/.h", "a.md/x"]),
]
TEXTS = ["", "one", "one\ntwo\n", "two two", "三行目\r\nfour\n\n", "\n"]


def generated_command(chance):
    path, text = chance.choice(PATHS), chance.choice(TEXTS)
    return chance.choice(
        [{"command": "create", "path": path, "file_text": text}] * 3
        + [
            {"command": "view", "path": path},
            {"command": "view", "path": path, "view_range": [chance.randint(0, 3), chance.randint(-1, 4)]},
            {"command": "str_replace", "path": path, "old_str": chance.choice(["one", "two", "\n"]), "new_str": text},
            {"command": "insert", "path": path, "insert_line": chance.randint(-1, 3), "insert_text": text},
            {"command": "delete", "path": path},
            {"command": "rename", "old_path": path, "new_path": chance.choice(PATHS)},
        ]
    )


def observed(tool, command):
    """What a reply says of the files: its numbered lines or listed names, whatever the wording round them."""
    try:
        header, *rows = tool.call(command).split("\n")
    except ToolError:
        return "refused"
    return sorted(row.partition("\t")[2] for row in rows) if "levels deep" in header else rows


@pytest.mark.parametrize("seed", range(3))
def test_it_behaves_as_the_sdks_own_file_system_tool(node, tmp_path, seed):
    client, chance = node.client(role="agent"), random.Random(seed)
    ours, theirs = DaichoMemoryTool(client), BetaLocalFilesystemMemoryTool(str(tmp_path / "oracle"))
    outcomes = []
    for _ in range(120):
        command = generated_command(chance)
        outcomes.append(observed(theirs, command))
        assert observed(ours, command) == outcomes[-1], command

        on_disk = sorted(theirs.memory_root.rglob("*"), reverse=True)
        for folder in (path for path in on_disk if path.is_dir() and not any(path.iterdir())):
            folder.rmdir()  # Daicho keeps no empty folders
        files = {f"/{p.relative_to(theirs.base_path)}": p.read_bytes().decode() for p in on_disk if p.is_file()}
        assert {each.name: each.content for each in client.list_documents(COLLECTION).documents} == files, command
    assert 20 < outcomes.count("refused") < 100


@pytest.mark.parametrize(
    "command",
    [
        {"command": "view", "path": "/memoriesX"},
        {"command": "create", "path": "/memoriesX/a", "file_text": "x"},
        {"command": "create", "path": "/memories/../a", "file_text": "x"},
        {"command": "create", "path": "/memories/%2E%2e/a", "file_text": "x"},
        {"command": "create", "path": "/memories/a"},
        {"command": "insert", "path": "/memories/a", "insert_line": "1", "insert_text": "x"},
        {"command": "create", "path": "/memories/" + "a" * 2000, "file_text": "x"},
        {"command": "copy"},
        "view",
    ],
)
def test_a_bad_command_is_a_tool_error_and_stores_nothing(node, command):
    client = node.client()
    with pytest.raises(ToolError):
        DaichoMemoryTool(client).call(command)
    assert client.list_documents().documents == []


def test_files_are_versioned_searchable_and_screened_and_the_model_is_told(node):
    client = node.client(role="agent")
    tool = DaichoMemoryTool(client)
    created = tool.call({"command": "create", "path": "/memories/a", "file_text": "Kiln notes: ask desk@example.com"})
    tool.call({"command": "str_replace", "path": "/memories/a", "old_str": " notes"})
    tool.call({"command": "rename", "old_path": "/memories/a", "new_path": "/memories/b"})

    assert "masked (email)" in created
    versions = client.document_history(client.recall("kiln").hits[0].id).versions
    assert [each.content for each in versions] == ["Kiln notes: ask [EMAIL]", "Kiln: ask [EMAIL]", "Kiln: ask [EMAIL]"]
    for text, told in [("Card 4111 1111 1111 1111", "card"), ("I was diagnosed with diabetes", "consent")]:
        with pytest.raises(ToolError, match=told):
            tool.call({"command": "create", "path": "/memories/c", "file_text": text})


def test_the_sdks_async_runner_drives_the_async_tool_with_either_client(node):
    create = Use("memory", {"command": "create", "path": "/memories/a.md", "file_text": "Celadon"})
    view = Use("memory", {"command": "view", "path": "/memories/a.md"})

    async def results(client, *steps):
        with ScriptedAgent(*steps) as model:
            async with AsyncAnthropic(api_key="none", base_url=model.url) as sdk:
                asked = {"model": "scripted", "max_tokens": 99, "messages": [{"role": "user", "content": "Go."}]}
                await sdk.beta.messages.tool_runner(**asked, tools=[AsyncDaichoMemoryTool(client)]).until_done()
            return model.tool_results()

    async def both():
        async with daicho.connect_async(node.url, node.key()) as client:
            return await results(client, create, create) + await results(node.client(), view)

    created, refused, viewed = asyncio.run(both())
    assert ("Created" in created, "already exists" in refused, "Celadon" in viewed) == (True, True, True)


def test_a_held_file_can_be_a_result_and_a_warning(node):
    tool = DaichoMemoryTool(node.client(), on_held="warn")

    with pytest.warns(HeldWarning):
        result = tool.call({"command": "create", "path": "/memories/a", "file_text": "I have asthma."})

    assert "consent" in result
    assert "Created" not in result
