"""Query analysis: a memory's wording is nearer to an imagined answer's than to the question's (HyDE)."""

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm, LlmFailed

_TIMEOUT = 5.0  # a recall is waiting, and it works without this
_LONGEST_TEXT = 600


def imagined_answer(llm: Llm, query: str) -> str | None:
    """Text to embed beside the query, or None if the model has none to give in time."""
    try:
        reply = llm.ask(prompts.QUERY_ANALYSIS, prompts.as_data(query=query), prompts.QueryAnalysis, timeout=_TIMEOUT)
    except LlmFailed:
        return None
    return " ".join([reply.hypothetical, *reply.keywords]).strip()[:_LONGEST_TEXT] or None
