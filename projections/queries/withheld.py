"""What waits for consent, by category. It depends on no query, so it reveals nothing of the text."""

from collections.abc import Mapping

from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.words import CATEGORIES


def withheld_in(working_set: WorkingSet, domains: frozenset[str] | None) -> dict[str, int]:
    """How many proposals are held in these domains, or with None in all."""
    counts = {category: working_set.lookup.count_held(category, domains) for category in CATEGORIES}
    return {category: count for category, count in counts.items() if count}


def notice(withheld: Mapping[str, int]) -> str:
    """A line for a model, which would otherwise take the silence to mean that nothing is known."""
    kinds = ", ".join(f"{count} {category} item{'s' * (count > 1)}" for category, count in withheld.items())
    return f"Withheld, waiting for the user's consent: {kinds}. If it matters, ask; do not assume.\n" if kinds else ""
