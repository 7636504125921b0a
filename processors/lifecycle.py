"""The parts that keep memory healthy, and the threads that drive them."""

from daicho.models.llm import Llm
from daicho.processors.census import Census
from daicho.processors.worker import Worker
from daicho.producers.gate.gate import Gate
from daicho.producers.recall_log import FLUSH_SECONDS, RecallLog
from daicho.producers.writer import Writer
from daicho.settings.lifecycle import LifecycleSettings


class Lifecycle:
    def __init__(self, writer: Writer, gate: Gate, llm: Llm | None, settings: LifecycleSettings) -> None:
        self.recall_log = RecallLog(writer)
        self.census = Census(writer.read_models, settings)
        self.note = self.census.note
        self.workers = [Worker.every(FLUSH_SECONDS, "recalls", self.recall_log.flush)]

    def close(self) -> None:
        self.recall_log.close()
