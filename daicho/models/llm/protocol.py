"""What the client needs to know of a provider's protocol."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Ending = Literal["complete", "cut off", "refused", "unfit"]


@dataclass(frozen=True, slots=True)
class Question:
    """`without` names the optional features of the protocol that the request must not use."""

    model: str
    instructions: str
    data: str
    schema_name: str
    schema: dict[str, Any]
    max_tokens: int
    without: frozenset[str] = frozenset()

    def instructions_with_schema(self) -> str:
        """For a provider that takes no schema in the request."""
        return f"{self.instructions}\nThe JSON must fit this schema: {json.dumps(self.schema)}"


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending
    input_tokens: int
    output_tokens: int


class Wire(Protocol):
    url: str
    headers: dict[str, str]
    optional: Mapping[str, tuple[str, ...]]
    """The features that a request can do without, each with the fields by which a provider's error names it."""

    def body(self, question: Question) -> dict[str, Any]: ...

    def completion(self, response: bytes) -> Completion:
        """Raises pydantic's ValidationError if the response is not of this protocol."""
        ...
