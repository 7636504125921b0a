"""Chat messages as APIs and frameworks give them: loose `{role, content}` objects, or `{"messages": [...]}`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from daicho.producers.importing.readers import speech, times
from daicho.producers.importing.readers.items import BadLine, Hints, Item, Message, Skipped, Unreadable
from daicho.producers.importing.readers.records import Record, each, object_of, records, text_of
from daicho.producers.importing.readers.sources import Source
from daicho.schemas.wire.message_shapes import with_role

_SESSION = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id")
_TIME = ("timestamp", "created_at", "createdAt", "time", "date")
_TOOL_ITEMS = ("function_call", "function_call_output", "reasoning")
_UNIQUE_ID_CHARS = 16


def recognises(fields: dict[str, Any]) -> bool:
    if isinstance(messages := fields.get("messages"), list):
        return any("role" in with_role(object_of(message)) for message in messages)
    fields = with_role(fields)
    return "role" in fields and ("content" in fields or "tool_calls" in fields)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    loose = _Conversation(source.path.stem, None, hints)
    numbers = count(1)

    def read_record(record: Record) -> Iterator[Item]:
        if not isinstance(messages := record.fields.get("messages"), list):
            yield from loose.read(record)
            return
        named = text_of(_first(record.fields, (*_SESSION, "id", "uuid")))
        conversation = _Conversation(f"{source.path.stem}#{next(numbers)}", named, hints)
        for number, message in enumerate(messages, 1):
            for item in each([Record(record.line, object_of(message))], conversation.read):
                yield replace(item, reason=f"message {number}: {item.reason}") if isinstance(item, BadLine) else item

    return each(records(source), read_record)


class _Conversation:
    """Messages that name no session take the file's name and their first time, which growing does not change."""

    def __init__(self, file_name: str, session_id: str | None, hints: Hints) -> None:
        self._file_name = file_name
        self._session_id = session_id
        self._hints = hints
        self._fallback: str | None = None

    def read(self, record: Record) -> Iterator[Item]:
        fields = with_role(record.fields)
        if fields.get("type") in _TOOL_ITEMS:
            yield Skipped(speech.REASONING if fields["type"] == "reasoning" else speech.TOOL)
        elif isinstance(role := speech.speaker(fields.get("role")), Skipped):
            yield role
        elif text := speech.spoken(fields.get("content")):
            said = times.stamp(_first(fields, _TIME), self._hints)
            self._fallback = self._fallback or self._file_name + (f"@{int(said.timestamp())}" if said else "")
            session_id = text_of(_first(fields, _SESSION)) or self._session_id or self._fallback
            turn_id = text_of(_first(fields, ("id", "turn_id", "uuid")))
            if session_id == self._file_name and len(turn_id) < _UNIQUE_ID_CHARS:
                turn_id = ""  # or message 1 of another chat.json would be taken for a revision of this one
            yield Message(
                session_id, turn_id or None, role, text, said, text_of(fields.get("name")) or None, record.line
            )
        elif fields.get("tool_calls") or fields.get("function_call"):
            yield Skipped(speech.TOOL)
        elif "content" in fields:
            yield speech.silence(fields["content"])
        else:
            raise Unreadable("the message has no content field")


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
