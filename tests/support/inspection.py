"""Looks behind the API: at the log, the files, and what the surviving keys can open."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import duckdb

from daicho.ledger.keys.vault import Vault
from daicho.projections.store.generation import ends_of
from daicho.runtime.stores import open_vault
from daicho.schemas.codec import decode_record


def entries_of(log):
    reader, ends, entries = log.reader({}), {p: end for p, end in ends_of(log).items() if end}, []
    try:
        while ends:
            for entry in reader.read(1000, 1):
                entries.append(entry)
                if entry.position.offset + 1 >= ends.get(entry.position.partition, 0):
                    ends.pop(entry.position.partition, None)
    finally:
        reader.close()
    return entries


def records_of(running):
    return [decode_record(entry.value) for entry in entries_of(running.node.storage.log)]


def events_of(running, subject, name):
    """The applied events of one type."""
    with running.node.storage.read_models.current(subject) as generation:
        facts = list(generation.history.of(subject))
    return [event for fact in facts for event in fact.events if type(event).__name__ == name]


def openable_text(running):
    """All that the log gives up to the keys that are in the store now, whether or not a record applied."""
    vault: Vault = open_vault(running.node.settings, running.node.storage.keys)
    return " ".join(payload.model_dump_json() for payload in vault.open(records_of(running)) if payload)


def files_holding(folder, *texts):
    """The files that hold any of these texts, as bytes or, since compression hides it there, once decoded."""

    def has_any(data):
        return any(text.encode() in data for text in texts)

    def holds(path):
        return has_any(_read(path)) or (path.suffix == ".duckdb" and has_any(_tables(path).encode()))

    return [path for path in _files_in(folder) if holds(path)]


def text_in_files(folder):
    """All that the files hold. A database that was caught being made or deleted is read only as bytes."""
    texts = []
    for path in _files_in(folder):
        texts.append(_read(path).decode(errors="replace"))
        with suppress(duckdb.Error):
            texts.append(_tables(path) if path.suffix == ".duckdb" else "")
    return "\n".join(texts)


def _files_in(folder):
    """Unlike `rglob`, this goes on when a running node deletes a folder."""
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [path for path in found if path.is_file()]


def _read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _tables(path):
    with tempfile.TemporaryDirectory() as scratch:
        for file in _files_in(path.parent):
            with suppress(FileNotFoundError):
                if file.parent == path.parent and file.name.startswith(path.name):
                    shutil.copy(file, scratch)
        with duckdb.connect(str(Path(scratch) / path.name)) as db:
            tables = [name for (name,) in db.execute("SELECT table_name FROM duckdb_tables()").fetchall()]
            return json.dumps(
                [db.execute(f"FROM {name}").fetchall() for name in tables], default=str, ensure_ascii=False
            )
