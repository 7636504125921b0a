"""The tools' arguments: the fields of their routes, less `identity`, which only a credential may settle."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, create_model

from daicho.schemas.wire.continuity import BriefingRequest, Decision, HandoffRequest, Lines
from daicho.schemas.wire.fields import Name, Reason, Text
from daicho.schemas.wire.lifecycle import FeedbackRequest
from daicho.schemas.wire.memories import Ids, ListRequest, Memory, Remembered, RememberRequest
from daicho.schemas.wire.messages import IngestRequest
from daicho.schemas.wire.profile import ProfileRequest
from daicho.schemas.wire.recall import RecallRequest


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


def _arguments_of(request: type[BaseModel], *left_out: str, **more: Any) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in request.model_fields.items()
        if name not in ("identity", *left_out)
    }
    return create_model(f"{request.__name__}Arguments", __base__=_Arguments, **(fields | more))


_RETRY_KEY = Field(
    None, max_length=200, pattern="^[!-~]+$", description="Any unique word; a call that repeats it applies once"
)
_REJECTED = AliasChoices("rejected", "rejected_alternatives", "alternatives")

RememberArguments = _arguments_of(
    RememberRequest,
    "related",
    type=(Literal["fact", "event", "instruction", "task", "decision"], "fact"),
    why=(Text | None, Field(None, description="For a decision: the reasons, which are kept word for word")),
    rejected=(Lines, Field(validation_alias=_REJECTED, description="For a decision: the alternatives that lost")),
    constraints=(Lines, Field(description="For a decision: what must hold for it to stand")),
    idempotency_key=(str | None, _RETRY_KEY),
)
# Every recall by a model is on record, and no model chooses whose memory it reads.
RecallArguments = _arguments_of(RecallRequest, "dry_run", "identities")
ListArguments = _arguments_of(ListRequest)
IngestArguments = _arguments_of(IngestRequest)
BriefingArguments = _arguments_of(BriefingRequest)
ProfileArguments = _arguments_of(ProfileRequest)
FeedbackArguments = _arguments_of(FeedbackRequest, idempotency_key=(str | None, _RETRY_KEY))
HandoffArguments = _arguments_of(HandoffRequest, idempotency_key=(str | None, _RETRY_KEY))


class GetArguments(_Arguments):
    id: Name = Field(validation_alias=AliasChoices("id", "memory_id"), description="An id from another tool's result")


class ForgetArguments(GetArguments):
    reason: Reason | None = Field(None, description="Why, for the history")


class SupersedeArguments(_Arguments):
    id: Name = Field(description="The id of the memory that is true now")
    supersedes: Ids = Field(description="The id of the memory that it replaces, or several")
    reason: Reason | None = Field(None, description="Why, for the history")


class RememberResult(Remembered):
    """The gate's verdict, with the memory or the decision if it was kept."""

    memory: Memory | None = None
    decision: Decision | None = None
