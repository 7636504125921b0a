"""Claude.ai's export: conversations with `chat_messages`. Newer ones hold every branch, linked by parent."""

from collections.abc import Iterator
from typing import Any

from daicho.producers.importing.readers import speech, times
from daicho.producers.importing.readers.items import Hints, Item, Message, Skipped, Unreadable
from daicho.producers.importing.readers.records import Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source


def recognises(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("chat_messages"), list)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    return each(records(source), lambda record: _conversation(record, hints))


def _conversation(record: Record, hints: Hints) -> Iterator[Item]:
    session_id = text_of(record.fields.get("uuid"))
    if not (session_id and recognises(record.fields)):
        raise Unreadable("the conversation has no uuid or no chat_messages")
    messages = [object_of(message) for message in record.fields["chat_messages"]]
    if not messages:
        yield Skipped("empty conversation")
        return
    kept = _current_branch(messages, text_of(record.fields.get("current_leaf_message_uuid")))
    yield from each((Record(record.line, message) for message in kept), lambda one: [_message(one, session_id, hints)])
    if len(messages) > len(kept):
        yield Skipped(speech.ABANDONED, len(messages) - len(kept))


def _current_branch(messages: list[dict[str, Any]], leaf: str) -> list[dict[str, Any]]:
    by_id = {text_of(message.get("uuid")): message for message in messages}
    parents = {uuid: text_of(message.get("parent_message_uuid")) for uuid, message in by_id.items()}
    linked = [parent for parent in parents.values() if parent]
    if len(set(linked)) == len(linked) or not any(parent in by_id for parent in linked):
        return messages  # no two share a parent, so nothing was edited
    if leaf not in by_id:
        leaf = max(reversed(by_id), key=lambda uuid: text_of(by_id[uuid].get("created_at")))
    return [by_id[uuid] for uuid in speech.lineage(leaf, parents.get) if uuid in by_id]


def _message(record: Record, session_id: str, hints: Hints) -> Item:
    fields = record.fields
    if isinstance(role := speech.speaker(fields.get("sender")), Skipped):
        return role
    # `text` also renders reasoning and tool blocks, so it serves only where there are no blocks.
    content = fields.get("content") or fields.get("text")
    if not (text := speech.spoken(content)):
        return speech.silence(content)
    said = times.stamp(fields.get("created_at"), hints)
    return Message(session_id, text_of(fields.get("uuid")) or None, role, text, said, line=record.line)
