"""The operator's commands on API keys and grants. They live in the key store, and the ledger records them."""

from dataclasses import asdict

from daicho.auth.api_keys import Authenticator
from daicho.auth.callers import ROLES, Caller, processor
from daicho.errors import NotFound
from daicho.ledger.keys import store as keystore
from daicho.producers.writer.writer import Writer
from daicho.projections.store.read_models import ReadModels
from daicho.schemas.events import OperatorActed
from daicho.schemas.ids import is_id, new_id
from daicho.schemas.record import SYSTEM_SUBJECT
from daicho.schemas.wire.keys import Grant, Grants, IssuedKey, Key, KeyRequest, Keys, PrefixGrant, PrefixGrants
from daicho.schemas.words import ALL_DOMAINS


def record_action(writer: Writer, actor: str, action: str, id: str | None = None, /, **details: str) -> None:
    """Record what an operator did. The details are clear text, so they must be ids, never names."""
    writer.record(processor(actor, SYSTEM_SUBJECT), OperatorActed(action=action, details=details), id=id)


class KeyAdmin:
    def __init__(
        self, store: keystore.KeyStore, authenticator: Authenticator, writer: Writer, read_models: ReadModels
    ) -> None:
        self._store = store
        self._authenticator = authenticator
        self._writer = writer
        self._read_models = read_models

    def create(self, caller: Caller, request: KeyRequest) -> IssuedKey:
        """An operator who is limited to domains makes keys that are limited to those, or to some of them."""
        caller.require("operator")
        if caller.domains is not None:
            for domain in request.domains or ():
                caller.require("operator", domain)
            request = request.model_copy(update={"domains": request.domains or sorted(caller.domains)})
        credential, key = self._authenticator.issue(request, self._read_models.clock())
        self._record(caller.actor, "key.created", credential)
        return IssuedKey(**asdict(credential), key=key)

    def list(self, caller: Caller) -> Keys:
        caller.require("operator")
        return Keys(
            keys=[
                Key(**asdict(credential))
                for credential in self._store.credentials()
                if caller.covers(credential.domains)
            ]
        )

    def revoke(self, caller: Caller, id: str) -> Key:
        caller.require("operator")
        known = self._store.credential(id) if is_id(id) else None
        found = known and caller.covers(known.domains) and self._store.revoke(id, self._read_models.clock())
        if not found or (credential := self._store.credential(id)) is None:
            raise NotFound("there is no such key")
        self._record(caller.actor, "key.revoked", credential)
        return Key(**asdict(credential))

    def grant(self, caller: Caller, grant: Grant) -> Grant:
        caller.require("operator", ALL_DOMAINS)
        before = self._store.grant(grant.holder, grant.shares)
        if before and before.role in ROLES[ROLES.index(grant.role) + 1 :]:
            # The journal lists withdrawals, so an old backup does not bring the greater role back.
            self._record_grant(caller, "grant.withdrawn", grant.model_copy(update={"role": before.role}))
        self._record_grant(caller, "grant.given", grant)
        self._store.put_grant(keystore.Grant(grant.holder, grant.shares, grant.role))
        return grant

    def grants(self, caller: Caller) -> Grants:
        caller.require("operator")
        stored = self._store.grants()
        return Grants(
            grants=[Grant.model_validate({"holder": g.holder, "shares": g.identity, "role": g.role}) for g in stored]
        )

    def withdraw(self, caller: Caller, grant: Grant) -> Grant:
        caller.require("operator", ALL_DOMAINS)
        if not self._store.grant(grant.holder, grant.shares):
            raise NotFound("there is no such grant")
        # The record comes first, or a failure would leave the journal without it, and a retry with nothing to find.
        self._record_grant(caller, "grant.withdrawn", grant)
        self._store.remove_grant(grant.holder, grant.shares)
        return grant

    def grant_prefix(self, caller: Caller, grant: PrefixGrant) -> PrefixGrant:
        caller.require("operator", ALL_DOMAINS)
        before = self._prefix_grant(grant)
        if before and before.role in ROLES[ROLES.index(grant.role) + 1 :]:
            self._record_prefix_grant(caller, "grant.withdrawn", before)
        given = keystore.PrefixGrant(grant.holder, grant.prefix, grant.role, before.id if before else new_id("pfx"))
        self._record_prefix_grant(caller, "grant.given", given)
        self._store.put_prefix_grant(given)
        return grant

    def prefix_grants(self, caller: Caller, holder: str | None, prefix: str | None) -> PrefixGrants:
        caller.require("operator")
        grants = (each for each in self._store.prefix_grants() if holder in (None, each.holder))
        return PrefixGrants(grants=[_shown(each) for each in grants if prefix in (None, each.prefix)])

    def withdraw_prefix(self, caller: Caller, grant: PrefixGrant) -> PrefixGrant:
        caller.require("operator", ALL_DOMAINS)
        if (stored := self._prefix_grant(grant)) is None:
            raise NotFound("there is no such prefix grant")
        self._record_prefix_grant(caller, "grant.withdrawn", stored)
        self._store.remove_prefix_grant(grant.holder, grant.prefix)
        return _shown(stored)

    def reconcile(self) -> None:
        """Record the keys that were made with no node running, or revoked with the log out of reach."""
        due = {
            f"{action}:{credential.id}": (action, credential)
            for credential in self._store.credentials()
            for action in (["key.created", "key.revoked"] if credential.revoked_at else ["key.created"])
        }
        with self._read_models.current(SYSTEM_SUBJECT) as generation:
            recorded = generation.receipts(SYSTEM_SUBJECT, due)
        for once, (action, credential) in due.items():
            if once not in recorded:
                self._record("local", action, credential)

    def _record(self, actor: str, action: str, credential: keystore.Credential) -> None:
        subject = self._authenticator.subject_of(credential.identity)
        once = f"{action}:{credential.id}"
        record_action(self._writer, actor, action, once, key=credential.id, subject=subject, role=credential.role)

    def _record_grant(self, caller: Caller, action: str, grant: Grant) -> None:
        holder, subject = map(self._authenticator.subject_of, (grant.holder, grant.shares))
        record_action(self._writer, caller.actor, action, holder=holder, subject=subject, role=grant.role)

    def _prefix_grant(self, grant: PrefixGrant) -> keystore.PrefixGrant | None:
        return next((each for each in self._store.prefix_grants(grant.holder) if each.prefix == grant.prefix), None)

    def _record_prefix_grant(self, caller: Caller, action: str, grant: keystore.PrefixGrant) -> None:
        holder = self._authenticator.subject_of(grant.holder)
        record_action(self._writer, caller.actor, action, holder=holder, subject=grant.id, role=grant.role)


def _shown(grant: keystore.PrefixGrant) -> PrefixGrant:
    return PrefixGrant.model_validate({"holder": grant.holder, "prefix": grant.prefix, "role": grant.role})
