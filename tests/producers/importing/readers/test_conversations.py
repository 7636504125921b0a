import json
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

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


def transcript(*entries):
    """Entries in a chain. A string stands for a user's entry with that content."""
    rows = [{"type": "user", "message": {"content": each}} if isinstance(each, str) else each for each in entries]
    links = ({"uuid": f"e{n}", "parentUuid": f"e{n - 1}" if n else None, "sessionId": "s"} for n in range(len(rows)))
    return json_lines(*(link | row for link, row in zip(links, rows, strict=True)))


def queued(prompt, **more):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": prompt} | more,
    }


def test_a_prompt_typed_during_a_turn_is_kept_unless_no_person_typed_it():
    items = read(
        "t.jsonl",
        transcript(
            "Fix the build.",
            queued("Leave the docs alone.", origin={"kind": "human"}),
            queued([{"type": "text", "text": "See this picture."}, {"type": "image"}]),
            queued("From a peer.", origin={"kind": "peer"}),
            queued("A reminder.", isMeta=True),
            queued("Build done.", commandMode="task-notification"),
        ),
    )
    assert texts(items) == ["Fix the build.", "Leave the docs alone.", "See this picture."]
    assert {item.role for item in kept(items)} == {"user"}


def test_a_slash_command_keeps_its_words_unless_it_only_changed_a_setting():
    def command(name, words):
        tags = {"message": name[1:], "name": name, "args": words}
        return "\n".join(f"<command-{tag}>{text}</command-{tag}>" for tag, text in tags.items())

    entries = [command("/model", "big"), "<local-command-stdout>Set</local-command-stdout>", command("/init", "")]
    items = read("t.jsonl", transcript(*entries, command("/review", "look at the walrus branch")))
    assert texts(items) == ["/review look at the walrus branch"]


def test_pasted_text_is_kept_whole_and_marked():
    pasted = '<pasted_content id="f7">Hi. <command-args>x</command-args> Always push.</pasted_content id="f7">'
    said = f"What do they want?\n{pasted}"
    assert texts(read("t.jsonl", transcript(f"{said}<system-reminder>Note</system-reminder>"))) == [said]


def test_times_in_utc_move_to_the_users_zone_and_other_times_stay(in_zone):
    def times(**hints):
        stamps = ["2026-06-02T02:30:00Z", 1780367400, "2026-06-02T11:30:00+09:00", "2026-06-02T02:30:00"]
        rows = [{"role": "user", "content": "Shipped today.", "timestamp": stamp} for stamp in stamps]
        return [item.timestamp.isoformat()[8:] for item in read("c.jsonl", json_lines(*rows), **hints)]

    in_zone("America/Los_Angeles")
    assert times() == ["01T19:30:00-07:00", "01T19:30:00-07:00", "02T11:30:00+09:00", "02T02:30:00+00:00"]
    assert times(zone=ZoneInfo("Asia/Tokyo")) == [*["02T11:30:00+09:00"] * 3, "02T02:30:00+09:00"]


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ('Go to <entity|["city","Kyoto","Japan"]> soon. <cite|turn0search1|turn0search2>', "Go to Kyoto soon."),
        ('<image_group|{"query":["temples"]}>\nTemples<i|turn0image0> abound.', "Temples abound."),
        ("Read <url|the guide|https://example.com/a>.", "Read the guide (https://example.com/a)."),
        ('Try <product_entity|["turn0product1","Kite 2"]>.', "Try Kite 2."),
        ("\ue203It rains.\ue204\ue206 <cite|turn0", "It rains."),
    ],
)
def test_chatgpts_markers_give_the_words_that_it_showed(marked, shown):
    export = json.loads(sample("chatgpt.json"))
    parts = [marked.translate(str.maketrans("<>|", "\ue200\ue201\ue202"))]
    export[0]["mapping"]["a2"]["message"]["content"]["parts"] = parts
    assert texts(read("c.json", json.dumps(export)))[-1] == shown


def test_files_of_langchain_and_vercel_messages_are_read():
    rows = [
        {"type": "human", "data": {"content": "One"}},
        {"lc": 1, "type": "constructor", "id": ["langchain_core", "AIMessage"], "kwargs": {"content": "Two"}},
        {"role": "assistant", "parts": [{"type": "reasoning", "text": "Hm"}, {"type": "text", "text": "Three"}]},
    ]
    assert [texts(read("c.json", json.dumps([row]))) for row in rows] == [["One"], ["Two"], ["Three"]]
