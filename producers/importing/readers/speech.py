"""What was said in a message, as against tool calls, reasoning and attachments."""

from collections.abc import Callable
from typing import Any, Literal

from daicho.producers.importing.readers.items import Skipped, Unreadable
from daicho.producers.importing.readers.records import object_of, text_of

TOOL = "tool call or result"
SYSTEM = "system prompt"
REASONING = "model reasoning"
NO_TEXT = "message with no text"
ABANDONED = "abandoned edit or regenerated reply"

_ROLES: dict[str, Literal["user", "assistant"] | Skipped] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "system": Skipped(SYSTEM),
    "developer": Skipped(SYSTEM),
    "tool": Skipped(TOOL),
    "function": Skipped(TOOL),
}
_SPOKEN = {"text", "input_text", "output_text", "audio_transcription"}


def speaker(role: object) -> Literal["user", "assistant"] | Skipped:
    """Who speaks in this role, or why it is not speech."""
    if found := _ROLES.get(text_of(role).lower()):
        return found
    raise Unreadable("the role is missing, or is not user, assistant, system or tool")


def spoken(content: object, clean: Callable[[str], str] = str) -> str:
    """The text of `content`, which is a string, null, a block or a list of strings and blocks."""
    if isinstance(content, float):
        return str(content)
    blocks = content if isinstance(content, list) else [content]
    texts = (object_of(block).get("text") if _kind(block) in _SPOKEN else block for block in blocks)
    return "\n\n".join(text for raw in texts if (text := clean(text_of(raw)).strip()))


def silence(content: object) -> Skipped:
    """Why `content` holds no speech."""
    kinds = " ".join(_kind(block) for block in content) if isinstance(content, list) else ""
    return Skipped(TOOL if "tool" in kinds else REASONING if "thinking" in kinds or "reasoning" in kinds else NO_TEXT)


def lineage(leaf: str | None, parent_of: Callable[[str], Any]) -> list[str]:
    """The ids from the root of a tree down to `leaf`. A cycle ends the walk."""
    path: dict[str, None] = {}
    while isinstance(leaf, str) and leaf not in path:
        path[leaf] = None
        leaf = parent_of(leaf)
    return list(reversed(path))


def _kind(block: object) -> str:
    fields = object_of(block)
    if fields.get("thought"):
        return "thinking"
    return text_of(fields.get("type") or fields.get("content_type")) or ("text" if "text" in fields else "")
