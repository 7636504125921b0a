"""What the write gate does with secrets and sensitive text."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator
from pydantic_settings import NoDecode

Action = Literal["refuse", "mask", "allow"]

DEFAULT_RULES: dict[str, Action] = {
    "card": "refuse",
    "my_number": "refuse",
    "ssn": "refuse",
    "private_key": "refuse",
    "api_token": "refuse",
    "secret": "refuse",
    "id_number": "refuse",
    "phone": "mask",
    "email": "mask",
}


class PrivacySettings(BaseModel):
    """The operator's choices for the three privacy stages."""

    sensitive: Literal["ask", "allow", "refuse"] = Field(
        "ask", description="What happens to sensitive text: hold it for the owner's consent, store it, or refuse it."
    )
    sensitive_threshold: float = Field(0.6, gt=0, le=1, description="The score from which text counts as sensitive.")
    sensitive_terms: Annotated[tuple[str, ...], NoDecode] = Field(
        (), description="Words and phrases that make a text sensitive, such as `layoffs,Project Heron`."
    )
    privacy_rules: Annotated[dict[str, Action], NoDecode] = Field(
        default_factory=dict,
        description=f"Rules set to refuse, mask or allow, such as `phone=allow`. Rules: {', '.join(DEFAULT_RULES)}.",
    )
    consent_days: float = Field(7, gt=0, le=36_500, description="How many days a held item waits for consent.")

    @field_validator("sensitive_terms", mode="before")
    @classmethod
    def _read_terms(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return _json(value) if value.lstrip().startswith("[") else _items(value)

    @field_validator("privacy_rules", mode="before")
    @classmethod
    def _read_rules(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith("{"):
            return _json(value)
        pairs = [item.partition("=") for item in _items(value.lower())]
        if not all(equals for _, equals, _ in pairs):
            raise ValueError("write each rule as RULE=ACTION, such as phone=allow,email=refuse")
        return {rule.strip(): action.strip() for rule, _, action in pairs}

    @field_validator("privacy_rules")
    @classmethod
    def _know_rules(cls, rules: dict[str, Action]) -> dict[str, Action]:
        if unknown := sorted(rules.keys() - DEFAULT_RULES.keys()):
            raise ValueError(f"unknown privacy rule {', '.join(unknown)}; the rules are {', '.join(DEFAULT_RULES)}")
        return rules


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.replace("、", ",").split(",") if item.strip()]


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"this starts like JSON but is not: {error.msg}") from None
