"""The field types and base classes of requests and replies."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from daicho.errors import Invalid
from daicho.schemas.words import ALL_DOMAINS

_Model = TypeVar("_Model", bound=BaseModel)


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("must not be blank")
    return text


def printable(text: str) -> str:
    if not text.isprintable():
        first = next(each for each in text if not each.isprintable())
        raise ValueError(f"must not hold control characters, invisible ones or unusual spaces (U+{ord(first):04X})")
    return text


def _one_domain(domain: str) -> str:
    if domain == ALL_DOMAINS:
        raise ValueError("`*` is for reads; a write goes to one domain")
    return domain


def _with_zone(time: datetime) -> datetime:
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if not (1 < time.year < 9999 and 1 < time.astimezone(UTC).year < 9999):
        raise ValueError("the year must be from 2 to 9998")
    return time


def _strict_json(value: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, TypeError, RecursionError):
        raise ValueError("must be plain JSON, with finite numbers and valid Unicode") from None
    return value


# A length constraint also makes pydantic refuse text that is not valid Unicode.
AnyText = Annotated[str, StringConstraints(min_length=0)]
Text = Annotated[str, StringConstraints(min_length=1), AfterValidator(_not_blank)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_not_blank)]
IdentityName = Annotated[Name, AfterValidator(printable)]
Domain = Annotated[Name, AfterValidator(_one_domain)]
Domains = Name | Annotated[list[Name], Field(min_length=1, max_length=100)]
Reason = Annotated[str, StringConstraints(max_length=2000)]
PageSize = Annotated[int, Field(ge=1, le=1000)]
Time = Annotated[datetime, AfterValidator(_with_zone), Field(description="RFC 3339; UTC if it has no zone")]
JsonObject = Annotated[dict[str, Any], AfterValidator(_strict_json)]


class Request(BaseModel):
    """The base of requests. An unknown field is an error, since it is most often a typing mistake."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    identity: IdentityName | None = Field(None, description="Another identity, for which the credential has a grant")


class Reply(BaseModel):
    """The base of replies. An unknown field is ignored, so that an older client can talk to a newer node."""

    model_config = ConfigDict(defer_build=True)


class Written(Reply):
    """A write's place in the ledger, which a read may name as `after`."""

    position: str


def explain(errors: Any) -> str:
    """Pydantic's errors as one line that names each field, and quotes no value."""
    lines = []
    for error in errors[:5]:
        place = [str(part)[:40] for part in error["loc"] if "[" not in str(part)]
        if len(place) > 1 and place[0] in ("body", "query", "path", "header"):
            del place[0]
        lines.append(f"{'.'.join(place) or 'body'}: {error['msg'].removeprefix('Value error, ')}")
    return "; ".join(dict.fromkeys(lines)).encode(errors="replace").decode()


def parse(model: type[_Model], fields: object) -> _Model:
    """Validate what a user gave, raising Invalid."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None
