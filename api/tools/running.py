"""Runs a model's call of a tool. An expected failure is an outcome for the model to read, not an exception."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from daicho.api.client.calls import Call
from daicho.api.tools.advice import advice_on_failure, advice_on_reply
from daicho.api.tools.catalogue import TOOLS
from daicho.api.tools.repairs import repaired
from daicho.errors import DaichoError, Invalid
from daicho.schemas.wire.continuity import Briefing
from daicho.schemas.wire.fields import parse
from daicho.schemas.wire.profile import Profile
from daicho.schemas.wire.recall import Recalled

_NOT_FOR_A_MODEL = {
    "identity": "identity: the credential says whose memory this is, so leave it out",
    "erase": "erase: only the user can erase, with `daicho erase`; leave it out to hide the item",
}


@dataclass(frozen=True)
class Outcome:
    """`text` is for the model. `result` is the route's reply, with any `advice`; it is None after a failure."""

    text: str
    result: dict[str, Any] | None

    @property
    def is_error(self) -> bool:
        return self.result is None


def run_tool(
    send: Callable[[Call[Any]], BaseModel], name: str, arguments: object, domain: str | None = None
) -> Outcome:
    """`send` is that of a `daicho.Client`. `domain` stands in where the model names none."""
    try:
        return _success(send(_call(name, arguments, domain)))
    except DaichoError as error:
        return _failure(error)


async def run_tool_async(
    send: Callable[[Call[Any]], Awaitable[BaseModel]], name: str, arguments: object, domain: str | None = None
) -> Outcome:
    """`run_tool`, with the `send` of a `daicho.AsyncClient`."""
    try:
        return _success(await send(_call(name, arguments, domain)))
    except DaichoError as error:
        return _failure(error)


def _call(name: str, arguments: object, domain: str | None) -> Call[Any]:
    if (tool := TOOLS.get(name)) is None:
        raise Invalid(f"there is no such tool; there are {', '.join(TOOLS)}")
    if not isinstance(arguments, Mapping):
        raise Invalid("the arguments must be a JSON object")
    given = repaired(tool, arguments)
    for field, refusal in _NOT_FOR_A_MODEL.items():
        if given.pop(field, False):
            raise Invalid(refusal)
    if domain and "domain" in tool.arguments.model_fields:
        given.setdefault("domain", domain)
    return tool.call(parse(tool.arguments, given).model_dump(mode="json", exclude_unset=True))


def _success(reply: BaseModel) -> Outcome:
    result = reply.model_dump(mode="json")
    if advice := advice_on_reply(reply):
        result["advice"] = advice
    if isinstance(reply, Briefing):
        return Outcome(reply.context or "The briefing does not fit: raise max_tokens.", result)
    if isinstance(reply, Profile):
        nothing = "The profile does not fit: raise max_tokens." if reply.omitted else "Nothing is known in this domain."
        return Outcome(reply.context or nothing, result)
    if isinstance(reply, Recalled):
        return Outcome(_recalled_text(reply), result)
    return Outcome(json.dumps(result, ensure_ascii=False), result)


def _recalled_text(reply: Recalled) -> str:
    """The context alone, since it is fenced as data and keeps to the budget, and the hits would repeat it."""
    if not reply.hits:
        return "Nothing was found. Try other words, or `domain` `*`."
    context = reply.context or "What was found does not fit: raise max_tokens."
    return "\n".join(filter(None, [reply.answer, context, f"recall_id: {reply.recall_id}"]))


def _failure(error: DaichoError) -> Outcome:
    return Outcome(f"Failed ({error.code}): {error}. {advice_on_failure(error)}", None)
