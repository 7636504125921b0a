"""The clients' verb for import."""

from collections.abc import Mapping, Sequence
from typing import Any

from daicho.api.client.calls import Call, given, verb
from daicho.schemas.wire.transfer import Imported


class ImportVerbs:
    @verb
    def import_lines(self, lines: Sequence[Mapping[str, Any]], *, dry_run: bool | None = None) -> Call[Imported]:
        """Take in lines of an export, or statements. Sending them again changes nothing."""
        return Call("POST", "/v1/import", Imported, given(locals()))
