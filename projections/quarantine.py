"""Where damaged read models are kept for inspection. They hold plain text, so every erasure's purge empties it."""

import secrets
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from daicho.projections.facts import Row
from daicho.projections.manifest import write_whole

QUARANTINE = "quarantine"
WHOLE_STORE = "*"
_MOST_GENERATIONS = 3
_changing = threading.Lock()


class Notice(NamedTuple):
    """Damage that the ledger has yet to be told of. It is an empty file's name, so it outlasts a crash."""

    id: str
    store: str
    position: str


class Quarantine:
    def __init__(self, read_models: Path) -> None:
        self.folder = read_models / QUARANTINE

    def keep_row(self, seq: int, row: Row) -> None:
        with _changing:
            self.folder.mkdir(exist_ok=True, mode=0o700)
            text = to_json({"seq": seq} | row._asdict(), bytes_mode="hex", indent=2).decode()
            write_whole(self.folder / f"row-{seq}-{secrets.token_hex(4)}.json", text)

    def keep_generation(self, folder: Path) -> None:
        """Move a closed generation here. Only the newest few are kept, or a failing disk would fill up."""
        with _changing:
            self.folder.mkdir(exist_ok=True, mode=0o700)
            for old in sorted(path for path in self.kept() if path.is_dir())[: 1 - _MOST_GENERATIONS]:
                shutil.rmtree(old)
            if folder.is_dir():
                folder.rename(self.folder / f"{folder.name}-{secrets.token_hex(2)}")

    def set_aside(self, folder: Path) -> None:
        """Keep a generation that won't open, and have that recorded."""
        self.give_notice("facts", WHOLE_STORE)
        self.keep_generation(folder)

    def kept(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*") if path.suffix != ".notice")

    def empty(self) -> None:
        with _changing:
            for path in self.kept():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def give_notice(self, store: str, position: str) -> None:
        self.folder.mkdir(exist_ok=True, mode=0o700)
        (self.folder / f"{secrets.token_hex(8)}.{store}.{position.strip(WHOLE_STORE)}.notice").touch()

    def notices(self) -> list[Notice]:
        named = (path.name.split(".") for path in self.folder.glob("*.*.*.notice"))
        return [Notice(id, store, position or WHOLE_STORE) for id, store, position, *_ in named]

    def dismiss(self, notice: Notice) -> None:
        for path in self.folder.glob(f"{notice.id}.*.notice"):
            path.unlink(missing_ok=True)
