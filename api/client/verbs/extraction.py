"""The clients' verb for re-extraction, which needs an operator."""

from daicho.api.client.calls import Call, given, verb
from daicho.schemas.wire.extraction import Reextracting


class ExtractionVerbs:
    @verb
    def reextract(self, *, all_identities: bool | None = None, dry_run: bool | None = None) -> Call[Reextracting]:
        """Have the node's small model read the messages that the rules or another model read before."""
        return Call("POST", "/v1/reextract", Reextracting, given(locals()))
