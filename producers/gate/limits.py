"""The limits on one request's parts. Each refusal names the field, the limit and its setting."""

import json
from collections.abc import Mapping
from typing import Any

from daicho.errors import Invalid, TooLarge
from daicho.settings.limits import LimitSettings


def check_size(field: str, size: int, limits: LimitSettings, setting: str) -> None:
    """`setting` is a limit such as `max_memory_chars`, whose last word is the unit."""
    if size > (limit := getattr(limits, setting)):
        unit = setting.rpartition("_")[2].replace("chars", "characters")
        raise TooLarge(f"{field}: {size} {unit} is over the limit of {limit} (DAICHO_{setting.upper()})")


def check_attributes(attributes: Mapping[str, Any] | None, limits: LimitSettings) -> None:
    if attributes:
        check_depth(attributes, limits)
        check_size("attributes", json_bytes(attributes), limits, "max_attribute_bytes")


def check_depth(attributes: Mapping[str, Any], limits: LimitSettings) -> None:
    level: list[Any] = [attributes]
    for _ in range(limits.max_attribute_depth):
        children = (child for node in level for child in (node.values() if isinstance(node, Mapping) else node))
        level = [child for child in children if isinstance(child, Mapping | list)]
    if level:
        raise Invalid(
            f"attributes: nested deeper than the limit of {limits.max_attribute_depth} levels "
            "(DAICHO_MAX_ATTRIBUTE_DEPTH)"
        )


def json_bytes(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())
