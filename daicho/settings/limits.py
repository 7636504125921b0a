"""How much one request, and one credential, may ask of a node. The upper bounds keep a record under 1 MB."""

from pydantic import BaseModel, Field


class LimitSettings(BaseModel):
    max_memory_chars: int = Field(8000, ge=1, le=100_000, description="Characters in a memory.")
    max_query_chars: int = Field(8000, ge=1, description="Characters in a query.")
    max_message_bytes: int = Field(512 * 1024, ge=1, le=900_000, description="Bytes in a message or a document.")
    max_messages: int = Field(1000, ge=1, description="Messages in one request.")
    max_request_bytes: int = Field(16 * 1024 * 1024, ge=1, description="Bytes in one request.")
    max_request_values: int = Field(100_000, ge=1, description="JSON values in one request.")
    max_attribute_depth: int = Field(8, ge=1, le=100, description="Levels of nesting in attributes.")
    max_attribute_bytes: int = Field(
        64 * 1024, ge=1, le=400_000, description="Bytes of JSON in a memory's or query's attributes."
    )
    max_requests_per_second: float = Field(2000, gt=0, description="Requests a second from one credential.")
    max_concurrent_requests: int = Field(
        256,
        ge=2,
        description="Requests at one time. Each megabyte of a body counts as one more. One identity may use half.",
    )
