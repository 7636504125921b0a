"""The small file that says which generations a node keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

from daicho.projections.store.manifest import write_whole

StandbyRole = Literal["candidate", "previous", "replacement"]
"""The first two belong to an operator's migration. A replacement takes over by itself once it is built."""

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
        return cls(live, standby or None, next((each for each in get_args(StandbyRole) if each == role), "candidate"))
