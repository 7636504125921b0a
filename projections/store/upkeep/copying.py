"""Copies a shard's surviving rows into new files. DuckDB and LanceDB keep deleted rows on disk, so a purge takes this.

The copy also leaves out the versions that later ones have replaced, and their vectors.
"""

import numpy as np

from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.files.versions import LASTING
from daicho.projections.store.shard import Shard

_LARGE_IDENTITY = 20_000  # rows of records, each of which holds up to 4 KB
_SPARE_VERSIONS = 5000
_VECTORS_PER_APPEND = 16_384
_PAYLOAD = ("payload_type", "payload_checksum", "content", "fields", "passages", "terms", "labels")

# Each takes the name of a file, and the offset before which its rows count.
_EPOCHS = (
    "SELECT subject, max(epoch) AS epoch FROM {0}.versions WHERE kind = 'identity' AND log_offset < {1} GROUP BY ALL"
)
_ERASED = f"""
    SELECT log_offset FROM {{0}}.records r JOIN ({_EPOCHS}) e USING (subject)
    WHERE part = 0 AND payload_type IS NOT NULL AND log_offset < {{1}} AND (
        r.epoch < e.epoch OR (subject, r.epoch, item_id) IN (
            SELECT subject, epoch, id FROM {{0}}.versions WHERE kind = 'erased' AND log_offset < {{1}}))"""
CURRENT_ROWS = f"""
    SELECT row FROM (
        SELECT arg_max(rowid, log_offset) AS row, any_value(subject) AS subject, max(epoch) AS its_epoch, kind
        FROM {{0}}.versions WHERE log_offset < {{1}} GROUP BY id_hash, kind
    ) JOIN ({_EPOCHS}) USING (subject) WHERE its_epoch = epoch OR kind IN {LASTING}"""
"""The row ids of the items' last versions, less those of the epochs that have been erased."""


def holds_erased_text(shard: Shard) -> bool:
    return bool(shard.file.query(f"{_ERASED.format(shard.file.name, shard.committed)} LIMIT 1"))


def large_identity(shard: Shard) -> str | None:
    """One that should have a shard of its own, so that the others' purges need not copy it."""
    found = shard.file.query(f"SELECT subject FROM records GROUP BY ALL HAVING count(*) > {_LARGE_IDENTITY} LIMIT 1")
    return found[0][0] if found and found[0][0] != shard.key.name else None


def is_wasteful(shard: Shard) -> bool:
    """Whether most of its versions have been replaced."""
    [(rows, items)] = shard.file.query("SELECT count(*), approx_count_distinct(id_hash) FROM versions") or [(0, 0)]
    return bool(rows > 3 * items + _SPARE_VERSIONS)


def copy_survivors(old: Shard, new: Shard, whose: Where, through: int) -> None:
    """Copy some identities' rows from before an offset, as the erasures before it leave them."""
    source = old.file.name, through
    blanked = ", ".join(f"CASE WHEN NOT erased THEN {column} END AS {column}" for column in _PAYLOAD)
    new.file.create()
    with new.file.connected() as db:
        db.execute(
            f"""INSERT INTO records SELECT * EXCLUDE (erased) REPLACE ({blanked})
                FROM (SELECT *, log_offset IN ({_ERASED.format(*source)}) AS erased FROM {source[0]}.records
                      WHERE log_offset < {through} AND {whose.sql})
                WHERE NOT erased OR part = 0 OR events != '' OR mentions != ''""",
            whose.values,
        )
        db.execute(
            f"""INSERT INTO versions SELECT * EXCLUDE (is_current)
                FROM (SELECT *, rowid IN ({CURRENT_ROWS.format(*source)}) AS is_current FROM {source[0]}.versions
                      WHERE standing IS NOT NULL AND {whose.sql})
                WHERE CASE WHEN is_current THEN true END""",  # not a plain filter, whose join would lose the order
            whose.values,
        )
    wanted = new.file.table("SELECT payload_offset FROM versions WHERE searchable")[0].to_numpy()
    for vectors in old.vectors.read():
        new.vectors.add(vectors.where(np.isin(vectors.log_offset, wanted)))
        if new.vectors.unflushed >= _VECTORS_PER_APPEND:
            new.vectors.flush()
    new.vectors.flush()


def copy_the_rest(old: Shard, new: Shard, whose: Where, through: int) -> None:
    """Copy their rows from that offset on, and their open jobs. The old shard must take no more."""
    source = old.file.name
    with new.file.connected() as db:
        db.begin()
        for table, rows in (
            ("records", f"log_offset >= {through}"),
            ("versions", f"log_offset >= {through}"),
            ("jobs", f"(task != 'purge' OR log_offset >= {through})"),
        ):
            db.execute(f"INSERT INTO {table} FROM {source}.{table} WHERE {rows} AND {whose.sql}", whose.values)
        db.commit()
