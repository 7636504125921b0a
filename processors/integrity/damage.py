"""Remembers damage that no repair can mend, so that it shows after a restart, until a `verify` passes."""

from contextlib import suppress
from pathlib import Path

from daicho.ledger.findings import Findings
from daicho.projections.store.manifest import write_whole


class KnownDamage:
    """It is kept in a file of its own, since the ledger or the key store is what is damaged."""

    name = "scrub"

    def __init__(self, path: Path) -> None:
        self._path = path
        self.problem: str | None = None
        with suppress(FileNotFoundError):
            self.problem = path.read_text(encoding="utf-8", errors="replace")

    def note(self, findings: Findings, *, own_checkpoints: bool) -> None:
        """A fault in checkpoints that the caller brought says nothing of this node."""
        found = [each for each in findings.beyond_repair if own_checkpoints or each.store != "checkpoints"]
        if found:
            where = f" at {found[0].position}" if found[0].position else ""
            self.problem = f"damage in the {found[0].store}{where}: {found[0].problem}; `daicho verify` lists it all"
            with suppress(OSError):  # the findings must still reach the caller
                write_whole(self._path, self.problem)
        elif not findings.beyond_repair:
            self.clear()

    def clear(self) -> None:
        self.problem = None
        self._path.unlink(missing_ok=True)
