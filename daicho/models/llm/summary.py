"""Has a model join related memories into one."""

from collections.abc import Sequence

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm


def sum_up(llm: Llm, memories: Sequence[str]) -> str:
    """The model's summary, unchecked; empty if it would join none. Raises LlmFailed."""
    return llm.ask(prompts.SUMMARY, prompts.as_data(memories=list(memories)), prompts.Summary).summary.strip()
