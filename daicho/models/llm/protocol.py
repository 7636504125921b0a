"""What the client needs to know of a provider's protocol."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

Ending = Literal["complete", "cut off", "refused"]


@dataclass(frozen=True, slots=True)
class Question:
    model: str
    instructions: str
    data: str
    schema_name: str
    schema: dict[str, Any]
    max_tokens: int


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending
    input_tokens: int
    output_tokens: int


class Wire(Protocol):
    url: str
    headers: dict[str, str]

    def body(self, question: Question) -> dict[str, Any]: ...

    def completion(self, response: bytes) -> Completion:
        """Raises pydantic's ValidationError if the response is not of this protocol."""
        ...
