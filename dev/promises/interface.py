"""The public interface as lists of plain statements, each of which a program may rely on.

A statement that stops being true is a break. So a new required argument shows as the loss of a `needs` line.
"""

import inspect
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import typer.main
from pydantic import BaseModel

from daicho.api.tools.catalogue import TOOLS
from daicho.cli import application
from daicho.settings.all import Settings
from dev.openapi import openapi_spec
from dev.promises import FOLDER

PUBLIC_MODULES = [
    "daicho",
    "daicho.errors",
    "daicho.api.adapters.anthropic",
    "daicho.api.adapters.functions",
    "daicho.api.adapters.langgraph",
    "daicho.producers.publisher",
]
_Schema = dict[str, Any]


def _openapi() -> Iterator[str]:
    spec = openapi_spec()
    schemas = spec["components"]["schemas"]
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            parameters = operation.get("parameters", [])
            yield _needs(route, [each["name"] for each in parameters if each.get("required")])
            for each in parameters:
                yield from _shape(f"{route} takes {each['in']}.{each['name']}", each["schema"], schemas, True)
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _shape(f"{route} takes body", content["schema"], schemas, True)
            for status, reply in operation["responses"].items():
                for media, content in reply.get("content", {}).items() if status.startswith("2") else ():
                    yield f"{route} gives {status} {media}"
                    yield from _shape(f"{route} gives body", content.get("schema", {}), schemas, False)


def _mcp() -> Iterator[str]:
    for tool in TOOLS.values():
        schema = tool.arguments.model_json_schema()
        yield from _shape(f"{tool.name} takes arguments", schema, schema.get("$defs", {}), True)


def _shape(place: str, schema: _Schema, named: _Schema, is_input: bool) -> Iterator[str]:
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        yield from _shape(place, named[name], named | {name: {}}, is_input)  # a schema may hold itself
    for choice in schema.get("anyOf", ()):
        yield from _shape(place, choice, named, is_input) if choice.get("type") != "null" else ()
    if "properties" in schema:
        if is_input:
            yield _needs(place, schema.get("required", []))
        for name, field in schema["properties"].items():
            yield from _shape(f"{place}.{name}", field, named, is_input)
    elif "items" in schema:
        yield from _shape(f"{place}[]", schema["items"], named, is_input)
    elif "enum" in schema:
        yield from (f"{place} = {value}" for value in schema["enum"])
    elif not reference and "anyOf" not in schema:
        yield f"{place}: {schema.get('type', 'any')}"


def _cli() -> Iterator[str]:
    yield from _command("daicho", typer.main.get_command(application()))
    yield from (f"DAICHO_{name.upper()}" for name in Settings.model_fields)


def _command(place: str, command: Any) -> Iterator[str]:
    yield _needs(place, [each.opts[0] for each in command.params if each.required])
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{place} argument {number}: {each.name}" for number, each in enumerate(arguments, 1))
    for option in (each for each in command.params if each not in arguments):
        yield from (f"{place} {flag}" for flag in [*option.opts, *option.secondary_opts])
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{place} {name}", inner)


def _python() -> Iterator[str]:
    for module in map(import_module, PUBLIC_MODULES):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in filter(_is_public, getattr(module, "__all__", own)):
            yield from _named(f"{module.__name__}.{name}", getattr(module, name))


def _named(place: str, value: Any) -> Iterator[str]:
    if inspect.isclass(value):
        yield place
        ours = [base for base in value.__mro__ if base.__module__.startswith("daicho.")]
        yield from (f"{place} is a {base.__name__}" for base in ours[1:] if issubclass(value, Exception))
        if issubclass(value, BaseModel):
            yield from (f"{place}.{name}" for name in value.model_fields)
            return
        for base in reversed(ours):
            for name, member in vars(base).items():
                if _is_public(name) or (name == "__init__" and not place.endswith("Client")):
                    yield from _named(f"{place}.{name}", inspect.unwrap(getattr(member, "describe", member)))
    elif inspect.isfunction(value):
        yield from _signature(place, value)
    else:
        yield place


def _signature(place: str, function: Callable[..., Any]) -> Iterator[str]:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield _needs(place, [each.name for each in named if each.default is each.empty])
    for number, each in enumerate(parameters, 1):
        position = f" as argument {number}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{place} takes {each.name if each in named else 'any other'}{position}"


def _is_public(name: str) -> bool:
    return not name.startswith("_")


def _needs(place: str, names: list[str]) -> str:
    return f"{place} needs {', '.join(sorted(names)) or 'nothing'}"


SNAPSHOTS: dict[str, Callable[[], Iterator[str]]] = {"openapi": _openapi, "mcp": _mcp, "cli": _cli, "python": _python}


def promised(snapshot: str) -> set[str]:
    path = FOLDER / f"{snapshot}.txt"
    return set(path.read_text(encoding="utf-8").splitlines()) if path.exists() else set()


def add_new() -> None:
    for snapshot, statements in SNAPSHOTS.items():
        lines = sorted(promised(snapshot) | set(statements()))
        (FOLDER / f"{snapshot}.txt").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
