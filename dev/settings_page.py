"""Writes docs/settings.md from the settings' own descriptions. A test holds the page to them."""

from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings

from daicho.settings.all import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_TITLES = {"OAuth": "OAuth", "Mcp": "MCP", "Limit": "Limits", "Llm": "Language models"}
_INTRODUCTION = """# Settings

Configure a node with environment variables, as in `DAICHO_PORT=9000 daicho serve`. In Python, pass the same name to
`daicho.open` in lower case and without `DAICHO_`, as in `daicho.open("./daicho-data", "me", sensitive="allow")`. A
command's flag wins over a variable, and an empty variable counts as unset. If a value is wrong, the node stops with a
message that names the setting.

Clients and commands also read `DAICHO_URL`, `DAICHO_KEY` and `DAICHO_IDENTITY`. The commands for [agents](agents.md)
read `DAICHO_DOMAIN`, `DAICHO_HOOK_THRESHOLD` and `DAICHO_HOOK_CONTEXT_WINDOW` too.

`make promises` generates this page from the descriptions in `daicho/settings/`.
"""


def text() -> str:
    groups = [base for base in Settings.__bases__ if base is not BaseSettings]
    return "\n".join([_INTRODUCTION, *map(_section, groups)])


def _section(group: type[BaseModel]) -> str:
    title = group.__name__.removesuffix("Settings")
    rows = "".join(_row(name, field) for name, field in group.model_fields.items())
    return f"## {_TITLES.get(title, title)}\n\n| Variable | Default | Meaning |\n|---|---|---|\n{rows}"


def _row(name: str, field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    shown = f"`{str(default).lower() if isinstance(default, bool) else default}`" if default or default == 0 else ""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    meaning = f"{field.description}" + (f" One of {', '.join(f'`{each}`' for each in choices)}." if choices else "")
    return f"| `DAICHO_{name.upper()}` | {shown} | {meaning} |\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
