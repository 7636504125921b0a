"""Keeps a raw message from presenting as current a fact that has been superseded, corrected or forgotten.

Only the sentences that state the fact are hidden. The rest of the message is still recalled.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from daicho.projections.fold.state import Memory
from daicho.projections.queries.copies import Said, prompt_of, said_by
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.query import Match
from daicho.projections.store.working.working_set import WorkingSet
from daicho.text.copies import is_copy, says_little, statements_in
from daicho.text.sentences import closest, sentences, without_sentences
from daicho.text.similarity import is_duplicate, signature
from daicho.text.tokens import telling_terms, terms


class _Withdrawn(NamedTuple):
    """A sentence that a memory had, and that no longer holds."""

    said: Said
    memory: Memory


class Outdated:
    """What no longer holds `at` a time, for one recall. Use it only while the working set is held."""

    def __init__(self, working_set: WorkingSet, at: datetime, query: str = "") -> None:
        self._working_set = working_set
        self._at = at
        self._query = query
        self._hidden: dict[tuple[str, str], set[str]] = {}

    def accepts(self, match: Match) -> bool:
        """False for a message that was found only by its hidden sentences, or says little without them."""
        if not (hidden := self._hidden_in(match.entry, match.passage)):
            return True
        rest = without_sentences(match.passage, hidden)
        asked = telling_terms(terms(self._query))
        found_by_hidden = asked.isdisjoint(terms(rest)) and not asked.isdisjoint(terms(" ".join(hidden)))
        return not (says_little(rest) or found_by_hidden)

    def trimmed(self, match: Match) -> Match:
        passage = self.text_of(match.entry, match.passage)
        return match if passage == match.passage else replace(match, passage=passage)

    def text_of(self, entry: Entry, passage: str) -> str:
        """A passage of an entry, without the sentences that no longer hold."""
        hidden = self._hidden_in(entry, passage)
        return without_sentences(passage, hidden) if hidden else passage

    def _hidden_in(self, entry: Entry, passage: str) -> set[str]:
        if entry.kind != "message" or not self._working_set.lookup.has_changes(entry.domain):
            return set()
        if (entry.id, passage) not in self._hidden:
            hidden = {sentence for sentence, _ in self._stated(entry, passage)}
            if before := prompt_of(self._working_set, entry):
                prompted = {withdrawn.said: withdrawn for _, withdrawn in self._stated(before, before.text)}
                hidden.update(
                    sentence
                    for withdrawn in prompted.values()
                    for sentence in sentences(passage)
                    if withdrawn.said.is_copied_by(sentence, entry.tokens, echo=True)
                    and not _is_current(sentence, withdrawn.memory)
                )
            self._hidden[entry.id, passage] = hidden
        return self._hidden[entry.id, passage]

    def _stated(self, entry: Entry, passage: str) -> Iterator[tuple[str, _Withdrawn]]:
        """The sentences of a passage that a withdrawn statement was drawn from, or that copy one."""
        lookup = self._working_set.lookup
        for memory, wording in self._drawn_from(entry.id):
            for withdrawn in self._withdrawn(memory, wording):
                source = closest(sentences(entry.text), withdrawn.said.statement)
                yield from ((each, withdrawn) for each in sentences(passage) if each in source)
        for memory in lookup.changed_with(entry.domain, {"", *terms(passage.casefold())}):
            for withdrawn in self._withdrawn(memory):
                copies = [each for each in sentences(passage) if self._copies(entry, each, withdrawn)]
                if copies and not self._is_known_again(withdrawn):
                    yield from ((each, withdrawn) for each in copies)

    def _drawn_from(self, message_id: str) -> Iterator[tuple[Memory, str]]:
        """The memories that a message is a source of, the first or a later one, each as the message had it."""
        for memory in self._working_set.lookup.citing(message_id):
            yield memory, (*memory.earlier_wordings, memory.statement.content)[0]
        for repeat in self._working_set.lookup.repeats_citing(message_id):
            if repeated := self._working_set.state.memories.get(repeat.answer.duplicate_of or ""):
                yield repeated, repeat.item.content

    def _withdrawn(self, memory: Memory, *wordings: str) -> list[_Withdrawn]:
        current = statements_in([memory.statement.content]) if _stands(memory, self._at) else []
        if current and not memory.earlier_wordings:
            return []
        said = said_by(memory, *wordings)
        return [_Withdrawn(each, memory) for each in said if not any(is_duplicate(each.statement, c) for c in current)]

    def _copies(self, entry: Entry, sentence: str, withdrawn: _Withdrawn) -> bool:
        """What is said of a fact after it ended, such as "I lived in Portland", is history and not a copy."""
        memory = withdrawn.memory
        if not withdrawn.said.is_copied_by(sentence, entry.tokens):
            return False
        if _stands(memory, self._at) and _is_current(sentence, memory):
            return False
        is_later = not memory.forgotten and any(end <= entry.at for end in _ends(memory))
        return not is_later or is_duplicate(sentence, withdrawn.said.statement)

    def _is_known_again(self, withdrawn: _Withdrawn) -> bool:
        statement, domain = withdrawn.said.statement, withdrawn.memory.statement.domain
        return any(
            _stands(other, self._at)
            and is_duplicate(statement, other.statement.content)
            and not withdrawn.said.names_others(other.statement.tokens)
            for other in self._working_set.lookup.worded_like(domain, signature(statement))
        )


def _ends(memory: Memory) -> list[datetime]:
    return [end for end in (memory.statement.expires_at, memory.succession and memory.succession.until) if end]


def _stands(memory: Memory, at: datetime) -> bool:
    """A memory that merely faded, or was merged into another, has not become untrue."""
    is_forgotten = memory.forgotten and memory.forgotten.cause == "asked"
    return not is_forgotten and not any(end <= at for end in _ends(memory))


def _is_current(sentence: str, memory: Memory) -> bool:
    """Whether it gives the memory's correction too, or what the memory still says."""
    is_corrected = memory.earlier_wordings and not memory.forgotten and not memory.succession
    return bool(is_corrected) and any(is_copy(sentence, each) for each in statements_in([memory.statement.content]))
