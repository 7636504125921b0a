"""What a node knows of damage to its read models: the generations set aside, and notices of what is still to mend."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

WHOLE_STORE = "*"
_SCRATCH = "scratch-"
_MOST_GENERATIONS = 3
_MOST_NOTICES = 100


class Notice(NamedTuple):
    """Damage that has yet to be recorded and repaired. It is an empty file's name, so it outlasts a crash."""

    generation: str
    store: str
    position: str = WHOLE_STORE

    @property
    def condemns(self) -> bool:
        """Whether nothing in the generation can be trusted to serve."""
        return self.store == "facts" and self.position == WHOLE_STORE

    @property
    def name(self) -> str:
        return ".".join(re.sub(r"[^\w-]", "", part) for part in self)


class Quarantine:
    """Its folder holds plain text, so every erasure's purge empties it. The notices hold none, and lie beside it."""

    def __init__(self, read_models: Path) -> None:
        self.folder = read_models / "quarantine"
        self._read_models = read_models

    def kept(self) -> list[Path]:
        """The generations, oldest first."""
        return sorted(path for path in self.folder.glob("*") if not path.name.startswith(_SCRATCH))

    def keep(self, generation: Path) -> None:
        self.folder.mkdir(exist_ok=True, mode=0o700)
        generation.rename(self.folder / generation.name)

    def keep_condemned(self) -> None:
        """The generations whose whole DuckDB file has a notice. None of them may be open."""
        for notice in self.notices():
            if notice.condemns and (folder := self._read_models / notice.generation).joinpath("facts.duckdb").exists():
                self.keep(folder)

    def prune(self) -> None:
        """Only the newest few stay, or a failing disk would fill up."""
        for old in self.kept()[:-_MOST_GENERATIONS]:
            shutil.rmtree(old, ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for a while. If a crash leaves it behind, erasures still reach it."""
        self.folder.mkdir(exist_ok=True, mode=0o700)
        with TemporaryDirectory(dir=self.folder, prefix=_SCRATCH, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def give(self, notice: Notice) -> None:
        if notice.position == WHOLE_STORE or len(self.notices()) < _MOST_NOTICES:
            (self._read_models / f"{notice.name}.notice").touch()

    def notices(self) -> list[Notice]:
        named = sorted(path.name.split(".") for path in self._read_models.glob("*.*.*.notice"))
        return [Notice(generation, store, position or WHOLE_STORE) for generation, store, position, *_ in named]

    def dismiss(self, notice: Notice) -> None:
        (self._read_models / f"{notice.name}.notice").unlink(missing_ok=True)
