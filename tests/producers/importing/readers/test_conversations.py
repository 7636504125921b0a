import json
import subprocess
import sys
from datetime import UTC, datetime

from daicho.producers.importing.readers import speech
from daicho.producers.importing.readers.claude_code import transcript_messages
from daicho.producers.importing.readers.items import BadLine
from tests.producers.importing.readers.reading import SAMPLES, bad_lines, json_lines, kept, read, sample, skips, texts

TRANSCRIPT = [
    "Always lint before a commit.",
    "Reading both files.\n\nThen I will lint.",
    "Lint is clean.",
    "Release on Thursday.",
    "Thursday.",
]


def test_chat_messages_yield_speech_but_no_tools_or_system_prompt():
    items = read("chat.jsonl")
    assert texts(items) == ["The café's till runs on port 7070.", "It answers.", "締め日は毎月20日です"]
    first = kept(items)[0]
    assert (first.role, first.name, first.turn_id) == ("user", "Noor", "m1")
    assert first.timestamp.isoformat() == "2024-03-01T09:30:00+09:00"
    assert skips(items) == {speech.SYSTEM: 1, speech.TOOL: 3}


def test_chat_messages_read_alike_as_lines_an_array_or_a_request_body():
    rows = [json.loads(line) for line in sample("chat.jsonl").splitlines()]
    for shape in (rows, {"model": "m", "messages": rows}):
        for indent in (None, 2):
            assert texts(read("chat.json", json.dumps(shape, indent=indent))) == texts(read("chat.jsonl"))


def test_each_line_of_whole_conversations_is_a_session():
    one = {"messages": [{"role": "user", "content": "Hello"}]}
    items = read("tuning.jsonl", json_lines(one, {**one, "id": "named"}, one))
    assert [item.session_id for item in items] == ["tuning#1", "named", "tuning#3"]


def test_a_chat_file_that_has_grown_keeps_its_ids():
    grown = sample("chat.jsonl") + json_lines({"role": "user", "content": "More", "timestamp": "2024-04-01"})
    assert kept(read("chat.jsonl", grown))[:3] == kept(read("chat.jsonl"))


def test_short_ids_of_an_unnamed_undated_chat_cannot_overwrite_another_file_of_that_name():
    [message] = read("chat.json", '[{"id": 1, "role": "user", "content": "Hello"}]')
    assert message.turn_id is None


def test_a_bad_message_inside_a_conversation_is_named_by_its_place():
    body = {"messages": [{"role": "user", "content": "One"}, 7, {"role": "user", "content": "Three"}]}
    items = read("chat.json", json.dumps(body))
    assert texts(items) == ["One", "Three"]
    assert [item.reason[:10] for item in items if isinstance(item, BadLine)] == ["message 2:"]


def test_half_an_emoji_is_replaced_and_the_message_kept():
    assert texts(read("chat.json", '[{"role": "user", "content": "Done \\ud83d"}]')) == ["Done \ufffd"]


def test_an_edited_chatgpt_prompt_yields_only_the_kept_branch():
    items = read("chatgpt.json")
    assert texts(items) == ["Use region west", "West it is."]
    assert [(item.session_id, item.turn_id) for item in kept(items)] == [("conv-1", "u2"), ("conv-1", "a2")]
    assert kept(items)[0].timestamp == datetime(2024, 3, 1, 0, 1, 40, 250000, UTC)
    assert kept(items)[1].timestamp == datetime(2024, 3, 1, 0, 1, 43, tzinfo=UTC)
    assert skips(items)[speech.ABANDONED] == 2
    assert skips(items)["conversation marked do-not-remember"] == 1


def test_chatgpt_follows_current_node_even_to_an_older_branch_and_else_the_newest():
    export = json.loads(sample("chatgpt.json"))
    export[0]["current_node"] = "a1"
    assert texts(read("c.json", json.dumps(export))) == ["Use region east", "East it is."]
    export[0]["current_node"] = None
    export[0]["mapping"]["a2"]["message"]["create_time"] = 1709251304
    assert texts(read("c.json", json.dumps(export))) == ["Use region west", "West it is."]


def test_a_cycle_in_a_chatgpt_tree_ends():
    export = json.loads(sample("chatgpt.json"))
    export[0]["mapping"]["root"]["parent"] = "a2"
    assert texts(read("c.json", json.dumps(export))) == ["Use region west", "West it is."]


def test_claude_ai_is_told_from_chatgpt_by_shape_and_drops_edits_and_reasoning():
    items = read("conversations.json", sample("claude_ai.json"))
    assert texts(items) == ["Back up on Fridays", "Fridays, then."]
    assert [(item.session_id, item.role) for item in kept(items)] == [("chat-1", "user"), ("chat-1", "assistant")]


def test_an_older_claude_ai_export_without_parents_is_read_in_order():
    export = json.loads(sample("claude_ai.json"))
    for message in export[0]["chat_messages"]:
        del message["parent_message_uuid"]
    assert len(texts(read("conversations.json", json.dumps(export)))) == 4


def test_a_claude_code_transcript_yields_what_was_said_across_forks_and_compaction():
    messages = transcript_messages(SAMPLES / "claude_code.jsonl")
    assert texts(messages) == TRANSCRIPT
    assert [message.turn_id for message in messages] == ["u1", "a1", "a5", "u3", "a7"]
    assert {message.session_id for message in messages} == {"s-1"}


def test_a_cut_last_line_and_a_bad_link_in_the_chain_lose_nothing_else():
    lines = sample("claude_code.jsonl").splitlines()
    lines[10] = lines[10][:40]
    items = read("t.jsonl", "\n".join([*lines, '{"type": "user", "mess']))
    assert texts(items) == TRANSCRIPT
    assert bad_lines(items) == [11]
    assert any("line 20 is cut off" in getattr(item, "text", "") for item in items)


def test_a_tag_that_the_user_merely_mentions_is_kept():
    said = "Why is <system-reminder> in my log?"
    entry = {"type": "user", "uuid": "u", "sessionId": "s", "message": {"content": said}}
    assert texts(read("t.jsonl", json_lines(entry))) == [said]


def test_the_transcript_reader_loads_no_heavy_library():
    code = "import sys, daicho.producers.importing.readers.claude_code; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "duckdb", "numpy", "markdown_it"} & set(loaded)
