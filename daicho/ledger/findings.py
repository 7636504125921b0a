"""Gathers what a check of the stores finds."""

from collections import Counter

from daicho.ledger.log import Position
from daicho.schemas.wire.operations import Finding, Store, Verified

_LISTED = 100


class Findings:
    """All are counted, and the first few of each store are kept."""

    def __init__(self) -> None:
        self.listed: list[Finding] = []
        self.notes: list[str] = []
        self.records = 0
        self.checkpoints = 0
        self._counts: Counter[Store] = Counter()

    def add(self, store: Store, problem: str, position: Position | None = None) -> None:
        self._counts[store] += 1
        if self._counts[store] <= _LISTED:
            self.listed.append(Finding(store=store, position=str(position) if position else None, problem=problem))

    def include(self, other: Verified) -> None:
        """What another check has found."""
        self.listed += other.findings
        self.notes += other.notes
        self._counts.update(finding.store for finding in other.findings)
        self._counts["facts"] += other.damaged - len(other.findings)

    @property
    def beyond_repair(self) -> list[Finding]:
        """Those in the stores that nothing can be rebuilt without."""
        return [finding for finding in self.listed if finding.store not in ("facts", "vectors")]

    def report(self) -> Verified:
        return Verified(
            ok=not self.listed,
            records=self.records,
            checkpoints=self.checkpoints,
            damaged=self._counts.total(),
            findings=self.listed,
            notes=self.notes,
        )
