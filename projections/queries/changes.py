"""Which memories appear to be changed by later ones. The briefing and the profile follow the same rule as recall."""

from collections.abc import Sequence

from daicho.projections.fold.state import Memory
from daicho.projections.store.working_set import WorkingSet
from daicho.text.tokens import telling_terms, terms


def changes_among(working_set: WorkingSet, memories: Sequence[Memory]) -> dict[str, str]:
    """For each of these memories that a later one of them appears to change, the id of that later one.

    The caller holds the working set, and passes a few hundred memories at most. It is a guess, so the caller hides
    nothing: it shows the later memory first, and says of the earlier that it may be outdated.
    """
    arrival = working_set.state.arrival
    stated = [memory for memory in memories if memory.statement.type != "task"]
    stated.sort(key=lambda memory: (memory.since, arrival[memory.id]))
    words = [telling_terms(terms(memory.statement.content)) for memory in stated]
    return {
        older.id: newer.id
        for at, (older, ours) in enumerate(zip(stated, words, strict=True))
        for newer, theirs in zip(stated[at + 1 :], words[at + 1 :], strict=True)
        if older.statement.domain == newer.statement.domain and len(ours - theirs) == 1 and len(ours & theirs) > 2
    }
