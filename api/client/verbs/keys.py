"""The clients' verbs for API keys and grants, which need an operator, and for the identities that those reach."""

from collections.abc import Sequence

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.identities import IdentityPage
from daicho.schemas.wire.keys import Grant, Grants, IssuedKey, Key, Keys, PrefixGrant, PrefixGrants


class KeyVerbs:
    @verb
    def create_key(
        self,
        holder: str,
        *,
        role: str | None = None,
        domains: Sequence[str] | None = None,
        label: str | None = None,
        requires_identity: bool | None = None,
    ) -> Call[IssuedKey]:
        """Make a key for the identity `holder`. The secret is shown only this once."""
        return Call("POST", "/v1/keys", IssuedKey, given(locals()))

    @verb
    def keys(self) -> Call[Keys]:
        return Call("GET", "/v1/keys", Keys)

    @verb
    def revoke_key(self, id: str) -> Call[Key]:
        return Call("DELETE", f"/v1/keys/{segment(id)}", Key)

    @verb
    def grant(self, holder: str, shares: str, *, role: str | None = None) -> Call[Grant]:
        """Let the keys of `holder` act as the identity `shares`."""
        return Call("POST", "/v1/grants", Grant, given(locals()))

    @verb
    def grants(self) -> Call[Grants]:
        return Call("GET", "/v1/grants", Grants)

    @verb
    def withdraw_grant(self, holder: str, shares: str) -> Call[Grant]:
        return Call("DELETE", "/v1/grants", Grant, given(locals()))

    @verb
    def grant_prefix(self, holder: str, prefix: str, *, role: str | None = None) -> Call[PrefixGrant]:
        """Let the keys of `holder` act as every identity whose name starts with `prefix`."""
        return Call("POST", "/v1/prefix-grants", PrefixGrant, given(locals()))

    @verb
    def prefix_grants(self, *, holder: str | None = None, prefix: str | None = None) -> Call[PrefixGrants]:
        return Call("GET", "/v1/prefix-grants", PrefixGrants, given(locals()))

    @verb
    def withdraw_prefix_grant(self, holder: str, prefix: str) -> Call[PrefixGrant]:
        return Call("DELETE", "/v1/prefix-grants", PrefixGrant, given(locals()))

    @verb
    def identities(
        self, prefix: str | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Call[IdentityPage]:
        """A page of the identities that this credential may act as and that hold something. Any role may ask."""
        return Call("GET", "/v1/identities", IdentityPage, given(locals()))
