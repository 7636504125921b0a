"""A model's opinion of how sensitive a text is, for the privacy screen."""

from collections.abc import Mapping

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm

_TIMEOUT = 10.0  # a write is waiting
_LONGEST_TEXT = 8000


class SensitivityJudge:
    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    def __call__(self, text: str) -> Mapping[str, float]:
        """A score from 0 to 1 for `health`, `address` and `finance`. Raises LlmFailed."""
        data = prompts.as_data(text=text[:_LONGEST_TEXT])
        reply = self._llm.ask(prompts.SENSITIVITY, data, prompts.Sensitivity, timeout=_TIMEOUT)
        return {category: min(1.0, max(0.0, score)) for category, score in reply.model_dump().items()}
