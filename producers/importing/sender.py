"""Sends what the readers yield to a node, in batches that fit its limits."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic_core import to_json

from daicho.errors import Invalid, TooLarge
from daicho.producers.importing.edition import Edition
from daicho.producers.importing.readers.items import Exported, Memory, Message
from daicho.producers.importing.readers.sources import Source
from daicho.producers.importing.readers.times import is_on_local_clock
from daicho.producers.importing.report import Outcome, Report
from daicho.schemas.wire.messages import Ingested
from daicho.schemas.wire.transfer import Imported

_BATCH_ITEMS = 250
_BATCH_BYTES = 2 * 2**20
_OUTCOMES: dict[str, Outcome] = {
    "stored": "stored",
    "duplicate": "duplicate",
    "rejected": "refused",
    "needs_consent": "held",
}


class _Waiting(NamedTuple):
    line: int
    fields: dict[str, Any]
    item: Message | Memory | Exported


class Destination(Protocol):
    """The two verbs of a client that an import calls."""

    @property
    def ingest(self) -> Callable[..., Ingested]: ...
    @property
    def import_lines(self) -> Callable[..., Imported]: ...


class Sender:
    """For one file. A batch is of one conversation's messages, or of one kind of line.

    With an `edition`, the node is told which file the statements are from, and `finish` retires its former lines.
    """

    def __init__(
        self,
        client: Destination,
        source: Source,
        report: Report,
        domain: str | None,
        extract: bool,
        edition: Edition | None = None,
    ) -> None:
        self._edition = edition
        self._client = client
        self._source = source
        self._report = report
        self._domain = domain
        self._extract = extract
        self._batch: list[_Waiting] = []
        self._bytes = 0
        self._kind: object = None
        self._session_id: str | None = None
        self._said_before: Counter[int] = Counter()
        self._message_ids: dict[str, str] = {}

    def add(self, item: Message | Memory | Exported) -> None:
        session_id = item.session_id if isinstance(item, Message) else None
        kind = item.fields.get("kind") if isinstance(item, Exported) else None
        if (session_id, kind) != (self._session_id, self._kind):
            self.flush()
            self._session_id, self._kind = session_id, kind
        try:
            fields = self._fields(item)
            self._bytes += len(to_json(fields))
        except (ValueError, RecursionError):
            self._fail(item.line, "bad", "a field is nested too deeply or is not valid Unicode")
            return
        self._batch.append(_Waiting(item.line, fields, item))
        if len(self._batch) >= _BATCH_ITEMS or self._bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        batch, self._batch, self._bytes = self._batch, [], 0
        if batch:
            self._send(batch)

    def finish(self) -> None:
        """Send the rest. If the whole file was read, what it no longer says is retired."""
        self.flush()
        if self._edition is None:
            return
        name = self._source.name
        if not self._edition.is_whole:
            self._report.warnings.append(f"{name} has bad lines, so lines that were removed from it are not forgotten")
            return
        try:
            [verdict] = self._client.import_lines([self._edition.end(self._domain)], dry_run=self._report.dry_run).lines
            if verdict.status == "invalid":
                raise Invalid(verdict.reasons[0])
        except Invalid as error:
            self._report.warnings.append(f"{name}: lines that were removed from it are not forgotten: {error}")
            return
        self._report.count("superseded", times=len(verdict.superseded))
        self._report.count("forgotten", times=len(verdict.forgotten))
        for id in verdict.spared:
            self._report.warnings.append(f"{name} no longer has the line of {id}, which stays because it was corrected")

    def _fields(self, item: Message | Memory | Exported) -> dict[str, Any]:
        if isinstance(item, Message):
            said = {"role": item.role, "content": item.text}
            return said | {"id": item.turn_id, "name": item.name, "timestamp": item.timestamp}
        return self._statement(item) if isinstance(item, Memory) else self._exported(item.fields)

    def _statement(self, memory: Memory) -> dict[str, Any]:
        """Its source is the file and the line, so `erase --session` can take a whole import back."""
        names = ("content", "type", "key", "attributes", "occurred_at", "expires_at", "closed")
        fields = {name: getattr(memory, name) for name in names}
        fields |= {"kind": "statement", "session_id": self._source.path.name[-200:], "turn_id": str(memory.line)}
        if domain := memory.domain or self._domain or memory.home:
            fields["domain"] = domain
        if self._edition:
            fields["file"] = self._edition.file
        if memory.bare:
            fields["bare"] = memory.bare
        if memory.trusted:
            fields["trusted"] = True
        if is_on_local_clock(memory.occurred_at):
            fields["local_time"] = True
        if memory.key and not memory.occurred_at:
            said = hash((domain, memory.key, memory.content))
            fields["repeat"] = self._said_before[said]
            self._said_before[said] += 1
        return fields

    def _exported(self, fields: dict[str, Any]) -> dict[str, Any]:
        fields = {name: value for name, value in fields.items() if name != "events"}
        for name in ("cites", "turn_ids"):
            if isinstance(fields.get(name), list):
                fields[name] = [self._message_ids.get(str(id), id) for id in fields[name]]
        if self._domain:
            fields["domain"] = self._domain
        if not self._extract and "extract" in fields:
            fields["extract"] = "none"
        return fields

    def _send(self, batch: Sequence[_Waiting]) -> None:
        """A node refuses a request whole and writes nothing, so halving finds the item at fault, or its limit."""
        try:
            if self._session_id is None:
                self._import(batch)
            else:
                self._ingest(self._session_id, batch)
        except Invalid as error:
            if len(batch) == 1:
                outcome: Outcome = "refused" if isinstance(error, TooLarge) else "bad"
                self._fail(batch[0].line, outcome, str(error).removeprefix("messages.0."))
            else:
                self._send(batch[: len(batch) // 2])
                self._send(batch[len(batch) // 2 :])

    def _ingest(self, session_id: str, batch: Sequence[_Waiting]) -> None:
        messages, dry_run = [each.fields for each in batch], self._report.dry_run
        reply = self._client.ingest(session_id, messages, domain=self._domain, extract=self._extract, dry_run=dry_run)
        for notice in reply.notices:
            self._count(batch[notice.index].line, notice.status, notice.reasons)
        self._report.count("stored", times=reply.accepted - sum(each.status == "stored" for each in reply.notices))
        self._report.count("duplicate", times=reply.duplicates)

    def _import(self, batch: Sequence[_Waiting]) -> None:
        reply = self._client.import_lines([each.fields for each in batch], dry_run=self._report.dry_run)
        for (line, fields, item), verdict in zip(batch, reply.lines, strict=True):
            if verdict.status in ("invalid", "too_large"):
                self._fail(line, "bad" if verdict.status == "invalid" else "refused", verdict.reasons[0])
                continue
            self._count(line, verdict.status, verdict.reasons)
            if self._edition and isinstance(item, Memory):
                self._edition.note(item, verdict)
            if fields["kind"] == "consent" and verdict.status == "stored":
                allowed = ", ".join(fields["categories"])
                self._report.warnings.append(f"{self._source.name} gives standing consent to store: {allowed}")
            # The node finds a cited message by its turn id. One that has none, it can't.
            if fields["kind"] == "message" and not fields.get("turn_id") and verdict.id:
                self._message_ids[fields["id"]] = verdict.id

    def _count(self, line: int, status: str, reasons: list[str]) -> None:
        if reasons == ["restored"]:
            self._report.count("restored")
            return
        self._report.count(_OUTCOMES[status], reasons)
        if status == "rejected":
            self._report.note(self._source.name, line, f"refused ({', '.join(reasons)})")

    def _fail(self, line: int, outcome: Outcome, reason: str) -> None:
        self._report.count(outcome, ["over a size limit"] if outcome == "refused" else None)
        self._report.note(self._source.name, line, reason)
