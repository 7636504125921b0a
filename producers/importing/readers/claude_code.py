"""Claude Code's transcripts: JSON Lines whose entries form a tree through `parentUuid`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from daicho.producers.importing.readers import speech, times
from daicho.producers.importing.readers.items import BadLine, Hints, Item, Message, Notice, Skipped, Unreadable
from daicho.producers.importing.readers.records import CUT_LAST_LINE, Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source

_INJECTED = re.compile(
    r"<(system-reminder|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+|[a-z-]+-hook"
    r"|task-notification)(?:\s[^<>]*)?>"
)
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]]*\]")
_FLAGS = {
    "isSidechain": "subagent message",
    "isCompactSummary": "compaction summary",
    "isMeta": "text injected by the tool",
    "isApiErrorMessage": "text injected by the tool",
}


def transcript_messages(path: Path) -> list[Message]:
    """What the user and the assistant said in the transcript at `path`. Lines that cannot be read are left out."""
    return [item for item in read(Source.of_file(path, "utf-8"), Hints()) if isinstance(item, Message)]


def recognises(fields: dict[str, Any]) -> bool:
    return "type" in fields and "uuid" in fields and ("sessionId" in fields or "parentUuid" in fields)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    abandoned = _abandoned(source)
    seen: set[str] = set()
    reply_ids: dict[str | None, str] = {}

    def read_entry(record: Record) -> Iterator[Item]:
        entry, uuid = record.fields, text_of(record.fields.get("uuid"))
        said = _speech(entry)
        if isinstance(said, Skipped):
            yield said
        elif not uuid:
            raise Unreadable("the entry has no uuid")
        elif uuid in abandoned or uuid in seen:
            yield Skipped(speech.ABANDONED if uuid in abandoned else "repeated entry")
        else:
            seen.add(uuid)
            session_id = text_of(entry.get("sessionId")) or source.path.stem
            when = times.parse(entry.get("timestamp"), hints)
            is_reply = entry["type"] == "assistant"
            if is_reply and (reply_id := text_of(entry["message"].get("id"))):
                reply_ids[uuid] = reply_id
            yield Message(session_id, uuid, "assistant" if is_reply else "user", said, when, line=record.line)

    # One reply is written a block to a line, with tool results in between.
    held: Message | None = None
    for item in each(records(source), read_entry):
        if isinstance(item, BadLine) and item.reason == CUT_LAST_LINE:  # usual while the session is open
            yield Notice(f"line {item.line} is cut off, perhaps because it is still being written")
        elif not isinstance(item, Message):
            yield item
        elif held and item.turn_id in reply_ids and reply_ids[item.turn_id] == reply_ids.get(held.turn_id):
            held = replace(held, text=f"{held.text}\n\n{item.text}")
        else:
            if held:
                yield held
            held = item
    if held:
        yield held


def _speech(entry: dict[str, Any]) -> str | Skipped:
    message = object_of(entry.get("message"))
    if entry.get("type") not in ("user", "assistant"):
        return Skipped("bookkeeping entry")
    for flag, reason in _FLAGS.items():
        if entry.get(flag):
            return Skipped(reason)
    content = message.get("content")
    if text := speech.spoken(content, _typed if entry["type"] == "user" else str):
        return Skipped(_FLAGS["isMeta"]) if message.get("model") == "<synthetic>" else text
    silence = speech.silence(content)
    return Skipped(_FLAGS["isMeta"]) if silence.reason == speech.NO_TEXT and speech.spoken(content) else silence


def _typed(text: str) -> str:
    """A user turn without what the tool put into it. A tag that never closes is the user's own mention of it."""
    kept, at, unclosed = [], 0, set()
    for tag in _INJECTED.finditer(text):
        if tag.start() < at or tag[1] in unclosed:
            continue
        end = text.find(f"</{tag[1]}>", tag.end())
        if end < 0:
            unclosed.add(tag[1])
        else:
            kept.append(text[at : tag.start()])
            at = end + len(f"</{tag[1]}>")
    typed = "".join([*kept, text[at:]])
    return "" if _INTERRUPTED.fullmatch(typed.strip()) else typed


def _abandoned(source: Source) -> set[str]:
    """The entries that the user rewound past: each prompt off the path to the last message, and all under it.

    Other forks come from parallel tool calls, and are kept.
    """
    parents: dict[str, str | None] = {}
    prompts: set[str] = set()
    leaves: dict[str, str] = {}
    previous: str | None = None
    for record in records(source):
        entry = record.fields if isinstance(record, Record) else {}
        uuid = text_of(entry.get("uuid"))
        if not uuid or uuid in parents or entry.get("isSidechain"):
            continue
        parent = text_of(entry.get("parentUuid") or entry.get("logicalParentUuid")) or None
        compacted = entry.get("isCompactSummary") or entry.get("subtype") == "compact_boundary"
        # A parent that was lost with a bad line, or that compaction left unnamed, must not cut off all before it.
        parents[uuid] = previous if parent not in parents and (parent or compacted) else parent
        previous = uuid
        if isinstance(_speech(entry), str):
            leaves[text_of(entry.get("sessionId"))] = uuid
            if entry["type"] == "user":
                prompts.add(uuid)
    if not any(parents.values()):
        return set()
    live: set[str] = set()
    for leaf in leaves.values():
        live.update(speech.lineage(leaf, lambda uuid: None if uuid in live else parents[uuid]))
    abandoned: set[str] = set()
    for uuid, parent in parents.items():
        if uuid not in live and (uuid in prompts or parent in abandoned):
            abandoned.add(uuid)
    return abandoned
