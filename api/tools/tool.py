"""What a tool is: words for the model, and a translation of its arguments into a request to a route."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from daicho.api.client.calls import Call

_ADVICE = {"type": "string", "description": "What to do next, if the gate refused, held or masked something"}


@dataclass(frozen=True)
class Tool:
    """`call` takes the arguments that were given, after `arguments` has checked them."""

    name: str
    title: str
    description: str
    arguments: type[BaseModel]
    results: tuple[type[BaseModel], ...]
    call: Callable[[dict[str, Any]], Call[Any]]
    read_only: bool = False
    destructive: bool = False

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """JSON Schema with no references and no nulls, which some models' APIs refuse."""
        schema = self.arguments.model_json_schema()
        schema.pop("description", None)
        plain: dict[str, Any] = _plain(schema, schema.get("$defs", {}), nulls=False)
        return plain

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        schemas = [result.model_json_schema(mode="serialization") for result in self.results]
        shapes: list[dict[str, Any]] = [_plain(schema, schema.get("$defs", {}), nulls=True) for schema in schemas]
        if len(shapes) > 1:
            return {"type": "object", "anyOf": shapes}
        if not self.read_only:
            shapes[0]["properties"]["advice"] = _ADVICE
        return shapes[0]


def _plain(schema: Any, definitions: dict[str, Any], nulls: bool) -> Any:
    """A schema with its references written out, and without the titles that only repeat names."""
    if isinstance(schema, list):
        return [_plain(each, definitions, nulls) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {word: value for word, value in schema.items() if word not in ("title", "$defs")}
    if not nulls and schema.get("default", "") is None:
        del schema["default"]
    if "$ref" in schema:
        return _plain(definitions[schema.pop("$ref").rpartition("/")[2]] | schema, definitions, nulls)
    if not nulls and {"type": "null"} in schema.get("anyOf", ()):
        rest = [each for each in schema.pop("anyOf") if each != {"type": "null"}]
        return _plain((rest[0] if len(rest) == 1 else {"anyOf": rest}) | schema, definitions, nulls)
    for word in ("anyOf", "items", "additionalProperties", "propertyNames"):
        if word in schema:
            schema[word] = _plain(schema[word], definitions, nulls)
    if "properties" in schema:
        schema["properties"] = {name: _plain(each, definitions, nulls) for name, each in schema["properties"].items()}
    return schema
