"""Every setting, each of which is also a `DAICHO_*` variable."""

from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from daicho.errors import Misconfigured
from daicho.settings.integrity import IntegritySettings
from daicho.settings.kafka import KafkaSettings
from daicho.settings.lifecycle import LifecycleSettings
from daicho.settings.limits import LimitSettings
from daicho.settings.llm import LlmSettings
from daicho.settings.mcp import McpSettings
from daicho.settings.migration import MigrationSettings
from daicho.settings.node import NodeSettings
from daicho.settings.oauth import OAuthSettings
from daicho.settings.privacy import PrivacySettings
from daicho.settings.recall import RecallSettings


class Settings(
    BaseSettings,
    NodeSettings,
    KafkaSettings,
    OAuthSettings,
    McpSettings,
    LimitSettings,
    IntegritySettings,
    PrivacySettings,
    RecallSettings,
    LifecycleSettings,
    LlmSettings,
    MigrationSettings,
):
    model_config = SettingsConfigDict(env_prefix="DAICHO_", env_ignore_empty=True, hide_input_in_errors=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """No file is read, and looking through the fields for one would take as long again."""
        return init_settings, env_settings


def load_settings(**given: Any) -> Settings:
    """The settings from the environment, overridden by those given that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problems = (
            "".join(f"DAICHO_{name}: ".upper() for name in each["loc"][:1]) + each["msg"] for each in error.errors()
        )
        raise Misconfigured("; ".join(problems).replace("Value error, ", "")) from None
