"""What lies where in a data directory, and the locks that decide which process is its node."""

import json
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from daicho.errors import Conflict, Misconfigured, Unavailable


class Occupied(Conflict):
    """Another process is the node of this data directory."""


class Address(NamedTuple):
    """Where a directory's node listens on loopback, and the secret that local clients show it."""

    url: str
    secret: str


class Process(NamedTuple):
    """The process that is a directory's node, or last was, and where it answers health checks from its start."""

    pid: int
    url: str


class DataDirectory:
    """`ledger/` and `keys/` are precious. All else can be made again."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.ledger = self.path / "ledger" / "ledger.sqlite"
        self.moved = self.path / "ledger" / "moved-to-kafka"
        self.keys = self.path / "keys" / "keys.sqlite"
        self.master_key = self.path / "keys" / "master.key"
        self.read_models = self.path / "read-models"
        self.migration = self.path / "migration"
        self.damage = self.path / "damage.txt"
        self.node_id = self.path / "node-id"
        self.address_file = self.path / "node.json"
        self.process_file = self.path / "process.json"  # apart, since released clients refuse a longer node.json

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            for name in ("node", "serve", "keys"):
                (self.path / f"{name}.lock").touch()
        except OSError as error:
            raise Misconfigured(f"can't write to the data directory {self.path}: {error.strerror}") from None

    def lock(self, name: str) -> FileLock:
        """`node` is held by the directory's node; `serve` by `daicho serve`, for which others step aside."""
        return FileLock(self.path / f"{name}.lock", thread_local=False, poll_interval=0.02)

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def address(self) -> Address | None:
        """None unless a node is running here. One that was killed leaves its file, but not its lock."""
        try:
            if not self.address_file.exists() or not self.is_locked("node"):
                return None
            return Address(**json.loads(self.address_file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        except OSError as error:
            raise Misconfigured(f"can't read the data directory {self.path}: {error.strerror}") from None

    def process(self) -> Process | None:
        try:
            return Process(**json.loads(self.process_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def stalled(self) -> Unavailable:
        """The failure of a request whose node does not answer."""
        if (process := self.process()) is None:
            return Unavailable(f"the process that holds {self.path} does not answer; resume it or end it")
        return Unavailable(
            f"process {process.pid} holds {self.path} and does not answer. If it is suspended, resume it "
            f"(`kill -CONT {process.pid}`); if you end it, another program takes over"
        )
