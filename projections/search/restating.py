"""When a memory and the message that it was drawn from say the same thing."""

from daicho.projections.search.corpus.corpus import Corpus
from daicho.text.tokens import telling_terms, terms

_SAME_SHARE = 0.5


def restates(corpus: Corpus, memory: str, message: str) -> bool:
    """Whether the memory is mostly in the message's words."""
    stated = telling_terms(terms(memory, corpus.stem))
    return len(stated.intersection(terms(message, corpus.stem))) >= _SAME_SHARE * len(stated)


def covers(corpus: Corpus, asked: frozenset[str], memory: str, message: str) -> bool:
    """Whether the memory restates the message, and has all that it has of the terms `asked`."""
    met = asked.intersection(terms(message, corpus.stem))
    return met.issubset(terms(memory, corpus.stem)) and restates(corpus, memory, message)
