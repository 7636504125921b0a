"""The shapes that chat APIs and frameworks give a message, brought to one: `role`, and `content` as text."""

from collections.abc import Mapping
from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function", "chat")
_REASONING = ("reasoning", "reasoning_text", "thinking")


def whole_characters(text: str) -> str:
    """Replace half an emoji, which a tool leaves when it cuts a string, with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_role(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A message's fields under the usual names, whether LangChain or the Vercel AI SDK wrote them."""
    found = _of_langchain(fields)
    if isinstance(role := found.get("role"), str):
        found["role"] = _ROLES.get(role, role)
    if isinstance(found.get("parts"), list) and not found.get("content"):
        found["content"] = found["parts"]
    return found


def plain_message(message: object) -> object:
    """A message as `ingest` reads it. What is not a message comes back unchanged, for the validator to refuse."""
    if isinstance(message, list | tuple) and len(message) == 2:  # LangChain's ("human", "Hello")
        message = {"role": message[0], "content": message[1]}
    elif hasattr(message, "model_dump"):
        message = message.model_dump()
    if not isinstance(message, Mapping):
        return message
    fields = with_role(message)
    fields["content"] = _spoken_text(fields.get("content"))
    if fields.get("timestamp") is None:
        fields["timestamp"] = fields.get("createdAt")
    given = {name: fields[name] for name in ("role", "content", "id", "name", "timestamp") if name in fields}
    return {name: whole_characters(value) if isinstance(value, str) else value for name, value in given.items()}


def _of_langchain(fields: Mapping[str, Any]) -> dict[str, Any]:
    """It names the speaker by `type`, or by a class, and may nest the rest under `data` or `kwargs`."""
    kind = fields.get("type")
    if kind == "constructor" and isinstance(path := fields.get("id"), list) and path:
        kind = path[-1]
    kind = kind.lower().removesuffix("chunk").removesuffix("message") if isinstance(kind, str) else None
    if "role" in fields or kind not in _LANGCHAIN_TYPES:
        return dict(fields)
    inner = fields.get("kwargs") or fields.get("data")
    found = dict(inner if isinstance(inner, Mapping) else fields)
    return found | {"role": found.get("role") or kind} if "content" in found else dict(fields)


def _spoken_text(content: object) -> object:
    """Content is text, null or a list of blocks, of which only text is speech."""
    if content is None:
        return ""
    if not isinstance(content, list):
        return content
    blocks = [{"text": block} if isinstance(block, str) else block for block in content]
    if not all(isinstance(block, dict) and block for block in blocks):
        return content
    spoken = (block for block in blocks if block.get("type") not in _REASONING and not block.get("thought"))
    return "\n".join(block["text"] for block in spoken if isinstance(block.get("text"), str))
