"""When a memory and the message that it was drawn from say the same thing."""

from daicho.projections.search.corpus.corpus import Corpus
from daicho.text.tokens import telling_terms, terms

_SAME_SHARE = 0.5


def restates(corpus: Corpus, memory: str, message: str) -> bool:
    """Whether the memory is mostly in the message's words."""
    return _is_mostly_in(terms(memory, corpus.stem), terms(message, corpus.stem))


def covers(corpus: Corpus, asked: frozenset[str], memory: str, message: str) -> bool:
    """Whether the memory restates the message, and has all that it has of the terms `asked`."""
    stated, said = terms(memory, corpus.stem), terms(message, corpus.stem)
    return asked.intersection(said).issubset(stated) and _is_mostly_in(stated, said)


def _is_mostly_in(stated: list[str], said: list[str]) -> bool:
    telling = telling_terms(stated)
    return len(telling.intersection(said)) >= _SAME_SHARE * len(telling)
