"""Keeps a raw message from presenting as current a fact that has been superseded, corrected or forgotten."""

from collections.abc import Iterator
from datetime import datetime

from daicho.projections.fold.state import Memory
from daicho.projections.search.query import Match
from daicho.projections.store.working_set import WorkingSet
from daicho.text.passages import passages
from daicho.text.sentences import sentences
from daicho.text.similarity import is_duplicate, normalise, signature


def is_outdated(working_set: WorkingSet, match: Match, at: datetime) -> bool:
    """Whether a message's passage is the source of a fact that does not hold `at` that time, or restates one."""
    entry = match.entry
    if entry.kind != "message" or not working_set.changed_wordings:
        return False
    for memory, wording in _facts_of(working_set, entry.id):
        if not _stands(memory, wording, at) and match.passage == _closest_passage(entry.text, wording):
            return True
    for sentence in sentences(match.passage) if working_set.changed_wordings.touch(match.passage) else ():
        alike = working_set.lookup.worded_like(entry.domain, signature(sentence))
        said = [m for m in alike if any(is_duplicate(sentence, w) for w in (*m.earlier_wordings, m.statement.content))]
        if said and not any(_stands(memory, sentence, at) for memory in said):
            return True
    return False


def _facts_of(working_set: WorkingSet, message_id: str) -> Iterator[tuple[Memory, str]]:
    """The memories that a message is a source of, the first or a later one, each as the message had it."""
    for memory in working_set.lookup.citing(message_id):
        yield memory, (*memory.earlier_wordings, memory.statement.content)[0]
    for repeat in working_set.lookup.repeats_citing(message_id):
        if repeated := working_set.state.memories.get(repeat.answer.duplicate_of or ""):
            yield repeated, repeat.item.content


def _stands(memory: Memory, wording: str, at: datetime) -> bool:
    """A memory that merely faded, or was merged into another, has not become untrue."""
    if memory.forgotten and memory.forgotten.cause == "asked":
        return False
    ends = [memory.statement.expires_at, memory.succession.until if memory.succession else None]
    return not any(end <= at for end in ends if end) and is_duplicate(wording, memory.statement.content)


def _closest_passage(message: str, statement: str) -> str:
    wanted = _trigrams(statement)
    return max(passages(message), key=lambda passage: len(wanted & _trigrams(passage)), default="")


def _trigrams(text: str) -> set[str]:
    """Runs of three characters, which compare English and Japanese alike."""
    plain = normalise(text)
    return {plain[n : n + 3] for n in range(len(plain) - 2)}
