"""The two small files that say which generations a node keeps, and which settings it has chosen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from daicho.projections.store.manifest import Shape, shape_of, write_whole
from daicho.settings.recall import RecallSettings

StandbyRole = Literal["candidate", "previous"]

_POINTER = "live"


@dataclass(frozen=True)
class Roster:
    """The live generation's name and, on a second line, the other's. One file, so a cut-over is one rename."""

    live: str
    standby: str | None = None
    role: StandbyRole = "candidate"

    def save(self, folder: Path) -> None:
        write_whole(folder / _POINTER, f"{self.live}\n{self.standby} {self.role}" if self.standby else self.live)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / _POINTER).exists():
            return None
        text = (folder / _POINTER).read_text(errors="replace").replace("\0", "")
        live, standby, role = [Path(word[:100]).name for word in [*text.split(), "", "", ""][:3]]
        return cls(live, standby or None, "previous" if role == "previous" else "candidate")


class Choice(BaseModel):
    """`chosen` is what serves, which a cut-over sets apart from what the settings said at the last start.

    It is kept outside the read models, so that deleting those undoes no cut-over.
    """

    configured: Shape
    chosen: Shape

    def following(self, configured: Shape, *, keep_settings: bool) -> "Choice":
        """A setting that has changed since the last start wins over a cut-over. One that has not, does not."""
        changes = {name: value for name, value in configured if value != getattr(self.configured, name)}
        if configured.embedder == "none":  # turns vectors off for this run, and no more
            changes.pop("embedder", None)
        if keep_settings:
            unset = shape_of(RecallSettings())
            ranking = changes.keys() - {"embedder", "tokenizer"}
            changes = {name: changes[name] for name in ranking if changes[name] != getattr(unset, name)}
        chosen = self.chosen.model_copy(update=changes)
        if chosen.embedder != self.chosen.embedder:
            chosen = chosen.model_copy(update={"embedder_languages": configured.embedder_languages})
        return Choice(configured=self.configured.model_copy(update=changes), chosen=chosen)

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None
