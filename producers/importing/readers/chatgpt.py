"""ChatGPT's export, in which a conversation is a tree and `current_node` is the leaf that the user kept."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from daicho.producers.importing.readers import speech, times
from daicho.producers.importing.readers.items import BadLine, Hints, Item, Message, Skipped, Unreadable
from daicho.producers.importing.readers.records import Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source

# A marker is a kind and its fields. One that a stopped reply left open ends with its line.
_MARKER = re.compile("( ?)\ue200(?:([^\ue200\ue201]*+)\ue201|[^\ue200\ue201\n]*)")
_LEFT_OVER = re.compile("[\ue201-\ue206]|【\\d+(?::\\d+)?†[^【】]*】")


def recognises(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("mapping"), dict) and ("current_node" in fields or "create_time" in fields)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    return each(records(source), lambda record: _conversation(record, hints))


def _conversation(record: Record, hints: Hints) -> Iterator[Item]:
    fields = record.fields
    if not isinstance(fields.get("mapping"), dict):
        raise Unreadable("the conversation has no mapping")
    nodes = {node_id: object_of(node) for node_id, node in fields["mapping"].items()}
    messages = {node_id: node["message"] for node_id, node in nodes.items() if object_of(node.get("message"))}
    if not messages:
        yield Skipped("empty conversation")
        return
    if fields.get("is_do_not_remember"):
        yield Skipped("conversation marked do-not-remember", len(messages))
        return
    path = speech.lineage(_leaf(fields, nodes, hints), lambda node_id: nodes.get(node_id, {}).get("parent"))
    kept = [node_id for node_id in path if node_id in messages]
    said = _time(fields, hints)
    session_id = text_of(fields.get("conversation_id") or fields.get("id")) or f"chatgpt:{text_of(path[0])}"
    for node_id in kept:
        said = _time(messages[node_id], hints) or said
        try:
            yield _message(Record(record.line, messages[node_id]), session_id, text_of(node_id), said)
        except Unreadable as error:
            yield BadLine(record.line, str(error))
    if len(messages) > len(kept):
        yield Skipped(speech.ABANDONED, len(messages) - len(kept))


def _leaf(fields: dict[str, Any], nodes: dict[str, dict[str, Any]], hints: Hints) -> str:
    """Where `current_node` is missing, the newest leaf is the one that the user saw last."""
    if (current := text_of(fields.get("current_node"))) in nodes:
        return current
    parents = {text_of(node.get("parent")) for node in nodes.values()}

    def age(node_id: str) -> float:
        said = _time(object_of(nodes[node_id].get("message")), hints)
        return said.timestamp() if said else 0

    return max(reversed([node_id for node_id in nodes if node_id not in parents] or list(nodes)), key=age)


def _message(record: Record, session_id: str, turn_id: str, said: datetime | None) -> Item:
    message = record.fields
    role = speech.speaker(object_of(message.get("author")).get("role"))
    content, metadata = object_of(message.get("content")), object_of(message.get("metadata"))
    kind = content.get("content_type", "text")
    if isinstance(role, Skipped):
        return role
    if metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message"):
        return Skipped("hidden message")
    if kind in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis":
        return Skipped(speech.REASONING)
    if message.get("recipient") not in (None, "all"):
        return Skipped(speech.TOOL)
    if kind not in ("text", "multimodal_text"):
        return Skipped("hidden message" if str(kind).endswith("context") else speech.TOOL)
    text = speech.spoken(content.get("parts"), _without_markers)
    return Message(session_id, turn_id, role, text, said, line=record.line) if text else Skipped(speech.NO_TEXT)


def _without_markers(text: str) -> str:
    """The text as ChatGPT showed it, less the citations, pictures and widgets."""

    def shown(marker: re.Match[str]) -> str:
        label = _label(*(marker[2] or "").split("\ue202"))
        return label and marker[1] + label

    return _LEFT_OVER.sub("", _MARKER.sub(shown, text))


def _label(kind: str, first: str = "", *rest: str) -> str:
    """The words that a marker stands for in its sentence: an entity's or a product's name, or a link's title."""
    if kind in ("url", "link_title", "video"):
        return f"{first} ({rest[0]})" if rest and rest[0].startswith(("http://", "https://")) else first
    if kind.endswith("entity") or kind == "product":
        try:
            fields = json.loads(first)
        except (ValueError, RecursionError):
            return first
        return text_of(fields[1]) if isinstance(fields, list) and len(fields) > 1 else ""
    return ""


def _time(fields: dict[str, Any], hints: Hints) -> datetime | None:
    with suppress(Unreadable):  # some messages carry 0, and take the time of the one before
        return times.stamp(fields.get("create_time"), hints)
    return None
