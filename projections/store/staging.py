"""What the fold has made of some records, from when it publishes them until they are committed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from daicho.projections.fold.fact import Fact
from daicho.projections.fold.state import Summary
from daicho.projections.search.corpus.analysis import Analysis
from daicho.projections.store.files.records import PART_COLUMNS, Row, parts_of
from daicho.projections.store.files.shard_file import Table
from daicho.projections.store.files.versions import Held, Place, Version, summary_version


class Change(NamedTuple):
    """A new version of an item. Nobody may change `item`, which is None if it is gone, or is large and not new."""

    version: Version
    item: Held | None
    analysis: Analysis | None
    """Given if its text is new, and is searchable."""
    relabelled: bool


@dataclass(slots=True)
class Folded:
    """One identity's records of one batch, the versions that they made, and its summary after them."""

    subject: str
    summary: Summary
    facts: list[Fact] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    size: int = 0
    """Roughly how many bytes of memory it takes."""

    @property
    def next_offset(self) -> int:
        return self.facts[-1].position.offset + 1


class Staged:
    """One commit's worth, with what it takes to answer from it meanwhile."""

    def __init__(self) -> None:
        self.size = 0
        self.identities: dict[str, list[Folded]] = {}
        self.facts: dict[int, Fact] = {}
        self.applied: dict[tuple[str, str], Fact] = {}
        self.changes: dict[tuple[str, str], list[Change]] = {}
        """By subject and id, in order."""
        self.first_seen: set[tuple[str, str]] = set()
        """The subjects and ids of which the file has no earlier version."""

    def add(self, folded: Folded) -> None:
        self.size += folded.size
        for fact in folded.facts:
            self.facts[fact.position.offset] = fact
            if fact.outcome == "applied":
                self.applied[fact.subject, fact.command_id] = fact
        for change in folded.changes:
            self.changes.setdefault((folded.subject, change.version.id), []).append(change)
        self.identities.setdefault(folded.subject, []).append(folded)

    def tables(self) -> dict[str, Table]:
        changes = [change for batches in self.identities.values() for each in batches for change in each.changes]
        analyses = {change.version.log_offset: change.analysis for change in changes if change.analysis}
        parts = [
            part for offset in sorted(self.facts) for part in parts_of(Row.of(self.facts[offset]), analyses.get(offset))
        ]
        versions = [change.version for change in changes]
        for subject, (*_, last) in self.identities.items():
            versions.append(summary_version(Place(last.next_offset - 1, subject, last.summary.epoch), last.summary))
        versions.sort(key=lambda version: version.log_offset)
        return {"records": (PART_COLUMNS, parts), "versions": (Version._fields, versions)}
