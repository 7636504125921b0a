"""What a node knows of damage to its read models: the files set aside, and notices of what is still to mend."""

import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

WHOLE_STORE = "*"
_SCRATCH = "scratch-"
_MOST_KEPT = 3
_MOST_NOTICES = 100


class Notice(NamedTuple):
    """Damage that has yet to be recorded and repaired. It is an empty file's name, so it outlasts a crash."""

    generation: str
    shard: str
    """The name of a shard's folder, or nothing if the damage is to the generation as a whole."""
    store: str
    position: str = WHOLE_STORE

    @property
    def name(self) -> str:
        return ".".join(re.sub(r"[^\w-]", "", part) for part in self)


class Quarantine:
    """Its folder holds plain text, so every erasure's purge empties it. The notices hold none, and lie beside it."""

    def __init__(self, read_models: Path) -> None:
        self.folder = read_models / "quarantine"
        self.noticed = threading.Event()
        """Set by each notice, to wake the repairer."""
        self._read_models = read_models
        self._unwritten: set[Notice] = set()
        self._in_use: set[Path] = set()

    def kept(self) -> list[Path]:
        """The generations and shards, oldest first."""
        found = [path for path in self.folder.glob("*") if not path.name.startswith(_SCRATCH)]
        return sorted(found, key=lambda path: path.stat().st_ctime_ns)

    def keep(self, folder: Path, generation: str = "") -> None:
        """Set aside a generation, or a shard of one. Only the newest few stay, or a failing disk would fill up."""
        self.folder.mkdir(exist_ok=True, mode=0o700)
        folder.rename(self.folder / (f"{generation}.{folder.name}" if generation else folder.name))
        for old in self.kept()[:-_MOST_KEPT]:
            shutil.rmtree(old, ignore_errors=True)

    def empty(self) -> bool:
        """Delete all that nobody is using, and say whether that was everything."""
        for path in set(self.folder.glob("*")) - self._in_use:
            shutil.rmtree(path)
        with suppress(OSError):
            self.folder.rmdir()
        return not self._in_use

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for a while. If a crash leaves it behind, erasures still reach it."""
        self._in_use.add(folder := self.folder / f"{_SCRATCH}{secrets.token_hex(4)}")
        try:
            folder.mkdir(parents=True, mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._in_use.discard(folder)

    def give(self, notice: Notice) -> None:
        """This is quick, and safe on any thread."""
        if notice.position == WHOLE_STORE or sum(each[:2] == notice[:2] for each in self.notices()) < _MOST_NOTICES:
            try:
                (self._read_models / f"{notice.name}.notice").touch()
            except OSError:  # there is no room even for an empty file
                self._unwritten.add(notice)
        self.noticed.set()

    def pass_on(self, shard: str, copy: str) -> None:
        """A shard's copy has its damaged rows, and lacks its damaged vectors."""
        for notice in self.notices():
            if notice.shard == shard:
                self.give(notice._replace(shard=copy))

    def notices(self) -> list[Notice]:
        named = sorted(path.name.split(".") for path in self._read_models.glob("*.*.*.*.notice"))
        return [
            *(Notice(generation, shard, store, at or WHOLE_STORE) for generation, shard, store, at, *_ in named),
            *self._unwritten,
        ]

    def dismiss(self, notice: Notice) -> None:
        self._unwritten.discard(notice)
        (self._read_models / f"{notice.name}.notice").unlink(missing_ok=True)
