"""Exports the audit trail, signs for it, and records that it was asked for."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import Caller, Refused
from daicho.errors import NotFound
from daicho.ledger.checkpoints import Checkpoints
from daicho.ledger.keys.store import KeyStore
from daicho.producers.commands.keys import record_action
from daicho.producers.commands.long_requests import LongRequests
from daicho.producers.commands.recall_log import RecallLog
from daicho.producers.writer.writer import Writer
from daicho.projections.queries.audit.formats import FORMATS, Sink, in_batches
from daicho.projections.queries.audit.provenance import provenance
from daicho.projections.queries.audit.trail import Pages, Trail
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.wire.audit import AuditEvent, AuditRequest, Provenance, SigningKey
from daicho.schemas.wire.signed import AuditManifest
from daicho.schemas.words import ALL_DOMAINS


@dataclass(frozen=True)
class Audits:
    writer: Writer
    read_models: ReadModels
    keys: KeyStore
    authenticator: Authenticator
    recall_log: RecallLog
    checkpoints: Checkpoints
    long_requests: LongRequests
    pages: Pages

    def export(self, caller: Caller, request: AuditRequest) -> Iterator[bytes]:
        """`caller` is the credential's own. An operator may audit any identity, but sees content only as an owner."""
        subject, readable = self._reach(caller, request.identity)
        self.recall_log.flush_on_holders(subject)
        ends = self.read_models.ends()
        about = {"subject": subject} if subject else {}
        record_action(self.writer, caller.actor, "audit.exported", format=request.format, **about)
        if subject:
            names = {subject: request.identity or caller.identity}
        else:
            names = {each: name for name, each in self.keys.subjects().items()}
        job = self.long_requests.tracked(caller, "audit")
        trail = Trail(self.pages, request, ends, subject, readable, names, job.report)
        write = FORMATS[request.format].write
        return job.during(self._zipped(trail) if request.manifest else write(in_batches(trail.events())))

    def provenance(self, caller: Caller, id: str, limit: int) -> Provenance:
        self.recall_log.flush_if_possible(caller.subject)
        return provenance(self.read_models, caller, id, limit)

    def signing_key(self) -> SigningKey:
        return SigningKey(ledger_id=self.checkpoints.ledger_id, public_key=self.checkpoints.signer.public_key)

    def _reach(self, caller: Caller, identity: str | None) -> tuple[str | None, str | None]:
        """The subject to audit, or None for all, and the subject whose content is shown."""
        if not caller.has("operator"):
            owner = self.authenticator.act_as(caller, identity)
            owner.require("owner", ALL_DOMAINS)
            if identity and owner.is_new:
                raise NotFound("identity: there is no such identity")
            return owner.subject, owner.subject
        caller.require("operator", ALL_DOMAINS)
        if identity is None:
            return None, caller.subject
        if (subject := self.keys.subject(identity)) is None:
            raise NotFound("identity: there is no such identity")
        with suppress(Refused):
            if self.authenticator.act_as(caller, identity).has("owner"):
                return subject, subject
        return subject, None

    def _zipped(self, trail: Trail) -> Iterator[bytes]:
        """The manifest comes last, once the file's hash is known."""
        request, digest, size, count = trail.request, sha256(), 0, 0

        def counted() -> Iterator[AuditEvent]:
            nonlocal count
            for event in trail.events():
                count += 1
                yield event

        name, sink = f"audit.{request.format}", Sink()
        with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open(name, "w", force_zip64=True) as file:
                for chunk in FORMATS[request.format].write(in_batches(counted())):
                    file.write(chunk)
                    digest.update(chunk)
                    size += len(chunk)
                    yield sink.drain()
            asked = request.model_dump(mode="json", include={"since", "until", "actor", "type"})
            asked["identity"] = trail.subject and trail.names[trail.subject]
            manifest = AuditManifest(
                ledger_id=self.checkpoints.ledger_id,
                at=self.read_models.clock(),
                format=request.format,
                filters={key: value if isinstance(value, list) else [value] for key, value in asked.items() if value},
                ends=list(trail.ends.values()),
                events=count,
                bytes=size,
                sha256=digest.hexdigest(),
            )
            signed = self.checkpoints.signer.sign(manifest)
            archive.writestr(f"{name}.manifest.json", signed.model_dump_json(indent=2) + "\n")
        yield sink.drain()
