"""Records refusals of access. Past a few a minute, a credential's are only counted, or they could fill the ledger."""

import threading
from collections import Counter
from contextlib import suppress

from daicho.auth.callers import Caller, Refused, processor
from daicho.errors import DaichoError
from daicho.producers.writer.writer import Writer
from daicho.projections.store.holders import Holders
from daicho.schemas.events import AccessRefused
from daicho.schemas.payloads import Note

PERIOD_SECONDS = 60.0
RECORDED_PER_PERIOD = 10


def noted(asked_for: str) -> str:
    """What a refusal's record keeps of the role, domain or identity that was asked for."""
    return asked_for[:200].encode(errors="replace").decode()


class Refusals:
    """`flush` is to be called every `PERIOD_SECONDS`, and at the end."""

    def __init__(self, writer: Writer, holders: Holders) -> None:
        self._write_on_holder = holders.of_subject("refusal", self._write)
        self._writer = writer
        self._lock = threading.Lock()
        self._recorded: Counter[tuple[str, str]] = Counter()
        self._counted: Counter[tuple[str, str, str]] = Counter()

    def record(self, caller: Caller, refusal: Refused) -> bool:
        """Record a refusal under the identity whose credential was refused. False if it was only counted."""
        if admitted := self.admit(caller.holder, refusal.cause):
            note = Note(content=noted(refusal.asked_for), author=caller.author)
            self._write_on_holder(caller.holder.subject, caller.holder.actor, AccessRefused(cause=refusal.cause), note)
        return admitted

    def admit(self, holder: Caller, cause: str) -> bool:
        """Whether a refusal may have a record of its own. If not, it has been counted."""
        with self._lock:
            if self._recorded[holder.actor, holder.subject] < RECORDED_PER_PERIOD:
                self._recorded[holder.actor, holder.subject] += 1
                return True
            self._counted[holder.actor, holder.subject, cause] += 1
            return False

    def flush(self) -> None:
        """Write one record for each credential and cause that has been counted, and begin a new period."""
        with self._lock:
            counted, self._recorded = self._counted.copy(), Counter()
        for (actor, subject, cause), count in counted.items():
            self._write_on_holder(subject, actor, AccessRefused(cause=cause, count=count), None)
            with self._lock:
                self._counted -= Counter({(actor, subject, cause): count})

    def close(self) -> None:
        with suppress(DaichoError):
            self.flush()

    def _write(self, subject: str, actor: str, refused: AccessRefused, note: Note | None) -> None:
        self._writer.record(processor(actor, subject), refused, note=note)
