"""The clients' verbs for checking, replaying and tracing. Backups and audit exports are read with `download`."""

from collections.abc import Sequence

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.audit import Provenance, SigningKey
from daicho.schemas.wire.operations import Journal, QuarantineReport, Replayed, RunningOperations, Verified
from daicho.schemas.wire.signed import Checkpoint


class OperationsVerbs:
    @verb
    def provenance(self, id: str, *, limit: int | None = None) -> Call[Provenance]:
        """Where a memory came from, and the newest `limit` recalls that returned it."""
        return Call("GET", f"/v1/memories/{segment(id)}/provenance", Provenance, given(locals(), "id"))

    @verb
    def signing_key(self) -> Call[SigningKey]:
        """The public key that checks this ledger's checkpoints, journals and audit manifests."""
        return Call("GET", "/v1/signing-key", SigningKey)

    @verb
    def verify(self, checkpoints: Sequence[Checkpoint] | None = None) -> Call[Verified]:
        """As an operator, check the ledger, the keys and the read models."""
        return Call("POST", "/v1/verify", Verified, given(locals()))

    @verb
    def replay(self, *, only: str | None = None) -> Call[Replayed]:
        """As an operator, replay the ledger, or one identity, and compare the result with what was served."""
        return Call("POST", "/v1/replay", Replayed, given(locals()))

    @verb
    def checkpoint(self) -> Call[Checkpoint]:
        """As an operator, have the ledger signed for as it stands."""
        return Call("POST", "/v1/checkpoints", Checkpoint)

    @verb
    def journal(self) -> Call[Journal]:
        """As an operator, every erasure and revocation, as signed ids."""
        return Call("GET", "/v1/journal", Journal)

    @verb
    def quarantine(self) -> Call[QuarantineReport]:
        """As an operator, the damage that has been found in read models."""
        return Call("GET", "/v1/quarantine", QuarantineReport)

    @verb
    def operations(self) -> Call[RunningOperations]:
        """The progress of each verify, replay, backup and audit: the caller's, or all for an operator."""
        return Call("GET", "/v1/operations", RunningOperations)
