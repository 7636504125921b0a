"""The key store's statements, shared by its SQLite and PostgreSQL back ends."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from daicho.ledger.keys.links import LinkTable
from daicho.ledger.keys.statements import PAGE, Change, Dialect
from daicho.ledger.keys.store import Credential, Grant, PrefixGrant, StoredKey

_NAMES_PER_PAGE = 500

KEYS = """SELECT k.id, subject, epoch, CASE WHEN erased_by IS NULL THEN wrapped END, erased_by
    FROM daicho_keys k LEFT JOIN daicho_tombstones t ON t.id = k.id"""
CREDENTIALS = """SELECT id, secret_hash, identity, role, domains, label, created_at, revoked_at, requires_identity
    FROM daicho_credentials"""
GRANTS = "SELECT holder, identity, role FROM daicho_grants"
PREFIX_GRANTS = "SELECT holder, prefix, role, id FROM daicho_prefix_grants"


class SqlKeyStore(ABC):
    """A key store over any database that can query and commit. Every change is safe to run twice."""

    dialect: Dialect

    @abstractmethod
    def _query(self, sql: str, *parameters: object) -> list[Any]:
        """The rows of one statement with `?` placeholders."""

    @abstractmethod
    def _commit(self, *changes: Change) -> int:
        """Make the changes durable in one transaction, and count the rows that the last one touched."""

    @abstractmethod
    def _scrub(self) -> None:
        """Remove what copies of overwritten keys the database lets us reach."""

    @property
    def links(self) -> LinkTable:
        return LinkTable(self.dialect, self._query, self._commit, self._scrub)

    def setting(self, name: str) -> bytes | None:
        rows = self._query("SELECT value FROM daicho_settings WHERE name = ?", name)
        return rows[0][0] if rows else None

    def claim(self, name: str, value: bytes) -> bytes:
        self._commit(Change("INSERT INTO daicho_settings VALUES (?, ?) ON CONFLICT DO NOTHING", [(name, value)]))
        standing = self.setting(name)
        assert standing is not None
        return standing

    def swap_setting(self, name: str, expected: bytes | None, value: bytes | None) -> bool:
        if expected is None:
            return self.setting(name) is None if value is None else self.claim(name, value) == value
        if value is None:
            change = Change("DELETE FROM daicho_settings WHERE name = ? AND value = ?", [(name, expected)])
        else:
            sql = "UPDATE daicho_settings SET value = ? WHERE name = ? AND value = ?"
            change = Change(sql, [(value, name, expected)])
        return self._commit(change) > 0 or self.setting(name) == value

    def settings(self, prefix: str = "") -> dict[str, bytes]:
        sql = "SELECT name, value FROM daicho_settings WHERE name >= ? AND name < ? ORDER BY name"
        return dict(self._query(sql, prefix, prefix + "\U0010ffff"))

    def subject(self, identity: str) -> str | None:
        rows = self._query("SELECT subject FROM daicho_subjects WHERE identity = ?", identity)
        return rows[0][0] if rows else None

    def claim_subject(self, identity: str, subject: str) -> str:
        self._commit(Change("INSERT INTO daicho_subjects VALUES (?, ?) ON CONFLICT DO NOTHING", [(identity, subject)]))
        standing = self.subject(identity)
        assert standing is not None
        return standing

    def subjects(self) -> dict[str, str]:
        return dict(self._query("SELECT identity, subject FROM daicho_subjects ORDER BY identity"))

    def subjects_from(self, first: str) -> Iterator[tuple[str, str]]:
        sql = f"SELECT identity, subject FROM daicho_subjects WHERE identity >= ? ORDER BY 1 LIMIT {_NAMES_PER_PAGE}"
        while len(rows := self._query(sql, first)) == _NAMES_PER_PAGE:
            first = rows.pop()[0]
            yield from rows
        yield from rows

    def names(self, subjects: Collection[str]) -> dict[str, str]:
        sql = f"SELECT subject, identity FROM daicho_subjects WHERE subject {self.dialect.among}"
        return dict(self._query(sql, json.dumps(list(subjects)))) if subjects else {}

    def add_keys(self, keys: Sequence[StoredKey]) -> None:
        if not keys:
            return
        # One order for all writers, so that two batches cannot deadlock; the first of a repeated id wins.
        unique = sorted({key.id: key for key in reversed(keys)}.values())
        self._commit(
            Change(  # Tombstones arrive here when a store is restored or migrated.
                """INSERT INTO daicho_tombstones SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM daicho_keys WHERE id = ?)
                ON CONFLICT DO NOTHING""",
                [(key.id, key.erased_by, key.id) for key in unique if key.erased_by is not None],
            ),
            Change("INSERT INTO daicho_keys VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", [key[:4] for key in unique]),
        )

    def keys(self, ids: Collection[str]) -> dict[str, StoredKey]:
        if not ids:
            return {}
        rows = self._query(f"{KEYS} WHERE k.id {self.dialect.among}", json.dumps(list(ids)))
        return {row[0]: StoredKey(*row) for row in rows}

    def all_keys(self) -> Iterator[StoredKey]:
        # Page by page, because a cursor left open would keep destroyed keys alive in its snapshot.
        last = ""
        while rows := self._query(f"{KEYS} WHERE k.id > ? ORDER BY k.id LIMIT {PAGE}", last):
            yield from map(StoredKey._make, rows)
            last = rows[-1][0]

    def destroy(self, ids: Collection[str], erasure_id: str) -> None:
        # Page by page, so that an identity of millions of keys neither times out nor holds up other writers.
        ordered, among = sorted(ids), self.dialect.among
        bury = f"INSERT INTO daicho_tombstones SELECT id, ? FROM daicho_keys WHERE id {among} ON CONFLICT DO NOTHING"
        # A key added between the two statements has no tombstone, and must keep its value.
        overwrite = f"""UPDATE daicho_keys SET wrapped = {self.dialect.blank} WHERE id {among} AND wrapped IS NOT NULL
            AND EXISTS (SELECT 1 FROM daicho_tombstones t WHERE t.id = daicho_keys.id)"""
        for start in range(0, len(ordered), PAGE):
            page = json.dumps(ordered[start : start + PAGE])
            self._commit(Change(bury, [(erasure_id, page)]), Change(overwrite, [(page,)]))
        self._scrub()

    def destroy_epochs(self, subject: str, through: int, erasure_id: str) -> None:
        rows = self._query("SELECT id FROM daicho_keys WHERE subject = ? AND epoch <= ?", subject, through)
        self.destroy([id for (id,) in rows], erasure_id)

    def add_credential(self, credential: Credential) -> None:
        sql = "INSERT INTO daicho_credentials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self._commit(Change(sql, [_credential_row(credential)]))

    def credential(self, id: str) -> Credential | None:
        rows = self._query(f"{CREDENTIALS} WHERE id = ?", id)
        return _credential(rows[0]) if rows else None

    def credentials(self) -> list[Credential]:
        return [_credential(row) for row in self._query(f"{CREDENTIALS} ORDER BY created_at, id")]

    def revoke(self, id: str, at: datetime) -> bool:
        sql = "UPDATE daicho_credentials SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?"
        return self._commit(Change(sql, [(_stamp(at), id)])) > 0

    def put_grant(self, grant: Grant) -> None:
        sql = """INSERT INTO daicho_grants VALUES (?, ?, ?)
            ON CONFLICT (holder, identity) DO UPDATE SET role = excluded.role"""
        self._commit(Change(sql, [(grant.holder, grant.identity, grant.role)]))

    def grant(self, holder: str, identity: str) -> Grant | None:
        rows = self._query(f"{GRANTS} WHERE holder = ? AND identity = ?", holder, identity)
        return Grant(*rows[0]) if rows else None

    def grants(self, holder: str | None = None) -> list[Grant]:
        return [Grant(*row) for row in self._held_by(holder, GRANTS)]

    def remove_grant(self, holder: str, identity: str) -> bool:
        sql = "DELETE FROM daicho_grants WHERE holder = ? AND identity = ?"
        return self._commit(Change(sql, [(holder, identity)])) > 0

    def put_prefix_grant(self, grant: PrefixGrant) -> None:
        sql = """INSERT INTO daicho_prefix_grants VALUES (?, ?, ?, ?)
            ON CONFLICT (holder, prefix) DO UPDATE SET role = excluded.role"""
        self._commit(Change(sql, [(grant.holder, grant.prefix, grant.role, grant.id)]))

    def prefix_grants(self, holder: str | None = None) -> list[PrefixGrant]:
        return [PrefixGrant(*row) for row in self._held_by(holder, PREFIX_GRANTS)]

    def remove_prefix_grant(self, holder: str, prefix: str) -> bool:
        sql = "DELETE FROM daicho_prefix_grants WHERE holder = ? AND prefix = ?"
        return self._commit(Change(sql, [(holder, prefix)])) > 0

    def _held_by(self, holder: str | None, select: str) -> list[Any]:
        if holder is None:
            return self._query(f"{select} ORDER BY 1, 2")
        return self._query(f"{select} WHERE holder = ? ORDER BY 2", holder)


def _stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds")


def _credential_row(credential: Credential) -> tuple[object, ...]:
    return (
        credential.id,
        credential.secret_hash,
        credential.identity,
        credential.role,
        None if credential.domains is None else json.dumps(credential.domains),
        credential.label,
        _stamp(credential.created_at),
        None if credential.revoked_at is None else _stamp(credential.revoked_at),
        int(credential.requires_identity),
    )


def _credential(row: Sequence[Any]) -> Credential:
    id, secret_hash, identity, role, domains, label, created_at, revoked_at, requires_identity = row
    return Credential(
        id,
        secret_hash,
        identity,
        role,
        None if domains is None else tuple(json.loads(domains)),
        label,
        datetime.fromisoformat(created_at),
        None if revoked_at is None else datetime.fromisoformat(revoked_at),
        bool(requires_identity),
    )
