"""What a node keeps: its data directory, the ledger, the key store and the read models."""

from contextlib import ExitStack, closing

from filelock import Timeout

from daicho.ledger.backup.restore import refuse_unfinished_restore
from daicho.ledger.clock import Clock
from daicho.ledger.genesis import bind_ledger
from daicho.ledger.keys.vault import Vault
from daicho.models.slots import LoadEmbedder, Models
from daicho.processors.cluster.member import Member
from daicho.processors.cluster.placement import Placement
from daicho.processors.cluster.registration import Registration, read_node_id
from daicho.processors.cluster.signatures import Signatures
from daicho.processors.projector.choice import Choices
from daicho.processors.projector.generations import Generations
from daicho.projections.store.checks.quarantine import Quarantine
from daicho.projections.store.generation import Sources
from daicho.projections.store.holders import Holders
from daicho.projections.store.manifest import Manifest, shape_of
from daicho.projections.store.read_models import ReadModels
from daicho.runtime.data_directory import DataDirectory, Occupied
from daicho.runtime.stores import log_name, open_key_store, open_log, read_master_key
from daicho.settings.all import Settings


class Storage:
    """Making one takes the data directory and opens the stores. They stay open until `opened` is closed."""

    def __init__(
        self, settings: Settings, opened: ExitStack, clock: Clock, embedders: LoadEmbedder | None, wait: float
    ) -> None:
        self._settings = settings
        self.directory = DataDirectory(settings.data)
        self._take_directory(opened, wait)
        self.log = opened.enter_context(closing(open_log(settings)))
        self.keys = opened.enter_context(closing(open_key_store(settings)))
        refuse_unfinished_restore(self.keys)
        self.master_key = read_master_key(settings, self.keys)
        self.vault = Vault(self.keys, self.master_key)
        self.ledger_id = bind_ledger(self.log, self.keys, clock, log_name(settings))
        self.read_models = ReadModels(self.log, settings, clock)
        self.member = opened.enter_context(closing(self._register())) if settings.kafka else None
        self.holders = self.member.holders if self.member else Holders(self.log)
        self.node_id = read_node_id(self.directory.node_id)
        self.quarantine = Quarantine(self.directory.read_models)
        self.models = Models(embedders)
        self.sources = Sources(self.log, self.vault, settings, self.quarantine, self.models)
        self.feed = self.sources.feed
        self.choices = Choices(self.keys, settings, self.directory.path / "recall.json")
        self.generations = opened.enter_context(closing(self._generations(clock)))
        self.placement = Placement(self.member, self.generations) if self.member else None

    def share_at_start(self) -> list[int] | None:
        """In a replica set, read models that must be built again get the partitions that the old ones had."""
        if not (self.member and self._settings.replica_set):
            return None
        had = filter(self.member.registration.entry.has_files_of, range(self.log.partitions))
        return list(had) if self.directory.read_models.exists() else []

    def _register(self) -> Member:
        registration = Registration(self.keys, self.directory.node_id, self._settings.replica_set)
        signatures = Signatures(self.master_key, self.ledger_id, registration.node_id)
        return Member.of(registration, self.log, self.read_models, self.keys, signatures, self._settings)

    def _generations(self, clock: Clock) -> Generations:
        shape = dict(shape_of(self._settings))
        wanted = Manifest(ledger_id=self.ledger_id, log=log_name(self._settings), created_at=clock(), **shape)
        return Generations(self.directory.read_models, self.read_models, self.sources, self.choices, wanted)

    def _take_directory(self, opened: ExitStack, wait: float) -> None:
        self.directory.create()
        try:
            opened.enter_context(self.directory.lock("node").acquire(timeout=wait))
        except Timeout:
            which = f", in process {process.pid}" if (process := self.directory.process()) else ""
            raise Occupied(f"another node is running on {self.directory.path}{which}") from None
        self.directory.address_file.unlink(missing_ok=True)
