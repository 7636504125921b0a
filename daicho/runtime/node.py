"""The composition root. One process is one node: commands, queries and processors over a ledger."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Self

from daicho.auth.callers import processor
from daicho.errors import DaichoError
from daicho.ledger.clock import Clock, system_clock
from daicho.models.llm.client import Llms
from daicho.models.slots import LoadEmbedder
from daicho.processors.monitoring.status import MODELS
from daicho.processors.projector.projector import Progress
from daicho.runtime import parts
from daicho.runtime.storage import Storage
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.status import Status
from daicho.settings.all import Settings


class Node:
    """Making one takes the data directory and opens the stores. `start` catches up, and then it serves."""

    def __init__(
        self,
        settings: Settings,
        *,
        clock: Clock = system_clock,
        embedders: LoadEmbedder | None = None,
        wait: float = 0,
    ) -> None:
        self.settings = settings
        with ExitStack() as opened:
            self.llms = llms = opened.enter_context(closing(Llms(settings)))
            self.storage = storage = Storage(settings, opened, clock, embedders, wait)
            writing = parts.Writing(settings, storage, llms)
            learning = parts.Learning(settings, storage, llms, writing)
            self.erasing = erasing = parts.Erasing(settings, storage, writing)
            migrating = parts.Migrating(settings, storage, writing, erasing)
            sharing = parts.Sharing(settings, storage, writing, learning)
            self.integrity = integrity = parts.Integrity(settings, storage, writing, learning)
            working = (integrity, learning, erasing, writing, migrating, sharing)
            workers = [worker for part in working for worker in part.workers]
            monitoring = parts.Monitoring(storage, llms, writing, learning, migrating, [*workers, integrity.damage])
            self.workers = [*workers, *monitoring.workers]
            self.services = parts.services_of(
                settings, storage, llms, writing, learning, erasing, migrating, sharing, integrity, monitoring
            )
            self.id = storage.node_id
            self._opened = opened.pop_all()

    def start(self, progress: Progress | None = None, *, keep_settings: bool = False, url: str | None = None) -> Self:
        """`keep_settings` serves the read models as they were built, even if the settings name another embedder.

        `url` is where the other nodes of a cluster reach this one.
        """
        cluster, share = self.services.cluster, self.storage.share_at_start()
        self.integrity.checkpoints.check_length()
        if self.settings.kafka and not self.storage.directory.read_models.exists():
            cluster.nodes.announce()
        self.storage.generations.start(progress, keep_settings=keep_settings, share=share)
        self.integrity.repairer.repair_known_rows()
        if self.storage.member:
            with suppress(DaichoError):  # its worker tries again, and says why
                self.erasing.eraser.purge_now()  # what was erased while this node was away
        cluster.start(url)
        for worker in self.workers:
            worker.start()
        cluster.await_readiness()
        return self

    def settle(self, timeout: float, watch: Callable[[Status], None] = lambda status: None) -> bool:
        """Wait until the node is idle, unless something is failing, and carry out its erasures."""
        deadline = time.monotonic() + timeout
        self.integrity.repairer.repair()
        while True:
            status = self.services.board.as_it_stands(processor("node", SYSTEM_SUBJECT))
            watch(status)
            if status.idle or status.problems.keys() - MODELS or time.monotonic() >= deadline:
                break
            time.sleep(0.02)
        if status.pending_erasures:
            self.erasing.eraser.purge_now()
        return status.idle

    def close(self) -> None:
        self.storage.generations.interrupt()
        self.llms.close()
        for worker in self.workers:
            worker.stop()
        self.services.cluster.close()
        self.services.migrations.close()
        self.services.refusals.close()
        self.services.lifecycle.close()
        self.integrity.checkpointer.close()
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
