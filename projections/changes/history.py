"""Lets a question about the past find memories that have been superseded, each below what replaced it."""

import re
from collections.abc import Callable
from dataclasses import replace

from daicho.projections.changes.following import following_match
from daicho.projections.search.query import Match, Query
from daicho.projections.search.scope import Scope
from daicho.projections.store.working.working_set import WorkingSet
from daicho.text.regex import regex

_FORMER = regex(
    r"\b(?:(?:I|we|you|he|she|it|they|that|who) used? to|use to|previous(?:ly)?|former(?:ly)?|originally|in the past"
    r"|(?:history of|changed?)\b.*\?)"
    r"|以前|昔|かつて|もともと|元々|当初|(?<![名午駅手事直目自])前(?:[のはに]|って)|(?<![地手足身])元の|履歴|変更前",
    re.IGNORECASE,
)
_PAST_TENSE = regex(r"\b(?:did|was|were|had)\b|[ただ](?:[のかっ]|ん|[?？。]|$)", re.IGNORECASE)
_EARLIER = regex(
    r"\b(?:before|earlier|old|original|first|then|ago|until|last (?:year|month|week)|(?:19|20)\d\d)\b"
    r"|\bin (?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)|去年|昨年|先月|当時|最初|頃|ころ|\d[年月]",
    re.IGNORECASE,
)
_LONGEST_CHAIN = 20


def asks_about_the_past(text: str) -> bool:
    return bool(_FORMER.search(text) or (_PAST_TENSE.search(text) and _EARLIER.search(text)))


def search_with_history(working_set: WorkingSet, query: Query, accept: Callable[[Match], bool]) -> list[Match]:
    """A search that finds superseded memories too, and marks them. Their successors come after the matches."""
    query, corpus, memories = replace(query, ended=True), working_set.index.corpus, working_set.state.memories
    visible = Scope(corpus, query).visible

    def successors(id: str) -> list[str] | None:
        """The line from a memory to the current one. None if it ends otherwise, or leaves what the query may see."""
        line: list[str] = []
        while (memory := memories.get(id)) and visible[corpus.spans[id].start] and len(line) < _LONGEST_CHAIN:
            if (state := memory.state(query.now)) != "superseded" or not memory.succession:
                return line if state == "current" else None
            line.append(id := memory.succession.by)
        return None

    def is_wanted(match: Match) -> bool:
        if match.entry.kind == "memory":
            return successors(match.entry.id) is not None
        return not (match.entry.until and match.entry.until <= query.now) and accept(match)

    found = {match.entry.id: match for match in working_set.search(query, is_wanted)}
    for id in [id for id, match in found.items() if match.entry.kind == "memory"]:
        for later in successors(id) or ():
            found.setdefault(later, following_match(corpus, corpus.spans[later].start, found[id]))
            found[id] = replace(found[id], later=(later,), outdated_by=later)
            id = later
    return list(found.values())
