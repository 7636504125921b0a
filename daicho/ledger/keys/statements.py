"""The key store's tables in each of its formats, and the SQL in which its back ends differ."""

from collections.abc import Sequence
from typing import NamedTuple

from daicho.errors import Misconfigured

PAGE = 5_000

# Tombstones have a table of their own so that a key's row never changes size; `SqliteKeyStore` says why that matters.
_FORMAT_1 = (
    "CREATE TABLE daicho_format (version INTEGER NOT NULL)",
    "INSERT INTO daicho_format VALUES (1)",
    "CREATE TABLE daicho_settings (name {id} PRIMARY KEY, value {bytes} NOT NULL)",
    "CREATE TABLE daicho_subjects (identity {id} PRIMARY KEY, subject {id} NOT NULL)",
    "CREATE TABLE daicho_keys (id {id} PRIMARY KEY, subject {id} NOT NULL, epoch BIGINT NOT NULL, wrapped {bytes})",
    "CREATE INDEX daicho_keys_by_subject ON daicho_keys (subject, epoch)",
    "CREATE TABLE daicho_tombstones (id {id} PRIMARY KEY, erased_by TEXT NOT NULL)",
    """CREATE TABLE daicho_credentials (
        id {id} PRIMARY KEY, secret_hash {bytes} NOT NULL, identity {id} NOT NULL, role TEXT NOT NULL,
        domains TEXT, label TEXT NOT NULL, created_at {id} NOT NULL, revoked_at TEXT)""",
    "CREATE TABLE daicho_grants (holder {id}, identity {id}, role TEXT NOT NULL, PRIMARY KEY (holder, identity))",
)
_FORMAT_2 = (
    """CREATE TABLE daicho_prefix_grants (
        holder {id}, prefix {id}, role TEXT NOT NULL, id {id} NOT NULL, PRIMARY KEY (holder, prefix))""",
    "ALTER TABLE daicho_credentials ADD COLUMN requires_identity INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE daicho_links (
        key {id} PRIMARY KEY, subject {id} NOT NULL, item_id {id}, digest TEXT NOT NULL, verdict {id} NOT NULL,
        reasons TEXT NOT NULL, version INTEGER NOT NULL, seen INTEGER NOT NULL)""",
    "CREATE INDEX daicho_links_by_item ON daicho_links (subject, item_id)",
    "CREATE INDEX daicho_links_by_verdict ON daicho_links (verdict)",
    "CREATE INDEX daicho_subjects_by_subject ON daicho_subjects (subject)",
    "UPDATE daicho_format SET version = 2",
)
FORMATS = (_FORMAT_1, _FORMAT_2)
"""The statements that take a store from each format to the next, starting from an empty database."""
FOUND_FORMAT = "SELECT coalesce(max(version), 0) FROM daicho_format"


class Dialect(NamedTuple):
    """The SQL in which the back ends differ."""

    id_type: str  # Text that is compared and sorted byte by byte.
    bytes_type: str
    among: str  # Tests that a value is in the JSON array given as a parameter.
    blank: str  # What overwrites a destroyed key.

    def upgrade(self, found: int, name: str) -> list[str]:
        """The statements that bring the store called `name` from the format `found` to the newest."""
        if found > len(FORMATS):
            raise Misconfigured(f"{name} has format {found}, newer than {len(FORMATS)}: upgrade Daicho")
        return [sql.format(id=self.id_type, bytes=self.bytes_type) for step in FORMATS[found:] for sql in step]


class Change(NamedTuple):
    """A statement with `?` placeholders, to be run once for each row of parameters."""

    sql: str
    rows: Sequence[Sequence[object]]
