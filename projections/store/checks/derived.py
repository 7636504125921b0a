"""Checks what a shard has derived from its records: the state tables, the stored terms and the vectors."""

import secrets
import shutil
from collections.abc import Iterator

import numpy as np

from daicho.ledger.log.scan import Counted
from daicho.projections.store import folding
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.files.versions import Version
from daicho.projections.store.generation import Generation
from daicho.projections.store.shard import Shard
from daicho.projections.store.upkeep.copying import CURRENT_ROWS

_MOST_STAGED = 16 << 20
_COMPARED = ", ".join(name for name in Version._fields if name not in ("log_offset", "checksum"))

# Each gives a hash for each row, and takes the name of a file and the offset before which its rows count.
_ITEMS = f"""SELECT hash({_COMPARED}) FROM {{0}}.versions
    WHERE rowid IN ({CURRENT_ROWS}) AND kind != 'identity' AND standing IS NOT NULL"""
_COMMANDS = "SELECT hash(log_offset, command_hash) FROM {0}.records WHERE part = 0 AND log_offset < {1}"
_TERMS = """SELECT hash(log_offset, part, passages, terms, labels) FROM {0}.records
    WHERE passages IS NOT NULL AND log_offset < {1}"""
_FORGOTTEN_ERASURES = f"""SELECT id FROM {{0}}.versions
    WHERE rowid IN ({CURRENT_ROWS}) AND kind = 'erasure' AND (standing ->> 'completed_at') IS NULL
    EXCEPT SELECT name FROM {{0}}.jobs WHERE task = 'erase'"""
_ALL = 2**62


class Interrupted(Exception):
    """An erasure or a purge has changed the shard under the check."""


def state_faults(generation: Generation, shard: Shard, counted: Counted) -> list[str]:
    """Fold a shard's records again, into a file inside its folder, and say where the two differ."""
    shard.commit()
    if not (through := shard.committed):
        return []
    scratch = Shard(shard.folder / f"scratch-{secrets.token_hex(3)}", shard.key, generation.surroundings)
    try:
        scratch.open()
        for rows in shard.file.pages(Where("log_offset < ?", (through,))):
            if not generation.catalogue.is_current(shard):
                raise Interrupted
            if damaged := [row for row in rows if not row.is_intact()]:
                raise shard.damaged(damaged[0].log_offset)
            facts = shard.without_erased([row.fact(shard.partition) for row in rows])
            scratch.stage(folding.fold(scratch, facts, generation.settings.tokenizer == "stemmed"))
            if scratch.staged_bytes > _MOST_STAGED:
                scratch.commit()
            counted.add(len(rows))
        scratch.commit()
        faults = list(_differences(shard, scratch, through))
    finally:
        scratch.close()
        shutil.rmtree(scratch.folder, ignore_errors=True)
    shard.commit()
    if faults and shard.file.sizes(Where("log_offset >= ? AND contains(types, 'ErasureRequested')", (through,))):
        raise Interrupted
    return faults


def missing_vectors(shard: Shard) -> list[int]:
    """The offsets of the current texts that have no intact vector, and are not waiting for one."""
    shard.commit()
    if not shard.file.exists:
        return []
    # The jobs are read first: a vector is stored before its job is closed.
    current = CURRENT_ROWS.format(shard.file.name, shard.next_offset)
    due = shard.file.table(
        f"""SELECT payload_offset FROM versions WHERE searchable AND rowid IN ({current})
            EXCEPT SELECT log_offset FROM jobs WHERE task = 'embed'"""
    )[0].to_numpy()
    held = [np.zeros(0, np.int64), *(vectors.log_offset for vectors in shard.vectors.read())]
    missing: list[int] = np.setdiff1d(due, np.concatenate(held)).tolist()
    return missing


def _differences(shard: Shard, scratch: Shard, through: int) -> Iterator[str]:
    def lacks(one: Shard, other: Shard, sql: str) -> bool:
        ours, theirs = (sql.format(each.file.name, through) for each in (one, other))
        return bool(shard.file.query(f"({theirs}) EXCEPT ALL ({ours}) LIMIT 1"))

    if lacks(shard, scratch, _ITEMS) or lacks(scratch, shard, _ITEMS):
        yield "the state tables do not match the records"
    if shard.stored_summaries(through) != scratch.stored_summaries(through):
        yield "the identities' versions do not match the records"
    if lacks(shard, scratch, _COMMANDS):
        yield "the index of commands does not match the records"
    if lacks(shard, scratch, _TERMS):
        yield "the stored terms do not match the records"
    if shard.file.query(_FORGOTTEN_ERASURES.format(shard.file.name, _ALL)):
        yield "an erasure that has not completed has no job"
