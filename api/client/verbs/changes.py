"""The clients' verb for the change feed."""

from daicho.api.client.calls import Call, given, verb
from daicho.schemas.wire.changes import ChangePage


class ChangeVerbs:
    @verb
    def changes(
        self,
        cursor: str | None = None,
        *,
        wait: float | None = None,
        limit: int | None = None,
        prefix: str | None = None,
    ) -> Call[ChangePage]:
        """One page of the changes after `cursor`. `follow` goes on from page to page."""
        return Call("GET", "/v1/changes", ChangePage, given(locals()))
