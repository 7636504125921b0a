"""Which handoff a branch resumes from, and which known issues are open. Lists of handoffs are newest first.

A handoff holds the open issues of its own branch, and names those of other branches that it closed. So a handoff
changes one document, and two branches can hand off at the same moment.
"""

from collections.abc import Sequence

from daicho.schemas.wire.continuity import Handoff, HandoffRequest
from daicho.text.similarity import normalise
from daicho.text.tokens import telling_terms, terms


def handoff_for(branch: str | None, domains: Sequence[str], handoffs: Sequence[Handoff]) -> Handoff | None:
    """The branch's own, or else the latest, in the first of `domains` with any. One with no branch counts for all."""
    home = next((domain for domain in domains if any(each.domain == domain for each in handoffs)), None)
    there = [each for each in handoffs if home in (each.domain, None)]
    if branch and any(each.branch == branch for each in there):
        there = [each for each in there if each.branch in (branch, None)]
    return there[0] if there else None


def open_issues(domain: str, handoffs: Sequence[Handoff]) -> dict[str, Handoff]:
    """Each issue that no later handoff has closed, with the handoff that holds it."""
    settled: set[str] = set()
    found: dict[str, Handoff] = {}
    for handoff in handoffs:
        if handoff.domain == domain:
            found |= {issue: handoff for issue in handoff.known_issues if normalise(issue) not in settled}
            settled.update(map(normalise, [*handoff.known_issues, *handoff.closed_issues]))
    return found


def with_issues_carried(request: HandoffRequest, last: Handoff | None, handoffs: Sequence[Handoff]) -> HandoffRequest:
    """The request with the issues that it must keep from `last`, which it replaces, and the closures that matter."""
    new = {normalise(issue): issue for issue in request.known_issues}
    still_open = {normalise(issue): issue for issue in open_issues(request.domain, handoffs)} | new
    named = (issue_named(words, list(still_open.values())) for words in request.closed_issues)
    closed = set(map(normalise, filter(None, named))) | (set(map(normalise, request.done)) - new.keys())
    remaining = still_open.keys() - closed
    ours = dict.fromkeys([*new, *map(normalise, last.known_issues if last else ())])
    elsewhere = (issue for each in handoffs if each is not last for issue in each.known_issues)
    known = [still_open[issue] for issue in ours if issue in remaining]
    closures = sorted({issue for issue in elsewhere if normalise(issue) not in remaining})
    return request.model_copy(update={"known_issues": known, "closed_issues": closures})


def issue_named(words: str, issues: Sequence[str]) -> str | None:
    """The issue with this text, or the only one that has all of these words, or whose words are all among them."""
    if same := [issue for issue in issues if normalise(issue) == normalise(words)]:
        return same[0]
    ours = telling_terms(terms(words))
    wordings = {issue: telling_terms(terms(issue)) for issue in issues}
    near = [issue for issue, theirs in wordings.items() if ours and theirs and (ours <= theirs or theirs <= ours)]
    return near[0] if len(near) == 1 else None
