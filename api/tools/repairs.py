"""Reads a model's arguments as it meant them. Models send blanks for what they leave out, and lists as JSON text."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import AliasChoices

from daicho.api.tools.tool import Tool
from daicho.errors import Invalid


def repaired(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The text of a field that takes only text is never read as JSON."""
    fields = {alias: name for name in tool.arguments.model_fields for alias in _names(tool, name)}
    given = {}
    for alias, value in arguments.items():
        if name := fields.get(alias):
            value = _decoded(name, tool.input_schema["properties"].get(name, {}), value)
            is_blank = not value.strip() if isinstance(value, str) else value == []
            if is_blank and not tool.arguments.model_fields[name].is_required():
                continue
        if value is not None:
            given[alias] = value
    return given


def _names(tool: Tool, name: str) -> list[Any]:
    aliases = tool.arguments.model_fields[name].validation_alias
    return list(aliases.choices) if isinstance(aliases, AliasChoices) else [name]


def _decoded(name: str, schema: dict[str, Any], value: Any) -> Any:
    types = {each.get("type") for each in schema.get("anyOf", [schema])}
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            return value
        if (isinstance(parsed, list) and ("array" in types or name == "domain")) or (
            isinstance(parsed, dict) and "object" in types
        ):
            value = parsed
    if name == "domain" and isinstance(value, list) and "array" not in types:
        if len(value) > 1:
            raise Invalid("domain: a write goes to one domain")
        return value[0] if value else None
    return value
