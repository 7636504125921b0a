"""A node's entry in the key store. It ties the node's id to one data directory, and tells its peers where it is."""

import logging
import secrets
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from daicho.errors import DaichoError, Misconfigured
from daicho.ledger.keys.store import NODE_SETTINGS, KeyStore
from daicho.ledger.probe import Probe
from daicho.projections.store.manifest import write_whole
from daicho.schemas.ids import new_id

logger = logging.getLogger(__name__)


class Entry(BaseModel):
    """`run` is drawn at each start, and kept in the directory too. `inode` is that of the file with the node's id."""

    run: str
    inode: int
    running: bool = True
    url: str | None = None
    replica_set: str | None = None
    leaving: bool = False
    files: list[int] | None = None
    """The partitions of which it may have files, so that their erasures wait for it. None stands for all."""
    in_group: bool = False
    assigned: list[int] = []
    """Those that its set's consumer group has given it."""
    serving: list[int] = []
    embedding: list[int] = []
    """Those that it serves by keyword while it makes their vectors."""

    def has_files_of(self, partition: int) -> bool:
        return self.files is None or partition in self.files


class Registration:
    """A copy of a directory holds text of its own, so it must not answer for the original's purges: it gets a new id.

    A directory is a copy if another has run under its id since it last did, or if the entry says that the node is
    running from other files. One that was moved after a clean stop keeps its id.
    """

    def __init__(self, keys: KeyStore, id_file: Path, replica_set: str | None = None) -> None:
        self._replica_set = replica_set
        self._keys = keys
        self._id_file = id_file
        self._runs_file = id_file.with_name("node-run")
        self._lock = threading.Lock()
        self.node_id = read_node_id(id_file)
        while not self._register():
            copied, self.node_id = self.node_id, _write_node_id(id_file)
            logger.warning(
                "another data directory has the id %s, so this one is now %s; "
                "if the other is gone for good, run `daicho node retire %s`",
                *(copied, self.node_id, copied),
            )

    def update(self, **changes: object) -> None:
        """Raises if an exact image of this directory has started since, and has taken the id."""
        with self._lock:
            wanted = self.entry.model_copy(update=changes)
            stored = self._keys.setting(self._name)
            found = Entry.model_validate_json(stored) if stored else None
            if found != wanted and not (
                (found is None or found.run == wanted.run)
                and self._keys.swap_setting(self._name, stored, wanted.model_dump_json().encode())
            ):
                raise Misconfigured(f"a copy of this node's data directory runs as {self.node_id}: restart this node")
            self.entry: Entry = wanted

    def close(self) -> None:
        """An outage must not hold up the stop. The entry then stays as a crash would have left it."""
        with suppress(DaichoError):
            Probe("the key store").ask(lambda: self.update(running=False, assigned=[], serving=[], embedding=[]))

    def successor(self) -> str:
        """The id under which this directory will run next, once a copy has taken its own."""
        if (id := read_node_id(self._id_file)) != self.node_id:
            return id
        return _write_node_id(self._id_file)

    @property
    def _name(self) -> str:
        return NODE_SETTINGS + self.node_id

    def _register(self) -> bool:
        self.entry = Entry(run=secrets.token_hex(8), inode=self._id_file.stat().st_ino, replica_set=self._replica_set)
        own_runs = self._runs_file.read_text().split() if self._runs_file.exists() else []
        if stored := self._keys.setting(self._name):
            found = Entry.model_validate_json(stored)
            if found.run not in own_runs or (found.running and found.inode != self.entry.inode):
                return False
            own_runs = [found.run]
            self.entry.files = found.files if self._replica_set else None
        write_whole(self._runs_file, " ".join([*own_runs, self.entry.run]))  # either may stand after a crash
        return self._keys.swap_setting(self._name, stored, self.entry.model_dump_json().encode())


def read_entries(keys: KeyStore) -> dict[str, Entry]:
    """By node id. A node of the first release has none."""
    stored = keys.settings(NODE_SETTINGS)
    return {name.removeprefix(NODE_SETTINGS): Entry.model_validate_json(value) for name, value in stored.items()}


def note_retired(keys: KeyStore, id: str) -> None:
    """Keep the others from sending requests to a node that is gone. One that still runs writes its entry again."""
    if stored := keys.setting(NODE_SETTINGS + id):
        gone = Entry.model_validate_json(stored).model_copy(update={"running": False})
        keys.swap_setting(NODE_SETTINGS + id, stored, gone.model_dump_json().encode())


def awaited(keys: KeyStore, members: Collection[str]) -> Callable[[int], set[str]]:
    """Gives the members for which the erasures of a partition wait. Call it once their keys are destroyed.

    A node that makes files of the partition after that finds no text to put in them.
    """
    entries = read_entries(keys) if members else {}
    return lambda partition: {id for id in members if id not in entries or entries[id].has_files_of(partition)}


def read_node_id(file: Path) -> str:
    """It outlasts the read models, so that a node which comes back is the one that erasures wait for."""
    return file.read_text().strip() if file.exists() else _write_node_id(file)


def _write_node_id(file: Path) -> str:
    write_whole(file, id := new_id("node"))
    return id
