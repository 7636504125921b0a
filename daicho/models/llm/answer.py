"""An answer to a question, from recalled text alone, that names what it rests on."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm

NOT_KNOWN = "I don't know: nothing in memory answers that."
NOT_KNOWN_IN_JAPANESE = "わかりません。該当する記憶がありません。"
_KANA = re.compile("[\u3041-\u30ff]")


@dataclass(frozen=True, slots=True)
class Answer:
    """With no `citations`, the text says that the answer is not known."""

    text: str
    citations: tuple[str, ...] = ()


def answer(llm: Llm, question: str, context: str, ids: Collection[str], today: date) -> Answer:
    """An answer that cites none of `ids`, those of the context, is a guess, and is not passed on. Raises LlmFailed."""
    unknown = Answer(NOT_KNOWN_IN_JAPANESE if _KANA.search(question) else NOT_KNOWN)
    if not ids:
        return unknown
    data = prompts.as_data(today=today.isoformat(), memories=context, question=question)
    reply = llm.ask(prompts.ANSWER, data, prompts.CitedAnswer)
    citations = tuple(id for id in dict.fromkeys(reply.sources) if id in ids)
    if not (reply.known and citations and reply.answer.strip()):
        return unknown
    return Answer(f"{reply.answer.strip()} [{', '.join(citations)}]", citations)
