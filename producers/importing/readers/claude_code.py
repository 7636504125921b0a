"""Claude Code's transcripts: JSON Lines whose entries form a tree through `parentUuid`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from daicho.producers.importing.readers import speech, times
from daicho.producers.importing.readers.items import BadLine, Hints, Item, Message, Notice, Skipped, Unreadable
from daicho.producers.importing.readers.records import CUT_LAST_LINE, Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source

_INJECTED = re.compile(
    r"<(system-reminder|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+|[a-z-]+-hook"
    r"|task-notification|pasted_content)(\s[^<>]*)?>"
)
_LOCAL_OUTPUT = ("<local-command-stdout>", "<local-command-stderr>")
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
    left_out = _left_out(source)
    seen: set[str] = set()
    reply_ids: dict[str | None, str] = {}

    def read_entry(record: Record) -> Iterator[Item]:
        entry, uuid = record.fields, text_of(record.fields.get("uuid"))
        said = _speech(entry)
        if isinstance(said, Skipped):
            yield said
        elif not uuid:
            raise Unreadable("the entry has no uuid")
        elif uuid in left_out or uuid in seen:
            yield Skipped(left_out.get(uuid, "repeated entry"))
        else:
            seen.add(uuid)
            session_id = text_of(entry.get("sessionId")) or source.path.stem
            when = times.stamp(entry.get("timestamp"), hints)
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
    if queued := _queued_prompt(entry):
        is_meta = entry.get("isMeta") or queued.get("isMeta") or not _is_human(queued)
        entry = entry | {"type": "user", "message": {"content": queued.get("prompt")}, "isMeta": is_meta}
    message = object_of(entry.get("message"))
    if entry.get("type") not in ("user", "assistant"):
        return Skipped("bookkeeping entry")
    for flag, reason in _FLAGS.items():
        if entry.get(flag):
            return Skipped(reason)
    if entry["type"] == "user" and not _is_human(entry):
        return Skipped(_FLAGS["isMeta"])
    content = message.get("content")
    if text := speech.spoken(content, _typed if entry["type"] == "user" else str):
        return Skipped(_FLAGS["isMeta"]) if message.get("model") == "<synthetic>" else text
    silence = speech.silence(content)
    return Skipped(_FLAGS["isMeta"]) if silence.reason == speech.NO_TEXT and speech.spoken(content) else silence


def _queued_prompt(entry: dict[str, Any]) -> dict[str, Any]:
    """A prompt typed while Claude Code works is an attachment, and has no `user` entry."""
    attachment = object_of(entry.get("attachment")) if entry.get("type") == "attachment" else {}
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode") in ("prompt", None)
    return attachment if is_prompt else {}


def _is_human(fields: dict[str, Any]) -> bool:
    """Other agents and background tasks can prompt too, and `origin` then names them."""
    origin = fields.get("origin")
    return (origin.get("kind") if isinstance(origin, dict) else origin) in ("human", None)


def _typed(text: str) -> str:
    """A user turn without what the tool put into it. A tag that never closes is the user's own mention of it.

    Pasted text stays inside its tags, which tell extraction that the words are not the user's.
    """
    kept, at, unclosed = [], 0, set()
    injected: dict[str, str] = {}
    for tag in _INJECTED.finditer(text):
        is_pasted = tag[1] == "pasted_content"
        if tag.start() < at or tag[1] in unclosed:
            continue
        closing = f"</{tag[0][1:]}" if is_pasted else f"</{tag[1]}>"
        end = text.find(closing, tag.end())
        if end < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[at : end + len(closing) if is_pasted else tag.start()])
        injected[tag[1]] = text[tag.end() : end].strip()
        at = end + len(closing)
    typed = "".join([*kept, text[at:]])
    if words := injected.get("command-args"):
        typed = f"{injected.get('command-name', '')} {words}\n{typed.strip()}"
    return "" if _INTERRUPTED.fullmatch(typed.strip()) else typed


def _left_out(source: Source) -> dict[str, str]:
    """The entries that only later ones show to be no part of the conversation, each with the reason."""
    parents: dict[str, str | None] = {}
    prompts: set[str] = set()
    commands: set[str] = set()
    settings: set[str] = set()
    leaves: dict[str, str] = {}
    previous: str | None = None
    for record in records(source):
        entry = record.fields if isinstance(record, Record) else {}
        uuid = text_of(entry.get("uuid"))
        if not uuid or uuid in parents or entry.get("isSidechain"):
            continue
        parent = text_of(entry.get("parentUuid") or entry.get("logicalParentUuid")) or None
        raw = speech.spoken(object_of(entry.get("message")).get("content") or entry.get("content"))
        if raw.startswith(("<command-name>", "<command-message>")):
            commands.add(uuid)
        elif parent and parent in commands and raw.startswith(_LOCAL_OUTPUT):  # /model opus never reached the model
            settings.add(parent)
        compacted = entry.get("isCompactSummary") or entry.get("subtype") == "compact_boundary"
        follows = parent or compacted or ((uuid in commands or _queued_prompt(entry)) and any(parents.values()))
        # A parent that was lost with a bad line, or that was left unnamed, must not cut off all before it.
        parents[uuid] = previous if parent not in parents and follows else parent
        previous = uuid
        if isinstance(_speech(entry), str):
            leaves[text_of(entry.get("sessionId"))] = uuid
            if entry["type"] == "user":
                prompts.add(uuid)
    abandoned = _abandoned(parents, prompts, leaves.values())
    return dict.fromkeys(abandoned, speech.ABANDONED) | dict.fromkeys(settings, "command to Claude Code itself")


def _abandoned(parents: dict[str, str | None], prompts: set[str], leaves: Iterable[str]) -> set[str]:
    """The entries that the user rewound past: each prompt off the path to the last message, and all under it.

    Other forks come from parallel tool calls, and are kept.
    """
    if not any(parents.values()):
        return set()
    live: set[str] = set()
    for leaf in leaves:
        live.update(speech.lineage(leaf, lambda uuid: None if uuid in live else parents[uuid]))
    abandoned: set[str] = set()
    for uuid, parent in parents.items():
        if uuid not in live and (uuid in prompts or parent in abandoned):
            abandoned.add(uuid)
    return abandoned
