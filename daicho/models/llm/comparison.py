"""Has a model say which earlier memories a new one makes untrue."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm


class Dated(NamedTuple):
    content: str
    since: date


def replaced_by(llm: Llm, new: Dated, earlier: Sequence[Dated]) -> dict[int, bool]:
    """For each earlier memory that the model is sure of, by its index, whether it is replaced. Raises LlmFailed."""

    def shown(memory: Dated) -> dict[str, object]:
        return {"date": memory.since.isoformat(), "content": memory.content}

    data = prompts.as_data(earlier=[{"id": id} | shown(each) for id, each in enumerate(earlier, 1)], new=shown(new))
    verdicts = llm.ask(prompts.COMPARISON, data, prompts.Comparisons).verdicts
    said = {at: {each.verdict for each in verdicts if each.id == at + 1} for at in range(len(earlier))}
    return {at: "replaced" in verdict for at, verdict in said.items() if verdict in ({"replaced"}, {"both_true"})}
